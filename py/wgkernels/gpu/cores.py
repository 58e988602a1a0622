"""Measures how many workgroups keep a GPU busy, and keeps that across reloads."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable

from wgkernels.browser.store import Store
from wgkernels.plan import DeviceInfo

Timer = Callable[[int, int], Awaitable[float]]
"""The seconds that so many workgroups take over so many steps of arithmetic each. See cores.js."""

MOST_CORES = 4096

_ONE_WORKGROUP_SECONDS = 0.025  # A wait for the GPU varies by a millisecond or so.
_MOST_STEPS = 1 << 24
_LEAST_ROUNDS = 6  # So that it matters little how full the last is.
_SAMPLES = 5
_CLOSE_ENOUGH = 1.3

# Every later release must read version 1, as docs/speed.md describes it.
_VERSION = 1
_store = Store("tuning")


async def measure_cores(seconds: Timer) -> float:
    """How many workgroups the GPU finishes in the time that one takes alone."""
    wait = min([await seconds(1, 0) for _ in range(_SAMPLES)])

    async def busy(workgroups: int, steps: int) -> float:
        return await seconds(workgroups, steps) - wait

    steps = 16
    while (one := await busy(1, steps)) < _ONE_WORKGROUP_SECONDS and steps < _MOST_STEPS:
        steps *= 2
    many = 8
    while (crowded := await busy(many, steps)) < _LEAST_ROUNDS * one and many < _LEAST_ROUNDS * MOST_CORES:
        many *= 2
        one = min(one, await busy(1, steps))
    for _ in range(_SAMPLES):  # In turns, since a GPU slows its clock under light load.
        crowded, one = min(crowded, await busy(many, steps)), min(one, await busy(1, steps))
    return many * one / crowded if crowded else 0  # A lost device takes no time.


def correction(measured: float, guessed: int) -> int | None:
    """None where the guess is as good as the measurement is exact."""
    if guessed / _CLOSE_ENOUGH < measured < guessed * _CLOSE_ENOUGH:
        return None
    return min(max(round(measured), 1), MOST_CORES)


async def load_cores(info: DeviceInfo) -> int | None:
    try:
        record = json.loads(await _store.get(_key(info)) or b"")
        cores = record["cores"] if record["version"] == _VERSION else None
    except (ValueError, TypeError, KeyError):
        return None
    return cores if type(cores) is int and 1 <= cores <= MOST_CORES else None


async def save_cores(info: DeviceInfo) -> None:
    await _store.put(_key(info), json.dumps({"version": _VERSION, "cores": info.measured_cores}).encode())


def _key(info: DeviceInfo) -> str:
    return json.dumps(["cores", info.vendor, info.architecture, info.description])
