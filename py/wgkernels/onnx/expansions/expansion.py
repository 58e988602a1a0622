"""The nodes that stand for one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from wgkernels.onnx.model.graph import Graph, Node
from wgkernels.onnx.nodes.rules import RUNNERS


class Expansion:
    """An operator's name may leave off "ai.onnx.". New nodes mean what they do in the newest opset."""

    def __init__(self, node: Node, graph: Graph) -> None:
        self.node, self.graph, self.attrs = node, graph, dict(node.attrs)
        self.nodes: list[Node] = []

    def inputs(self, count: int) -> list[str]:
        """With an empty name for each that is left out."""
        if len(self.node.inputs) > count:
            raise ValueError(count)
        return [*self.node.inputs, *[""] * count][:count]

    def output(self, position: int) -> str:
        return "".join(self.node.outputs[position : position + 1])

    def add(self, op_type: str, /, *inputs: str, **attrs: Any) -> str:
        return self.give([next(self.graph.new_names)], op_type, *inputs, **attrs).outputs[0]

    def finish(self, op_type: str, /, *inputs: str, **attrs: Any) -> Node:
        """Adds the node that gives the outputs."""
        return self.give(self.node.outputs, op_type, *inputs, **attrs)

    def give(self, outputs: Sequence[str], op_type: str, /, *inputs: str, **attrs: Any) -> Node:
        op_id, names = op_type if "." in op_type else f"ai.onnx.{op_type}", list(inputs)
        while names and not names[-1]:
            names.pop()
        self.nodes.append(Node(op_id, names, list(outputs), attrs, self.node.name, RUNNERS.get(op_id)))
        return self.nodes[-1]

    def integers(self, values: int | Sequence[int]) -> str:
        return self.graph.add_constant(np.array(values, np.int64))

    def number(self, value: float | Sequence[float], like: str) -> str:
        """A constant with the dtype of another value."""
        return self.add("CastLike", self.graph.add_constant(np.array(value, np.float32)), like)

    def refuse(self, what: str) -> None:
        self.node.refusal = what


Rule = Callable[[Expansion], object]
"""Adds the nodes that stand for one. If it adds none, that one stays."""
