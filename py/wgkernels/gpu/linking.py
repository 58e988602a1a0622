"""Joins many dispatches into one routine, in which values that are never alive together share a buffer."""

from __future__ import annotations

import json
from bisect import bisect_left, insort
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple

from wgkernels.gpu.faults import Reach
from wgkernels.gpu.origin import SOUND
from wgkernels.gpu.queue import Queue
from wgkernels.gpu.routine import Routine
from wgkernels.gpu.storage import Storage

Place = Hashable
"""Stands for the memory of one value."""

# A free register serves a value that is up to this many times smaller, or a small one of any size.
_MOST_SLACK = 4
_SMALL_BYTES = 64 << 10


class Site(NamedTuple):
    """One dispatch."""

    routine: Routine
    places: Sequence[Place]
    """One for each of its slots."""
    numbers_at: int
    """The byte at which its numbers start, among those of the whole."""
    replaced: Sequence[Place] = ()
    """Their contents, and so their failures, no longer count from here on."""


class Linked(NamedTuple):
    routine: Routine
    """Its slots are the external places, and then the registers."""
    registers: list[list[Place]]
    """The places that share each, the largest register first."""


def link(
    queue: Queue,
    sites: Sequence[Site],
    external: Sequence[Place],
    constants: Mapping[Place, Storage],
    size_of: Callable[[Place], int],
    *,
    fails_as_one: bool = False,
) -> Linked:
    """With `fails_as_one`, a failure spoils every result, and not only those that follow from it."""
    slots = {place: slot for slot, place in enumerate(external)}
    registers = _assign_registers(sites, {*slots, *constants}, size_of)
    slots |= {place: slot for slot, places in enumerate(registers, len(external)) for place in places}
    arity = len(external) + len(registers)
    slots |= {place: slot for slot, place in enumerate(constants, arity)}

    changed = {slots[site.places[index]] for site in sites for index in site.routine.written}
    written = tuple(slot for slot in range(len(external)) if slot in changed)
    logs = [log for site in sites for log in site.routine.logs]
    if fails_as_one:
        reaches = [Reach(written, sources=-1, logs=-1)] if logs else []
    else:
        reaches = _reaches(sites, external, written)
    handle = queue.bridge.link(
        queue.to_js([site.routine.handle for site in sites]),
        json.dumps([[site.numbers_at // 4, *[slots[place] for place in site.places]] for site in sites]),
        arity,
        queue.to_js([storage.gpu for storage in constants.values()]),
    )
    origins = [*(storage.origin for storage in constants.values()), *(site.routine.origin for site in sites)]
    doubts = tuple(dict.fromkeys(origin for origin in origins if not origin.sound))
    routine = Routine(
        handle,
        passes=tuple(step for site in sites for step in site.routine.passes),
        slots=tuple(range(arity)),
        written=written,
        keeps=(list(constants.values()), [site.routine for site in sites]),
        logs=logs,
        reaches=reaches,
        origin=queue.batch().origin_after(doubts) if doubts else SOUND,
    )
    return Linked(routine, registers)


def _assign_registers(sites: Sequence[Site], placed: set[Place], size_of: Callable[[Place], int]) -> list[list[Place]]:
    last_uses = {place: index for index, site in enumerate(sites) for place in site.places if place not in placed}
    registers: list[list[Place]] = []
    sizes: list[int] = []
    free: list[tuple[int, int]] = []
    held: dict[Place, int] = {}
    for index, site in enumerate(sites):
        own = [place for place in site.places if place not in placed]
        for place in own:
            if place not in held:
                size = size_of(place)
                register = _take_best_fit(free, size)
                if register is None:
                    register = len(registers)
                    registers.append([])
                    sizes.append(0)
                held[place], sizes[register] = register, max(sizes[register], size)
                registers[register].append(place)
        for place in own:
            if last_uses[place] == index and place in held:
                insort(free, (sizes[held[place]], held.pop(place)))
    return [registers[register] for register in sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True)]


def _take_best_fit(free: list[tuple[int, int]], size: int) -> int | None:
    """The smallest free register that holds the size, or else the largest, which then grows.

    `free` has the size and the number of each, in order.
    """
    best = bisect_left(free, (size, 0))
    if best == len(free) or free[best][0] > max(size * _MOST_SLACK, _SMALL_BYTES):
        best -= 1
    return free.pop(best)[1] if best >= 0 else None


def _reaches(sites: Sequence[Site], external: Sequence[Place], written: Sequence[int]) -> list[Reach]:
    """Follows each place's contents back to slots and to fault logs, as a bit for each."""
    lineage = {place: (1 << slot, 0) for slot, place in enumerate(external)}
    first_log = 0
    for routine, places, _, replaced in sites:
        lineage.update(dict.fromkeys(replaced, (0, 0)))
        before = [lineage.get(place, (0, 0)) for place in places]
        for reach in routine.reaches or [Reach(routine.written, sources=-1, logs=0)]:
            sources, logs = 0, (reach.logs & (1 << len(routine.logs)) - 1) << first_log
            for index, (its_sources, its_logs) in enumerate(before):
                if reach.sources >> index & 1:
                    sources, logs = sources | its_sources, logs | its_logs
            lineage.update((places[index], (sources, logs)) for index in reach.results)
        first_log += len(routine.logs)
    results: dict[tuple[int, int], list[int]] = {}
    for slot in written:
        results.setdefault(lineage[external[slot]], []).append(slot)
    registers = -1 << len(external)
    reaches = [Reach(tuple(slots), sources | registers, logs) for (sources, logs), slots in results.items()]
    return reaches or [Reach((), 0, 0)]
