"""A plan, compiled for one device and ready to run again and again."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from wgkernels.gpu.origin import INTERRUPTED
from wgkernels.gpu.pool import Kind
from wgkernels.gpu.program import Program
from wgkernels.gpu.runtime import POISON, Runtime
from wgkernels.gpu.storage import Storage
from wgkernels.plan import Plan
from wgkernels.plan.model import BoundBuffer, Operand, PlannedPass

_Need = tuple[int, Operand, Kind]
"""A slot that a run must fill, and the kind of buffer that holds it."""


class _Preparation(NamedTuple):
    """A pass that runs once."""

    program: Program
    recipe: bytes
    """A digest of all that its results depend on, but for what it reads."""
    reads: list[int]
    writes: list[int]
    """Slots, in the order of the bindings, which plans that share the pass have in common."""


class Direct:
    """The commonest kind of launch: its program binds the inputs in their order, and then fills one new output."""

    def __init__(self, program: Program, kind: Kind, output: Operand, layout: Hashable) -> None:
        self.program = program
        self.kind = kind
        self.nbytes, self.spec, self.form = output.nbytes, output.spec, output.form
        self.layout = layout


class Launch:
    def __init__(self, runtime: Runtime, plan: Plan, label: str, owner: Hashable, *, clears: bool) -> None:
        """With `clears`, new outputs and intermediates start as zeros, as WebGPU's own buffers do."""
        self._clears = clears
        self.plan = plan
        self.owner = owner
        self._runtime = runtime
        self._operands = plan.operands
        self.inputs = [(slot, operand.name, operand.form) for slot, operand in enumerate(plan.inputs)]
        self.outputs = [(slot, o.name, o.spec, o.form) for slot, o in enumerate(plan.outputs, len(plan.inputs))]
        self._empty = plan.empty_slots
        self._program = runtime.compiler.program([step for step in plan.passes if not step.once], label, self._empty)
        self._preparations = [self._preparation(step, label) for step in plan.passes if step.once]
        settled = {slot for preparation in self._preparations for slot in preparation.writes}
        settled |= self._empty.difference(slot for slot, *_ in self.outputs)
        self._needs = self._needs_of(sorted(set(range(len(plan.inputs), len(self._operands))) - settled))
        self.places: Sequence[int] = ()
        """If a shortcut leads here, where each input stands among the call's arguments."""
        self.direct: Direct | None = None
        """Set if a shortcut leads here, and gives tensors that need no conversion."""

    def run(self, storages: dict[int, Storage]) -> None:
        """Queues the passes. `storages` holds the inputs, and any outputs that exist, by slot. The rest are added."""
        for preparation in self._preparations:
            key = (preparation.recipe, *[storages[slot].constant for slot in preparation.reads])
            results = self._runtime.done_once(key, partial(self._prepare, preparation, storages))
            storages.update(zip(preparation.writes, results, strict=True))
        self._dispatch(self._program, self._needs, storages)

    def as_direct(self, output_layout: Hashable) -> Direct | None:
        slot = len(self.inputs)
        if self._preparations or len(self._needs) != 1 or self._program.slots != tuple(range(slot + 1)):
            return None
        _, output, kind = self._needs[0]
        return None if output.zeroed or self._clears else Direct(self._program, kind, output, output_layout)

    def compile_error(self) -> str | None:
        programs = [self._program, *(preparation.program for preparation in self._preparations)]
        errors = (pipeline.origin.error for program in programs for pipeline in program.pipelines)
        return next((error for error in errors if error and INTERRUPTED not in error), None)

    def _needs_of(self, slots: Iterable[int]) -> list[_Need]:
        return [
            (slot, self._operands[slot], self._runtime.pool.kind_for(self._operands[slot].nbytes)) for slot in slots
        ]

    def _dispatch(self, program: Program, needs: list[_Need], storages: dict[int, Storage]) -> None:
        runtime = self._runtime
        for slot, operand, kind in needs:
            if slot not in storages:
                storages[slot] = runtime.allocate(operand.nbytes, kind)
                if self._clears and (operand.is_atomic or not runtime.poison):
                    runtime.clear(storages[slot])
            if operand.zeroed:
                runtime.fill(storages[slot], 0)
        poisoned = program.stand_ins if runtime.poison else ()
        for stand_in in poisoned:
            runtime.fill(stand_in, POISON)
        if program.passes:
            runtime.dispatch(program, [storages[slot] for slot in program.slots])
        for stand_in in poisoned:
            runtime.fill(stand_in, 0)

    def _prepare(self, preparation: _Preparation, storages: dict[int, Storage]) -> list[Storage]:
        self._dispatch(preparation.program, self._needs_of(preparation.writes), storages)
        return [storages[slot] for slot in preparation.writes]

    def _preparation(self, step: PlannedPass, label: str) -> _Preparation:
        bindings = [
            (bound.nbytes, bound.writable, self._operands[bound.slot].zeroed)
            if isinstance(bound, BoundBuffer)
            else bound
            for bound in step.bindings
        ]
        buffers = [buffer for buffer in step.buffers if buffer.slot not in self._empty]
        return _Preparation(
            program=self._runtime.compiler.program([step], label, self._empty),
            recipe=hashlib.sha256(repr((step.wgsl, step.dispatch, bindings)).encode()).digest(),
            reads=[buffer.slot for buffer in buffers if not buffer.writable],
            writes=[buffer.slot for buffer in buffers if buffer.writable],
        )
