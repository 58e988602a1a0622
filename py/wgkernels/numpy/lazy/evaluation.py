"""Runs pending expressions. A repeat costs one walk over them, two lookups and one crossing to JavaScript."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from sys import getrefcount
from weakref import ref

from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.storage import Storage
from wgkernels.graph.function import Function
from wgkernels.numpy.lazy.model import Lazy, beneath
from wgkernels.numpy.lazy.schedule import Graph, find_schedule
from wgkernels.steps import finish

waiting: list[ref[Lazy]] = []
"""What goes along with the next evaluation, if it is still alive then."""

UNREFERENCED = next(map(getrefcount, {object(): 0}))
"""The reference count of a key that only its dict refers to."""

_step, _operands, _numbers, _storage = map(attrgetter, ["step", "operands", "numbers", "storage"])
function_for = lru_cache(maxsize=4)(Function)


def storage_of(lazy: Lazy) -> Storage:
    """Its values in row-major order. It must not be empty."""
    lazy = beneath(lazy)
    if lazy.storage is None or lazy.type.runtime.recording is not None:
        evaluate(lazy.type.runtime, [lazy])
    assert lazy.storage is not None
    return lazy.storage


def evaluate(runtime: Runtime, needed: Sequence[Lazy]) -> None:
    """Queues the work for these, none of which is an alias or empty, and for whatever is waiting."""
    places: dict[Lazy, int] = {}
    for lazy in needed:
        if lazy not in places:
            _visit(lazy, places)
    _visit_waiting(runtime, places)
    if runtime.recording is not None and _settle_earlier(runtime, places, needed):
        pending = [ref(lazy) for lazy in places]
        places.clear()
        waiting.extend(pending)
        return evaluate(runtime, needed)
    _run(runtime, places, needed)


def _run(runtime: Runtime, places: dict[Lazy, int], needed: Sequence[Lazy]) -> None:
    """As NumPy does for its temporaries, it tells by reference counts which values the caller still has."""
    place_of = places.__getitem__
    graph = Graph(tuple(map(_step, places)), tuple(map(place_of, chain.from_iterable(map(_operands, places)))))
    schedule = find_schedule(graph, tuple(map(getrefcount, places)), UNREFERENCED, tuple(map(place_of, needed)))
    if not schedule.results and not schedule.overwritten:
        return
    function, numbers = function_for(runtime), tuple(chain.from_iterable(map(_numbers, places)))
    instance = function.find(schedule, numbers) or finish(function.plan(schedule, numbers, schedule.build))
    tensors = instance.run(list(filter(None, map(_storage, places))))
    lazies = list(places)
    for place, tensor in zip(schedule.results, tensors, strict=True):
        lazies[place].settle(tensor._storage)
    for place, leaf in schedule.overwritten:
        lazies[place].settle(lazies[leaf].storage)


def _visit(lazy: Lazy, places: dict[Lazy, int]) -> None:
    for operand in lazy.operands:
        if operand not in places:
            if operand.operands:
                _visit(operand, places)
            else:
                places[operand] = len(places)
    places[lazy] = len(places)


def _visit_waiting(runtime: Runtime, places: dict[Lazy, int]) -> None:
    for reference in waiting:
        lazy = reference()
        if lazy is None or lazy.storage or lazy in places or lazy.type.runtime is not runtime:
            continue
        if runtime.recording is None or lazy.capture == runtime.captures:
            _visit(lazy, places)
    waiting.clear()


def _settle_earlier(runtime: Runtime, graph: Iterable[Lazy], needed: Sequence[Lazy]) -> bool:
    """A capture reads an earlier array from memory, as it would a tensor, so that a replay sees changes to it.

    Says whether any had to be computed first.
    """
    read = chain(needed, *(lazy.operands for lazy in graph if lazy.capture == runtime.captures))
    earlier = [
        lazy for lazy in dict.fromkeys(map(beneath, read)) if lazy.capture != runtime.captures and lazy.type.size
    ]
    pending = [lazy for lazy in earlier if lazy.storage is None]
    if pending:
        recording, runtime.recording = runtime.recording, None
        try:
            evaluate(runtime, pending)
        finally:
            runtime.recording = recording
    for lazy in earlier:
        lazy.settle(lazy.storage, "shared leaf")
    return bool(pending)
