"""Keeps a weight that goes through DequantizeLinear at its own size on the GPU, instead of as floats."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress

import numpy as np

from wgkernels.onnx.analysis.inference import UNDECIDED, infer
from wgkernels.onnx.expansions.expansion import Expansion
from wgkernels.onnx.model.graph import Graph, Node, needed_for
from wgkernels.onnx.rewriting.packed_lines import Lines, lines_of
from wgkernels.steps import Steps

_DEQUANTIZE = "ai.onnx.DequantizeLinear"

# A smaller weight saves too little for one more shader, and smaller filters for one more dispatch in each run.
_LEAST_VALUES = 2**14
_LEAST_FILTER_VALUES = 2**16
# A shorter line's scale and padding would take what packing saves.
_LEAST_LENGTH = 32

Producers = Mapping[str, Node]


def pack_quantized_weights(model: Graph) -> Steps[bool]:
    """False if the model dequantizes nothing, and so is as it was."""
    if not any(node.op_id == _DEQUANTIZE for node in model.all_nodes()):
        return False
    producers = {name: node for node in model.all_nodes() for name in node.outputs}
    graphs = list(model.with_subgraphs())
    for graph in graphs:
        nodes = []
        for node in graph.nodes:
            nodes += _on_packed_weights(node, graph, producers)
            yield  # A rule computes new weights.
        graph.nodes = nodes
    for graph in reversed(graphs):
        graph.nodes = needed_for(graph.output_names, graph.nodes)
    return True


def _on_packed_weights(node: Node, graph: Graph, producers: Producers) -> list[Node]:
    if rule := _RULES.get(node.op_id):
        expansion = Expansion(node, graph)
        with suppress(*UNDECIDED):
            rule(expansion, producers)
            for part in expansion.nodes:
                infer(part, graph)
            return expansion.nodes or [node]
    return [node]


def _lines(e: Expansion, dequantize: Node, axis: int, least: int) -> Lines | None:
    lines = lines_of(dequantize, axis, e.graph) if dequantize.op_id == _DEQUANTIZE else None
    return lines if lines and lines.length >= _LEAST_LENGTH and lines.number * lines.length >= least else None


def _matrix_lines(e: Expansion, producers: Producers, name: str, axis: int) -> Lines | None:
    node = producers[name]
    if node.op_id == "ai.onnx.Transpose" and node.attrs.get("perm", [1, 0]) == [1, 0]:
        node, axis = producers[node.inputs[0]], 1 - axis
    return _lines(e, node, axis, _LEAST_VALUES) if len(e.graph.shapes[name]) == 2 else None


def _product(e: Expansion, producers: Producers) -> None:
    x, weights, bias = e.inputs(3)
    lines = _matrix_lines(e, producers, weights, 0 if e.attrs.get("transB") else 1)
    if lines is None or e.attrs.get("transA") or e.attrs.get("alpha", 1) != 1:
        return
    if bias and (e.attrs.get("beta", 1) != 1 or e.graph.shapes[bias] != (lines.number,)):
        return
    packed = [*lines.in_whole_blocks().packed(e.graph), ""][:3]
    sizes = {"K": lines.length, "N": lines.number, "bits": lines.bits, "block_size": lines.block_size}
    e.finish("com.microsoft.MatMulNBits", x, *packed, "", bias, **sizes)


def _gather(e: Expansion, lines: Lines, indices: str, output: str) -> Node:
    lines = lines.in_whole_bytes()
    levels, *others = lines.packed(e.graph)
    sizes = {"bits": lines.bits, "block_size": lines.block_size}
    return e.give([output], "com.microsoft.GatherBlockQuantized", levels, indices, *others, **sizes)


def _table(e: Expansion, producers: Producers) -> None:
    table, indices = e.inputs(2)
    if e.attrs.get("axis", 0) in (0, -2) and (lines := _matrix_lines(e, producers, table, 0)):
        _gather(e, lines, indices, e.output(0))


def _convolution(e: Expansion, producers: Producers) -> None:
    """No convolution reads few bits, so each run dequantizes the filters, into room that the next layer's reuse."""
    x, filters, bias = e.inputs(3)
    axis = 1 if e.node.op_id == "ai.onnx.ConvTranspose" else 0
    if (lines := _lines(e, producers[filters], axis, _LEAST_FILTER_VALUES)) is None:
        return
    shape = e.graph.stored_shape(lines.weights)
    order = [axis, 1 - axis, *range(2, len(shape))]
    filters = next(e.graph.new_names)
    _gather(e, lines, e.graph.small_constant(np.arange(lines.number, dtype=np.int32)), filters).in_each_run = True
    filters = e.add("Reshape", filters, e.integers([shape[at] for at in order]))
    e.finish(e.node.op_id, x, e.add("Transpose", filters, perm=order) if axis else filters, bias, **e.attrs)


_RULES: dict[str, Callable[[Expansion, Producers], None]] = {
    "ai.onnx.Conv": _convolution,
    "ai.onnx.ConvTranspose": _convolution,
    "ai.onnx.Gather": _table,
    "ai.onnx.Gemm": _product,
    "ai.onnx.MatMul": _product,
}
