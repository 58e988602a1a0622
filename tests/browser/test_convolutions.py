"""The convolutions, against sums over each tap in NumPy."""

import numpy as np
import pytest

from tests.arrays import f64, normal

CONV = "ai.onnx.Conv"
FUSED = "com.microsoft.FusedConv"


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


@pytest.mark.parametrize(
    "x_shape, w_shape, attrs, dtype",
    [
        ((3, 20, 7, 7), (40, 20, 3, 3), {"pads": [1, 1, 1, 1]}, np.float32),
        ((2, 3, 21, 24), (18, 3, 7, 7), {"pads": [3, 3, 3, 3], "strides": [2, 2]}, np.float16),
        ((2, 42, 4, 10), (34, 21, 1, 1), {"group": 2}, np.float16),
        ((2, 1030, 3, 3), (6, 1030, 1, 1), {}, np.float32),
        ((2, 12, 9, 12), (12, 1, 3, 3), {"group": 12, "pads": [1, 1, 1, 1]}, np.float32),
        ((2, 4, 101), (6, 2, 33), {"group": 2, "pads": [40, 3], "dilations": [2]}, np.float32),
        ((1, 3, 5, 6, 7), (2, 3, 2, 3, 2), {"pads": [1, 0, 2, 0, 1, 1], "strides": [2, 1, 3]}, np.float32),
        ((2, 0, 4), (3, 0, 2), {}, np.float32),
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
    x, w = normal(2, 8, 10, 7 + len(addends)), normal(5, 8, 1, 1)
    want = convolve(x, w)
    bias, residual = normal(5), normal(*want.shape)
    want += per_channel(bias, want) * ("B" in addends) + residual * ("Z" in addends)
    inputs = {"X": x, "W": w} | {name: {"B": bias, "Z": residual}[name] for name in addends}
    attrs = {"activation": activation} | ({"activation_params": params} if params else {})
    gpu.check_every_variant(FUSED, inputs, attrs=attrs, want=formula(want))
