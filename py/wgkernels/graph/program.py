"""The calls of a computation, fused and in order, for all the shapes that pass one set of guards."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from wgkernels.dtypes import buffer_bytes
from wgkernels.gpu.launch import Launch
from wgkernels.gpu.launching import prepare
from wgkernels.gpu.linking import Place, Site, link
from wgkernels.gpu.routine import Routine
from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.storage import Storage
from wgkernels.graph.builder import Builder
from wgkernels.graph.classes import CallClass
from wgkernels.graph.model import Buffer, Call, Results
from wgkernels.lru import LruCache
from wgkernels.plan import Spec
from wgkernels.tracing import Numbers

MAX_LINKS = 32


class Figures(NamedTuple):
    """All that a program works out from the numbers of a run."""

    of_classes: tuple[Numbers, ...]
    of_refusals: tuple[Numbers, ...]
    of_uploads: tuple[Numbers, ...]
    output_sizes: tuple[int, ...]
    result_specs: tuple[Spec, ...]
    result_numbers: Any


class LinkedProgram(NamedTuple):
    """The program as one routine, for one recipe of each class."""

    routine: Routine
    """It binds the inputs, the outputs, the uploads and the registers."""
    registers: list[list[tuple[int, int]]]
    """The operands that share each, as a class's index and a slot."""


class Program:
    def __init__(self, builder: Builder, calls: list[Call], classes: Sequence[CallClass], results: Results) -> None:
        """`classes` has that of each call."""
        self.calls, self.refusals = calls, list(dict.fromkeys(builder.refusals))
        indices = {call_class: index for index, call_class in enumerate(dict.fromkeys(classes))}
        self.classes = list(indices)
        self.class_indices = [indices[call_class] for call_class in classes]
        self.counts = [0] * len(indices)
        for index in self.class_indices:
            self.counts[index] += 1

        used = {value.buffer for values in (results.values, *(call.inputs for call in calls)) for value in values}
        self.uploads = [upload for upload in builder.uploads if upload.buffer in used]
        given = {*builder.inputs, *(upload.buffer for upload in self.uploads)}
        made = {
            value.buffer: value for value in results.values if not (value.buffer in given or value.buffer.is_constant)
        }
        self.external = [*builder.inputs, *made, *(upload.buffer for upload in self.uploads)]
        self.constant_results = [value.buffer for value in results.values if value.buffer.is_constant]
        slots = {buffer: slot for slot, buffer in enumerate([*self.external, *self.constant_results])}
        self.results = [(slots[value.buffer], value.buffer.form) for value in results.values]
        """Each is an index into `external` and then `constant_results`, with its form."""
        self.figures = Figures(
            of_classes=tuple(call_class.numbers for call_class in self.classes),  # type: ignore[misc]
            of_refusals=tuple(call_class.numbers for call_class in self.refusals),  # type: ignore[misc]
            of_uploads=tuple(upload.numbers for upload in self.uploads),
            output_sizes=tuple(buffer_bytes(value.size, buffer.form) for buffer, value in made.items()),
            result_specs=tuple(value.spec for value in results.values),
            result_numbers=results.numbers,
        )
        self._links: LruCache[LinkedProgram] = LruCache(MAX_LINKS)

    def link(self, runtime: Runtime, launches: Sequence[Launch], *, fails_as_one: bool) -> LinkedProgram:
        """`launches` has one for each class."""
        key = tuple([launch.recipe for launch in launches])
        return self._links.get(key) or self._links.put(key, self._new_link(runtime, launches, fails_as_one))

    def _new_link(self, runtime: Runtime, launches: Sequence[Launch], fails_as_one: bool) -> LinkedProgram:
        starts = [0, *accumulate(len(launch.numbers) for launch in launches)]
        constants: dict[Place, Storage] = {}
        operands: dict[Place, tuple[int, int]] = {}
        sites = []
        for call, index in zip(self.calls, self.class_indices, strict=True):
            launch, buffers = launches[index], buffers_of(call)
            storages = {slot: buffer.storage() for slot, buffer in enumerate(buffers) if buffer.is_constant}
            prepare(runtime, launch, storages)
            places: list[Place] = []
            for slot in launch.recipe.routine.slots:
                places.append(storages.get(slot) or (buffers[slot] if slot < len(buffers) else (call, slot)))
                if slot in storages:
                    constants[storages[slot]] = storages[slot]
                operands.setdefault(places[-1], (index, slot))
            sites.append(Site(launch.recipe.routine, places, starts[index]))

        def size_of(place: Place) -> int:
            index, slot = operands[place]
            return launches[index].sizes[slot]

        routine, registers = link(runtime.queue, sites, self.external, constants, size_of, fails_as_one=fails_as_one)
        return LinkedProgram(routine, [list({operands[place] for place in places}) for places in registers])


def buffers_of(call: Call) -> list[Buffer]:
    """By the slots of its plan."""
    return [value.buffer for value in (*call.inputs, *call.outputs)]
