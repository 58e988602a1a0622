"""The products of bytes by 8-bit weights, against NumPy in int64, and as a model's nodes against onnxruntime."""

from itertools import product

import numpy as np
import pytest

import wgkernels as wk
from tests.browser.one_node import both_runtimes
from tests.browser.whole_model import run_model
from tests.support.arrays import any_bytes, f64, normal
from tests.support.onnx_graphs import make_model, prepared, signature

pytestmark = pytest.mark.parametrize("gpu", ["baseline"], indirect=True)

U8, I8 = np.uint8, np.int8


def check(gpu, name, inputs, want, *, packed, **attrs):
    if not packed:
        return gpu.check_every_variant(f"com.microsoft.{name}", inputs, attrs=attrs, want=want)
    attrs["signed_weights"] = inputs["B"].dtype == I8
    inputs = inputs | {"B": inputs["B"].view(U8)}
    return gpu.check_every_variant(f"wgkernels.Packed{name}", inputs, attrs=attrs, want=want)


def bytes_by_bytes(a_shape, b_shape, a_type, b_type, zero_points="ab"):
    """The inputs, and their exact product."""
    inputs = {"A": any_bytes(a_type, *a_shape), "B": any_bytes(b_type, *b_shape)}
    zeros = {"a": a_type(101), "b": any_bytes(b_type, b_shape[-1]) if "b" in zero_points else b_type(77)}
    inputs |= {f"{side}_zero_point": zeros[side] for side in zero_points.lower()}
    a, b = (np.int64(inputs[side.upper()]) - inputs.get(f"{side}_zero_point", 0) for side in "ab")
    return inputs, a @ b


def scales(*shape):
    """Powers of two, so that a result is exact, with ties to round."""
    return np.float32(0.5 ** (any_bytes(U8, *shape) % 4))


@pytest.mark.parametrize(
    "a_shape, b_shape, a_type, b_type, zero_points",
    [
        ((3, 45), (45, 72), U8, I8, "ab"),
        ((2, 35, 64), (64, 132), I8, U8, "aB"),
        ((20, 2100), (2100, 8), U8, U8, ""),
        ((2, 1, 5, 21), (3, 21, 7), I8, I8, "b"),
        ((12,), (12, 1), U8, I8, "a"),
        ((1, 44), (44, 272), U8, I8, "ab"),
        ((2100,), (2100, 16), I8, U8, ""),
        ((1, 8), (8, 16), I8, I8, "a"),
        ((1, 8), (8, 32), U8, U8, "B"),
    ],
)
def test_packed_weights_give_exact_sums(gpu, a_shape, b_shape, a_type, b_type, zero_points):
    inputs, sums = bytes_by_bytes(a_shape, b_shape, a_type, b_type, zero_points)
    variants = check(gpu, "MatMulInteger", inputs, np.int32(sums), packed=True)
    assert any("dots" in variant for variant in variants) == (b_shape[-1] % 4 == 0)


@pytest.mark.parametrize(
    "packed, rows, columns, zero_points, biased",
    [
        (True, (2, 7), 40, "ab", True),
        (False, (2, 7), 40, "", False),
        (False, (2, 7), 37, "aB", True),
        *product([False, True], [(1,)], [16], ["", "a", "b", "ab"], [False, True]),
    ],
)
def test_sums_to_floats(gpu, packed, rows, columns, zero_points, biased):
    inputs, sums = bytes_by_bytes((*rows, 52), (52, columns), U8, I8, zero_points)
    inputs |= {"a_scale": np.float32(0.01), "b_scale": normal(columns)} | ({"bias": normal(columns)} if biased else {})
    want = sums * f64(inputs["a_scale"]) * inputs["b_scale"] + inputs.get("bias", 0)
    check(gpu, "MatMulIntegerToFloat", inputs, want, packed=packed)


