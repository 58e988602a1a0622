"""Compiles planned passes into programs."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Sequence

from wgkernels.browser.platform import JsObject
from wgkernels.gpu.batch import MAX_BATCH_LOAD
from wgkernels.gpu.faults import Reach
from wgkernels.gpu.half_casts import replace_half_casts
from wgkernels.gpu.pool import FOR_TENSORS, FOR_UNIFORMS
from wgkernels.gpu.program import Pipeline, Program
from wgkernels.gpu.queue import Queue
from wgkernels.gpu.storage import Storage
from wgkernels.lru import LruCache
from wgkernels.plan.model import EMPTY_BINDING_BYTES, BoundBuffer, FaultLog, PlannedPass

MAX_PIPELINES = 512

_UNIFORM_ALIGNMENT = 256


class Compiler:
    """Pipelines are known by their text, so shapes that differ only in uniforms share one."""

    def __init__(self, queue: Queue, lacks_half_casts: bool) -> None:
        self._queue = queue
        self._lacks_half_casts = lacks_half_casts
        self._pipelines: LruCache[Pipeline] = LruCache(MAX_PIPELINES)
        self.clearing = Program(queue.bridge.clearing(), (), (0,), (0,), load=1, pipelines=(), keeps=None)

    def program(self, passes: Sequence[PlannedPass], label: str, empty: Collection[int] = ()) -> Program:
        """The slots that are `empty` hold nothing, so the program binds stand-ins of its own, and no run has to."""
        from pyodide.ffi import to_js

        buffers = [buffer for step in passes for buffer in step.buffers]
        used = sorted({buffer.slot for buffer in buffers})
        slots, stand_ins = [slot for slot in used if slot not in empty], [slot for slot in used if slot in empty]
        uniforms, offsets = self._upload_uniforms(passes)
        zeros = [self._upload(bytes(EMPTY_BINDING_BYTES), FOR_TENSORS) for _ in stand_ins]
        own = [*zeros, *filter(None, [uniforms])]
        positions = {slot: index for index, slot in enumerate([*slots, *stand_ins])}
        loads = [1 + sum(buffer.nbytes for buffer in step.buffers) / 2**20 for step in passes]
        steps = [
            {
                **dict(zip("xyz", step.dispatch, strict=True)),
                "submitAfter": step.submit_after or is_full,
                "bindings": [
                    [len(positions), offsets[bound], len(bound)]
                    if isinstance(bound, bytes)
                    else None
                    if isinstance(bound, FaultLog)
                    else [positions[bound.slot], 0, bound.nbytes]
                    for bound in step.bindings
                ],
            }
            for step, is_full in zip(passes, _ends_of_submits(loads), strict=True)
        ]
        pipelines = tuple(self._pipeline(step, label) for step in passes)
        handles, own_buffers = to_js([pipeline.handle for pipeline in pipelines]), to_js([each.gpu for each in own])
        written = tuple({positions[buffer.slot] for buffer in buffers if buffer.writable and buffer.slot not in empty})
        logs = [bound for step in passes for bound in step.bindings if isinstance(bound, FaultLog)]
        return Program(
            handle=self._queue.bridge.program(handles, json.dumps(steps), len(slots), own_buffers),
            passes=tuple((label, step.name) for step in passes),
            slots=tuple(slots),
            written=written,
            load=int(sum(loads)),
            pipelines=pipelines,
            keeps=own,
            stand_ins=zeros,
            logs=logs,
            reaches=[Reach(written, sources=-1, logs=-1)] if logs else (),
        )

    def join(
        self, programs: list[Program], commands: list[JsObject], arity: int, reaches: list[Reach], keeps: object
    ) -> Program:
        """One program that runs `commands`, bound for good. Its slots serve only to trace failures."""
        from pyodide.ffi import to_js

        ends = to_js(list(_ends_of_submits([program.load for program in programs])))
        handle, _ = self._queue.checked(
            "A capture could not be bound", lambda: self._queue.bridge.join(to_js(commands), ends, arity)
        )
        return Program(
            handle=handle,
            passes=tuple(step for program in programs for step in program.passes),
            slots=tuple(range(arity)),
            written=tuple(index for reach in reaches for index in reach.results),
            load=sum(program.load for program in programs),
            pipelines=(),
            keeps=(keeps, programs),
            logs=[log for program in programs for log in program.logs],
            reaches=reaches,
        )

    def _pipeline(self, step: PlannedPass, label: str) -> Pipeline:
        kinds = "".join(map(_kind, step.bindings))
        pipeline = self._pipelines.get((step.wgsl, kinds))
        if pipeline is None or pipeline.origin.error:
            subject = f"The pass {step.name} of {label} did not compile"
            code = replace_half_casts(step.wgsl) if self._lacks_half_casts else step.wgsl
            compiled = self._queue.checked(subject, lambda: self._queue.bridge.pipeline(code, kinds))
            pipeline = self._pipelines.put((step.wgsl, kinds), Pipeline(*compiled))
        return pipeline

    def _upload_uniforms(self, passes: Sequence[PlannedPass]) -> tuple[Storage | None, dict[bytes, int]]:
        """A plan's uniforms never change, so they go up once, in one buffer."""
        content = bytearray()
        offsets: dict[bytes, int] = {}
        for bound in (bound for step in passes for bound in step.bindings):
            if isinstance(bound, bytes) and bound not in offsets:
                offsets[bound] = len(content)
                content += bound + bytes(-len(bound) % _UNIFORM_ALIGNMENT)
        return self._upload(content, FOR_UNIFORMS) if content else None, offsets

    def _upload(self, content: bytes | bytearray, usage: int) -> Storage:
        pool = self._queue.pool
        storage = Storage(pool.take(pool.kind_for(len(content), usage), idle=True), len(content), pool)
        self._queue.checked(
            "Constants could not be uploaded", lambda: self._queue.bridge.write(storage.gpu, 0, content)
        )
        return storage


def _kind(bound: BoundBuffer | FaultLog | bytes) -> str:
    """The bridge's letter for it."""
    return "rw"[bound.writable] if isinstance(bound, BoundBuffer) else "u" if isinstance(bound, bytes) else "f"


def _ends_of_submits(loads: list[float]) -> Iterator[bool]:
    """One call can be too much for one submit. Says of each pass whether a new submit should follow it."""
    total = 0.0
    for count, load in enumerate(loads, start=1):
        total += load
        yield total >= MAX_BATCH_LOAD and count < len(loads)
        if total >= MAX_BATCH_LOAD:
            total = 0
