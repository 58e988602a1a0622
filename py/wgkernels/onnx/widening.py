"""Moves a float16 norm that is spelt out, and runs node by node, to float32. The square of 256 is past float16."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from wgkernels.dtypes import DTYPES
from wgkernels.onnx.graph import Graph, Node, needed_for
from wgkernels.onnx.steps import Steps


def _ids(names: str) -> frozenset[str]:
    return frozenset(f"ai.onnx.{name}" for name in names.split())


_SUMS = _ids("ReduceMean ReduceSum GlobalAveragePool")
_SUMS_OF_SQUARES = _ids("ReduceSumSquare ReduceL2")
_SCALINGS = _ids("Mul Div")
_BEFORE_A_SUM = _SUMS | _ids("Sub")
# Only the first input of these is data that must have the result's dtype.
_UNARY = _SUMS | _SUMS_OF_SQUARES | _ids("Sqrt Reciprocal Pow Abs Expand Reshape Squeeze Unsqueeze")
_ARITHMETIC = _UNARY | _SCALINGS | _ids("Add Sub Max Clip")


def widen_norms(model: Graph) -> Steps[None]:
    """The parts of fused nodes are widened too, in case they run."""
    if halves := {name for name, dtype in model.dtypes.items() if dtype == "float16"}:
        for number, graph in enumerate(model.with_subgraphs()):
            graph.nodes = yield from _Widener(graph, halves).rewritten(graph.nodes, graph.output_names, f" {number}")


class _Widener:
    def __init__(self, graph: Graph, halves: Collection[str]) -> None:
        self._constants = graph.constants
        self._halves = halves

    def rewritten(self, nodes: Sequence[Node], results: Iterable[str], scope: str) -> Steps[list[Node]]:
        yield
        for node in nodes:
            if node.parts:
                node.parts = yield from self.rewritten(node.parts, node.outputs, f"{scope} for {node.outputs[0]}")
        arithmetic = [node for node in nodes if self._is_half_arithmetic(node)]
        chosen = self._with_sources(self._from_squares_on(arithmetic), arithmetic)
        return needed_for(results, list(_with_casts(nodes, chosen, scope))) if chosen else list(nodes)

    def _is_half_arithmetic(self, node: Node) -> bool:
        return node.op_id in _ARITHMETIC and any(name in self._halves for name in _data(node))

    def _is_square(self, node: Node) -> bool:
        if node.op_id == "ai.onnx.Pow":
            return len(node.inputs) == 2 and np.ravel(self._constants.get(node.inputs[1], ())).tolist() == [2]
        return node.op_id == "ai.onnx.Mul" and len(set(node.inputs)) == 1

    def _from_squares_on(self, nodes: Sequence[Node]) -> set[Node]:
        """Each sum of squares and what is computed from it, until that scales other data back into range."""
        squares = {node.outputs[0] for node in nodes if self._is_square(node)}
        chosen, statistics = set(), set[str]()
        for node in nodes:
            data = set(_data(node))
            if node.op_id in _SUMS_OF_SQUARES or (node.op_id in _SUMS and data <= squares) or data & statistics:
                chosen.add(node)
                if node.op_id not in _SCALINGS or all(name in self._constants for name in data - statistics):
                    statistics.add(node.outputs[0])
        return chosen

    def _with_sources(self, chosen: set[Node], nodes: Sequence[Node]) -> set[Node]:
        """Adds the squares themselves, and the subtraction of a mean before them."""
        read = set[str]()
        for node in reversed(nodes):
            if node in chosen or (node.outputs[0] in read and (node.op_id in _BEFORE_A_SUM or self._is_square(node))):
                chosen.add(node)
                read.update(_data(node))
        return chosen


def _data(node: Node) -> list[str]:
    return node.inputs[:1] if node.op_id in _UNARY else node.inputs


def _with_casts(nodes: Sequence[Node], chosen: Collection[Node], scope: str) -> Iterator[Node]:
    """Each chosen node works on float32 twins of its values, and is followed by a cast back, for other readers.

    `scope` keeps the twins of a subgraph, or of a fused node's parts, apart from those round it.
    """

    def twin(name: str) -> str:
        return name and f"{name}, widened to float32{scope}"

    twinned = {""}
    for node in nodes:
        if node not in chosen:
            yield node
            continue
        data, result = _data(node), node.outputs[0]
        for name in dict.fromkeys(data):
            if name not in twinned:
                yield _cast(name, twin(name), "float32", node)
        yield replace(node, inputs=[*map(twin, data), *node.inputs[len(data) :]], outputs=[twin(result)])
        yield _cast(twin(result), result, "float16", node)
        twinned.update([*data, result])


def _cast(source: str, target: str, dtype: str, owner: Node) -> Node:
    return Node("ai.onnx.Cast", [source], [target], {"to": DTYPES[dtype].onnx_code}, owner.name)
