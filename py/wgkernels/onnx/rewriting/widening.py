"""Moves a float16 norm that is spelt out, and runs node by node, to float32. The square of 256 is past float16."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from wgkernels.dtypes import DTYPES
from wgkernels.onnx.model.graph import Graph, Node, needed_for, onnx_ids
from wgkernels.onnx.nodes.folding import MEASURES
from wgkernels.steps import Steps

_CASTS = onnx_ids("Cast CastLike")
_MOVES = _CASTS | onnx_ids("Identity Reshape Flatten Squeeze Unsqueeze Transpose Expand Tile Slice Split Gather Pad")
_SIGNS = onnx_ids("Abs Neg")
_SCALINGS = onnx_ids("Mul Div")
_PRODUCTS = onnx_ids("MatMul Einsum")
_SUMS_OF_SQUARES = onnx_ids("ReduceSumSquare ReduceL2")
_SUMS = _SUMS_OF_SQUARES | onnx_ids("ReduceMean ReduceSum ReduceL1 CumSum AveragePool GlobalAveragePool")
_ROOTS = onnx_ids("Sqrt Reciprocal Pow Log")
_UNARY = _MOVES | _SIGNS | _SUMS | _ROOTS | onnx_ids("Relu ReduceMax")
_ARITHMETIC = _UNARY | _SCALINGS | _PRODUCTS | onnx_ids("Add Sub Sum Mean Max Min Clip Where Concat")


def widen_norms(model: Graph) -> Steps[None]:
    """The parts of fused nodes are widened too, in case they run."""
    if "float16" in model.dtypes.values():
        widener = _Widener(model)
        for number, graph in enumerate(model.with_subgraphs()):
            graph.nodes = yield from widener.rewritten(graph.nodes, graph.output_names, f" {number}")


class _Widener:
    def __init__(self, model: Graph) -> None:
        self._model = model
        self._coefficients = {*model.constants, *model.external}
        """The values that follow from constants and shapes alone."""
        self._origins: dict[str, str] = {}
        """For a value that only rearranges or scales another, the first of that line."""

    def rewritten(self, nodes: Sequence[Node], results: Iterable[str], scope: str) -> Steps[list[Node]]:
        yield
        for node in nodes:
            self._trace(node)
            if node.parts:
                node.parts = yield from self.rewritten(node.parts, node.outputs, f"{scope} for {node.outputs[0]}")
        arithmetic = [node for node in nodes if self._is_half_arithmetic(node)]
        on_squares, reductions = self._on_squares(arithmetic)
        chosen = self._with_sources(self._following(reductions, arithmetic), on_squares, arithmetic)
        return needed_for(results, list(_with_casts(nodes, chosen, scope))) if chosen else list(nodes)

    def _trace(self, node: Node) -> None:
        if node.op_id in MEASURES or self._coefficients.issuperset(
            _data(node) if node.op_id in _CASTS else node.reads()
        ):
            self._coefficients.update(node.outputs)
        elif self._only_rearranges_or_scales(node):
            self._origins[node.outputs[0]] = self._origin(self._variables(node)[0])

    def _origin(self, name: str) -> str:
        return self._origins.get(name, name)

    def _variables(self, node: Node) -> list[str]:
        return [name for name in _data(node) if name not in self._coefficients]

    def _only_rearranges_or_scales(self, node: Node) -> bool:
        is_linear = node.op_id in _MOVES or node.op_id in _SIGNS or node.op_id in _SCALINGS
        return is_linear and len(self._variables(node)) == 1

    def _is_half_arithmetic(self, node: Node) -> bool:
        dtypes = self._model.dtypes
        if node.op_id not in _ARITHMETIC or not any(dtypes.get(name) == "float16" for name in _data(node)):
            return False
        if node.op_id in _CASTS:
            return dtypes.get(node.outputs[0]) == "float16"
        return node.op_id not in _PRODUCTS or self._is_square(node) or self._is_sum(node)

    def _is_square(self, node: Node) -> bool:
        """Any power counts, unless its exponent is known to be at most 1."""
        if node.op_id == "ai.onnx.Pow":
            exponent = self._model.known(node.inputs[-1])
            return exponent is None or bool(np.any(exponent > 1))
        if node.op_id == "ai.onnx.Mul" or node.op_id in _PRODUCTS:
            return len(set(map(self._origin, node.inputs))) < len(node.inputs)
        return node.op_id in _SUMS_OF_SQUARES

    def _is_sum(self, node: Node) -> bool:
        """A product with a matrix of weights is a layer, and stays in float16."""
        if node.op_id not in _PRODUCTS:
            return node.op_id in _SUMS
        others = map(self._model.known, node.inputs[1:])
        return self._is_square(node) or all(
            other is not None and other.size == max(other.shape, default=1) for other in others
        )

    def _on_squares(self, nodes: Sequence[Node]) -> tuple[set[Node], set[Node]]:
        """The nodes that make or carry squares, and those of them that sum squares or bring them back into range."""
        squares, on_squares, reductions = set[str](), set(), set()
        for node in nodes:
            takes_squares = not squares.isdisjoint(_data(node))
            if takes_squares or self._is_square(node):
                on_squares.add(node)
                is_root = takes_squares and (
                    node.op_id in _ROOTS or (node.op_id == "ai.onnx.Div" and node.inputs[-1] in squares)
                )
                if is_root or self._is_sum(node):
                    reductions.add(node)
                if not is_root and node.op_id != "ai.onnx.ReduceL2":
                    squares.update(node.outputs)
        return on_squares, reductions

    def _with_sources(self, chosen: set[Node], on_squares: set[Node], nodes: Sequence[Node]) -> set[Node]:
        """Adds the squares themselves, and the subtraction of a mean before them."""
        read = set[str]()
        for node in reversed(nodes):
            if node in chosen or (
                not read.isdisjoint(node.outputs)
                and (
                    node in on_squares
                    or node.op_id == "ai.onnx.Sub"
                    or node.op_id in _SUMS
                    or self._only_rearranges_or_scales(node)
                )
            ):
                chosen.add(node)
                read.update(self._variables(node))
        return chosen

    def _following(self, reductions: set[Node], nodes: Sequence[Node]) -> set[Node]:
        """What is computed from a statistic, until that scales other data."""
        chosen, statistics = set(), set[str]()
        for node in nodes:
            if node in reductions or not statistics.isdisjoint(_data(node)):
                chosen.add(node)
                if node.op_id not in _SCALINGS or statistics.issuperset(self._variables(node)):
                    statistics.update(node.outputs)
        return chosen


def _data_positions(node: Node) -> range:
    """Of the inputs that must have the result's dtype."""
    count = len(node.inputs)
    if node.op_id == "ai.onnx.Pad":
        return range(0, count, 2)
    return range(min(count, 1)) if node.op_id in _UNARY else range(node.op_id == "ai.onnx.Where", count)


