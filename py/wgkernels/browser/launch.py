"""A plan, compiled for one device and ready to run again and again."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable
from typing import NamedTuple

from wgkernels.browser.program import Program
from wgkernels.browser.runtime import Runtime
from wgkernels.browser.storage import Storage
from wgkernels.plan import Plan
from wgkernels.plan.model import PlannedPass

# However small, a kept result counts this much, which also bounds how many are kept.
_LEAST_KEPT_BYTES = 128 << 10


class _Preparation(NamedTuple):
    """A pass that runs once."""

    step: PlannedPass
    program: Program
    recipe: Hashable
    """Everything that its results depend on, but for the inputs."""
    inputs: tuple[int, ...]
    """The slots of the constant inputs that it depends on."""


class Launch:
    def __init__(self, runtime: Runtime, plan: Plan, label: str, owner: Hashable) -> None:
        self.plan = plan
        self.owner = owner
        self._runtime = runtime
        self._operands = plan.operands
        self._kinds = [runtime.pool.kind_for(operand.nbytes) for operand in self._operands]
        self._first_scratch = len(plan.inputs) + len(plan.outputs)
        self._program = runtime.compiler.program([step for step in plan.passes if not step.once], label)
        self._scratch_slots = [slot for slot in self._program.slots if slot >= self._first_scratch]
        self._preparations: dict[int, _Preparation] = {}
        for step in plan.passes:
            if step.once:
                self._add_preparation(step, label)

    def run(self, inputs: list[Storage], targets: list[Storage | None]) -> list[Storage]:
        """Queues the passes and gives the outputs: the targets, and new storage where a target is None."""
        runtime, program = self._runtime, self._program
        storages = dict(enumerate(inputs))
        outputs = []
        for slot, target in enumerate(targets, len(inputs)):
            storages[slot] = target = target or runtime.allocate(self._operands[slot].nbytes, self._kinds[slot])
            outputs.append(target)
        for slot in self._scratch_slots:
            storages[slot] = self._prepared(slot, inputs) if slot in self._preparations else self._new_scratch(slot)
        if program.pass_names:
            runtime.dispatch(program, [storages[slot] for slot in program.slots])
        return outputs

    def compile_error(self) -> str | None:
        programs = [self._program, *(preparation.program for preparation in self._preparations.values())]
        errors = (pipeline.origin.error for program in programs for pipeline in program.pipelines)
        return next(filter(None, errors), None)

    def _new_scratch(self, slot: int) -> Storage:
        operand = self._operands[slot]
        storage = self._runtime.allocate(operand.nbytes, self._kinds[slot])
        return self._runtime.fill(storage, 0) if operand.zeroed else storage

    def _add_preparation(self, step: PlannedPass, label: str) -> None:
        recipe: list[Hashable] = [step.wgsl, step.dispatch]
        inputs: list[int] = []
        for bound in step.bindings:
            if isinstance(bound, bytes):
                recipe.append(bound)
            elif bound.writable:
                recipe.append((bound.nbytes, self._operands[bound.slot].zeroed))
            elif earlier := self._preparations.get(bound.slot):
                recipe.append((earlier.recipe, _position(earlier.step, bound.slot)))
                inputs += earlier.inputs
            else:
                recipe.append(self._operands[bound.slot].form)
                inputs.append(bound.slot)
        program = self._runtime.compiler.program([step], label)
        preparation = _Preparation(step, program, _digest(recipe), tuple(inputs))
        self._preparations.update((bound.slot, preparation) for bound in step.buffers if bound.writable)

    def _prepared(self, slot: int, inputs: list[Storage]) -> Storage:
        preparation = self._preparations[slot]
        key = (preparation.recipe, *[inputs[index].constant for index in preparation.inputs])
        results = self._runtime.kept.get(key)
        if results is None:
            results = self._prepare(preparation, inputs)
            weight = max(sum(storage.nbytes for storage in results.values()), _LEAST_KEPT_BYTES)
            self._runtime.kept.put(key, results, weight)
        return results[_position(preparation.step, slot)]

    def _prepare(self, preparation: _Preparation, inputs: list[Storage]) -> dict[int, Storage]:
        """Gives what the pass writes, by binding. A capture does not record it, since a replay need not redo it."""
        runtime, (step, program, _, _) = self._runtime, preparation
        recording, runtime.recording = runtime.recording, None
        try:
            written = {bound.slot: self._new_scratch(bound.slot) for bound in step.buffers if bound.writable}
            storages = [
                written.get(slot) or (inputs[slot] if slot < len(inputs) else self._prepared(slot, inputs))
                for slot in program.slots
            ]
            runtime.dispatch(program, storages)
        finally:
            runtime.recording = recording
        return {_position(step, slot): storage for slot, storage in written.items()}


def _position(step: PlannedPass, slot: int) -> int:
    """Plans that share a pass number their slots differently, but bind them in the same order."""
    return [bound.slot for bound in step.buffers].index(slot)


def _digest(recipe: list[Hashable]) -> bytes:
    return hashlib.sha256(repr(recipe).encode()).digest()
