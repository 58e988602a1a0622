"""Operators whose data decides their size. A result comes with its count, and is zero from there on."""

import numpy as np
import pytest

import wgkernels as wk
from tests.support.arrays import normal
from tests.support.example_calls import Call, below, share
from tests.support.example_results import by_onnxruntime

F32, F16, I64 = np.float32, np.float16, np.int64


def padded(found, length, axis=0):
    widths = np.zeros((found.ndim, 2), int)
    widths[axis, 1] = length - found.shape[axis]
    return np.pad(found, widths)


def check(gpu, op, inputs, attrs, count, **want):
    want["count"] = np.array(count, np.int32)
    gpu.check_every_variant(f"ai.onnx.{op}", inputs, attrs=attrs, want=want, rtol=0, atol=0)


@pytest.mark.parametrize(
    "x",
    [
        lambda: np.array([0, -0.0, np.nan, 1e-45, -np.inf, 2], F32),
        lambda: np.array([[0, -0.0], [np.nan, 6e-8]], F16),
        lambda: np.array([0, 2**32, -1, 0], I64),
        lambda: below(3, 7, 41, 3, 29, dtype=np.int8) - 1,
        lambda: normal(2**21 + 8200) > 2,
        lambda: np.zeros((4, 40), F32),
        lambda: np.ones(70, np.uint8),
        lambda: np.array(3, np.int32),
    ],
)
def test_non_zero(gpu, x):
    x = x()
    found = np.array(np.nonzero(np.atleast_1d(x)))
    check(gpu, "NonZero", {"X": x}, {}, found.shape[1], Y=padded(found, x.size, 1))


@pytest.mark.parametrize(
    "axis, conditions, dtype", [(None, 500, F32), (0, 4, F16), (1, 45, I64), (-1, 2, F32), (1, 60, F32)]
)
def test_compress(gpu, axis, conditions, dtype):
    x, condition = (100 * normal(4, 45, 3)).astype(dtype), np.arange(conditions) ** 2 % 5 < 2
    most = min(conditions, x.size if axis is None else x.shape[axis])
    found = np.compress(condition[:most], x, axis)
    attrs, axis = ({}, 0) if axis is None else ({"axis": axis}, axis)
    inputs = {"input": x, "condition": condition}
    check(gpu, "Compress", inputs, attrs, found.shape[axis], output=padded(found, most, axis))


@pytest.mark.parametrize("is_sorted", [0, 1])
@pytest.mark.parametrize(
    "x, axis",
    [
        (lambda: np.round(100 * normal(9, 1001)) + F32(0), None),
        (lambda: np.array([2, np.nan, -np.inf, 0, np.nan, 2, np.inf], F16), None),
        (lambda: (below(9, 70) - 4) * (2**32 - 1), None),
        (lambda: below(2, 2, 300, 3, dtype=np.int8) - 1, 1),
        (lambda: below(2, 3, 64, dtype=np.bool_), -1),
        (lambda: np.array(5, F32), None),
    ],
)
def test_unique(gpu, x, axis, is_sorted):
    x = x()
    y, indices, inverse, counts = np.unique(x, True, True, True, axis)
    attrs, axis = ({}, 0) if axis is None else ({"axis": axis}, axis)
    order, length = np.arange(len(indices)) if is_sorted else np.argsort(indices), inverse.size
    want = {
        "Y": padded(np.take(y, order, axis), length, axis),
        "indices": padded(indices[order], length),
        "inverse_indices": np.argsort(order)[inverse.ravel()],
        "counts": padded(counts[order], length),
    }
    check(gpu, "Unique", {"X": x}, attrs | {"sorted": is_sorted}, len(order), **want)


@pytest.mark.parametrize(
    "shape, size, most, thresholds, centred",
    [
        ((2, 3, 700), 0.3, 20, {"iou_threshold": 0.3}, 0),
        ((1, 2, 300), 0.3, 2**63 - 1, {"iou_threshold": 0.5, "score_threshold": 0.6}, 1),
        ((1, 1, 1500), 0.01, 1500, {"iou_threshold": 0.9}, 1),
        ((1, 2, 40), 0.2, 40, {}, 0),
        ((1, 2, 40), 0.2, 5, {"iou_threshold": 0.5, "score_threshold": 1.0}, 0),
    ],
)
def test_non_max_suppression(gpu, shape, size, most, thresholds, centred):
    batch, _, boxes = shape
    places, sizes = share(batch, boxes, 2), F32(size) * share(batch, boxes, 2)
    corners = places + sizes * np.sign(normal(batch, boxes, 2))
    inputs = {"boxes": np.concatenate([places, sizes if centred else corners], -1), "scores": share(*shape).round(2)}
    attrs = {"max_output_boxes_per_class": most, "center_point_box": centred, **thresholds}
    want, count = by_onnxruntime("ai.onnx.NonMaxSuppression", Call(inputs, attrs, ["selected_indices", "count"]))
    check(gpu, "NonMaxSuppression", inputs, attrs, count, selected_indices=want)


@pytest.mark.parametrize(
    "op, inputs, attrs, cause",
    [
        ("Unique", {"X": normal(3)}, {"axis": 1}, "has no axis 1"),
        ("Compress", {"input": normal(3), "condition": np.ones((1, 3), bool)}, {}, "must have one axis"),
        ("NonMaxSuppression", {"boxes": normal(1, 3, 4), "scores": normal(1, 3)}, {}, "must have 3 axes"),
        ("NonMaxSuppression", {"boxes": normal(1, 3, 4), "scores": normal(1, 1, 2)}, {}, r"shape \[1, 2, 4\]"),
        ("NonMaxSuppression", {"boxes": normal(1, 2, 4), "scores": normal(1, 1, 2)}, {"iou_threshold": 2}, "0 to 1"),
    ],
)
def test_bad_calls_name_their_cause(gpu, op, inputs, attrs, cause):
    with pytest.raises(wk.CallError, match=cause):
        gpu.run(f"ai.onnx.{op}", inputs, attrs=attrs)