def _data(node: Node) -> list[str]:
    return [node.inputs[position] for position in _data_positions(node) if node.inputs[position]]


def _with_casts(nodes: Sequence[Node], chosen: Collection[Node], scope: str) -> Iterator[Node]:
    """Each chosen node works on float32 twins of its values, and is followed by a cast back, for other readers.

    `scope` keeps the twins of a subgraph, or of a fused node's parts, apart from those round it.
    """

    def twin(name: str) -> str:
        return name and f"{name}, widened to float32{scope}"

    twinned = set[str]()
    for node in nodes:
        if node not in chosen:
            yield node
            continue
        for name in dict.fromkeys(_data(node)):
            if name not in twinned:
                yield _cast(name, twin(name), "float32", node)
        positions, outputs = _data_positions(node), list(map(twin, node.outputs))
        inputs = [twin(name) if position in positions else name for position, name in enumerate(node.inputs)]
        if node.op_id in _CASTS:
            yield Node("ai.onnx.Identity", inputs[:1], outputs, name=node.name)
        else:
            yield replace(node, inputs=inputs, outputs=outputs)
        yield from (_cast(twin(name), name, "float16", node) for name in node.outputs if name)
        twinned.update(_data(node), node.outputs)


def _cast(source: str, target: str, dtype: str, owner: Node) -> Node:
    return Node("ai.onnx.Cast", [source], [target], {"to": DTYPES[dtype].onnx_code}, owner.name)
