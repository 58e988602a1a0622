"""Operators such as NonZero fill a buffer of the largest size that they could need, and count what they found."""

from __future__ import annotations

from wgkernels.onnx.model.graph import Graph, Node
from wgkernels.onnx.nodes.operator import kernel_ids
from wgkernels.package import load_builtin


def cut_to_counts(graph: Graph) -> None:
    """Follows each with Slices that end at its count, which is thereby read back."""
    op_ids = {node.op_id for node in graph.all_nodes()} & kernel_ids()
    if counting := {op_id for op_id in op_ids if "counted" in load_builtin(op_id).onnx}:
        for each in list(graph.with_subgraphs()):
            each.nodes = [
                new
                for node in each.nodes
                for new in ([node, *_cuts(graph, node)] if node.op_id in counting else [node])
            ]


def _cuts(graph: Graph, node: Node) -> list[Node]:
    package = load_builtin(node.op_id)
    counted, count, cuts = package.onnx["counted"], next(graph.new_names), []
    outputs = dict.fromkeys(package.outputs, "") | dict(zip(package.outputs, node.outputs, strict=False))
    for port, axis in counted["axes"].items():
        if result := outputs[port]:
            outputs[port] = next(graph.new_names)
            attrs = {"starts": [0], "axes": [node.attrs.get(axis, 0) if isinstance(axis, str) else axis]}
            cuts.append(Node("ai.onnx.Slice", [outputs[port], "", count], [result], attrs, node.name))
    node.outputs = list((outputs | {counted["count"]: count}).values())
    return cuts
