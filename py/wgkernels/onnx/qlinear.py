"""Spells out the quantized contrib operators that have no kernel: dequantize, compute, quantize."""

from __future__ import annotations

from typing import Any

import numpy as np

from wgkernels.onnx.graph import Graph, Node

_FLOAT_OPERATORS = {f"com.microsoft.QLinear{name}": name for name in ("AveragePool", "Concat", "GlobalAveragePool")}


def expand_qlinear(model: Graph) -> None:
    for graph in model.with_subgraphs():
        graph.nodes = [
            part for node in graph.nodes for part in (_Expansion(model, node).nodes if _expands(node) else [node])
        ]


def _expands(node: Node) -> bool:
    return node.op_id in _FLOAT_OPERATORS and len(node.inputs) >= 4


class _Expansion:
    def __init__(self, model: Graph, node: Node) -> None:
        self._model, self._name = model, node.name
        self.nodes: list[Node] = []
        op_type = _FLOAT_OPERATORS[node.op_id]
        if op_type == "Concat":
            scale, zero_point, *operands = node.inputs
        else:
            operands, (scale, zero_point, *_) = node.inputs[:3], [*node.inputs[3:], ""]
        floats = [self._add("DequantizeLinear", *operands[at : at + 3]) for at in range(0, len(operands), 3)]
        result = self._compute(op_type, floats, dict(node.attrs))
        # The zero point also gives the result its dtype, which is the input's.
        zero_point = zero_point or self._add("CastLike", model.add_constant(np.zeros((), np.uint8)), operands[0])
        self.nodes.append(Node("ai.onnx.QuantizeLinear", [result, scale, zero_point], node.outputs, name=node.name))

    def _compute(self, op_type: str, operands: list[str], attrs: dict[str, Any]) -> str:
        if not attrs.pop("channels_last", 0):
            return self._add(op_type, *operands, **attrs)
        spatial = len(attrs["kernel_shape"]) if "kernel_shape" in attrs else 2
        image = self._add("Transpose", *operands, perm=[0, spatial + 1, *range(1, spatial + 1)])
        return self._add("Transpose", self._add(op_type, image, **attrs), perm=[0, *range(2, spatial + 2), 1])

    def _add(self, op_type: str, /, *inputs: str, **attrs: Any) -> str:
        self.nodes.append(Node(f"ai.onnx.{op_type}", list(inputs), [next(self._model.new_names)], attrs, self._name))
        return self.nodes[-1].outputs[0]
