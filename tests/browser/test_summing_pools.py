"""AveragePool and LpPool. Their geometry is MaxPool's, and is tested with it."""

import numpy as np
import pytest

from tests.support.arrays import f64, normal
from tests.support.onnx_reference import reference


@pytest.mark.parametrize(
    "shape, attrs, dtype",
    [
        ((2, 9, 21, 24), {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1]}, np.float32),
        ((2, 9, 22, 24), {"kernel_shape": [2, 2], "strides": [2, 2]}, np.float16),
        ((3, 4, 190), {"kernel_shape": [17], "strides": [2], "pads": [3, 5], "count_include_pad": 1}, np.float32),
        (
            (1, 5, 8, 9, 16),
            {"kernel_shape": [2, 2, 3], "dilations": [1, 2, 2], "strides": [3, 1, 3], "ceil_mode": 1},
            np.float32,
        ),
    ],
)
def test_average_pool(gpu, shape, attrs, dtype):
    x = normal(*shape, dtype=dtype)
    want = reference("AveragePool", {"X": f64(x)}, attrs)
    gpu.check_every_variant("ai.onnx.AveragePool", {"x": x}, want=want, attrs=attrs)


@pytest.mark.parametrize("p, window", [(2, (2, 3)), (5, (1, 16))])
def test_lp_pool(gpu, p, window):
    x = normal(2, 5, 12, 30)
    x[0, 0], x[0, 1, 0, 0] = 0, np.nan
    want = (np.lib.stride_tricks.sliding_window_view(np.abs(f64(x)), window, (2, 3)) ** p).sum((-2, -1)) ** (1 / p)
    gpu.check_every_variant("ai.onnx.LpPool", {"x": x}, want=want, attrs={"kernel_shape": window, "p": p})


@pytest.mark.parametrize(
    "window, stride, pads, dilation",
    [(2, 2, (0, 0), 1), (3, 2, (1, 1), 1), (3, 4, (2, 0), 2), (17, 5, (3, 2), 1)],
)
@pytest.mark.parametrize("axes", [1, 3])
def test_what_ceil_mode_adds_past_the_padding_is_not_counted(gpu, window, stride, pads, dilation, axes):
    """As in onnxruntime and PyTorch. Only the first axis and the last have a window of more than one."""
    x = normal(2, 3, *[24, 2, 23][:axes])
    want = f64(x)
    for axis in {2, x.ndim - 1}:
        padded = np.pad(np.moveaxis(want, axis, 0), [pads, *[(0, 0)] * (x.ndim - 1)])
        extent = (window - 1) * dilation + 1
        starts = range(0, min(len(padded) - extent + stride, len(padded) - pads[1]), stride)
        want = np.stack([padded[start : start + extent : dilation].mean(0) for start in starts], axis)

    def by_axis(value, otherwise):
        return [value, otherwise, value][:axes]

    attrs = {"kernel_shape": by_axis(window, 1), "strides": by_axis(stride, 1), "dilations": by_axis(dilation, 1)}
    attrs |= {"pads": by_axis(pads[0], 0) + by_axis(pads[1], 0), "ceil_mode": 1, "count_include_pad": 1}
    gpu.check_every_variant("ai.onnx.AveragePool", {"x": x}, want=want, attrs=attrs)


@pytest.mark.parametrize("op, want", [("AveragePool", [3.5, 8]), ("LpPool", [5, 8])])
def test_a_last_window_of_one_value_gives_that_value(gpu, op, want):
    attrs = {"kernel_shape": [2], "strides": [2], "ceil_mode": 1}
    attrs |= {"count_include_pad": 1} if op == "AveragePool" else {}
    gpu.check_every_variant(f"ai.onnx.{op}", {"x": np.float32([[[3, 4, 8]]])}, want=np.array([[want]]), attrs=attrs)


@pytest.mark.parametrize(
    "p, sizes, dtype, window, width",
    [
        (2, [1e-30, 1, 3e37], np.float32, (2, 2), 16),
        (3, [1e-20, 1, 1e20], np.float32, (3, 6), 13),
        (20, [1e-3, 1, 400], np.float16, (2, 2), 16),
        (20, [1e-3, 1, 400], np.float16, (3, 6), 14),
    ],
)
def test_lp_pool_of_values_whose_powers_leave_the_range(gpu, p, sizes, dtype, window, width):
    x = (normal(2, 3, 6, width) * np.reshape(sizes, (3, 1, 1))).astype(dtype)
    x[0, :, :3], x[1, :, 0, 0], x[1, :, 5, 9] = 0, np.inf, np.nan
    padded = np.pad(np.abs(f64(x)), [(0, 0), (0, 0), (1, 0), (0, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, window, (2, 3))[:, :, :, ::2]
    attrs = {"kernel_shape": window, "strides": [1, 2], "pads": [1, 0, 0, 1], "p": p}
    want, rtol = (windows**p).sum((-2, -1)) ** (1 / p), 1e-3 if dtype is np.float16 else 1e-5
    gpu.check_every_variant("ai.onnx.LpPool", {"x": x}, want=want, attrs=attrs, rtol=rtol, atol=0)
