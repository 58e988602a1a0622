"""Rotary position embedding as x cos + rotate_half(x) sin, with each angle repeated in both halves of a head."""

from __future__ import annotations

import numpy as np

from wgkernels.arrays import Array
from wgkernels.onnx.analysis.shapes import BROADCASTING, UNARY, Operands, axis_in, slices_of
from wgkernels.onnx.fusions.pattern import Fusion, Match, Op
from wgkernels.onnx.model.graph import Dims, Node, Values, onnx_ids
from wgkernels.onnx.nodes.operator import Operator

_MOST_STEPS_FROM_ANGLES = 12


def _rotation(match: Match) -> Node | None:
    shape = match.shape("x")
    if len(shape) != 4 or not isinstance(shape[3], int) or match.node("turned").attrs["axis"] not in (3, -1):
        return None
    half, cuts = shape[3] // 2, [slices_of(Operands(match.node(name), match.graph)) for name in ("first", "second")]
    if cuts != [{3: (0, half, 1)}, {3: (half, 2 * half, 1)}]:
        return None
    angles = [_one_half(match, name, half, _MOST_STEPS_FROM_ANGLES) for name in match.inputs("cos", "sin")]
    return Node(
        "ai.onnx.RotaryEmbedding", [*match.inputs("x"), *angles], match.root.outputs, runner=_turn, takes=_is_by_token
    )


def _one_half(match: Match, name: str, half: int, steps: int) -> str:
    """A value with one half of this one's last axis. Raises a LookupError unless the halves are sure to be equal."""
    graph = match.graph
    if graph.shapes[name][-1] != 2 * half or not steps:
        raise LookupError(name)
    if (table := graph.known(name)) is not None and np.array_equal(table[..., :half], table[..., half:]):
        return match.derived(_first_half, name)
    node = match.links.producers[name]
    if node.op_id == "ai.onnx.Concat" and node.inputs == node.inputs[:1] * 2:
        if graph.shapes[node.inputs[0]][-1] == half:
            return node.inputs[0]
    elif _treats_channels_alike(Operands(node, graph)):
        scalars = {other for other in node.inputs if graph.shapes[other] == ()}
        data = set(node.inputs) - scalars if node.op_id in BROADCASTING else node.inputs[:1]
        inputs = [_one_half(match, other, half, steps - 1) if other in data else other for other in node.inputs]
        return match.add(node.op_id, *inputs, **node.attrs)
    raise LookupError(name)


def _treats_channels_alike(given: Operands) -> bool:
    """Given that the last axis has one size before and after."""
    node, last = given.node, len(given.shape()) - 1
    if node.op_id == "ai.onnx.Gather":
        return axis_in(given.shape(), node.attrs.get("axis", 0)) != last
    if node.op_id == "ai.onnx.Slice":
        return last not in slices_of(given)
    return node.op_id in UNARY | onnx_ids("Mul Div Squeeze Unsqueeze") and not node.parts


def _first_half(table: Array) -> Array:
    return np.ascontiguousarray(table[..., : table.shape[-1] // 2])


def _is_by_token(x: Dims, cos: Dims, sin: Dims) -> bool:
    padded = (1,) * (4 - len(cos)) + cos
    return cos == sin and 0 not in x and padded[1:3] == (1, x[2]) and len(padded) == 4 and padded[0] in (1, x[0])


def _turn(operator: Operator, node: Node, inputs: Values) -> Values:
    """Where a whole batch has the same angles, its entries are taken as more heads."""
    x, *angles = inputs
    cos, sin = (each.reshape(-1, x.shape[2], x.shape[3] // 2) for each in angles)
    return [operator([x.reshape(cos.shape[0], -1, *x.shape[2:]), cos, sin], {})[0].reshape(x.shape)]


_TURNED = Op(
    "Concat", Op("Neg", Op("Slice", "x", ..., name="second")), Op("Slice", "x", ..., name="first"), name="turned"
)
ROTARY = [Fusion(Op("Add", Op("Mul", _TURNED, "sin"), Op("Mul", "x", "cos")), _rotation)]
