"""The work that goes to the GPU in one submit, and what becomes of it."""

from __future__ import annotations

from asyncio import Future
from bisect import bisect_right
from collections.abc import Callable
from typing import Any, NamedTuple

from wgkernels.browser.platform import JsObject
from wgkernels.gpu.faults import Run
from wgkernels.gpu.origin import Origin
from wgkernels.gpu.routine import Routine
from wgkernels.gpu.storage import Storage

# A dispatch weighs 1, plus 1 for each MiB that it binds. Bounded submits keep clear of the GPU's watchdog.
MAX_BATCH_LOAD = 1024
# So about 128 small calls make a batch, which the GPU works on while Python queues the next.
LOAD_OF_A_CALL = 7

UPLOAD_FAILED = "An array could not be uploaded"

Timer = Callable[[list[Routine], list[int]], None]
"""Takes a batch's routines, and the nanoseconds of their passes."""


class Read(NamedTuple):
    """A copy of a storage, on its way to the host."""

    source: Storage
    origin: Origin
    """The source's, when the copy was queued."""
    staging: Storage
    deliver: Callable[[JsObject, str | None], None]
    """Takes the mapped staging buffer, or else an error. Only its first call counts."""
    may_retry: bool


class Batch:
    def __init__(self, failures_before: int) -> None:
        self.failures_before = failures_before
        self.commands: list[Any] = []
        self.numbers = bytearray()
        """Those of its routines, end to end."""
        self.writes: list[Any] = []
        """A buffer and a size for each small upload. Their bytes lie end to end in `written`."""
        self.written = bytearray()
        self.writes_origin = Origin(subject=UPLOAD_FAILED)
        self.routines: list[Routine] = []
        """Noted only while passes are timed."""
        self.load = 0
        self.reads: list[Read] = []
        self.fault_logs = 0
        self.runs: list[Run] = []
        """Those that fill the fault logs."""
        self.checks: list[Origin] = []
        """Allocations, uploads and compilations, in the order of the bridge's verdicts."""
        self.origin = Origin()
        self.origins = [self.origin]
        """Of what its dispatches write. Each has its sources before it."""
        self._by_sources: dict[tuple[Origin, ...], Origin] = {(): self.origin, (self.origin,): self.origin}
        self.own = {self.origin}
        """The same as `origins`, to look up."""
        self.timers: list[Timer] = []
        self.report: Future[str] | None = None

    def origin_after(self, doubts: tuple[Origin, ...]) -> Origin:
        """The origin of what this batch computes from values that are not yet known to be sound."""
        for doubt in doubts:
            if doubt.error:
                return doubt
        origin = self._by_sources.get(doubts)
        if origin is None:
            # A chain of calls on the same weights shares one origin, however long it grows.
            covering = (d for d in doubts if d in self.own and all(o is d or o in d.sources for o in doubts))
            origin = self._by_sources[doubts] = next(covering, None) or self.new_origin(doubts)
        return origin

    def new_origin(self, sources: tuple[Origin, ...]) -> Origin:
        origin = Origin(sources)
        self.origins.append(origin)
        self.own.add(origin)
        return origin

    def note_faults(self, faults: list[list[int]]) -> None:
        """Each is a log's place and then its words."""
        for place, *words in faults:
            self.runs[bisect_right(self.runs, place, key=lambda run: run.first_log) - 1].fail(place, *words)

    def settle_checks(self, verdicts: list[str | None]) -> str | None:
        """Gives the first failure. The last verdict is the submit's; any extra are left from an interrupted one."""
        checks = [*self.checks, self.writes_origin]
        for check, verdict in zip(checks, verdicts[-len(checks) - 1 : -1], strict=True):
            check.settle(verdict and f"{check.subject}: {verdict.strip()}")
        return next((check.error for check in checks if check.error), None)
