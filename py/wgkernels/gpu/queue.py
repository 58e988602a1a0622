"""Gathers work into batches, submits them, and hands out their results and errors."""

from __future__ import annotations

import asyncio
import json
from collections import deque
from collections.abc import Callable

from wgkernels.browser.platform import JsObject, script
from wgkernels.errors import DeviceError, KernelError
from wgkernels.gpu.batch import LOAD_OF_A_CALL, MAX_BATCH_LOAD, Batch, Read, Timer
from wgkernels.gpu.faults import Run
from wgkernels.gpu.origin import INTERRUPTED, Fault, Origin, as_exception
from wgkernels.gpu.pool import FOR_READBACK, Kind, Pool
from wgkernels.gpu.routine import Pipeline, Routine
from wgkernels.gpu.storage import Storage
from wgkernels.wording import byte_size

# An interrupt can swallow a callback of the event loop, so a request for a flush stands only for so many seconds.
_REQUEST_LIFETIME = 0.1


class Queue:
    def __init__(self, gpu_device: JsObject, largest_buffer: int, on_failure: Callable[[], None]) -> None:
        from pyodide.ffi import to_js

        self.to_js = to_js
        self._loop = asyncio.get_event_loop()
        self._on_failure = on_failure
        self._open: Batch | None = None
        self._in_flight: deque[Batch] = deque()
        self._flush_requested_until = 0.0
        self.is_compiling = False
        self._failures = 0
        self._last_cause: str | None = None
        self.bridge = script("gpu/bridge.js").new(gpu_device, script("gpu/encoder.js").new(gpu_device, MAX_BATCH_LOAD))
        self.pool = Pool(self._create_buffer, self.request_flush, largest_buffer)
        self.urgent = False
        """The open batch must be submitted before the current call returns."""
        self.fault: str | None = None
        """Why the device can do nothing more."""
        self.unreported: str | None = None
        """A failure that nobody has been told of yet."""
        self.timers: list[Timer] = []
        """Passes are timed while there are any."""

    def batch(self) -> Batch:
        if self._open is None:
            if self.fault:
                raise DeviceError(self.fault)
            self._open = Batch(self._failures)
            self.request_flush()
        return self._open

    def checked(self, subject: str, action: Callable[[], JsObject], *sources: Origin) -> tuple[JsObject, Origin]:
        """Runs one of the bridge's checked calls, and gives its result with the origin that awaits its verdict."""
        batch, origin = self.batch(), Origin(sources, subject)
        result = action()
        batch.checks.append(origin)
        return result, origin

    def compile(self, subject: str, code: str, kinds: str) -> Pipeline:
        """All that are pending compile together, from the event loop's next turn."""
        pipeline = Pipeline(*self.checked(subject, lambda: self.bridge.pipeline(code, kinds)))
        self.is_compiling = True
        self.request_flush()
        return pipeline

    async def compiled(self) -> None:
        """Waits for the pending pipelines. A submit that cannot wait compiles those that it needs, one by one."""
        while self.is_compiling and (pending := self.bridge.compile()):
            await pending
        self.is_compiling = False

    def _create_buffer(self, kind: Kind) -> tuple[JsObject, Origin]:
        subject = f"The GPU could not allocate {byte_size(kind[0])}, with {byte_size(self.pool.in_use)} in use"
        return self.checked(subject, lambda: self.bridge.buffer(*kind))

    def dispatch(self, routine: Routine, storages: list[Storage], numbers: bytes, load: int) -> None:
        """`storages` are those of `routine.slots`. Work on a value that the device has failed is not run."""
        batch = self._open or self.batch()
        command = [routine.handle]
        doubts: tuple[Origin, ...] = () if routine.origin.sound else (routine.origin,)
        for storage in storages:
            command.append(storage.gpu)
            if not storage.origin.sound:
                doubts += (storage.origin,)
        origin = doubts[0] if len(doubts) == 1 and doubts[0] in batch.own else batch.origin_after(doubts)
        is_run = origin.error is None or (routine.reaches and all(map(_has_a_buffer, doubts)))
        if is_run:
            if self.timers:
                batch.routines.append(routine)
            batch.commands += command
            batch.numbers += numbers
            batch.load += load + LOAD_OF_A_CALL
            if batch.load >= MAX_BATCH_LOAD:
                self.urgent = True
            if routine.reaches:
                return _trace(batch, routine, storages)
        for index in routine.written:
            storages[index].origin = origin

    def write_with_submit(self, storage: Storage, content: bytes) -> None:
        """For a buffer that is known to be sound, and that no queued work uses."""
        batch = self._open or self.batch()
        batch.writes += (storage.gpu, len(content))
        batch.written += content
        storage.origin = batch.writes_origin

    def add_load(self, load: int) -> None:
        batch = self._open or self.batch()
        batch.load += load
        if batch.load >= MAX_BATCH_LOAD:
            self.urgent = True

    def read(self, source: Storage, deliver: Callable[[JsObject, str | None], None], *, may_retry: bool = True) -> None:
        if error := self.fault or source.origin.error:
            deliver(None, error)
            return
        batch, size = self.batch(), source.nbytes
        staging = Storage(self.pool.take(self.pool.kind_for(size, FOR_READBACK)), size, self.pool)
        batch.reads.append(Read(source, source.origin, staging, deliver, may_retry))
        batch.commands += [None, source.gpu, staging.gpu, size]
        self.request_flush()

    def request_flush(self) -> None:
        if (now := self._loop.time()) >= self._flush_requested_until:
            self._flush_requested_until = now + _REQUEST_LIFETIME
            self._loop.call_soon(self._flush_as_requested)

    def _flush_as_requested(self) -> None:
        self._flush_requested_until = 0.0
        self.flush_once_compiled()

    def flush_once_compiled(self) -> None:
        if self.is_compiling and (pending := self.bridge.compile()):
            asyncio.ensure_future(pending).add_done_callback(lambda _: self.request_flush())
        else:
            self.is_compiling = False
            self.flush()

    def flush(self) -> None:
        batch, self._open, self.urgent = self._open, None, False
        if batch is not None:
            try:
                self._in_flight.append(batch)
                batch.report = self._submit(batch)
            finally:
                # A notebook's stop button is likeliest to strike here, and the batch must not stay pending for ever.
                if batch.report is None:
                    batch.report = self._loop.create_future()
                    batch.report.set_result(_report_of_interruption(batch))
                # Pyodide's `then` would start a task, which costs every read a further turn of the event loop.
                batch.report.add_done_callback(self._settle_reported)
        self.pool.after_submit()

    def _submit(self, batch: Batch) -> JsObject:
        batch.timers = list(self.timers) if batch.routines else []
        maps = [part for read in batch.reads for part in (read.staging.gpu, read.staging.nbytes)]
        writes, commands, maps = map(self.to_js, (batch.writes, batch.commands, maps))
        report = self.bridge.submit(
            writes, batch.written, commands, batch.numbers, maps, batch.fault_logs, bool(batch.timers)
        )
        for sent in (batch.writes, batch.written, batch.commands, batch.numbers):
            sent.clear()
        return report

    def reported(self, failure: str) -> KernelError:
        """The error to raise for it. `synchronize` will then not raise it again."""
        if failure == self.unreported:
            self.unreported = None
        return as_exception(failure)

    def is_alive(self) -> bool:
        if self.fault is None and (loss := self.bridge.loss()):
            self.shut_down(lost_message(loss))
        return self.fault is None

    def shut_down(self, fault: str) -> None:
        if self.fault is None:
            self.fault = fault
            self._start_afresh()
            self.bridge.close()

    def _start_afresh(self) -> None:
        self.flush()
        self._on_failure()
        self.pool.empty()

    def _settle_reported(self, _: object) -> None:
        """Batches settle in order, however their reports arrive."""
        while self._in_flight and (report := self._in_flight[0].report) and report.done():
            batch = self._in_flight[0]
            try:
                self._settle(batch, **json.loads(report.result()))
            except KeyboardInterrupt:
                # A mapped range is given only once, so the reads end here. All else can be settled again.
                for read in batch.reads:
                    read.deliver(None, INTERRUPTED)
                report.add_done_callback(self._settle_reported)
                raise
            self._in_flight.popleft()

    def _settle(
        self,
        batch: Batch,
        verdicts: list[str | None],
        maps: list[str | None],
        faults: list[list[int]],
        nanoseconds: list[int],
        loss: str | None,
    ) -> None:
        if loss:
            self.shut_down(lost_message(loss))
        first_cause = batch.settle_checks(verdicts)
        voided = None
        if verdicts[-1]:
            # A batch made before an earlier failure came to light has likely used the same bad buffer or shader.
            earlier_cause = self._last_cause if batch.failures_before < self._failures else None
            voided = first_cause or earlier_cause or f"A batch of calls failed: {verdicts[-1].strip()}"
        if cause := first_cause or voided:
            self._failures += 1
            self._last_cause = cause
            self.unreported = self.unreported or cause
            self._start_afresh()

        if not voided:
            batch.note_faults(faults)
        for origin in batch.origins:
            origin.settle(voided)
            if origin.is_shared:
                self.unreported = self.unreported or origin.error
        for read, map_error in zip(batch.reads, maps, strict=True):
            self._finish(read, voided, map_error)
        while nanoseconds and not voided and batch.timers:
            batch.timers.pop()(batch.routines, nanoseconds)

    def _finish(self, read: Read, voided: str | None, map_error: str | None) -> None:
        if voided and read.may_retry and read.origin.sound and read.source.origin is read.origin:
            # The value is intact. Only its copy went down with another call's error.
            self._retry(read)
        else:
            error = self.fault or read.origin.error or voided
            read.deliver(read.staging.gpu, error or (map_error and f"The GPU could not be read: {map_error}"))
        if map_error is None:
            read.staging.gpu.unmap()

    def _retry(self, read: Read) -> None:
        """A read that found no memory may fail again, so it takes no other work with it."""
        goes_alone = read.staging.origin.error is not None
        if goes_alone:
            self.flush()
        self.read(read.source, read.deliver, may_retry=False)
        if goes_alone:
            self.flush()


