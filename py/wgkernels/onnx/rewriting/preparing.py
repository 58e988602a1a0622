"""All that is done to a model before any shape is known."""

from __future__ import annotations

from wgkernels.onnx.analysis.support import require_support
from wgkernels.onnx.expansions import expand
from wgkernels.onnx.fusions import fuse
from wgkernels.onnx.model.graph import Graph
from wgkernels.onnx.model.reading import read_graph
from wgkernels.onnx.nodes.rules import apply_rules
from wgkernels.onnx.rewriting.carrying import carry_as_float32
from wgkernels.onnx.rewriting.hoisting import hoist_weights
from wgkernels.onnx.rewriting.quantized_weights import pack_quantized_weights
from wgkernels.onnx.rewriting.simplifying import simplify
from wgkernels.onnx.rewriting.splitting import split_weights
from wgkernels.onnx.rewriting.widening import widen_norms
from wgkernels.plan import DeviceInfo
from wgkernels.plan.device_info import largest_binding
from wgkernels.steps import Steps


def open_graph(content: bytes | bytearray | memoryview, info: DeviceInfo) -> Steps[Graph]:
    """Refuses a model that cannot run, before its external data is fetched."""
    graph = yield from read_graph(content)
    yield from apply_rules(graph)
    yield from expand(graph)
    hoist_weights(graph)
    yield from simplify(graph)
    if carry_as_float32(graph, ["float64"] if "shader-f16" in info.features else ["float64", "float16"]):
        yield from simplify(graph)
    yield from require_support(graph, info)
    # Packing takes a weight into the heap, so it works on pieces. Some weights can be cut only once they are packed.
    split_weights(graph, largest_binding(info))
    if (yield from pack_quantized_weights(graph)):
        split_weights(graph, largest_binding(info))
    _drop_unread_weights(graph)
    return graph


def optimize(graph: Graph) -> Steps[None]:
    """Reads the values of those constants that are at hand."""
    yield from fuse(graph)
    yield from widen_norms(graph)
    _drop_unread_weights(graph)


def _drop_unread_weights(graph: Graph) -> None:
    """They are then neither fetched nor kept in the heap."""
    for name in (graph.constants.keys() | graph.external.keys()).difference(graph.captures, graph.overridable):
        graph.constants.pop(name, None)
        graph.external.pop(name, None)
    graph.by_content.clear()
