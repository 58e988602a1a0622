"""One computation, and the programs that it has been lowered to so far."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from wgkernels.errors import CallError
from wgkernels.gpu.launch import Launch
from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.workspace import Workspace
from wgkernels.graph.builder import Builder
from wgkernels.graph.fusion import fuse
from wgkernels.graph.instance import Instance
from wgkernels.graph.model import Results, needed_for
from wgkernels.graph.program import Figures, Program
from wgkernels.lru import LruCache
from wgkernels.steps import Steps, for_each
from wgkernels.tracing import Number, Numbers, Specializations, Trace, examples_in

MAX_STRUCTURES = 128
MAX_PROGRAMS = 16
MAX_INSTANCES = 256

Build = Callable[[Builder, list[Number]], Steps[Results]]
"""Records the computation, given its numbers as traced ones."""


class Function:
    """A run is known by its *structure*, such as its inputs' ranks, and its *numbers*, such as their dimensions."""

    def __init__(self, runtime: Runtime, workspace: Workspace | None = None, *, fails_as_one: bool = False) -> None:
        """With `fails_as_one`, a failure spoils every result of a run, and not only those that follow from it."""
        self._runtime, self._fails_as_one = runtime, fails_as_one
        self._workspace = workspace or Workspace(runtime)
        self._generation = runtime.generation
        self._programs: LruCache[Specializations[Program]] = LruCache(MAX_STRUCTURES)
        self._instances: LruCache[Instance] = LruCache(MAX_INSTANCES)

    def find(self, structure: Hashable, numbers: Numbers) -> Instance | None:
        """None if anything would have to be planned."""
        if self._generation != self._runtime.generation:
            self._generation = self._runtime.generation
            self._programs.clear()
            self._instances.clear()
        if instance := self._instances.get((structure, numbers)):
            return instance
        for program, figures in self._candidates(structure, numbers):
            launches = [each.find(own) for each, own in zip(program.classes, figures.of_classes, strict=True)]
            if all(launches):
                return self._keep(structure, numbers, program, list(filter(None, launches)), figures)
        return None

    def plan(self, structure: Hashable, numbers: Numbers, build: Build) -> Steps[Instance]:
        """Plans the calls that have no recipe for these numbers, and calls `build` only if no program serves them."""
        if instance := self.find(structure, numbers):
            return instance
        generation = self._generation
        instance = yield from self._plan(structure, numbers, build)
        self._generation = generation  # If plans were forgotten during a pause, what was just kept must go too.
        return instance

    def _plan(self, structure: Hashable, numbers: Numbers, build: Build) -> Steps[Instance]:
        for program, figures in self._candidates(structure, numbers):
            with suppress(CallError):  # A new program may do without that call, or else will say what is wrong.
                return self._keep(structure, numbers, program, (yield from _plan_calls(program, figures)), figures)
        trace = Trace()
        program = yield from self._lower(build, [trace.input(number) for number in numbers])
        launches = yield from _plan_calls(program, examples_in(program.figures))
        programs = self._programs.get(structure) or self._programs.put(structure, Specializations(MAX_PROGRAMS))
        return self._keep(structure, numbers, program, launches, programs.add(program, trace, program.figures))

    def _candidates(self, structure: Hashable, numbers: Numbers) -> Iterator[tuple[Program, Figures]]:
        programs = self._programs.get(structure)
        for program, figures in programs.matches(numbers) if programs else ():
            if all(each.family.refuses(own) for each, own in zip(program.refusals, figures.of_refusals, strict=True)):
                yield program, figures

    def _lower(self, build: Build, numbers: list[Number]) -> Steps[Program]:
        builder = Builder(self._runtime)
        results = yield from build(builder, numbers)
        kept = {*builder.inputs, *(value.buffer for value in results.values)}
        calls = yield from fuse(needed_for(kept, builder.calls), kept, self._runtime.info)
        yield from for_each(calls, builder.classifier.class_of)
        return Program(builder, calls, list(map(builder.classifier.class_of, calls)), results)

    def _keep(
        self, structure: Hashable, numbers: Numbers, program: Program, launches: list[Launch], figures: Figures
    ) -> Instance:
        instance = Instance(self._runtime, program, launches, figures, self._workspace, fails_as_one=self._fails_as_one)
        return self._instances.put((structure, numbers), instance)


def _plan_calls(program: Program, figures: Figures) -> Steps[list[Launch]]:
    launches: list[Launch] = []
    for index, (call_class, numbers) in enumerate(zip(program.classes, figures.of_classes, strict=True)):
        try:
            launches.append(call_class.plan(numbers))
        except CallError as error:
            call = program.calls[program.class_indices.index(index)]
            if not call.name:
                raise
            raise cannot_run(call.name, call.op_id, call.inputs, error) from error
        yield
    return launches


def cannot_run(name: str, op_id: str, inputs: Iterable[Any], cause: Exception) -> CallError:
    given = ", ".join(f"{value.dtype}{list(value.shape)}" for value in inputs if value is not None)
    return CallError(f"Cannot run the {op_id.removeprefix('ai.onnx.')} node {name!r} on {given or 'no input'}. {cause}")
