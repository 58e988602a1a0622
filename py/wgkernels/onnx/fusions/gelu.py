"""GELU, as exporters spell it out."""

from __future__ import annotations

import math

from wgkernels.onnx.fusions.pattern import Either, Fusion, Op, Pattern
from wgkernels.onnx.model.graph import Node


def _gelu(curve: Op, approximate: str) -> list[Fusion]:
    """0.5 x (1 + curve), with its factors in any order."""
    factors: list[Pattern] = [0.5, "x", Op("Add", curve, 1.0)]
    return [
        Fusion(
            Op("Mul", factors[index], Op("Mul", factors[index - 1], factors[index - 2])),
            lambda match: Node("ai.onnx.Gelu", match.inputs("x"), match.root.outputs, {"approximate": approximate}),
        )
        for index in range(len(factors))
    ]


_CUBE = Either(Op("Pow", "x", 3.0), Op("Mul", "x", Op("Mul", "x", "x")))

GELU = [
    *_gelu(Op("Erf", Either(Op("Div", "x", math.sqrt(2)), Op("Mul", "x", math.sqrt(0.5)))), "none"),
    *_gelu(Op("Tanh", Op("Mul", Op("Add", "x", Op("Mul", _CUBE, 0.044715)), math.sqrt(2 / math.pi))), "tanh"),
]
