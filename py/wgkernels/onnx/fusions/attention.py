"""softmax(scale Q K^T + mask) V as one call, which keeps no matrix of scores."""

from __future__ import annotations

import math
from functools import partial

from wgkernels.arrays import Array
from wgkernels.onnx.fusions.pattern import Either, Fusion, Match, Op, Pattern, Scalar
from wgkernels.onnx.graph import Dims, Node, Values
from wgkernels.onnx.operator import Operator


def _scaled(value: Pattern, name: str) -> Either:
    return Either(Op("Mul", value, Scalar(f"{name} factor")), Op("Div", value, Scalar(f"{name} divisor")), value)


def _attend(query: Pattern, transposed_key: Pattern, value: Pattern) -> Op:
    scores = _scaled(Op("MatMul", _scaled(query, "query"), _scaled(transposed_key, "key")), "score")
    shares = Op("Softmax", Either(Op("Add", scores, "mask"), scores), name="softmax")
    return Op("MatMul", Either(shares, Op("Where", Op("IsNaN", shares), "filler", shares)), value)


def _heads_first(value: Pattern) -> Op:
    return Op("Transpose", value, perm=[0, 2, 1, 3])


def _channels_first(value: Pattern) -> Op:
    return Op("Transpose", value, perm=[0, 1, 3, 2])


def _attention(match: Match, *, head_axis: int) -> Node | None:
    factor, divisor = (
        math.prod(match.scalar(f"{name} {kind}", 1.0) for name in ("query", "key", "score"))
        for kind in ("factor", "divisor")
    )
    if match.node("softmax").attrs.get("axis", -1) not in (-1, 3) or not (factor > 0 and divisor > 0):
        return None
    fills = "filler" in match.values
    if fills and not _is_one_zero(match.graph.known(match.values["filler"])):
        return None
    return Node(
        "ai.onnx.Attention",
        match.inputs("query", "key", "value", "mask"),
        match.root.outputs,
        {"scale": factor / divisor},
        runner=partial(
            _with_heads_joined if head_axis == 2 else _by_heads, {"nan_softmax": "zero" if fills else "keep"}
        ),
        takes=partial(_is_plain, head_axis),
    )


def _is_one_zero(constant: Array | None) -> bool:
    return constant is not None and constant.ndim <= 4 and constant.size == 1 and constant.item() == 0


def _is_plain(head_axis: int, query: Dims, key: Dims, value: Dims, mask: Dims | None = None) -> bool:
    """MatMul and Add broadcast in ways that Attention reads otherwise: it pads a mask that is too short."""
    if any(len(shape) != 4 or 0 in shape for shape in (query, key, value)):
        return False
    token_axis = 3 - head_axis
    scores = (query[0], query[head_axis], query[token_axis], key[token_axis])
    if (key[0], key[head_axis]) != scores[:2] or key[:3] != value[:3]:
        return False
    return mask is None or (
        len(mask) <= 4
        and mask[-1:] == scores[-1:]
        and all(size in (1, full) for size, full in zip(mask[::-1], scores[::-1], strict=False))
    )


def _by_heads(args: dict[str, str], operator: Operator, node: Node, inputs: Values) -> Values:
    return operator(inputs, node.attrs, args=args)


def _with_heads_joined(args: dict[str, str], operator: Operator, node: Node, inputs: Values) -> Values:
    """[batch, tokens, heads, channels] is the kernel's [batch, tokens, hidden], so nothing is transposed."""
    batch, tokens, heads, _ = inputs[0].shape
    joined = [tensor.reshape(*tensor.shape[:2], -1) for tensor in inputs[:3]]
    (output,) = operator(joined + inputs[3:], node.attrs | {"q_num_heads": heads, "kv_num_heads": heads}, args=args)
    return [output.reshape(batch, tokens, heads, -1)]


_TRANSPOSED_KEY = Either(Op("Transpose", "key", perm=[0, 2, 3, 1]), _channels_first(_heads_first("key")))
ATTENTION = [
    Fusion(
        _heads_first(_attend(_heads_first("query"), _TRANSPOSED_KEY, _heads_first("value"))),
        partial(_attention, head_axis=2),
    ),
    Fusion(_attend("query", _channels_first("key"), "value"), partial(_attention, head_axis=1)),
]
