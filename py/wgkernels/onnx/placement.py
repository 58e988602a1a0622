"""Decides what runs on the host: the nodes whose results decide a shape, and nothing else."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from wgkernels.onnx.folding import ARITHMETIC, MEASURES
from wgkernels.onnx.graph import Node
from wgkernels.onnx.operator import host_inputs, kernel_ids
from wgkernels.onnx.views import VIEWS
from wgkernels.package import load_builtin


class Placement:
    def __init__(self, nodes: Sequence[Node]) -> None:
        """`nodes` are in running order."""
        self.on_host: set[Node] = set()
        self.host_values: set[str] = set()
        """The values that something reads on the host."""
        self.unfoldable: list[Node] = []
        """Nodes that decide a shape, but are more than shape arithmetic."""
        for node in reversed(nodes):
            if node.op_id in MEASURES:
                self.on_host.add(node)
            elif self.host_values.isdisjoint(node.outputs):
                pass
            elif node.op_id in ARITHMETIC or node.op_id in VIEWS:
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
            return range(len(node.inputs))
        if node.op_id in VIEWS:
            return range(1, len(node.inputs))
        return host_inputs(load_builtin(node.op_id)) if node.op_id in kernel_ids() else ()
