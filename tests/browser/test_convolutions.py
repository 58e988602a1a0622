"""The convolutions, against sums over each tap in NumPy."""

import numpy as np
import pytest

import wgkernels as wk
from tests.browser.one_node import both_runtimes
from tests.support.arrays import any_bytes, f64, normal

CONV = "ai.onnx.Conv"
FUSED = "com.microsoft.FusedConv"
TRANSPOSE = "ai.onnx.ConvTranspose"

full_device = pytest.mark.parametrize("gpu", ["full"], indirect=True)
baseline_device = pytest.mark.parametrize("gpu", ["baseline"], indirect=True)


def convolve(x, w, group=1, strides=None, dilations=None, pads=None):
    axes = x.ndim - 2
    strides, dilations, pads = strides or [1] * axes, dilations or [1] * axes, pads or [0] * 2 * axes
    x = np.pad(f64(x), [(0, 0), (0, 0), *zip(pads[:axes], pads[axes:], strict=True)])
    extent = [(size - 1) * spacing + 1 for size, spacing in zip(w.shape[2:], dilations, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(x, extent, range(2, x.ndim))
    windows = windows[(..., *(slice(None, None, step) for step in [*strides, *dilations]))]
    size = windows.shape[2 : x.ndim]
    columns = windows.reshape(len(x), group, w.shape[1], np.prod(size), np.prod(w.shape[2:]))
    filters = f64(w).reshape(group, len(w) // group, w.shape[1], columns.shape[-1])
    return np.einsum("ngcpt,gmct->ngmp", columns, filters).reshape(len(x), len(w), *size)


def per_channel(values, like):
    return f64(values).reshape(-1, *[1] * (like.ndim - 2))


@full_device
@pytest.mark.parametrize(
    "x_shape, w_shape, attrs, dtype",
    [
        ((2, 3, 21, 24), (18, 3, 7, 7), {"pads": [3, 3, 3, 3], "strides": [2, 2]}, np.float16),
        ((2, 42, 4, 10), (34, 21, 1, 1), {"group": 2}, np.float16),
        ((2, 1030, 3, 3), (12, 1030, 1, 1), {}, np.float32),
        ((3, 21, 9, 7), (70, 21, 3, 3), {"pads": [2, 0, 1, 2]}, np.float32),
        ((2, 16, 6, 10), (9, 16, 3, 3), {"group": 1}, np.float16),
        ((1, 8, 4096), (9, 8, 1), {}, np.float32),
        ((2, 4, 101), (6, 2, 33), {"group": 2, "pads": [40, 3], "dilations": [2]}, np.float32),
        ((1, 3, 5, 6, 7), (2, 3, 2, 3, 2), {"pads": [1, 0, 2, 0, 1, 1], "strides": [2, 1, 3]}, np.float32),
        ((2, 0, 4), (9, 0, 2), {}, np.float32),
        ((0, 2, 4), (3, 2, 2), {}, np.float32),
    ],
)
def test_conv(gpu, x_shape, w_shape, attrs, dtype):
    x, w = normal(*x_shape, dtype=dtype), normal(*w_shape, dtype=dtype)
    inputs, want = {"X": x, "W": w}, convolve(x, w, **attrs)
    if "group" in attrs:
        inputs["B"] = normal(len(w), dtype=dtype)
        want += per_channel(inputs["B"], want)
    gpu.check_every_variant(CONV, inputs, attrs=attrs, want=want)


@full_device
@pytest.mark.parametrize(
    "addends, activation, params, formula",
    [
        ("", "LeakyRelu", [0.25], lambda y: np.maximum(y, y / 4)),
        ("B", "Clip", [-1.0, 6.0], lambda y: y.clip(-1, 6)),
        ("Z", "HardSigmoid", [0.125, 0.5], lambda y: (y / 8 + 0.5).clip(0, 1)),
        ("BZ", "Relu", None, lambda y: y.clip(0)),
    ],
)
def test_fused_conv(gpu, addends, activation, params, formula):
    dtype = gpu.narrowest_float
    x, w = normal(2, 8, 10, 7 + len(addends), dtype=dtype), normal(5, 8, 1, 1, dtype=dtype)
    want = convolve(x, w)
    bias, residual = normal(5, dtype=dtype), normal(*want.shape, dtype=dtype)
    want += per_channel(bias, want) * ("B" in addends) + residual * ("Z" in addends)
    inputs = {"X": x, "W": w} | {name: {"B": bias, "Z": residual}[name] for name in addends}
    attrs = {"activation": activation} | ({"activation_params": params} if params else {})
    gpu.check_every_variant(FUSED, inputs, attrs=attrs, want=formula(want))
    unshared = gpu.run(FUSED, inputs, attrs=attrs, tunables={"FEW_SHADERS": 0})["Y"]
    np.testing.assert_allclose(unshared, formula(want), rtol=2e-3, atol=1e-4)


@full_device
@pytest.mark.parametrize("auto_pad, pads", [("SAME_UPPER", [0, 1]), ("SAME_LOWER", [1, 0]), ("VALID", [0, 0])])
def test_auto_pad(gpu, auto_pad, pads):
    x, w = normal(1, 2, 10), normal(2, 2, 3)
    y = gpu.run(CONV, {"X": x, "W": w}, attrs={"auto_pad": auto_pad, "strides": [2]})["Y"]
    np.testing.assert_allclose(y, convolve(x, w, strides=[2], pads=pads), atol=1e-5)


@full_device
def test_an_infinity_reaches_only_the_windows_that_cover_it(gpu):
    x, w = normal(3, 20, 7, 7), np.abs(normal(40, 20, 3, 3))
    x[0, 0, 0, 0] = x[0, 19, 3, 6] = x[2, 19, 6, 6] = np.inf
    gpu.check_every_variant(CONV, {"X": x, "W": w}, attrs={"pads": [1] * 4}, want=convolve(x, w, pads=[1] * 4))


@baseline_device
def test_sums_near_the_largest_float_do_not_overflow(gpu):
    x, w = np.full((1, 1, 5, 6), 3e38, np.float32), np.full((2, 1, 3, 3), 0.1, np.float32)
    gpu.check_every_variant(CONV, {"X": x, "W": w}, attrs={"pads": [1] * 4}, want=convolve(x, w, pads=[1] * 4))


@baseline_device
@pytest.mark.parametrize("addends, form", [("", ""), ("B", "_bias"), ("Z", "_residual"), ("BZ", "_bias_residual")])
def test_winograd_is_as_exact_as_plain_sums(gpu, addends, form):
    x, w, bias, residual = normal(2, 128, 8, 8).clip(0), normal(16, 128, 3, 3), normal(16), normal(2, 16, 8, 8)
    inputs = {"X": x, "W": w} | {name: {"B": bias, "Z": residual}[name] for name in addends}
    attrs = {"pads": [1] * 4, "activation": "Relu"}
    want = (convolve(x, w, pads=[1] * 4) + per_channel(bias, x) * ("B" in addends) + residual * ("Z" in addends)).clip(
        0
    )
    winograd, plain = (
        np.linalg.norm(gpu.run(FUSED, inputs, attrs=attrs, variant=method + form)["Y"] - want)
        for method in ("winograd", "blocks")
    )
    assert winograd < 2 * plain


@baseline_device
@pytest.mark.parametrize(
    "w_shape, attrs",
    [((72, 12, 3, 3), {"strides": [2, 2]}), ((12, 1, 3, 3), {"group": 12})],
    ids=["large blocks", "tall depthwise tiles"],
)
def test_enough_work_for_every_core(gpu, w_shape, attrs):
    x, w, attrs = normal(2, 12, 22, 20), normal(*w_shape), attrs | {"pads": [1] * 4}
    y = gpu.run(CONV, {"X": x, "W": w}, attrs=attrs, tunables={"CORES": 1})["Y"]
    np.testing.assert_allclose(y, convolve(x, w, **attrs), atol=1e-4)


def scatter(x, w, group=1, strides=None, dilations=None, pads=None, output_padding=None):
    """Each tap adds the whole input, weighted, to its own places in the output."""
    axes = x.ndim - 2
    strides, dilations = np.array(strides or [1] * axes), np.array(dilations or [1] * axes)
    span = (np.array(x.shape[2:]) - 1) * strides + 1
    size = span + (np.array(w.shape[2:]) - 1) * dilations + (output_padding or 0)
    y = np.zeros((len(x), group, w.shape[1], *size))
    x, w = f64(x).reshape(len(x), group, -1, *x.shape[2:]), f64(w).reshape(group, -1, *w.shape[1:])
    for tap in np.ndindex(w.shape[3:]):
        places = map(slice, tap * dilations, tap * dilations + span, strides)
        y[(..., *places)] += np.einsum("ngc...,gcm->ngm...", x, w[(..., *tap)])
    pads = pads or [0] * 2 * axes
    return y.reshape(len(x), -1, *size)[(..., *map(slice, pads[:axes], size - pads[axes:]))]


@full_device
@pytest.mark.parametrize(
    "x_shape, w_shape, attrs, dtype",
    [
        ((2, 12, 9, 8), (12, 2, 4, 4), {"strides": [2, 2], "pads": [1, 1, 1, 1]}, np.float16),
        ((2, 6, 70), (6, 2, 3), {"group": 2, "strides": [3], "dilations": [2], "pads": [8, 1]}, np.float32),
        (
            (1, 4, 3, 4, 5),
            (4, 1, 2, 3, 2),
            {"group": 2, "strides": [2, 1, 2], "dilations": [1, 2, 4], "output_padding": [1, 0, 1]},
            np.float32,
        ),
        ((2, 8, 5, 8), (8, 2, 2, 2), {"strides": [2, 2]}, np.float16),
    ],
)
def test_conv_transpose(gpu, x_shape, w_shape, attrs, dtype):
    x, w = normal(*x_shape, dtype=dtype), normal(*w_shape, dtype=dtype)
    inputs, want = {"X": x, "W": w}, scatter(x, w, **attrs)
    if "pads" in attrs:
        inputs["B"] = normal(want.shape[1], dtype=dtype)
        want += per_channel(inputs["B"], want)
    gpu.check_every_variant(TRANSPOSE, inputs, attrs=attrs, want=want)


@full_device
@pytest.mark.parametrize(
    "x_shape, w_shape, attrs",
    [
        ((2, 12, 9, 8), (12, 19, 3, 3), {"strides": [2, 2], "pads": [1, 1, 0, 1], "output_padding": [1, 0]}),
        ((2, 6, 70), (6, 1, 2), {"group": 2, "strides": [3], "dilations": [2]}),
        ((1, 4, 3, 4, 5), (4, 1, 1, 3, 2), {"strides": [2, 1, 2], "dilations": [1, 2, 4]}),
    ],
)
def test_conv_transpose_keeps_what_is_not_finite_to_the_outputs_that_it_reaches(gpu, x_shape, w_shape, attrs):
    x, w = (normal(*shape, dtype=gpu.narrowest_float) for shape in (x_shape, w_shape))
    x.flat[[0, x.size // 3 + 1, x.size // 2 + 13, -1]] = np.inf, np.nan, -np.inf, np.nan
    with np.errstate(invalid="ignore"):
        want = scatter(x, w, **attrs)
    inputs = {"X": x, "W": w}
    if "group" in attrs:
        inputs["B"] = normal(want.shape[1], dtype=x.dtype)
        want += per_channel(inputs["B"], want)
    gpu.check_every_variant(TRANSPOSE, inputs, attrs=attrs, want=want)


@full_device
@pytest.mark.parametrize(
    "attrs, pads",
    [({"auto_pad": "SAME_UPPER"}, [0, 1]), ({"auto_pad": "SAME_LOWER"}, [1, 0]), ({"output_shape": [8]}, [2, 1])],
)
def test_conv_transpose_crops_to_a_size(gpu, attrs, pads):
    x, w = normal(1, 2, 5), normal(2, 1, 3)
    y = gpu.run(TRANSPOSE, {"X": x, "W": w}, attrs=attrs | {"strides": [2]})["Y"]
    np.testing.assert_allclose(y, scatter(x, w, strides=[2], pads=pads), atol=1e-5)


@full_device
@pytest.mark.parametrize("further", [[], ["B"], ["mask"], ["B", "mask"]])
def test_deform_conv_agrees_with_onnxruntime(gpu, further):
    attrs = {"group": 2, "offset_group": 3, "strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 1, 2]}
    inputs = {"X": normal(2, 6, 9, 13), "W": normal(40, 3, 3, 2), "offset": 3 * normal(2, 36, 5, 13)}
    inputs |= {name: {"B": normal(40), "mask": normal(2, 18, 5, 13)}[name] for name in further}
    [ours], [theirs] = both_runtimes(gpu, "ai.onnx.DeformConv", inputs, attrs, ["Y"])
    np.testing.assert_allclose(ours, theirs, atol=3e-5, strict=True)
    gpu.check_every_variant("ai.onnx.DeformConv", inputs, attrs=attrs, want=theirs)


@baseline_device
@pytest.mark.parametrize("size", [(9,), (4, 5, 6)])
def test_deform_conv_by_half_a_step_is_conv_of_the_means(gpu, size):
    x, w, axes = normal(2, 3, *size), normal(4, 3, *[2] * len(size)), len(size)
    want = convolve((x + np.concatenate([x[:, :, 1:], 0 * x[:, :, :1]], axis=2)) / 2, w)
    offset = np.zeros((2, 2**axes * axes, *want.shape[2:]), np.float32)
    offset[:, ::axes] = 0.5
    offset[1, :, 0], want[1, :, 0] = np.inf, 0
    gpu.check_every_variant("ai.onnx.DeformConv", {"X": x, "W": w, "offset": offset}, want=want)


@baseline_device
@pytest.mark.parametrize("zero_points", ["", "x", "w", "xw"])
def test_conv_integer(gpu, zero_points):
    x, w = any_bytes(np.uint8, 2, 8 + 2 * len(zero_points), 9, 12), any_bytes(np.int8, 6, 4 + len(zero_points), 2, 3)
    zeros = {"x": any_bytes(np.uint8), "w": any_bytes(np.int8, 6)}
    inputs = {"x": x, "w": w} | {f"{name}_zero_point": zeros[name] for name in zero_points}
    attrs = {"group": 2, "pads": [1, 0, 1, 2]}
    centred_w = w - f64(zeros["w"]).reshape(6, 1, 1, 1) * ("w" in zero_points)
    want = convolve(x - f64(zeros["x"]) * ("x" in zero_points), centred_w, **attrs)
    gpu.check_every_variant("ai.onnx.ConvInteger", inputs, attrs=attrs, want=want.astype(np.int32))
    inputs["w"], attrs["signed_weights"] = w.view(np.uint8), True
    gpu.check_every_variant("wgkernels.PackedConvInteger", inputs, attrs=attrs, want=want.astype(np.int32))


@baseline_device
@pytest.mark.parametrize("dtype, biased", [(np.uint8, False), (np.int8, True)])
def test_qlinear_conv(gpu, dtype, biased):
    """The scales are powers of two, so that the result is exact, with ties to round."""
    x, w, zero = any_bytes(dtype, 2, 3, 40, 12), any_bytes(np.int8, 4, 3, 1, 2) // 32, dtype(7)
    bias, w_scale = np.int32([-900, 0, 31, 500]), np.float32([1, 0.5, 0.25, 2])
    inputs = {"x": x, "x_scale": np.float32(0.5), "x_zero_point": zero, "w": w, "w_scale": w_scale}
    inputs |= {"w_zero_point": np.int8(1), "y_scale": np.float32(2), "y_zero_point": zero}
    sums = convolve(f64(x) - zero, f64(w) - 1) + bias[:, None, None] * biased
    want = (np.rint(sums * w_scale[:, None, None] / 4) + zero).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    inputs, want = inputs | ({"B": bias} if biased else {}), want.astype(dtype)
    gpu.check_every_variant("ai.onnx.QLinearConv", inputs, want=want)
    inputs["w"] = w.view(np.uint8)
    gpu.check_every_variant("wgkernels.PackedQLinearConv", inputs, attrs={"signed_weights": True}, want=want)


@full_device
@pytest.mark.parametrize(
    "op, shapes, attrs, cause",
    [
        (CONV, {"W": (4, 3, 3)}, {}, "channels"),
        (CONV, {"W": (3, 2, 3)}, {"group": 2}, "group"),
        (CONV, {"W": (4, 4, 3, 3)}, {}, "a size for each spatial axis"),
        (CONV, {"W": (4, 4, 11)}, {}, "more than X"),
        (CONV, {"B": (3,)}, {}, "one for each filter"),
        (CONV, {}, {"kernel_shape": [2]}, "kernel_shape"),
        (CONV, {}, {"strides": [0]}, "strides must be at least 1"),
        (CONV, {}, {"pads": [1]}, "pads"),
        (CONV, {}, {"pads": [-1, 0]}, "pads must not be negative"),
        (FUSED, {"Z": (4, 6)}, {}, "must have the shape of Y"),
        (FUSED, {}, {"activation": "Clip"}, "activation_params must have 2 values"),
        (TRANSPOSE, {"W": (3, 4, 3)}, {}, "channels"),
        (TRANSPOSE, {}, {"output_padding": [1, 1]}, "output_padding must have 1"),
    ],
)
def test_what_does_not_fit_is_refused(gpu, op, shapes, attrs, cause):
    inputs = {name: normal(*shape) for name, shape in ({"X": (1, 4, 8), "W": (4, 4, 3)} | shapes).items()}
    with pytest.raises(wk.CallError, match=cause):
        gpu.run(op, inputs, attrs=attrs)