@pytest.mark.parametrize("k, n", [(384, 1536), (1536, 384)])
def test_a_layer_of_real_size(gpu, k, n):
    inputs, sums = bytes_by_bytes((4, 30, k), (k, n), U8, I8)
    inputs |= {"B": inputs["B"].view(U8), "a_scale": np.float32(1), "b_scale": scales(n), "bias": normal(n)}
    got = gpu.run("wgkernels.PackedMatMulIntegerToFloat", inputs, attrs={"signed_weights": True})["Y"]
    np.testing.assert_allclose(got, sums * inputs["b_scale"] + inputs["bias"], rtol=2e-7, atol=1e-6)


@pytest.mark.parametrize("packed", [False, True])
def test_floats_are_quantized_over_their_own_range(gpu, packed):
    inputs, _ = bytes_by_bytes((9, 30), (30, 20), U8, I8)
    levels = inputs["A"].astype(np.int64)
    levels.flat[:2] = 0, 255
    sums = (levels - inputs.pop("a_zero_point")) @ (np.int64(inputs["B"]) - inputs["b_zero_point"])
    noise = np.where((levels > 0) & (levels < 255), 0.3, 0)
    inputs |= {"A": np.float32((levels - 101 + noise) / 8), "b_scale": scales(20), "bias": normal(20)}
    check(gpu, "DynamicQuantizeMatMul", inputs, sums / 8 * inputs["b_scale"] + inputs["bias"], packed=packed)


@pytest.mark.parametrize(
    "packed, transposed, c_shape, dtype",
    [(True, "", (12,), np.float32), (True, "B", (5, 1), I8), (False, "AB", (5, 12), U8), (False, "", None, np.float32)],
)
def test_qgemm(gpu, packed, transposed, c_shape, dtype):
    inputs, sums = bytes_by_bytes((5, 24), (24, 12), U8, I8)
    inputs |= {"a_scale": np.float32(1 / 64), "b_scale": scales(12)} | {side: inputs[side].T for side in transposed}
    if c_shape:
        inputs["C"] = np.int32(normal(*c_shape) * 9000)
    want = (sums + inputs.get("C", 0)) * f64(inputs["b_scale"]) / 128
    if dtype != np.float32:
        inputs |= {"y_scale": np.float32(4), "y_zero_point": dtype(7)}
        want = (np.rint(want / 4) + 7).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    flags = {f"trans{side}": 1 for side in transposed}
    check(gpu, "QGemm", inputs, want.astype(dtype), packed=packed, alpha=0.5, **flags)


@pytest.mark.parametrize("biased", [False, True])
@pytest.mark.parametrize("zero_points", ["", "b"])
@pytest.mark.parametrize("packed", [False, True])
def test_one_row_of_floats(gpu, packed, zero_points, biased):
    inputs, _ = bytes_by_bytes((1, 8), (8, 16), U8, I8, zero_points)
    levels = np.array([[0, 255, 7, 90, 131, 64, 200, 18]])
    inputs |= {"A": np.float32(levels / 8), "b_scale": scales(16)} | ({"bias": normal(16)} if biased else {})
    want = levels / 8 @ (np.int64(inputs["B"]) - inputs.get("b_zero_point", 0)) * inputs["b_scale"]
    check(gpu, "DynamicQuantizeMatMul", inputs, want + inputs.get("bias", 0), packed=packed)


@pytest.mark.parametrize(
    "name, packed, added, quantized",
    [("QLinearMatMul", True, False, True), *product(["QGemm"], *[[False, True]] * 3)],
)
def test_one_row_is_rescaled(gpu, name, packed, added, quantized):
    inputs, sums = bytes_by_bytes((1, 8), (8, 16), U8, I8)
    inputs |= {"a_scale": np.float32(1 / 64), "b_scale": scales(16)} | ({"C": np.int32([500])} if added else {})
    want = np.float32((sums + inputs.get("C", 0)) * inputs["b_scale"] / 64)
    if quantized:
        inputs |= {"y_scale": np.float32(4), "y_zero_point": U8(120)}
        want = U8((np.rint(want / 4) + 120).clip(0, 255))
    check(gpu, name, inputs, want, packed=packed)


def small_weights(*shape):
    """Of 7 bits, since some of onnxruntime's kernels saturate a pair of products."""
    return any_bytes(I8, *shape) // 2


