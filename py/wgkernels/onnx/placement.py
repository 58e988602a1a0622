"""Decides what runs on the host: arithmetic that starts from shapes or decides one, and nothing else."""

from __future__ import annotations

from collections.abc import Collection

from wgkernels.onnx.folding import ARITHMETIC, MEASURES
from wgkernels.onnx.graph import Graph, Node
from wgkernels.onnx.operator import host_inputs, kernel_ids
from wgkernels.onnx.views import VIEWS
from wgkernels.package import load_builtin

# These make a tensor of a size that their inputs' values decide.
_GROWING = ("ai.onnx.ConstantOfShape", "ai.onnx.Expand", "ai.onnx.Range")
_LONGEST_SHAPE_CONSTANT = 8


class Placement:
    def __init__(self, graph: Graph) -> None:
        self.on_host = _starting_from_shapes(graph)
        self.host_values: set[str] = set()
        """The values that something reads on the host."""
        self.unfoldable: list[Node] = []
        """Nodes that decide a shape, but are more than shape arithmetic."""
        for node in reversed(graph.nodes):
            if node not in self.on_host and not self.host_values.isdisjoint(node.outputs):
                if _can_fold(node):
                    self.on_host.add(node)
                else:
                    self.unfoldable.append(node)
            for part in node.with_parts():
                positions = self.host_positions(part)
                self.host_values.update(name for index, name in enumerate(part.inputs) if name and index in positions)

    def host_positions(self, node: Node) -> Collection[int]:
        """Of the inputs that a node takes as arrays."""
        if node.op_id in MEASURES:
            return ()
        if node in self.on_host:
            return (0,) if node.op_id == "ai.onnx.CastLike" else range(len(node.inputs))
        if node.op_id in VIEWS:
            return range(1, len(node.inputs))
        return host_inputs(load_builtin(node.op_id)) if node.op_id in kernel_ids() else ()


def _can_fold(node: Node) -> bool:
    return node.op_id in ARITHMETIC or node.op_id in VIEWS


def _starting_from_shapes(graph: Graph) -> set[Node]:
    """The nodes that read only shapes and short lists, such as those that compute an attention's scale."""
    short = {
        name for name, array in graph.constants.items() if array.ndim < 2 and array.size <= _LONGEST_SHAPE_CONSTANT
    }
    nodes, sizes = set(), set[str]()
    for node in graph.nodes:
        others = set(node.reads()) - short
        is_arithmetic = _can_fold(node) and node.op_id not in _GROWING
        if node.op_id in MEASURES or (is_arithmetic and others and others <= sizes):
            nodes.add(node)
            sizes.update(node.outputs)
    return nodes
