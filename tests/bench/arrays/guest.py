"""The part of the group that runs in Pyodide. Each contender gives its milliseconds a step, and its error."""

import cProfile
import time
from statistics import median

import numpy as np
from js import jobs
from pyodide.ffi import to_js

from ..jobs.guest import gpu_profile, profile_text
from .programs import PROGRAMS

CHECKED_STEPS = 3
CAPTURED_STEPS = 20
ROUNDS = 3
ROUND_SECONDS = 0.2
MOST_STEPS = 2000

_expected = []


def advance(library, name, state, steps):
    for _ in range(steps):
        state = PROGRAMS[name].step(library, *state)
    return state


def error_of(state):
    """The relative L2 error of the worst array, against NumPy's."""
    pairs = ((np.float64(got).ravel(), want.ravel()) for got, want in zip(state, _expected, strict=True))
    return float(np.max([np.linalg.norm(got - want) / np.linalg.norm(want) for got, want in pairs]))


async def ms_each(run):
    """`await run(count)` takes so many steps. Doubling the count until a round is long enough also warms it up."""

    async def seconds(count):
        start = time.perf_counter()
        await run(count)
        return time.perf_counter() - start

    await run(4)
    count = 4
    while await seconds(count) < ROUND_SECONDS / 2 and count < MOST_STEPS:
        count *= 2
    return median([await seconds(count) for _ in range(ROUNDS)]) * 1000 / count


async def on_numpy(name, size):
    """It comes first, since the others are checked against it."""
    start = PROGRAMS[name].start(size)
    began = time.perf_counter()
    _expected[:] = advance(np, name, start, CHECKED_STEPS)
    seconds = time.perf_counter() - began

    async def run(count):
        advance(np, name, [array.copy() for array in _expected], count)

    return {"ms": seconds * 1000 / CHECKED_STEPS if seconds > ROUND_SECONDS else await ms_each(run), "error": 0.0}


async def ours(name, size, profiling):
    import wgkernels as wk
    import wgkernels.numpy as xp

    device = await wk.get_device()
    state = advance(xp, name, list(map(xp.asarray, PROGRAMS[name].start(size))), CHECKED_STEPS)
    error = error_of([await array.numpy() for array in state])

    async def run(count):
        nonlocal state
        state = advance(xp, name, state, count)
        xp.evaluate(*state)
        await device.synchronize()

    result = {"ms": await ms_each(run), "error": error}
    if profiling:
        with cProfile.Profile() as profile:
            await run(100)
        result["profile"] = f"{profile_text(profile)}\n{await gpu_profile(device, lambda: run(10))}"
    return result


async def captured(name, size):
    import wgkernels as wk
    import wgkernels.numpy as xp

    device, state = await wk.get_device(), list(map(xp.asarray, PROGRAMS[name].start(size)))
    short = await device.capture(lambda *arrays: advance(xp, name, arrays, CHECKED_STEPS), *state)
    error = error_of([await array.numpy() for array in short(*state)])
    replay = await device.capture(lambda *arrays: advance(xp, name, arrays, CAPTURED_STEPS), *state)

    async def run(count):
        nonlocal state
        for _ in range(count):
            state = replay(*state)
        await device.synchronize()

    nbytes = 2 * sum(array.nbytes for array in state)
    return {"ms": await ms_each(run) / CAPTURED_STEPS, "error": error, "bytes": nbytes}


async def on_jax(name, size):
    start = PROGRAMS[name].start(size)
    program = await jobs.openJaxProgram(name, to_js([[array.ravel(), array.shape] for array in start]))
    await program.run(CHECKED_STEPS)
    error = error_of([np.asarray(values) for values in (await program.read()).to_py()])
    return {"ms": await ms_each(program.run), "error": error}


async def copy_rate():
    """In GB/s."""
    return (await jobs.measureCopy()).to_py()
