"""softmax(scale Q K^T + mask) V as one call, which keeps no matrix of scores."""

from __future__ import annotations

import math

import numpy as np

from wgkernels.onnx.fusions.pattern import Either, Fusion, Match, Op, Pattern, Scalar
from wgkernels.onnx.model.graph import Node

FUSED_ATTENTION = "wgkernels.FusedAttention"

# Any score that is added to this in float32 is rounded away.
_SWALLOWS_SCORES = -1e30


def _scaled(value: Pattern, name: str) -> Either:
    return Either(Op("Mul", value, Scalar(f"{name} factor")), Op("Div", value, Scalar(f"{name} divisor")), value)


_KEY = _scaled(Op("Transpose", "key", name="transposition", may_stay=True), "key")
_PRODUCTS = _scaled(Op("MatMul", _scaled("query", "query"), _KEY), "score")
_FILLED = Either(
    _PRODUCTS,
    Op("Where", "hides", Scalar("fill"), _PRODUCTS),
    Op("Where", "shows", _PRODUCTS, Scalar("fill")),
)
_SCORES = Either(_FILLED, Op("Add", Either(_FILLED, Op("Add", _FILLED, "bias")), "mask"))
_SHARES = Either(
    Op("Softmax", _SCORES, name="softmax"),
    Op("Cast", Op("Softmax", Op("Cast", _SCORES, to=1), name="softmax")),
)


def _attention(match: Match) -> Node | None:
    factor, divisor = (
        math.prod(match.scalar(f"{name} {kind}", 1.0) for name in ("query", "key", "score"))
        for kind in ("factor", "divisor")
    )
    *leading, rows, columns = match.node("transposition").attrs["perm"]
    is_by_rows = match.node("softmax").attrs.get("axis", -1) in (-1, len(leading) + 1)
    if not (is_by_rows and len(leading) in (1, 2) and factor > 0 and divisor > 0):
        return None
    if "filler" in match.values and not _is_guard(match):
        return None
    addends = match.inputs("bias", "mask")
    if "fill" in match.values:
        if not (filling := _filling_as_addend(match)):
            return None
        addends.insert(0, filling)
    while len(addends) > 1:
        addends[:2] = [match.add("ai.onnx.Add", *addends[:2])]
    key, perm = match.values["key"], [*leading, columns, rows]
    if perm != sorted(perm):
        key = match.add("ai.onnx.Transpose", key, perm=perm)
    attrs = {"scale": factor / divisor, "nan_softmax": "zero" if "filler" in match.values else "keep"}
    return Node(
        FUSED_ATTENTION, [match.values["query"], key, match.values["value"], *addends], match.root.outputs, attrs
    )


def _is_guard(match: Match) -> bool:
    """Whether the softmax's own NaN are set to zero."""
    filler = match.constant("filler")
    is_zero = filler.ndim <= 3 and filler.size == 1 and filler.item() == 0
    return is_zero and match.node("guard").inputs[2] == match.values["tested"]


def _filling_as_addend(match: Match) -> str | None:
    fill = match.constant("fill")
    if not float(fill) <= _SWALLOWS_SCORES:
        return None
    choices = match.values["fill"], match.graph.small_constant(np.zeros_like(fill))
    return match.add(
        "ai.onnx.Where", *match.inputs("hides", "shows"), *choices[:: 1 if "hides" in match.values else -1]
    )


_GUARDED = Op("Where", Op("IsNaN", "tested"), "filler", _SHARES, name="guard")
ATTENTION = [Fusion(Op("MatMul", Either(_SHARES, _GUARDED), "value"), _attention)]
