"""atan2 as PyTorch exports it. Spelt out, it gives NaN at the origin, where silence puts a spectrum's phases."""

from __future__ import annotations

import math

from wgkernels.onnx.fusions.pattern import Either, Fusion, Match, Op
from wgkernels.onnx.model.graph import Node


def _atan2(match: Match) -> Node:
    return Node("wgkernels.Atan2", match.inputs("y", "x"), match.root.outputs)


_SLOPE = Op("Atan", Op("Div", "y", "x"))
_BEHIND = Op(
    "Where",
    Op("Greater|GreaterOrEqual", "y", 0.0, may_stay=True),
    Op("Add", _SLOPE, math.pi),
    Either(Op("Sub", _SLOPE, math.pi), Op("Add", _SLOPE, -math.pi)),
)
ATAN2 = [Fusion(Op("Where", Op("Less", "x", 0.0, may_stay=True), _BEHIND, _SLOPE), _atan2, takes_all=True)]
