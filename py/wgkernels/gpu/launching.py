"""Runs a launch: finds buffers for what it writes, and queues its passes."""

from __future__ import annotations

from functools import partial

from wgkernels.gpu.launch import Launch, Need, Preparation
from wgkernels.gpu.program import Program
from wgkernels.gpu.runtime import POISON, Runtime
from wgkernels.gpu.storage import Storage


def run_launch(runtime: Runtime, launch: Launch, storages: dict[int, Storage]) -> None:
    """`storages` holds the inputs, and any outputs that exist, by slot. The rest are added."""
    for preparation in launch.preparations:
        key = (preparation.recipe, *[storages[slot].constant for slot in preparation.reads])
        results = runtime.done_once(key, partial(_prepare, runtime, preparation, storages, launch.clears))
        storages.update(zip(preparation.writes, results, strict=True))
    _dispatch(runtime, launch.program, launch.needs, storages, launch.clears)


def _prepare(runtime: Runtime, preparation: Preparation, storages: dict[int, Storage], clears: bool) -> list[Storage]:
    _dispatch(runtime, preparation.program, preparation.needs, storages, clears)
    return [storages[slot] for slot in preparation.writes]


def _dispatch(
    runtime: Runtime, program: Program, needs: list[Need], storages: dict[int, Storage], clears: bool
) -> None:
    for slot, operand, kind in needs:
        if slot not in storages:
            storages[slot] = runtime.allocate(operand.nbytes, kind)
            if clears and (operand.is_atomic or not runtime.poison):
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
