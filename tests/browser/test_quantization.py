"""Quantization must give ONNX's very integers, even for a quotient next to a tie."""

import numpy as np
import pytest

from tests.browser.one_node import both_runtimes
from tests.support.arrays import any_bytes, f64, normal
from tests.support.onnx_reference import reference
from wgkernels import CallError
from wgkernels.package import load_builtin

F32, F16, I32, I16, I8, U16, U8 = np.float32, np.float16, np.int32, np.int16, np.int8, np.uint16, np.uint8

LAYOUTS = [
    pytest.param((33, 131), (), {}, id="per tensor"),
    pytest.param((5, 30, 32), (30,), {}, id="per channel"),
    pytest.param((150, 32), (32,), {"axis": -1}, id="per column"),
    pytest.param((150, 40), (150, 3), {"block_size": 16}, id="blocks of a row"),
    pytest.param((151, 40), (151, 7), {"block_size": 6}, id="odd blocks of a row"),
    pytest.param((5, 30, 32), (5, 8, 32), {"block_size": 4}, id="blocks of rows"),
]
on_one_device = pytest.mark.parametrize("gpu", ["full"], indirect=True)


def scales(shape, dtype=F32):
    return np.asarray(np.exp(normal(*shape) / 4) / 50, dtype)


def integers(shape, dtype):
    return np.asarray(normal(*shape) * 60).astype(I32).astype(dtype)


def check(gpu, op, inputs, attrs):
    gpu.check_every_variant(f"ai.onnx.{op}", inputs, attrs=attrs, want=reference(op, inputs, attrs), rtol=0, atol=0)


@on_one_device
@pytest.mark.parametrize("shape, scale_shape, attrs", LAYOUTS)
def test_quantize(gpu, shape, scale_shape, attrs):
    inputs = {"x": normal(*shape), "y_scale": scales(scale_shape), "y_zero_point": integers(scale_shape, I8)}
    check(gpu, "QuantizeLinear", inputs, attrs)


@on_one_device
@pytest.mark.parametrize("shape, scale_shape, attrs", LAYOUTS[:4])
def test_dequantize(gpu, shape, scale_shape, attrs):
    inputs = {"x": integers(shape, U8), "x_scale": scales(scale_shape), "x_zero_point": integers(scale_shape, U8)}
    check(gpu, "DequantizeLinear", inputs, attrs)


@on_one_device
@pytest.mark.parametrize("source, target", [(I32, F32), (I8, F16)])
def test_dequantize_without_a_zero_point(gpu, source, target):
    check(gpu, "DequantizeLinear", {"x": integers((40, 128), source), "x_scale": scales((128,), target)}, {})


@on_one_device
@pytest.mark.parametrize("dtype", [F32, F16])
def test_quotients_next_to_ties(gpu, dtype):
    scale = scales((16, 1), dtype)
    x = ((np.arange(-120, 120) + 0.5) * scale).astype(dtype)
    inputs, attrs = {"x": x, "y_scale": scale.ravel()}, {"axis": 0, "output_dtype": 5}
    gpu.check_every_variant("ai.onnx.QuantizeLinear", inputs, attrs=attrs, want=np.rint(x / scale).astype(I16))


@on_one_device
@pytest.mark.parametrize("name, holder, bits", [("int4", I8, 4), ("uint4", U8, 4), ("int2", I8, 2), ("uint16", U16, 0)])
def test_quantize_to_other_widths_and_back(gpu, name, holder, bits):
    import ml_dtypes

    x = normal(40, 128) * np.geomspace(1e-3, 1e4, 128, dtype=F32)
    scale, zero_point = scales((128,)), np.ones(128, holder)
    inputs = {"x": x, "y_scale": scale, "y_zero_point": zero_point}
    as_onnx = inputs | {"y_zero_point": zero_point.astype(getattr(ml_dtypes, name) if bits else holder)}
    y = reference("QuantizeLinear", as_onnx, {}).astype(holder)
    gpu.check_every_variant("ai.onnx.QuantizeLinear", inputs, attrs={"bits": bits}, want=y)
    check(gpu, "DequantizeLinear", {"x": y, "x_scale": scale, "x_zero_point": zero_point}, {})


