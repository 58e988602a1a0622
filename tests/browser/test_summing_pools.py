"""AveragePool and LpPool. Their geometry is MaxPool's, and is tested with it."""

import numpy as np
import pytest

from tests.arrays import f64, normal
from tests.onnx_reference import reference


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
