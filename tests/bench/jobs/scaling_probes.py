"""The part of scaling.py that runs in Pyodide."""

import time

import numpy as np

ROUNDS = 3


async def opening(model, x):
    """The seconds to open a model and to run it once, and its result."""
    import wgkernels as wk

    start = time.perf_counter()
    session = await wk.InferenceSession.create(model)
    opened = time.perf_counter()
    [y] = await session.run(None, {"x": x})
    return {"open": opened - start, "first run": time.perf_counter() - opened, "result": y}


async def streaming(model, url, x):
    """WebAssembly's memory never shrinks, so its size afterwards is its peak."""
    from pyodide_js import _module

    import wgkernels as wk

    before, start = _module.HEAPU8.length, time.perf_counter()
    session = await wk.InferenceSession.create(model, external_data={"weights": url})
    results = await session.run(None, {"x": x})
    return {"before": before, "heap": _module.HEAPU8.length, "seconds": time.perf_counter() - start, "results": results}


def moving_slice(kernel, tensor, step):
    return kernel(tensor, [step], [step + 8], [0]), lambda x: x[step : step + 8]


def changing_alpha(kernel, tensor, step):
    alpha = (step + 1) / 1024
    return kernel(tensor, alpha=alpha), lambda x: np.where(x < 0, np.float32(alpha) * x, x)


async def changing_calls(op, call_name, calls):
    """The seconds of one call among many, until all are done: when each repeats the last, and when each is new."""
    import wgkernels as wk

    kernel, call = await wk.get_kernel(op), globals()[call_name]
    x = np.random.default_rng(0).standard_normal((1024, 16), np.float32)
    tensor = kernel.device.tensor(x)

    async def seconds_each(steps):
        start = time.perf_counter()
        for step in steps:
            output, reference = call(kernel, tensor, step)
        got = await output.numpy()
        seconds = time.perf_counter() - start
        np.testing.assert_allclose(got, reference(x), rtol=1e-6)
        return seconds / calls

    rounds = []
    for first in range(1, (1 + ROUNDS) * calls, calls):
        rounds.append([await seconds_each([0] * calls), await seconds_each(range(first, first + calls))])
    return dict(zip(["repeated", "changing"], np.median(rounds[1:], axis=0).tolist(), strict=True))
