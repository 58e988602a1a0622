"""Leaves out the logits of all tokens but the last, and with them whatever else only they need."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from wgkernels.onnx.analysis.shapes import BROADCASTING, UNARY
from wgkernels.onnx.model.graph import ADDED, Node, Values, needed_for, onnx_ids
from wgkernels.onnx.nodes.operator import Operator
from wgkernels.onnx.running.run import Model

# Each row of their results follows from that row of so many first inputs, if the others are weights.
_ROW_INPUTS = {
    **dict.fromkeys(onnx_ids("MatMul LayerNormalization RMSNormalization SimplifiedLayerNormalization"), 1),
    "com.microsoft.MatMulNBits": 1,
    "com.microsoft.SkipLayerNormalization": 2,
    "com.microsoft.SkipSimplifiedLayerNormalization": 2,
    "wgkernels.GatedMatMulNBits": 2,
    "wgkernels.Linear": 1,
    "wgkernels.NormMatMulNBits": 2,
}


def with_last_logits(
    model: Model, nodes: Sequence[Node], logits: str, others: Collection[str]
) -> tuple[list[Node], str]:
    """Also gives the name of the last row's logits. `others` are the values that are wanted whole."""
    nodes, whole, tail = needed_for([logits, *others], nodes), set(others), list[Node]()
    for node in reversed(nodes):
        if whole.isdisjoint(node.outputs) and _works_by_row(model, node):
            tail.insert(0, node)
        else:
            whole.update(node.reads())
    made = {name for node in tail for part in node.with_parts() for name in part.outputs if name}
    read = dict.fromkeys([*(name for node in tail for name in node.reads()), logits])
    cut = [name for name in read if name not in made and name not in model.weights]
    names = {name: f"{ADDED}for the last row of {name}" for name in (*cut, *made)}
    cuts = [Node("ai.onnx.Slice", [name], [names[name]], name=name, runner=_last_row) for name in cut]
    return [*nodes, *cuts, *(_renamed(node, names) for node in tail)], names[logits]


def _works_by_row(model: Model, node: Node) -> bool:
    weights, placement = model.weights, model.placement
    reads = [(name, on_host) for name, on_host in placement.reads(node) if name not in weights]
    if any(on_host for _, on_host in reads) or not placement.on_host.isdisjoint(node.with_parts()):
        return False
    shapes = [weights.gpu[name].shape for name in node.inputs if name in weights.gpu]
    if node.op_id in _ROW_INPUTS:
        rows = set(filter(None, node.inputs[: _ROW_INPUTS[node.op_id]]))
        return {name for name, _ in reads} == rows and node.attrs.get("axis", -1) == -1
    if node.op_id == "ai.onnx.Concat":
        return node.attrs["axis"] == -1 and not shapes
    return node.op_id in UNARY | BROADCASTING and all(shape[-2:-1] in ((), (1,)) for shape in shapes)


def _last_row(operator: Operator, _node: Node, inputs: Values) -> Values:
    rows = inputs[0].shape[-2] if len(inputs[0].shape) > 1 else 1
    return inputs if rows == 1 else operator(inputs, {"starts": [rows - 1], "ends": [rows], "axes": [-2]})


def _renamed(node: Node, names: Mapping[str, str]) -> Node:
    inputs, outputs = ([names.get(name, name) for name in each] for each in (node.inputs, node.outputs))
    return replace(node, inputs=inputs, outputs=outputs, parts=[_renamed(part, names) for part in node.parts])
