"""Layer and RMS normalization, as exporters spell them out, and the residual sum before them."""

from __future__ import annotations

from functools import partial

import numpy as np

from wgkernels.onnx.fusions.pattern import Either, Fusion, Match, Op, Pattern, Scalar, Weight
from wgkernels.onnx.model.graph import Dims, Node


def _root_mean_square(value: Pattern) -> Op:
    square = Either(Op("Pow", value, 2.0), Op("Mul", value, value))
    return Op("Sqrt", Op("Add", Op("ReduceMean", square, ...), Scalar("epsilon")))


def _norm(op_id: str, match: Match) -> Node | None:
    axes = {_sole_axis(match, node) for node in match.nodes.values() if node.op_id == "ai.onnx.ReduceMean"}
    axis = axes.pop()
    if axes or axis is None:
        return None
    attrs = {"axis": axis, "epsilon": match.scalar("epsilon")}
    if "scale" in match.values:
        return Node(op_id, match.inputs("x", "scale", "bias"), match.root.outputs, attrs, takes=partial(_by_rows, axis))
    one = match.graph.add_constant(np.ones_like(match.graph.constants[match.values["epsilon"]]))
    return Node(op_id, [*match.inputs("x"), one], match.root.outputs, attrs, takes=lambda x, _: _by_rows(axis, x))


def _sole_axis(match: Match, mean: Node) -> int | None:
    axes = match.graph.known(mean.inputs[1]) if mean.inputs[1:] else mean.attrs.get("axes")
    return int(np.ravel(axes)[0]) if axes is not None and np.size(axes) == 1 and mean.attrs.get("keepdims", 1) else None


def _by_rows(axis: int, x: Dims, *weights: Dims) -> bool:
    return bool(x) and axis in (-1, len(x) - 1) and all(weight == x[-1:] for weight in weights)


def _skip_norm(op_id: str, match: Match) -> Node | None:
    """The sum is the kernel's fourth output, where something else reads it."""
    norm, total = match.root, match.node("sum").outputs[0]
    if any(norm.outputs[1:]):
        return None
    is_read = len(match.links.readers[total]) > 1
    return Node(
        op_id,
        match.inputs("x", "skip", "scale", "bias"),
        [norm.outputs[0], "", "", total] if is_read else norm.outputs[:1],
        {"epsilon": norm.attrs.get("epsilon", 1e-5)},
        takes=lambda x, skip, *weights: x == skip and _by_rows(norm.attrs.get("axis", -1), x, *weights),
    )


_CENTERED = Op("Sub", "x", Op("ReduceMean", "x", ...))
_STANDARDIZED = Op("Div", _CENTERED, _root_mean_square(_CENTERED))
_SCALED = Op("Mul", _STANDARDIZED, Weight("scale"))
LAYER_NORM = [
    Fusion(pattern, partial(_norm, "ai.onnx.LayerNormalization"))
    for pattern in (Op("Add", _SCALED, Weight("bias")), _SCALED, _STANDARDIZED)
]

_RMS = _root_mean_square("x")
_RESCALED = [Op("Div", "x", _RMS), Op("Mul", "x", Either(Op("Div", 1.0, _RMS), Op("Reciprocal", _RMS)))]
RMS_NORM = [
    Fusion(pattern, partial(_norm, "ai.onnx.RMSNormalization"))
    for pattern in (Op("Mul", Either(*_RESCALED), Weight("scale")), *_RESCALED)
]

_SUM = Op("Add", "x", "skip", name="sum")
SKIP_NORM = [
    Fusion(pattern, partial(_skip_norm, f"com.microsoft.{name}"))
    for name, pattern in (
        ("SkipLayerNormalization", Op("LayerNormalization", _SUM, Weight("scale"), Weight("bias"))),
        ("SkipLayerNormalization", Op("LayerNormalization", _SUM, Weight("scale"))),
        (
            "SkipSimplifiedLayerNormalization",
            Op("RMSNormalization|SimplifiedLayerNormalization", _SUM, Weight("scale")),
        ),
    )
]
