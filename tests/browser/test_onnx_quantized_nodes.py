"""Quantized nodes that a session rewrites, against onnxruntime."""

import numpy as np
import pytest

from tests.browser.whole_model import run_model
from tests.support.example_calls import below, u8
from tests.support.onnx_graphs import make_model, prepared, signature

pytestmark = pytest.mark.parametrize("gpu", ["baseline"], indirect=True)

X, Y = "x, x_scale, x_zero", "y_scale, y_zero"
POOL = "kernel_shape = [3, 2], strides = [2, 1], pads = [1, 0, 1, 1]"


def both_results(gpu, model, feeds):
    onnxruntime = pytest.importorskip("onnxruntime")
    content = model.SerializeToString()
    return gpu.call(run_model, content, feeds)[0], onnxruntime.InferenceSession(content).run(None, feeds)[0]


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
@pytest.mark.parametrize(
    "node",
    [
        f"QLinearAveragePool <{POOL}> ({X}, {Y})",
        f"QLinearAveragePool <{POOL}, count_include_pad = 1, channels_last = 1> ({X}, y_scale)",
        f"QLinearGlobalAveragePool ({X}, {Y})",
        f"QLinearGlobalAveragePool <channels_last = 1> ({X}, {Y})",
        f"QLinearConcat <axis = -2> ({Y}, {X}, x, {Y}, {X}, {X}, x, {Y})",
        f"QLinearSoftmax <axis = 1, opset = 21> ({X}, share, y_zero)",
    ],
)
def test_an_operator_without_a_kernel_is_spelt_out(gpu, node, dtype):
    feeds = {"x": u8(2, 3, 9, 7).view(dtype)}
    scales = {"x_scale": 0.0213, "y_scale": 0.0171, "share": 1 / 256}
    weights = {name: np.float32(scale) for name, scale in scales.items()}
    weights |= {"x_zero": np.array(30, dtype), "y_zero": np.array(11, dtype)}
    got, want = both_results(gpu, make_model(f"y = com.microsoft.{node}", signature(feeds), weights=weights), feeds)
    # Sums in another order may fall on the other side of a half.
    np.testing.assert_allclose(got.astype(int), want.astype(int), rtol=0, atol=1, strict=True)
    assert got.dtype == want.dtype
    assert np.mean(got != want) < 0.02


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_an_8_bit_table_stays_packed(gpu, dtype):
    feeds = {"ids": below(600, 2, 9) - 300}
    model = make_model("y = Gather (table, ids)", signature(feeds), weights={"table": u8(300, 64).view(dtype)})
    assert prepared(model).nodes[0].op_id == "wgkernels.GatherBytes"
    np.testing.assert_array_equal(*both_results(gpu, model, feeds), strict=True)
