"""Decides what runs on the host: arithmetic that starts from shapes or decides one, and nothing else."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cache

from wgkernels.onnx.model.graph import Graph, Node
from wgkernels.onnx.nodes.control_forms import FORMS
from wgkernels.onnx.nodes.folding import ARITHMETIC, MEASURES
from wgkernels.onnx.nodes.operator import host_inputs, kernel_ids
from wgkernels.onnx.nodes.views import VIEWS
from wgkernels.package import load_builtin

# These make a tensor of a size that their inputs' values decide.
_GROWING = ("ai.onnx.ConstantOfShape", "ai.onnx.Expand", "ai.onnx.Range")
# These may make a few numbers of a large tensor. The GPU does that, so that only the few come back.
_SHRINKING = ("ai.onnx.Gather", "ai.onnx.Reduce", "ai.onnx.Slice", "ai.onnx.Split")
_LONGEST_SHAPE_CONSTANT = 8


class Placement:
    def __init__(self, graph: Graph) -> None:
        nodes = list(_with_inner_nodes(graph.nodes))
        self.on_host = _starting_from_shapes(graph, nodes)
        self.host_values: set[str] = set()
        """The values that something reads on the host."""
        computed = self._computed_on_gpu(graph, nodes)
        fused = {name for node in nodes if node.parts for name in node.outputs}
        for node in reversed(nodes):
            is_wanted = not self.host_values.isdisjoint(node.outputs) and fused.isdisjoint(node.outputs)
            if is_wanted and _can_fold(node) and not (node.op_id.startswith(_SHRINKING) and node.inputs[0] in computed):
                self.on_host.add(node)
            if positions := self.host_positions(node):
                self.host_values.update(name for index, name in enumerate(node.inputs) if name and index in positions)
            if node.graphs:
                self.host_values.update(self._results_for_the_host(node))

    def _results_for_the_host(self, node: Node) -> Iterator[str]:
        """Of its subgraphs: a loop's condition, and what a branch gives that decides a shape."""
        for graph in node.graphs.values():
            if node.op_id == "ai.onnx.Loop":
                yield from graph.output_names[:1]
            elif node.op_id == "ai.onnx.If":
                pairs = zip(graph.output_names, node.outputs, strict=False)
                yield from (result for result, name in pairs if name in self.host_values)

    def host_positions(self, node: Node) -> Collection[int]:
        """Of the inputs that a node takes as arrays."""
        if node.op_id in MEASURES:
            return ()
        if node in self.on_host:
            return (0,) if node.op_id == "ai.onnx.CastLike" else range(len(node.inputs))
        return range(1, len(node.inputs)) if node.op_id in VIEWS else _host_inputs_of(node.op_id)

    def reads(self, node: Node) -> Iterator[tuple[str, bool]]:
        """Each value that a node or its parts take from elsewhere, and whether they do so on the host."""
        inner = {name for part in node.parts for each in part.with_parts() for name in each.outputs}
        for part in node.with_parts() if node.parts else (node,):
            positions = self.host_positions(part)
            yield from ((name, at in positions) for at, name in enumerate(part.inputs) if name and name not in inner)
        for graph in node.graphs.values():
            yield from ((name, False) for name in graph.captures)

    def _computed_on_gpu(self, graph: Graph, nodes: Sequence[Node]) -> set[str]:
        """The values that follow from more than arithmetic on constants, shapes, and feeds such as masks and sizes."""
        computed = {arg.name for node in nodes for body in node.graphs.values() for arg in body.inputs}
        for name, _, shape in graph.inputs:
            if graph.dtypes.get(name, "").startswith("float") and (shape is None or len(shape) > 1):
                computed.add(name)
        for node in nodes:
            if node not in self.on_host and not (_can_fold(node) and computed.isdisjoint(node.inputs)):
                computed.update(filter(None, node.outputs))
        return computed


@cache
def _host_inputs_of(op_id: str) -> Collection[int]:
    if op_id in FORMS:
        return FORMS[op_id].host_positions
    return host_inputs(load_builtin(op_id)) if op_id in kernel_ids() else ()


def _with_inner_nodes(nodes: Sequence[Node]) -> Iterator[Node]:
    """Each comes after its parts, and after the nodes of its branches or its body."""
    for node in nodes:
        if node.parts or node.graphs:
            yield from _with_inner_nodes(
                [*node.parts, *(each for graph in node.graphs.values() for each in graph.nodes)]
            )
        yield node


def _can_fold(node: Node) -> bool:
    return node.op_id in ARITHMETIC or node.op_id in VIEWS


def _starting_from_shapes(graph: Graph, nodes: Sequence[Node]) -> set[Node]:
    """The nodes that read only shapes and short lists, such as those that compute an attention's scale."""
    short = {
        name for name, array in graph.constants.items() if array.ndim < 2 and array.size <= _LONGEST_SHAPE_CONSTANT
    }
    found, sizes = set(), set[str]()
    for node in nodes:
        is_arithmetic = _can_fold(node) and node.op_id not in _GROWING and not sizes.isdisjoint(node.inputs)
        if node.op_id in MEASURES or (is_arithmetic and set(node.reads()) - short <= sizes):
            found.add(node)
            sizes.update(filter(None, node.outputs))
    return found
