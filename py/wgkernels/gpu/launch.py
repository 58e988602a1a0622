"""A plan, compiled for one device and ready to run again and again."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from wgkernels.gpu.compiler import Compiler
from wgkernels.gpu.origin import INTERRUPTED
from wgkernels.gpu.pool import Kind, Pool
from wgkernels.gpu.program import Program
from wgkernels.plan import Plan
from wgkernels.plan.model import BoundBuffer, Operand, PlannedPass

Need = tuple[int, Operand, Kind]
"""A slot that a run must fill, and the kind of buffer that holds it."""


class Preparation(NamedTuple):
    """A pass that runs once."""

    program: Program
    recipe: bytes
    """A digest of all that its results depend on, but for what it reads."""
    reads: list[int]
    writes: list[int]
    """Slots, in the order of the bindings, which plans that share the pass have in common."""
    needs: list[Need]


class Direct:
    """The commonest kind of launch: its program binds the inputs in their order, and then fills one new output."""

    def __init__(self, program: Program, kind: Kind, output: Operand, layout: Hashable) -> None:
        self.program = program
        self.kind = kind
        self.nbytes, self.spec, self.form = output.nbytes, output.spec, output.form
        self.layout = layout


class Launch:
    def __init__(
        self, compiler: Compiler, pool: Pool, plan: Plan, label: str, owner: Hashable, *, clears: bool
    ) -> None:
        """With `clears`, new outputs and intermediates start as zeros, as WebGPU's own buffers do."""
        self.clears = clears
        self.plan = plan
        self.owner = owner
        self._compiler = compiler
        self._pool = pool
        self._operands = plan.operands
        self.inputs = [(slot, operand.name, operand.form) for slot, operand in enumerate(plan.inputs)]
        self.outputs = [(slot, o.name, o.spec, o.form) for slot, o in enumerate(plan.outputs, len(plan.inputs))]
        self._empty = plan.empty_slots
        self.program = compiler.program([step for step in plan.passes if not step.once], label, self._empty)
        self.preparations = [self._preparation(step, label) for step in plan.passes if step.once]
        settled = {slot for preparation in self.preparations for slot in preparation.writes}
        settled |= self._empty.difference(slot for slot, *_ in self.outputs)
        self.needs = self._needs_of(sorted(set(range(len(plan.inputs), len(self._operands))) - settled))
        self.places: Sequence[int] = ()
        """If a shortcut leads here, where each input stands among the call's arguments."""
        self.direct: Direct | None = None
        """Set if a shortcut leads here, and gives tensors that need no conversion."""

    def as_direct(self, output_layout: Hashable) -> Direct | None:
        slot = len(self.inputs)
        if self.preparations or len(self.needs) != 1 or self.program.slots != tuple(range(slot + 1)):
            return None
        _, output, kind = self.needs[0]
        return None if output.zeroed or self.clears else Direct(self.program, kind, output, output_layout)

    def compile_error(self) -> str | None:
        programs = [self.program, *(preparation.program for preparation in self.preparations)]
        errors = (pipeline.origin.error for program in programs for pipeline in program.pipelines)
        return next((error for error in errors if error and INTERRUPTED not in error), None)

    def _needs_of(self, slots: Iterable[int]) -> list[Need]:
        return [(slot, self._operands[slot], self._pool.kind_for(self._operands[slot].nbytes)) for slot in slots]

    def _preparation(self, step: PlannedPass, label: str) -> Preparation:
        bindings = [
            (bound.nbytes, bound.writable, self._operands[bound.slot].zeroed)
            if isinstance(bound, BoundBuffer)
            else bound
            for bound in step.bindings
        ]
        buffers = [buffer for buffer in step.buffers if buffer.slot not in self._empty]
        writes = [buffer.slot for buffer in buffers if buffer.writable]
        return Preparation(
            program=self._compiler.program([step], label, self._empty),
            recipe=hashlib.sha256(repr((step.wgsl, step.dispatch, bindings)).encode()).digest(),
            reads=[buffer.slot for buffer in buffers if not buffer.writable],
            writes=writes,
            needs=self._needs_of(writes),
        )
