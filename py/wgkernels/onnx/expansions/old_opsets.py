"""Operators whose attributes have since become inputs, or whose meaning has changed."""

from __future__ import annotations

import numpy as np

from wgkernels.onnx.expansions.expansion import Expansion, Rule

_LARGEST_FLOAT = float(np.finfo(np.float32).max)


def _slice(e: Expansion) -> None:
    lists = [e.integers(e.attrs.pop(name)) if name in e.attrs else "" for name in ("starts", "ends", "axes")]
    e.finish("Slice", *e.inputs(1), *lists, **e.attrs)


def _clip(e: Expansion) -> None:
    (x,) = e.inputs(1)
    bounds = e.attrs.pop("min", -_LARGEST_FLOAT), e.attrs.pop("max", _LARGEST_FLOAT)
    e.finish("Clip", x, *(e.number(bound, x) for bound in bounds), **e.attrs)


def _pad(e: Expansion) -> None:
    (x,), pads, value = e.inputs(1), e.attrs.pop("pads"), e.attrs.pop("value", 0)
    e.finish("Pad", x, e.integers(pads), e.number(value, x) if value else "", **e.attrs)


def _top_k(e: Expansion) -> None:
    count = e.integers([e.attrs.pop("k")])
    e.finish("TopK", *e.inputs(1), count, **e.attrs)


def _resize(e: Expansion) -> None:
    """As in onnxruntime, the nearest pixel is found by rounding down on axes that grow, and up on those that shrink."""
    x, scales = e.inputs(2)
    attrs = e.attrs | {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    known = e.graph.known(scales)
    if attrs.get("mode", "nearest") == "nearest" and (known is None or np.any(known < 1)):
        one = e.graph.add_constant(np.ones(1, np.float32))
        x = e.add("Resize", x, "", e.add("Min", scales, one), **attrs | {"nearest_mode": "ceil"})
        scales = e.add("Max", scales, one)
    e.finish("Resize", x, "", scales, **attrs)


def _batch_normalization(e: Expansion) -> None:
    """More outputs meant training, and spatial=0 statistics for each element of an image."""
    if e.attrs.pop("spatial", 1):
        training = {"training_mode": 1} if any(e.node.outputs[1:]) else {}
        e.finish("BatchNormalization", *e.inputs(5), **e.attrs | training)
    elif any(e.node.outputs[1:]):
        e.refuse("spatial = 0 in training")
    else:
        x, scale, shift, mean, variance = e.inputs(5)
        spread = e.add("Sqrt", e.add("Add", variance, e.number(e.attrs.get("epsilon", 1e-5), variance)))
        e.finish("Add", e.add("Mul", e.add("Sub", x, mean), e.add("Div", scale, spread)), shift)


def _dropout(e: Expansion) -> None:
    """Its mask had the dtype of its input."""
    if e.output(1):
        flags = next(e.graph.new_names)
        e.give([e.output(0), flags], "Dropout", *e.inputs(1), **e.attrs)
        e.give([e.output(1)], "CastLike", flags, *e.inputs(1))


def _affine(e: Expansion) -> None:
    (x,) = e.inputs(1)
    e.finish("Add", e.add("Mul", x, e.number(e.attrs.get("alpha", 1), x)), e.number(e.attrs.get("beta", 0), x))


def _image_scaler(e: Expansion) -> None:
    (x,) = e.inputs(1)
    by_channel = e.add("Unsqueeze", e.number(e.attrs["bias"], x), e.integers([1, 2]))
    e.finish("Add", e.add("Mul", x, e.number(e.attrs.get("scale", 1), x)), by_channel)


OLD_FORMS: dict[str, tuple[int, Rule]] = {
    "ai.onnx.Affine": (10, _affine),
    "ai.onnx.BatchNormalization": (14, _batch_normalization),
    "ai.onnx.Clip": (11, _clip),
    "ai.onnx.Dropout": (10, _dropout),
    "ai.onnx.ImageScaler": (10, _image_scaler),
    "ai.onnx.Pad": (11, _pad),
    "ai.onnx.Resize": (11, _resize),
    "ai.onnx.Slice": (10, _slice),
    "ai.onnx.TopK": (10, _top_k),
}
"""Each with the first opset that it no longer applies to."""
