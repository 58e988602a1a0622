"""Searches a kernel's variants and tunables for the fastest way to run one call."""

from __future__ import annotations

import itertools
import math
import statistics
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from wgkernels.browser.turns import next_turn
from wgkernels.errors import CallError, DeviceError, KernelError
from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.winners import Choice
from wgkernels.kernel.benchmark import CallBenchmark
from wgkernels.kernel.call import Call
from wgkernels.kernel.choosing import signature
from wgkernels.kernel.space import Space
from wgkernels.plan import explain, make_plan
from wgkernels.tables import duration

# The fastest of many candidates is partly the luckiest, so it then races the default afresh, in alternation.
_FEWEST_PAIRS, _MOST_PAIRS = 3, 9
_SHARE_FOR_THE_FINAL = 0.3
_LEAST_GAIN = 0.03


class Trial(NamedTuple):
    """One candidate, as `progress` is told of it."""

    variant: str
    tunables: dict[str, Any]
    seconds: float | None
    """Of one call, or None if it was rejected."""
    rejection: str | None
    done: float
    """The share of the time budget that is spent."""

    def __str__(self) -> str:
        outcome = f"rejected. {self.rejection}" if self.seconds is None else duration(self.seconds)
        return f"{_describe(self.variant, self.tunables)}: {outcome}"


@dataclass(frozen=True, repr=False)
class Tuning:
    """What such calls run from now on: the default, unless a candidate was clearly faster."""

    variant: str
    tunables: dict[str, Any]
    seconds: float
    default_seconds: float
    clock: str
    """Either "gpu", or "wall" on a device without timestamps."""
    trials: tuple[Trial, ...]

    def __repr__(self) -> str:
        rejected = sum(trial.seconds is None for trial in self.trials)
        return (
            f"{_describe(self.variant, self.tunables)}: {duration(self.seconds)} of {self.clock} time, against "
            f"{duration(self.default_seconds)} by default ({len(self.trials)} tried, {rejected} rejected)"
        )


class Search:
    def __init__(
        self, runtime: Runtime, call: Call, space: Space, seconds: float, progress: Callable[[Trial], object] | None
    ) -> None:
        if not isinstance(seconds, int | float) or not 0 <= seconds < math.inf:
            raise CallError(f"seconds must be a number, 0 or more, not {seconds!r:.80}.")
        self._start, self._budget = time.perf_counter(), seconds
        self._runtime, self._call, self._space, self._progress = runtime, call, space, progress
        self._variants = explain(call.package, call.request(None, None), runtime.info).eligible
        self._benchmark = CallBenchmark(runtime, call)
        self._seen: set[Hashable] = set()
        self._trials: list[Trial] = []

    async def run(self) -> Tuning:
        runtime, package, benchmark = self._runtime, self._call.package, self._benchmark
        await runtime.device.synchronize()
        default = await self._run_default()
        affordable = int(self._budget * _SHARE_FOR_THE_FINAL / (2 * benchmark.sample_seconds))
        pairs = min(max(affordable, _FEWEST_PAIRS), _MOST_PAIRS)
        for variant, tunables in self._candidates():
            if self._elapsed() + 2 * pairs * benchmark.sample_seconds >= self._budget:
                break
            await self._try(variant, tunables)

        best, default_seconds = self._ranking()[0], default.seconds or 0.0
        winner, seconds = None, default_seconds
        if best is not default:
            challenger = Choice(best.variant, best.tunables)
            new, old = await benchmark.alternate(challenger, Choice(default.variant, {}), pairs)
            default_seconds = seconds = statistics.median(old)
            if is_clearly_faster(new, old):
                winner, seconds = challenger, statistics.median(new)
        await runtime.winners.set(package.digest(), signature(package, self._call.request(None, None)), winner)
        runtime.forget_plans()
        chosen = winner or Choice(default.variant, {})
        return Tuning(
            chosen.variant, dict(chosen.tunables), seconds, default_seconds, benchmark.clock, tuple(self._trials)
        )

    async def _run_default(self) -> Trial:
        """As for any call, the default is the first variant that compiles."""
        *others, last = self._variants
        for variant in others:
            try:
                return await self._set_standard(variant)
            except DeviceError as error:
                self._reject(variant, {}, error)
        return await self._set_standard(last)

    async def _set_standard(self, variant: str) -> Trial:
        self._new_choice(variant, {})
        return self._note(variant, {}, await self._benchmark.set_standard(Choice(variant, {})), None)

    def _candidates(self) -> Iterator[tuple[str | None, dict[str, Any]]]:
        """The likeliest first, since time may run out: each variant, each tunable on the best so far, then the rest."""
        for variant in self._variants:
            yield variant, {}
        for name, values in self._space.items():
            best = self._ranking()[0]
            for value in values:
                yield best.variant, {**best.tunables, name: value}
        # None leaves the choice to the package, in which tunables may make yet another variant eligible.
        for choice in [*dict.fromkeys(trial.variant for trial in self._ranking()), None]:
            for combination in itertools.product(*self._space.values()):
                yield choice, dict(zip(self._space, combination, strict=True))

    async def _try(self, variant: str | None, tunables: dict[str, Any]) -> None:
        await next_turn()  # Candidates that need no GPU must not freeze the page.
        if choice := self._new_choice(variant, tunables):
            try:
                seconds = await self._benchmark.time_if_right(choice)
            except KernelError as error:
                self._reject(*choice, error)
            else:
                self._note(*choice, seconds, None)

    def _new_choice(self, variant: str | None, tunables: dict[str, Any]) -> Choice | None:
        """None if the package refuses it, or if it comes to the same passes as one that was tried."""
        try:
            plan = make_plan(self._call.package, self._call.request(variant, tunables), self._runtime.info)
        except KernelError as error:
            if variant is not None and (key := (variant, str(error))) not in self._seen:
                self._seen.add(key)
                self._reject(variant, tunables, error)
            return None
        if plan in self._seen:
            return None
        self._seen.add(plan)
        return Choice(plan.variant, tunables)

    def _reject(self, variant: str, tunables: dict[str, Any], error: KernelError) -> None:
        if self._runtime.queue.fault:
            raise error
        self._note(variant, tunables, None, str(error))

    def _note(self, variant: str, tunables: dict[str, Any], seconds: float | None, rejection: str | None) -> Trial:
        done = min(self._elapsed() / self._budget, 1.0) if self._budget else 1.0
        self._trials.append(trial := Trial(variant, tunables, seconds, rejection, done))
        if self._progress is not None:
            self._progress(trial)
        return trial

    def _ranking(self) -> list[Trial]:
        return sorted((trial for trial in self._trials if trial.seconds is not None), key=lambda t: t.seconds or 0)

    def _elapsed(self) -> float:
        return time.perf_counter() - self._start


def is_clearly_faster(new: Sequence[float], old: Sequence[float]) -> bool:
    """All of the new times, but for the slowest quarter, beat the very best of the old."""
    return sorted(new)[-1 - len(new) // 4] < min(old) * (1 - _LEAST_GAIN)


def _describe(variant: str, tunables: Mapping[str, Any]) -> str:
    return " ".join([variant, *(f"{name}={value}" for name, value in tunables.items())])
