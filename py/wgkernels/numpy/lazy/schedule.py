"""Chooses which of a graph's values to keep, and builds the calls that compute them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from wgkernels.dtypes import buffer_bytes, plain_form
from wgkernels.graph.builder import Builder
from wgkernels.graph.model import Results, Value
from wgkernels.numpy.lazy.model import ArrayType, Step
from wgkernels.steps import Steps
from wgkernels.tracing import Number

_MAX_SCHEDULES = 256
_MAX_HEIGHT = 32  # Of what is left pending, to be computed again by each reader.
_SMALL = 1 << 16

_LEAVES = ("leaf", "shared leaf")


class Graph(NamedTuple):
    steps: tuple[Step, ...]
    """Each comes after its operands."""
    wiring: tuple[int, ...]
    """The places of each step's operands, one step after another."""

    def operands(self) -> list[tuple[int, ...]]:
        wires = iter(self.wiring)
        return [tuple(islice(wires, step.arity)) for step in self.steps]


class Schedule:
    """Equal ones are one object, which is what its programs are known by."""

    def __init__(self, graph: Graph, kept: tuple[int, ...], in_place: tuple[tuple[int, int], ...]) -> None:
        self._graph, self._in_place = graph, dict(in_place)
        self.results = [place for place in kept if place not in self._in_place]
        self.overwritten = [(place, self._in_place[place]) for place in kept if place in self._in_place]
        """The others that are kept, each with the leaf in whose memory it ends up."""

    def build(self, builder: Builder, numbers: Sequence[Number]) -> Steps[Results]:
        values: list[Value] = []
        remaining = iter(numbers)
        for place, (step, operands) in enumerate(zip(self._graph.steps, self._graph.operands(), strict=True)):
            emit = (place in self._in_place and step.emit_in_place) or step.emit
            values.append(emit(builder, [values[each] for each in operands], list(islice(remaining, step.numbers))))
            yield
        return Results([values[place] for place in self.results], ())


_interned = lru_cache(maxsize=_MAX_SCHEDULES)(Schedule)


@lru_cache(maxsize=_MAX_SCHEDULES)
def find_schedule(graph: Graph, references: tuple[int, ...], unreferenced: int, needed: tuple[int, ...]) -> Schedule:
    """Keeps the values at the places `needed`, and those that something outside the graph refers to, if that pays.

    `references` has each value's reference count, which is `unreferenced` for one that nothing refers to.
    """
    operands, uses = graph.operands(), Counter(graph.wiring)
    wanted = {place for place, count in enumerate(references) if count > unreferenced + uses[place]}
    pays, kept = _pays_to_keep(graph.steps, operands), set()
    for place in reversed(range(len(graph.steps))):
        if place in wanted and graph.steps[place].role not in _LEAVES:
            if place in needed or pays[place]:
                kept.add(place)
            else:
                wanted.update(operands[place])
    return _interned(graph, tuple(sorted(kept)), _find_in_place(graph.steps, operands, wanted))


def _pays_to_keep(steps: Sequence[Step], operands: Sequence[tuple[int, ...]]) -> list[bool]:
    """Not a view, nor what broadcasting has made much larger than its sources, such as all pairs of some points."""
    heights: list[int] = []
    source_sizes: list[int] = []
    pays = []
    for step, own in zip(steps, operands, strict=True):
        size, is_source = step.type.size, step.role in ("stored", "copy") or not own
        heights.append(0 if step.role == "stored" or not own else 1 + max(heights[each] for each in own))
        source_sizes.append(size if is_source else max(source_sizes[each] for each in own))
        is_modest = size <= max(2 * source_sizes[-1], _SMALL) and (step.role != "free" or step.shrinks)
        is_modest = is_modest and _fits(step.type)
        pays.append(step.role != "alias" and size > 0 and (is_modest or heights[-1] > _MAX_HEIGHT))
    return pays


def _fits(type: ArrayType) -> bool:
    limit = type.runtime.info.limits["maxStorageBufferBindingSize"]
    return buffer_bytes(type.size, plain_form(type.dtype)) <= limit


def _find_in_place(
    steps: Sequence[Step], operands: Sequence[tuple[int, ...]], wanted: set[int]
) -> tuple[tuple[int, int], ...]:
    """The steps that can overwrite their first operand, as nothing reads it later, each with the first leaf."""
    last_reader = {each: place for place, own in enumerate(operands) for each in own}
    aliased = {own[0] for step, own in zip(steps, operands, strict=True) if step.role == "alias"}
    leaves = {place: place for place, step in enumerate(steps) if step.role == "leaf"}
    for place, (step, own) in enumerate(zip(steps, operands, strict=True)):
        if not step.emit_in_place or (target := own[0]) not in leaves:
            continue
        if last_reader[target] == place and not (target in wanted or target in aliased or target in own[1:]):
            leaves[place] = leaves[target]
    return tuple((place, leaf) for place, leaf in leaves.items() if place != leaf)
