"""All that is done to a model before any shape is known."""

from __future__ import annotations

from wgkernels.onnx.fusions import fuse
from wgkernels.onnx.graph import Graph
from wgkernels.onnx.qlinear import expand_qlinear
from wgkernels.onnx.reading import read_graph
from wgkernels.onnx.rules import apply_rules
from wgkernels.onnx.simplifying import simplify
from wgkernels.onnx.support import require_support
from wgkernels.onnx.widening import widen_norms
from wgkernels.plan import DeviceInfo
from wgkernels.steps import Steps


def open_graph(content: bytes | bytearray | memoryview, info: DeviceInfo) -> Steps[Graph]:
    """Refuses a model that cannot run, before its external data is fetched."""
    graph = yield from read_graph(content)
    expand_qlinear(graph)
    yield from apply_rules(graph)
    yield from simplify(graph)
    yield from require_support(graph, info)
    return graph


def optimize(graph: Graph) -> Steps[None]:
    """Reads the values of those constants that are at hand."""
    yield from fuse(graph)
    yield from widen_norms(graph)
