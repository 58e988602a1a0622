"""The layers of a quantized model: 8-bit weights at their own size, and the scales and bias that follow a product."""

from __future__ import annotations

from wgkernels.dtypes import DTYPES
from wgkernels.onnx.fusions.pattern import Fusion, Match, Op, Weight
from wgkernels.onnx.model.graph import Graph, Node

# For each operator with a packed form: the position of its weights, and those of what that form takes only one of.
_LAYERS = {
    "ai.onnx.ConvInteger": (1, ()),
    "ai.onnx.QLinearConv": (3, ()),
    "ai.onnx.MatMulInteger": (1, (2,)),
    "ai.onnx.QLinearMatMul": (3, (1, 2)),
    "com.microsoft.DynamicQuantizeMatMul": (1, ()),
    "com.microsoft.MatMulIntegerToFloat": (1, ()),
    "com.microsoft.QGemm": (3, ()),
}
_TO_FLOAT = "wgkernels.PackedMatMulIntegerToFloat"


def _is_one_value(name: str, left: str, match: Match) -> bool:
    """Of a zero point or a float32 scale that goes with the operand `left`. One that is left out counts too."""
    if match.graph.is_stored(name):
        return match.graph.stored_shape(name) in ((), (1,)) and match.graph.dtypes[name] != "float16"
    maker = match.links.producers.get(left)
    is_dynamic = maker is not None and maker.op_id == "ai.onnx.DynamicQuantizeLinear" and name in maker.outputs[1:]
    return not name or is_dynamic


def _goes_by_column(name: str, product: Node, graph: Graph) -> bool:
    """So that it changes no shape by broadcasting."""
    shape = graph.stored_shape(product.inputs[1])
    return graph.is_stored(name) and len(shape) == 2 and graph.stored_shape(name) in ((), (1,), shape[1:])


def _with_packed_weights(match: Match) -> Node | None:
    node, graph = match.root, match.graph
    position, scalars = _LAYERS[node.op_id]
    inputs = list(node.inputs)
    weights = inputs[position]
    if not graph.is_stored(weights) or graph.dtypes[weights] not in ("int8", "uint8"):
        return None
    if scalars and len(graph.stored_shape(weights)) != 2:
        return None
    if not all(_is_one_value(inputs[at], inputs[0], match) for at in scalars if at < len(inputs)):
        return None
    signed = graph.dtypes[weights] == "int8"
    if signed:
        inputs[position] = graph.add_as_bytes(weights)
    op_id = f"wgkernels.Packed{node.op_id.rpartition('.')[2]}"
    return Node(op_id, inputs, node.outputs, node.attrs | {"signed_weights": int(signed)})


def _with_scales(match: Match) -> Node | None:
    product, (a_scale, b_scale) = match.node("product"), match.inputs("a_scale", "b_scale")
    if not _is_one_value(a_scale, product.inputs[0], match) or not _goes_by_column(b_scale, product, match.graph):
        return None
    inputs = [*product.inputs[:2], a_scale, b_scale, *product.inputs[2:]]
    return Node(_TO_FLOAT, inputs, match.root.outputs, product.attrs)


def _with_bias(match: Match) -> Node | None:
    product, (bias,) = match.node("product"), match.inputs("bias")
    *inputs, own_bias = [*product.inputs, "", "", ""][:7]
    if own_bias or not _goes_by_column(bias, product, match.graph):
        return None
    return Node(_TO_FLOAT, [*inputs, bias], match.root.outputs, product.attrs)


_SUMS = Op("Cast", Op("wgkernels.PackedMatMulInteger", ..., name="product"), to=DTYPES["float32"].onnx_code)

QUANTIZED = [
    Fusion(Op("|".join(_LAYERS), ...), _with_packed_weights, takes_all=True),
    Fusion(Op("Mul", _SUMS, Op("Mul", "a_scale", Weight("b_scale"))), _with_scales, takes_all=True),
    Fusion(Op("Add", Op(_TO_FLOAT, ..., name="product"), Weight("bias")), _with_bias, takes_all=True),
]
