"""The matrix products other than FusedGemm and MatMulInteger, with which they share their methods."""

import math

import numpy as np
import pytest

import wgkernels as wk
from tests.support.arrays import any_bytes, f64, normal

MATMUL = "ai.onnx.MatMul"

pytestmark = pytest.mark.parametrize("gpu", ["full"], indirect=True)


def gelu(x):
    return x * np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2


def fast_gelu(x):
    return x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2


@pytest.mark.parametrize(
    "a_shape, b_shape, dtype",
    [
        ((3, 24, 40), (40, 72), np.float32),
        ((2, 3, 9, 21), (2, 3, 21, 35), np.float32),
        ((2, 1, 3, 20, 12), (4, 1, 12, 8), np.float16),
        ((20, 1100), (3, 1100, 6), np.float32),
        ((7,), (2, 7, 3), np.float32),
        ((2, 3, 7), (7,), np.float32),
        ((7,), (7,), np.float32),
        ((2, 3, 0), (2, 0, 4), np.float32),
        ((0, 3, 5), (0, 5, 4), np.float32),
    ],
)
def test_matmul_takes_numpys_shapes(gpu, a_shape, b_shape, dtype):
    a, b = normal(*a_shape, dtype=dtype), normal(*b_shape, dtype=dtype)
    gpu.check_every_variant(MATMUL, {"A": a, "B": b}, want=f64(a) @ f64(b))


@pytest.mark.parametrize("biased", [False, True])
def test_gemm(gpu, biased):
    a, b, c = (normal(*shape, dtype=gpu.narrowest_float) for shape in [(12, 40), (40, 136), (12, 1)])
    inputs = {"A": a, "B": b.T} | ({"C": c} if biased else {})
    want = 0.5 * f64(a) @ f64(b) + 2 * f64(c) * biased
    gpu.check_every_variant("ai.onnx.Gemm", inputs, attrs={"transB": 1, "alpha": 0.5, "beta": 2}, want=want)


@pytest.mark.parametrize(
    "op, rows, flags",
    [
        ("TransposeMatMul", 9, ["transB"]),
        ("FusedMatMul", 9, ["transBatchA", "transB", "transBatchB"]),
        ("FusedMatMul", 1, ["transA", "transBatchA", "transBatchB"]),
    ],
)
def test_transposed_operands(gpu, op, rows, flags):
    inputs = {
        "A": normal(2, 3, rows, 20, dtype=gpu.narrowest_float),
        "B": normal(2, 3, 20, 34, dtype=gpu.narrowest_float),
    }
    want = 0.25 * f64(inputs["A"]) @ f64(inputs["B"])
    for name in inputs:
        if f"trans{name}" in flags:
            inputs[name] = inputs[name].swapaxes(-1, -2)
        if f"transBatch{name}" in flags:
            inputs[name] = np.moveaxis(inputs[name], -2, 0)
    gpu.check_every_variant(f"com.microsoft.{op}", inputs, attrs=dict.fromkeys(flags, 1) | {"alpha": 0.25}, want=want)


@pytest.mark.parametrize("biased", [False, True])
@pytest.mark.parametrize(
    "op, attrs, activation",
    [("wgkernels.Linear", {"activation": "Gelu"}, gelu), ("com.microsoft.GemmFastGelu", {}, fast_gelu)],
)
def test_a_bias_and_an_activation(gpu, op, attrs, activation, biased):
    a, b, c = (normal(*shape, dtype=gpu.narrowest_float) for shape in [(2, 6, 8), (8, 136), (136,)])
    inputs = {"A": a, "B": b} | ({"C": c} if biased else {})
    gpu.check_every_variant(op, inputs, attrs=attrs, want=activation(f64(a) @ f64(b) + f64(c) * biased))


@pytest.mark.parametrize(
    "op, activation",
    [
        *((op, np.positive) for op in ("ai.onnx.Gemm", "wgkernels.Linear", "wgkernels.SplitGemm")),
        ("com.microsoft.GemmFastGelu", fast_gelu),
    ],
)
def test_one_row_without_a_bias(gpu, op, activation):
    a, b = normal(1, 8), normal(8, 12)
    gpu.check_every_variant(op, {"A": a, "B": b}, want=activation(f64(a) @ f64(b)))


@pytest.mark.parametrize("dtype, rows, columns", [(np.uint8, (), (136,)), (np.int8, (2, 6, 1), ())])
def test_qlinear_matmul(gpu, dtype, rows, columns):
    """The scales are powers of two, so that the result is exact, with ties to round."""
    inputs = {"a": any_bytes(dtype, 2, 6, 20), "b": any_bytes(np.int8, 20, 136) // 32}
    for name, shape in (("a", rows), ("b", columns)):
        inputs[f"{name}_scale"] = np.float32(0.5 ** (any_bytes(np.uint8, *shape) % 4))
        inputs[f"{name}_zero_point"] = any_bytes(inputs[name].dtype, *shape) // 64
    a, b = ((f64(inputs[name]) - inputs[f"{name}_zero_point"]) * inputs[f"{name}_scale"] for name in "ab")
    want = (np.rint(a @ b / 2) + 7).clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
    inputs |= {"y_scale": np.float32(2), "y_zero_point": dtype(7)}
    gpu.check_every_variant("ai.onnx.QLinearMatMul", inputs, want=want)


def test_qlinear_matmul_rounds_ties_where_its_scales_cancel(gpu):
    """WGSL's own quotient of 41 and 82 need not be a half."""
    a, zero = np.arange(-99, 100, dtype=np.int8)[:, None], np.int8(0)
    inputs = {"a": a, "b": np.int8([[1]]), "a_zero_point": zero, "b_zero_point": zero, "y_zero_point": zero}
    inputs |= {"a_scale": np.float32(41), "b_scale": np.float32(1), "y_scale": np.float32(82)}
    gpu.check_every_variant("ai.onnx.QLinearMatMul", inputs, want=np.rint(a / 2).astype(np.int8))


@pytest.mark.parametrize(
    "op, shapes, cause",
    [
        (MATMUL, {"A": (2, 3), "B": (4, 5)}, r"3.*4"),
        (MATMUL, {"A": (2, 2, 3), "B": (3, 3, 5)}, r"2.*3"),
        ("wgkernels.Linear", {"A": (2, 3), "B": (3, 5), "C": (2, 5)}, "one for each of the 5 columns"),
    ],
)
def test_shapes_that_do_not_fit_are_refused(gpu, op, shapes, cause):
    with pytest.raises(wk.CallError, match=cause):
        gpu.run(op, {name: normal(*shape) for name, shape in shapes.items()})
