"""A fused graph gives what ONNX's reference gives for the nodes as they were written."""

import numpy as np
import pytest

import wgkernels as wk
from tests.support.onnx_fusion_cases import FUSED, RUN_IN_PARTS
from tests.support.onnx_graphs import evaluate
from wgkernels.graph.fusion.movers import MOVERS
from wgkernels.package import builtin_ids, load_builtin

CASES = FUSED | RUN_IN_PARTS


async def run_and_list_calls(device, model, feeds):
    session = await wk.InferenceSession.create(model, device=device)
    return await session.run(None, feeds), [node.op_id.rpartition(".")[2] for node in await session.profile(feeds)]


def joins_chains(name):
    op_id = f"ai.onnx.{name}"
    return op_id in MOVERS or (op_id in builtin_ids() and "elementwise" in load_builtin(op_id).onnx)


@pytest.mark.parametrize("gpu", ["full"], indirect=True)
@pytest.mark.parametrize("name", CASES)
def test_a_fusion_keeps_the_result(gpu, name):
    model, feeds = CASES[name].build()
    outputs, calls = gpu.call(run_and_list_calls, model.SerializeToString(), feeds)
    ran, expected = set(calls), set(CASES[name].calls.split())
    assert ran <= expected
    assert all(map(joins_chains, expected - ran))  # A chain has one entry, under the name of its first node.
    for got, want in zip(outputs, evaluate(model, feeds), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-5, atol=2e-6 * np.nanmax(np.abs(want)), strict=True)
