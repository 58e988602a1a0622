"""Runs a launch: finds buffers for what it writes, and queues its passes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from wgkernels.gpu.launch import Launch, Preparation
from wgkernels.gpu.runtime import POISON, Runtime
from wgkernels.gpu.storage import Storage


def run_launch(runtime: Runtime, launch: Launch, storages: dict[int, Storage]) -> None:
    """`storages` holds the inputs, and any outputs that exist, by slot. The rest are added."""
    if launch.recipe.preparations:
        prepare(runtime, launch, storages)
    _allocate(runtime, launch, launch.recipe.needs, storages)
    _dispatch(runtime, launch, None, storages)


def prepare(runtime: Runtime, launch: Launch, storages: dict[int, Storage]) -> None:
    """Adds the results of the passes that run once. `storages` need hold only the constant inputs."""
    for preparation in launch.recipe.preparations:
        work = partial(_run_preparation, runtime, launch, preparation, storages)
        results = runtime.done_once(preparation.digest, [storages[slot] for slot in preparation.reads], work)
        storages.update(zip(preparation.writes, results, strict=True))


def _run_preparation(
    runtime: Runtime, launch: Launch, preparation: Preparation, storages: dict[int, Storage]
) -> list[Storage]:
    _allocate(runtime, launch, preparation.writes, storages)
    _dispatch(runtime, launch, preparation, storages)
    return [storages[slot] for slot in preparation.writes]


def _allocate(runtime: Runtime, launch: Launch, slots: Sequence[int], storages: dict[int, Storage]) -> None:
    for slot in slots:
        if slot not in storages:
            storages[slot] = runtime.allocate(launch.sizes[slot])
            if launch.recipe.clears and (slot in launch.recipe.atomic or not runtime.poison):
                runtime.clear(storages[slot])


def _dispatch(runtime: Runtime, launch: Launch, preparation: Preparation | None, storages: dict[int, Storage]) -> None:
    routine, numbers, load = preparation[:3] if preparation else (launch.recipe.routine, launch.numbers, launch.load)
    poisoned = routine.stand_ins if runtime.poison else ()
    for stand_in in poisoned:
        runtime.fill(stand_in, POISON)
    if routine.passes:
        runtime.dispatch(routine, [storages[slot] for slot in routine.slots], numbers, load)
    for stand_in in poisoned:
        runtime.fill(stand_in, 0)