def _report_of_interruption(batch: Batch) -> str:
    verdicts, maps = [INTERRUPTED] * (len(batch.checks) + 2), [INTERRUPTED] * len(batch.reads)
    return json.dumps({"verdicts": verdicts, "maps": maps, "faults": [], "nanoseconds": [], "loss": None})


def _has_a_buffer(origin: Origin) -> bool:
    return origin.error is None or isinstance(origin.error, Fault)


def _trace(batch: Batch, routine: Routine, storages: list[Storage]) -> None:
    """Gives each of a routine's reaches an origin of its own."""
    doubts: dict[Origin, int] = {} if routine.origin.sound else {routine.origin: -1}
    for index, storage in enumerate(storages):
        if not storage.origin.sound:
            doubts[storage.origin] = doubts.get(storage.origin, 0) | 1 << index
    origins = []
    for results, sources, logs in routine.reaches:
        own_doubts = tuple([doubt for doubt, bits in doubts.items() if bits & sources])
        origins.append(origin := batch.new_origin(own_doubts) if logs else batch.origin_after(own_doubts))
        for index in results:
            storages[index].origin = origin
    if routine.logs:
        batch.runs.append(Run(batch.fault_logs, routine.logs, routine.reaches, origins))
        batch.fault_logs += len(routine.logs)


def lost_message(reason: str) -> str:
    return f"The GPU device was lost ({reason.strip()}). `await get_device()` opens a new one."