@on_one_device
@pytest.mark.parametrize("dtype", [U8, I8])
@pytest.mark.parametrize(
    "op, shapes, attrs",
    [
        ("Add", [(30, 5, 40), (5, 1)], {}),
        ("Mul", [(30, 5, 40), (40,)], {}),
        ("Sigmoid", [(5001,)], {}),
        ("LeakyRelu", [(5001,)], {"alpha": 0.2}),
        ("Where", [(30, 5, 40), (40,)], {}),
    ],
)
def test_an_operator_on_quantized_values_agrees_with_onnxruntime(gpu, op, shapes, attrs, dtype):
    op_id = f"com.microsoft.QLinear{op}"
    package = load_builtin(op_id)
    arrays = [normal(30, 1, 1) > 0] if op == "Where" else []
    for shape in shapes:
        arrays += [any_bytes(dtype, *shape), scales(()), integers((), dtype)]
    arrays += [scales(()) / F32(4 if op == "Sigmoid" else 0.5), integers((), dtype)]
    inputs = dict(zip(package.inputs, map(np.asarray, arrays), strict=True))
    (ours,), (theirs,) = both_runtimes(gpu, op_id, inputs, attrs, list(package.outputs))
    # onnxruntime multiplies by ratios of the scales, so next to a tie it may round the other way.
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1, strict=True)
    assert np.mean(ours != theirs) < 1e-3
    np.testing.assert_array_equal(*gpu.run(op_id, inputs, attrs=attrs, variant="elementwise").values(), ours)


@on_one_device
def test_what_does_not_fit_is_clipped(gpu):
    x = np.array([np.inf, -np.inf, 1e30, -1, np.nan], F32)
    got = gpu.run("ai.onnx.QuantizeLinear", {"x": x, "y_scale": F32(1e-20)})["y"]
    np.testing.assert_array_equal(got, np.array([255, 0, 255, 0, 0], U8), strict=True)


@on_one_device
@pytest.mark.parametrize(
    "scale_shape, attrs", [((5,), {}), ((6,), {"axis": 3}), ((4, 3), {"block_size": 3}), ((4, 2), {})]
)
def test_scales_that_do_not_match_are_refused(gpu, scale_shape, attrs):
    with pytest.raises(CallError, match=r"must have one element, or the shape|axis must be an axis of x"):
        gpu.run("ai.onnx.QuantizeLinear", {"x": normal(4, 6), "y_scale": scales(scale_shape)}, attrs=attrs)


def dynamically_quantized(x):
    low, high = np.nanmin(x, initial=0), np.nanmax(x, initial=0)
    scale = (high - low) / F32(255) or F32(1)
    zero_point = np.rint(-low / scale)
    y = np.nan_to_num(np.clip(np.rint(x / scale) + zero_point, 0, 255))
    return y.astype(U8), f64(scale), zero_point.astype(U8)


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: normal(100, 1000) + 1, id="many workgroups"),
        pytest.param(lambda: -abs(normal(5001)) - 1, id="negative"),
        pytest.param(lambda: np.array([1, np.nan, 3], F32), id="NaN"),
        pytest.param(lambda: np.zeros(8, F32), id="zeros"),
        pytest.param(lambda: normal(0, 3), id="empty"),
    ],
)
def test_dynamic_quantization(gpu, make):
    x = make()
    gpu.check_every_variant("ai.onnx.DynamicQuantizeLinear", {"x": x}, want=dynamically_quantized(x), rtol=0, atol=0)


@on_one_device
def test_dynamic_quantization_with_several_rounds_for_each_workgroup(gpu):
    x = normal(40_000) * np.linspace(1, 9, 40_000, dtype=F32)
    got = gpu.run("ai.onnx.DynamicQuantizeLinear", {"x": x}, tunables={"RANGE_WORKGROUPS": 3, "QUANTIZE_WORKGROUPS": 5})
    np.testing.assert_array_equal(got["y"], dynamically_quantized(x)[0])
