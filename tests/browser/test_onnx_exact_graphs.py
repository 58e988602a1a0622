"""Random graphs of every dtype, fused and traced, give the very values that onnxruntime gives node by node."""

import numpy as np
import pytest

import wgkernels as wk

# The fourth is large enough for vector loads, and the last but one is empty.
SIZES = [(2, 3, 4), (7, 9, 12), (1, 1, 5), (32, 64, 128), (2, 0, 3), (4, 7, 3)]


async def run_each(device, model, all_feeds):
    session = await wk.InferenceSession.create(model, device=device)
    device._runtime.poison = True
    try:
        return [await session.run(None, feeds) for feeds in all_feeds]
    finally:
        device._runtime.poison = False


@pytest.mark.parametrize("gpu", ["full"], indirect=True)
@pytest.mark.slow_to_compile
@pytest.mark.parametrize("seed", range(6))
def test_an_exact_graph_on_changing_shapes(gpu, seed):
    from tests.support.onnx_exact_graphs import exact_graph  # Pyodide imports this module too, and has no onnx.

    gpu.require("shader-f16")
    all_sizes = SIZES if seed % 3 == 0 else [*SIZES[:3], *SIZES[3 + seed % 3 :]]
    model, all_feeds, wanted = exact_graph(seed, all_sizes)
    for sizes, results, arrays in zip(all_sizes, gpu.call(run_each, model, all_feeds), wanted, strict=True):
        for got, want in zip(results, arrays, strict=True):
            np.testing.assert_array_equal(got, want, str(sizes), strict=True)