NODES = {
    "MatMulIntegerToFloat": {
        "A": any_bytes(U8, 2, 5, 24),
        "B": small_weights(24, 12),
        "a_scale": np.float32([0.01]),
        "b_scale": normal(12),
        "a_zero_point": U8([90]),
        "b_zero_point": small_weights(12),
        "bias": normal(12),
    },
    "DynamicQuantizeMatMul": {"A": normal(2, 5, 24), "B": small_weights(24, 12), "b_scale": normal(12)},
    "QGemm": {
        "A": any_bytes(U8, 5, 24),
        "a_scale": np.float32([0.01]),
        "a_zero_point": U8([90]),
        "B": small_weights(24, 12),
        "b_scale": normal(12),
        "b_zero_point": small_weights(12),
        "C": np.int32(normal(12) * 999),
    },
}


@pytest.mark.parametrize("name", NODES)
def test_a_node_agrees_with_onnxruntime(gpu, name):
    [ours], [theirs] = both_runtimes(gpu, f"com.microsoft.{name}", NODES[name], {}, ["Y"])
    np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-4, strict=True)


WEIGHTS = {
    "w": small_weights(24, 12),
    "w_zero": small_weights(12),
    "w_scale": np.abs(normal(12)) / 50,
    "bias": normal(12),
    "filters": small_weights(10, 2, 3),
    "zero": np.array(3, I8),
    "scale": np.array(0.25, np.float32),
    "by_row": normal(2, 1),
}
QUANTIZE = "q, q_scale, q_zero = DynamicQuantizeLinear(x)"
SUMS = f"{QUANTIZE}  sums = MatMulInteger(q, w, q_zero, w_zero)  floats = Cast<to = 1>(sums)"
FIXED = "q = QuantizeLinear(x, scale, zero)"
MODELS = [
    (
        f"{SUMS}  both = Mul(q_scale, w_scale)  scaled = Mul(floats, both)  y = Add(bias, scaled)",
        "MatMulIntegerToFloat",
    ),
    (f"{SUMS}  both = Mul(q_scale, by_row)  y = Mul(floats, both)", "MatMulInteger"),
    ("y = com.microsoft.DynamicQuantizeMatMul(x, w, w_scale, w_zero, bias)", "DynamicQuantizeMatMul"),
    (f"{QUANTIZE}  y = ConvInteger(q, filters, q_zero, zero)", "ConvInteger"),
    (f"{FIXED}  y = QLinearConv(q, scale, zero, filters, scale, zero, scale, zero)", "QLinearConv"),
    (f"{FIXED}  y = QLinearMatMul(q, scale, zero, w, w_scale, w_zero, scale, zero)", "QLinearMatMul"),
]


@pytest.mark.parametrize("nodes, name", MODELS, ids=[name for _, name in MODELS])
def test_a_models_weights_are_packed(gpu, nodes, name):
    onnxruntime = pytest.importorskip("onnxruntime")
    feeds = {"x": normal(3, 2, 24)}
    model = make_model(nodes, signature(feeds), weights=WEIGHTS)
    assert f"wgkernels.Packed{name}" in [node.op_id for node in prepared(model).nodes]
    [want] = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)
    [got] = gpu.call(run_model, model.SerializeToString(), feeds)
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5, strict=True)


@pytest.mark.parametrize(
    "name, change, cause",
    [
        ("MatMulIntegerToFloat", {"a_zero_point": U8([1, 2])}, r"a_zero_point uint8\[2\] must have one value"),
        ("MatMulIntegerToFloat", {"b_zero_point": I8([1, 2])}, "one for each of the 12 columns"),
        ("DynamicQuantizeMatMul", {"b_scale": normal(5, 1)}, "one for each of the 12 columns"),
        ("QGemm", {"y_scale": np.float32(1)}, "give both y_scale and"),
    ],
)
def test_what_does_not_fit_is_refused(gpu, name, change, cause):
    with pytest.raises(wk.CallError, match=cause):
        gpu.run(f"com.microsoft.{name}", NODES[name] | change)
