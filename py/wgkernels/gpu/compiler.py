"""Compiles planned passes into routines."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence

from wgkernels.gpu.faults import Reach
from wgkernels.gpu.half_casts import replace_half_casts
from wgkernels.gpu.queue import Queue
from wgkernels.gpu.routine import Pipeline, Routine
from wgkernels.gpu.storage import Storage
from wgkernels.lru import LruCache
from wgkernels.plan.model import EMPTY_BINDING_BYTES, BoundBuffer, FaultLog, PlannedPass, Uniform

MAX_PIPELINES = 512
MAX_ROUTINES = 512

# A routine weighs 1 in the cache, and 1 more for this many passes.
PASSES_PER_WEIGHT = 64

_Binding = tuple[str, int] | FaultLog
"""The bridge's letter for its kind, with a buffer's slot or a uniform's words."""


class Compiler:
    """Pipelines are known by their text, and routines by their passes less the numbers."""

    def __init__(self, queue: Queue, lacks_half_casts: bool) -> None:
        self._queue = queue
        self._lacks_half_casts = lacks_half_casts
        self._pipelines: LruCache[Pipeline] = LruCache(MAX_PIPELINES)
        self.routines: LruCache[Routine] = LruCache(MAX_ROUTINES)
        self.clearing = Routine(queue.bridge.clearing(), passes=(), slots=(0,), written=(0,))

    def routine(self, passes: Sequence[PlannedPass], label: str, empty: Collection[int] = ()) -> Routine:
        """The slots that are `empty` hold nothing, so the routine binds stand-ins of its own, and no run has to."""
        bindings = [tuple(map(_without_numbers, step.bindings)) for step in passes]
        key = (label, *empty, *bindings, *[(step.name, step.wgsl, step.submit_after) for step in passes])
        return self.routines.get(key) or self.routines.put(
            key, self._new_routine(passes, bindings, label, empty), 1 + len(passes) // PASSES_PER_WEIGHT
        )

    def _new_routine(
        self, passes: Sequence[PlannedPass], bindings: list[tuple[_Binding, ...]], label: str, empty: Collection[int]
    ) -> Routine:
        buffers = [buffer for step in passes for buffer in step.buffers]
        used = sorted({buffer.slot for buffer in buffers})
        slots, absent = [slot for slot in used if slot not in empty], [slot for slot in used if slot in empty]
        stand_ins = [self._zeros() for _ in absent]
        positions = {slot: index for index, slot in enumerate([*slots, *absent])}
        steps = [
            {"submitAfter": step.submit_after, "bindings": [_for_bridge(binding, positions) for binding in own]}
            for step, own in zip(passes, bindings, strict=True)
        ]
        pipelines = tuple(self._pipeline(step, own, label) for step, own in zip(passes, bindings, strict=True))
        handles, own_buffers = [pipeline.handle for pipeline in pipelines], [each.gpu for each in stand_ins]
        written = tuple({positions[buffer.slot] for buffer in buffers if buffer.writable and buffer.slot not in empty})
        logs = [binding for own in bindings for binding in own if isinstance(binding, FaultLog)]
        to_js = self._queue.to_js
        return Routine(
            handle=self._queue.bridge.routine(to_js(handles), json.dumps(steps), len(slots), to_js(own_buffers)),
            passes=tuple((label, step.name) for step in passes),
            slots=tuple(slots),
            written=written,
            pipelines=pipelines,
            stand_ins=stand_ins,
            logs=logs,
            reaches=[Reach(written, sources=-1, logs=-1)] if logs else (),
        )

    def _pipeline(self, step: PlannedPass, bindings: tuple[_Binding, ...], label: str) -> Pipeline:
        kinds = "".join("f" if isinstance(binding, FaultLog) else binding[0] for binding in bindings)
        pipeline = self._pipelines.get((step.wgsl, kinds))
        if pipeline is None or pipeline.origin.error:
            code = replace_half_casts(step.wgsl) if self._lacks_half_casts else step.wgsl
            compiled = self._queue.compile(f"The pass {step.name} of {label} did not compile", code, kinds)
            pipeline = self._pipelines.put((step.wgsl, kinds), compiled)
        return pipeline

    def _zeros(self) -> Storage:
        queue, pool = self._queue, self._queue.pool
        storage = Storage(pool.take(pool.kind_for(EMPTY_BINDING_BYTES), idle=True), EMPTY_BINDING_BYTES, pool)
        queue.checked("Zeros could not be uploaded", lambda: queue.bridge.write(storage.gpu, 0, bytes(storage.nbytes)))
        return storage


def _without_numbers(bound: BoundBuffer | FaultLog | Uniform) -> _Binding:
    if isinstance(bound, BoundBuffer):
        return "rw"[bound.writable], bound.slot
    return ("u", len(bound.values)) if isinstance(bound, Uniform) else bound


def _for_bridge(binding: _Binding, positions: dict[int, int]) -> dict[str, int]:
    if isinstance(binding, FaultLog):
        return {}
    kind, number = binding
    return {"words": number} if kind == "u" else {"slot": positions[number]}
