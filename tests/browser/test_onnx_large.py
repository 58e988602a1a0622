"""Weights and outputs past the binding limit, which is lowered for the purpose, against desktop onnxruntime."""

from unittest.mock import patch

import numpy as np
import pytest

import wgkernels as wk
from tests.support.arrays import normal
from tests.support.onnx_graphs import make_model, moved_to_files
from wgkernels.graph.function import Function

pytestmark = pytest.mark.parametrize("gpu", ["baseline"], indirect=True)

LIMIT, WORDS, WIDTH = 1 << 15, 1100, 64

_LEVELS = np.random.default_rng(0).integers(0, 256, (WORDS, WIDTH), np.uint8)
WEIGHTS = {
    "table": normal(WORDS, WIDTH),
    "halves": np.float16(normal(WORDS, WIDTH)),
    "columns": normal(WIDTH, WORDS) / 8,
    "bias": normal(WORDS),
    "bytes": _LEVELS,
    "signed": _LEVELS.view(np.int8).T.copy() // 2,  # On AVX2, onnxruntime saturates unless these have 7 bits.
    "scale": np.float32(0.01),
    "row_scales": normal(WORDS) / 100,
    "blocks": _LEVELS[:, :32].reshape(WORDS, 2, 16),
    "block_scales": normal(WORDS, 2) / 8,
    "flat": [WORDS, 32],
}
GRAPHS = {
    "a table": "y = Gather(table, ids)",
    "a table of bytes": "rows = Gather(bytes, ids)  y = DequantizeLinear(rows, scale)",
    "a table that is dequantized": "t = DequantizeLinear<axis = 0>(bytes, row_scales)  y = Gather(t, ids)",
    "a table that is widened": "t = Cast<to = 1>(halves)  y = Gather(t, ids)",
    "tied weights": "x = Gather(table, ids)  t = Transpose(table)  y = MatMul(x, t)",
    "a head with a bias and a cap": "x = Gather(table, ids)  p = MatMul(x, columns)  s = Add(p, bias)  y = Tanh(s)",
    "Gemm": """
        x = Gather(table, ids)  rows = Flatten<axis = 2>(x)
        y = Gemm<transB = 1, alpha = 0.5, beta = 2.0>(rows, table, bias)
    """,
    "an integer product": """
        x = Gather(bytes, ids)  sums = MatMulInteger(x, signed)  total = Cast<to = 1>(sums)  y = Mul(total, scale)
    """,
    "tied weights of four bits": f"""
        t = Reshape(blocks, flat)  x = com.microsoft.GatherBlockQuantized<block_size = 32>(t, ids, block_scales)
        y = com.microsoft.MatMulNBits<K = {WIDTH}, N = {WORDS}, block_size = 32>(x, blocks, block_scales)
    """,
}


async def open_with_a_low_limit(model, files=None):
    device = await wk.request_device(default_limits=True)
    device.info.limits["maxStorageBufferBindingSize"] = LIMIT
    with patch("wgkernels.onnx.loading.external.MAX_BYTES_AT_HAND", 0):
        return await wk.InferenceSession.create(model, device=device, external_data=files)


async def run_with_a_low_limit(_device, model, files, all_ids):
    session = await open_with_a_low_limit(model, files)
    return [(await session.run(None, {"ids": ids}))[0] for ids in all_ids]


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.slow
def test_a_model_is_split_for_the_user(gpu, name, is_streamed):
    onnxruntime = pytest.importorskip("onnxruntime", reason="desktop onnxruntime gives the expected values")
    model = make_model(GRAPHS[name], "int64[batch, tokens] ids", weights=WEIGHTS)
    desktop = onnxruntime.InferenceSession(model.SerializeToString())
    all_ids = [np.int64([[0, 127, 128], [WORDS - 1, -1, -WORDS]])]
    if "integer" not in name:  # The logits of these are past the limit.
        all_ids.append(np.arange(0, WORDS, 50, np.int64).reshape(2, -1))
    files = moved_to_files(model, least_bytes=1024) if is_streamed else {}
    for got, ids in zip(
        gpu.call(run_with_a_low_limit, model.SerializeToString(), files, all_ids), all_ids, strict=True
    ):
        [want] = desktop.run(None, {"ids": ids})
        np.testing.assert_allclose(got, want, rtol=0, atol=2e-6 * max(abs(want).max(), 5), strict=True)


async def run_after_a_large_output(_device, model, all_ids):
    session, feeds = await open_with_a_low_limit(model), {"ids": all_ids[0]}
    for _ in range(2):
        await session.run(None, feeds)
    with patch.object(Function, "plan", side_effect=AssertionError("It is planned again.")):
        await session.run(None, feeds)
    with pytest.raises(wk.CallError, match="binds at most 32,768 bytes"):
        await session.run(None, feeds, on_device=True)
    return [(await session.run(None, {"ids": ids}))[0] for ids in all_ids]


def test_a_large_output_is_not_planned_in_each_run(gpu):
    model = make_model(GRAPHS["tied weights"], "int64[batch, tokens] ids", weights=WEIGHTS).SerializeToString()
    table, all_ids = WEIGHTS["table"], [np.arange(count, dtype=np.int64)[None] for count in (20, 1, 0)]
    for got, ids in zip(gpu.call(run_after_a_large_output, model, all_ids), all_ids, strict=True):
        np.testing.assert_allclose(got, table[ids] @ table.T, rtol=1e-5, atol=1e-4, strict=True)


@pytest.mark.parametrize("index", [WORDS, -WORDS - 1])
def test_an_index_outside_a_split_table_is_an_error(gpu, index):
    model = make_model(GRAPHS["a table"], "int64[1] ids", weights=WEIGHTS).SerializeToString()
    with pytest.raises(wk.CallError, match=f"Gather.*{index}"):
        gpu.call(run_with_a_low_limit, model, {}, [np.int64([index])])


def test_a_weight_that_cannot_be_split_is_refused_by_name(gpu):
    model = make_model("y = Gather<axis = 1>(table, ids)", "int64[1] ids", weights=WEIGHTS).SerializeToString()
    with pytest.raises(wk.ModelError, match=r"'table'.*binds at most 32,768 bytes"):
        gpu.call(run_with_a_low_limit, model, {}, [])
