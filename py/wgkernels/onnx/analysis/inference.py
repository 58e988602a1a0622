"""Notes what is certain of a node's outputs before a run."""

from __future__ import annotations

from contextlib import suppress

from wgkernels.onnx.analysis.element_types import output_dtypes
from wgkernels.onnx.analysis.shapes import LONGEST_SIZE_LIST, Operands, output_shapes
from wgkernels.onnx.analysis.size_lists import output_sizes
from wgkernels.onnx.model.graph import Graph, Node
from wgkernels.onnx.model.sizes import product

UNDECIDED = (LookupError, ValueError, TypeError, ArithmeticError, AttributeError)
"""Too little is known of a node, or it makes no sense. It then stays as it is, and a run says what is wrong with it."""


def infer(node: Node, graph: Graph) -> None:
    given, outputs = Operands(node, graph), node.outputs
    for name, dtype in zip(outputs, output_dtypes(node, graph.dtypes), strict=False):
        if name and dtype:
            graph.dtypes[name] = dtype
    with suppress(*UNDECIDED):
        graph.shapes.update(pair for pair in zip(outputs, output_shapes(given), strict=False) if pair[0])
        shape = graph.shapes[outputs[0]]
        if len(shape) < 2 and graph.dtypes[outputs[0]] in ("int64", "bool"):
            sizes = output_sizes(given)
            if len(sizes) == product(shape) and len(sizes) <= LONGEST_SIZE_LIST:
                graph.sizes[outputs[0]] = sizes
