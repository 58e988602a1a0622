"""GPU time by kernel and pass."""

from __future__ import annotations

import time
from collections import Counter
from typing import NamedTuple, Self

from wgkernels.gpu.routine import Routine
from wgkernels.gpu.runtime import Runtime
from wgkernels.tables import duration, table


class PassTime(NamedTuple):
    kernel: str
    """The op id and the variant, or "wgkernels" for the runtime's own copies and conversions."""
    name: str
    calls: int
    seconds: float
    """Of all its calls together."""


class Profile:
    """Made by `device.profile()`. Its figures are complete once the `async with` block has ended."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._queue = runtime.queue
        self._has_timestamps = "timestamp-query" in runtime.info.features
        self._calls: Counter[tuple[str, str]] = Counter()
        self._nanoseconds: Counter[tuple[str, str]] = Counter()
        self.wall_seconds = 0.0
        """From the start of the block until the GPU had finished its work."""

    @property
    def passes(self) -> list[PassTime]:
        """The slowest first. Empty where the device has no timestamps."""
        return [PassTime(*key, self._calls[key], total / 1e9) for key, total in self._nanoseconds.most_common()]

    @property
    def gpu_seconds(self) -> float | None:
        """The sum over all passes, or None where the device has no timestamps."""
        return self._nanoseconds.total() / 1e9 if self._has_timestamps else None

    async def __aenter__(self) -> Self:
        await self._runtime.synchronize()
        if self._has_timestamps:
            self._queue.flush()
            self._queue.timers.append(self._record)
        self._start = time.perf_counter()
        return self

    async def __aexit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._has_timestamps:
            self._queue.flush()
            self._queue.timers.remove(self._record)
        if error_type is None:
            await self._runtime.synchronize()
        self.wall_seconds += time.perf_counter() - self._start

    def __repr__(self) -> str:
        wall = f"{duration(self.wall_seconds)} by the clock"
        total = self.gpu_seconds
        if total is None:
            return f"{wall}. This device has no timestamp-query, so it cannot time passes."
        rows = [
            (kernel, name, calls, duration(seconds), duration(seconds / calls), f"{seconds / (total or 1):.0%}")
            for kernel, name, calls, seconds in self.passes
        ]
        header = ("kernel", "pass", "calls", "total", "each", "share")
        return f"{table([header, *rows], text_columns=2)}\n{duration(total)} on the GPU, {wall}"

    def _record(self, routines: list[Routine], nanoseconds: list[int]) -> None:
        keys = (key for routine in routines for key in routine.passes)
        for key, elapsed in zip(keys, nanoseconds, strict=True):
            self._calls[key] += 1
            self._nanoseconds[key] += max(elapsed, 0)  # WebGPU lets a GPU reset its counter.
