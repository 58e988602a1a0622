"""A plan, compiled for one device and ready to run again and again."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from wgkernels.gpu.compiler import Compiler
from wgkernels.gpu.origin import INTERRUPTED
from wgkernels.gpu.pool import Kind
from wgkernels.gpu.routine import Pipeline, Routine, load_of, numbers_of
from wgkernels.plan import Plan, Spec, utility_passes
from wgkernels.plan.model import PlannedPass
from wgkernels.tracing import example_of, pinned, results_for_examples


class Preparation(NamedTuple):
    """A pass that runs once."""

    routine: Routine
    numbers: bytes
    load: int
    digest: bytes
    """Of all that its results depend on, but for what it reads."""
    reads: list[int]
    writes: list[int]
    """Slots, in the order of the bindings, which plans that share the pass have in common."""


class Recipe:
    """All of a compiled plan that is the same for each shape that it serves."""

    def __init__(
        self, compiler: Compiler, plan: Plan, label: str, owner: Hashable = None, *, clears: bool = False
    ) -> None:
        """With `clears`, new outputs and intermediates start as zeros, as WebGPU's own buffers do."""
        self.variant, self.owner, self.clears = plan.variant, owner, clears
        self.inputs = [(slot, operand.name, operand.form) for slot, operand in enumerate(plan.inputs)]
        self.outputs = [(slot, each.name, each.form) for slot, each in enumerate(plan.outputs, len(plan.inputs))]
        self.atomic = {slot for slot, operand in enumerate(plan.operands) if operand.is_atomic}
        self.preparations = [_preparation(compiler, plan, step, label) for step in plan.passes if step.once]
        settled = {slot for preparation in self.preparations for slot in preparation.writes}
        settled |= plan.empty_slots.difference(slot for slot, *_ in self.outputs)
        self.needs = sorted(set(range(len(plan.inputs), len(plan.operands))) - settled)
        """The slots that a run must fill."""
        passes = [*_zeroing(plan, self.needs), *(step for step in plan.passes if not step.once)]
        self.routine = compiler.routine(passes, label, sorted(plan.empty_slots))
        sizes, specs = tuple(each.nbytes for each in plan.operands), tuple(each.spec for each in plan.outputs)
        self.figures: tuple[Any, ...] = (numbers_of(passes), load_of(passes), sizes, specs)
        """What a `Launch` takes besides. They may be traced."""
        self.is_direct = (
            not (self.preparations or clears)
            and self.needs == [len(self.inputs)]
            and self.routine.slots == tuple(range(len(self.inputs) + 1))
        )
        """The commonest kind: it binds the inputs in their order, and then fills one new output."""

    @property
    def pipelines(self) -> list[Pipeline]:
        routines = [self.routine, *(preparation.routine for preparation in self.preparations)]
        return [pipeline for routine in routines for pipeline in routine.pipelines]

    def compile_error(self) -> str | None:
        errors = (pipeline.origin.error for pipeline in self.pipelines)
        return next((error for error in errors if error and INTERRUPTED not in error), None)


class Launch:
    """A recipe, with the numbers for one call."""

    __slots__ = ("direct", "load", "numbers", "places", "recipe", "sizes", "specs")

    def __init__(self, recipe: Recipe, numbers: bytes, load: int, sizes: Sequence[int], specs: Sequence[Spec]) -> None:
        self.recipe, self.numbers, self.load = recipe, numbers, load
        self.sizes = sizes
        """The bytes of each operand."""
        self.specs = specs
        """Of the outputs."""
        self.places: Sequence[int] = ()
        """If a shortcut leads here, where each input stands among the call's arguments."""
        self.direct: tuple[int, Kind, Spec, str, Hashable] | None = None
        """If it also gives a direct recipe tensors that need no conversion, the output's size, kind and layout."""


def _zeroing(plan: Plan, slots: Iterable[int]) -> list[PlannedPass]:
    operands = [(slot, plan.operands[slot]) for slot in slots]
    return [utility_passes.fill(each.nbytes, 0, slot) for slot, each in operands if each.zeroed and each.nbytes]


def _preparation(compiler: Compiler, plan: Plan, step: PlannedPass, label: str) -> Preparation:
    """Its results are kept for one set of numbers, so those are pinned."""
    empty = plan.empty_slots
    buffers = [buffer for buffer in step.buffers if buffer.slot not in empty]
    writes = [buffer.slot for buffer in buffers if buffer.writable]
    passes = [*_zeroing(plan, writes), step]
    packed = numbers_of(passes)
    numbers = results_for_examples(packed._replace(values=tuple(map(pinned, packed.values))))
    access = [buffer.writable for buffer in step.buffers]
    return Preparation(
        routine=compiler.routine(passes, label, sorted(empty)),
        numbers=numbers,
        load=example_of(load_of(passes)),
        digest=hashlib.sha256(repr((step.wgsl, numbers, access)).encode()).digest(),
        reads=[buffer.slot for buffer in buffers if not buffer.writable],
        writes=writes,
    )
