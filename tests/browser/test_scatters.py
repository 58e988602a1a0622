"""The scatters, MaxUnpool and Col2Im, where several values may meet in one place."""

import numpy as np
import pytest

from tests.browser.test_movement import data, indices
from tests.support.arrays import normal
from tests.support.onnx_reference import reference

F32, F16, I64, I32, I8 = np.float32, np.float16, np.int64, np.int32, np.int8


@pytest.mark.parametrize(
    "reduction, dtype",
    [("none", I64), ("add", F32), ("mul", I8), ("mul", I64), ("max", F16), ("min", I32), ("mean", I64), ("mean", F32),
     ("mul", np.uint16)],
)  # fmt: skip
def test_scatter_elements(gpu, reduction, dtype):
    x, updates = data(6, 11, 20, dtype=dtype), data(5, 30, 17, dtype=dtype)
    inputs, attrs = {"data": x, "indices": indices(11, 5, 30, 17), "updates": updates}, {"axis": 1}
    attrs["reduction"] = reduction
    with np.errstate(over="ignore"):
        want = reference("ScatterElements", inputs, attrs)
    gpu.check_every_variant("ai.onnx.ScatterElements", inputs, want=want, attrs=attrs)


def test_scatter(gpu):
    x, where, updates = data(40, 50), indices(50, 40, 30), data(40, 30)
    want = x.copy()
    np.put_along_axis(want, where, updates, 1)
    inputs = {"data": x, "indices": where, "updates": updates}
    gpu.check_every_variant("ai.onnx.Scatter", inputs, want=want, attrs={"axis": -1})


@pytest.mark.parametrize("reduction, run", [("none", 24), ("add", 7)])
def test_scatter_nd(gpu, reduction, run):
    inputs = {"data": data(15, 15, run), "indices": indices(15, 3, 100, 2, dtype=I32), "updates": data(3, 100, run)}
    attrs = {"reduction": reduction}
    gpu.check_every_variant("ai.onnx.ScatterND", inputs, want=reference("ScatterND", inputs, attrs), attrs=attrs)


def test_a_nan_wins(gpu):
    where = np.array([[0], [0], [1], [2]])
    inputs = {"data": F32([1, np.nan, 1, 1]), "indices": where, "updates": F32([np.nan, 9, 9, 5])}
    gpu.check_every_variant("ai.onnx.ScatterND", inputs, want=F32([np.nan, np.nan, 5, 1]), attrs={"reduction": "max"})


def test_max_unpool(gpu):
    x = normal(2, 3, 9, 14)
    where = indices(1539, *x.shape) + 1539
    want = np.zeros(2 * 3 * 19 * 27, F32)
    want[where] = x
    attrs = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [0, 1, 0, 0]}
    gpu.check_every_variant("ai.onnx.MaxUnpool", {"X": x, "I": where}, want=want.reshape(2, 3, 19, 27), attrs=attrs)


@pytest.mark.parametrize(
    "image, block, columns, attrs, dtype",
    [
        ([17, 21], [3, 4], 9 * 7, {"strides": [2, 3], "dilations": [1, 2], "pads": [1, 3, 2, 1]}, F32),
        ([5, 6, 9], [2, 3, 2], 4 * 4 * 8, {}, I32),
    ],
)
def test_col2im(gpu, image, block, columns, attrs, dtype):
    x = data(2, 3 * np.prod(block), columns, dtype=dtype)
    inputs = {"input": x, "image_shape": np.array(image), "block_shape": np.array(block)}
    gpu.check_every_variant("ai.onnx.Col2Im", inputs, want=reference("Col2Im", inputs, attrs), attrs=attrs)
