"""The part of the `models` group that runs in Pyodide."""

import time

import numpy as np
from pyodide.http import pyfetch

import wgkernels as wk

from .contenders import PEER_TOLERANCE, Contenders, as_js, js_function, verdict

TOLERANCE = 1e-4


def error_of(output, expected):
    got, want = output.ravel()[expected["positions"]].astype(float), expected["values"].astype(float)
    return float(np.linalg.norm(got - want) / np.linalg.norm(want))


def most_live_bytes(session, device, feeds):
    """The largest sum of the values that are needed at once, weights apart."""
    execution = session._start({}, {name: device.tensor(array) for name, array in feeds.items()})
    weights = {tensor._storage for tensor in session._weights.gpu.values()}
    return max(
        sum(storage.nbytes for storage in {tensor._storage for tensor in execution.gpu.values()} - weights)
        for _ in execution.steps(session._graph.nodes, ())
    )


class ModelContenders(Contenders):
    async def our_model(self, url, feeds, expected, runs):
        model = await (await pyfetch(url)).bytes()
        device = await wk.request_device()  # Of its own, so that all of its memory is this model's.
        try:
            return await self._our_model(model, device, feeds, expected, runs)
        finally:
            device.close()

    async def _our_model(self, model, device, feeds, expected, runs):
        start = time.perf_counter()
        session = await wk.InferenceSession.create(model, device=device)
        await device.synchronize()
        opened = time.perf_counter()
        await session.run(None, feeds)
        result = {"open_ms": (opened - start) * 1000, "first_run_ms": (time.perf_counter() - opened) * 1000}

        async def chain(count):
            for _ in range(count):
                await session.run(None, feeds)

        async def profile():
            await chain(runs)
            async with device.profile() as whole:
                await chain(1)
            result.update(passes=whole.passes, nodes=await session.profile(feeds))

        with js_function(chain) as function:
            result |= await self._time(function, None, runs)
        result |= verdict(error_of((await session.run(None, feeds))[0], expected), TOLERANCE)
        result["memory"] = {"in use": device.memory.in_use, "pooled": device.memory.pooled, "weights": len(model)}
        result["memory"]["activations"] = most_live_bytes(session, device, feeds)
        with js_function(profile) as function:
            await self._bench.withGpuToItself(function)
        return result

    async def ort_model(self, url, feeds, expected, runs, capture):
        inputs = [
            {"name": name, "shape": array.shape, "dtype": array.dtype.name, "data": array.ravel()}
            for name, array in feeds.items()
        ]
        peer = await self._bench.openOrtModel(url, as_js(inputs), as_js(expected["shape"].tolist()), capture)
        try:
            timing = await self._time(peer.chain, None, runs)
            output = np.frombuffer((await peer.run()).to_bytes(), np.float32)
            return timing | verdict(error_of(output, expected), PEER_TOLERANCE)
        finally:
            await peer.close()
