"""Writes the WGSL that computes a node's element at a position, from only the elements that it needs."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence

from wgkernels.graph.fusion.chain import Axis, Chain, Formula, Node, Reduction
from wgkernels.graph.fusion.elements import from_words, has_vectors, loaded
from wgkernels.graph.fusion.functions import Functions
from wgkernels.graph.fusion.indices import LANES, ZERO, Arithmetic, Index, Size
from wgkernels.graph.fusion.positions import Position, long_axes, long_sizes
from wgkernels.graph.fusion.shader import Shader
from wgkernels.plan.spec import Shape
from wgkernels.tracing import Number, pinned

Lanes = tuple[str, ...]
"""A name for each lane's value, or one for them all."""

_WORD = 2**32


def side_by_side(*values: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """The values of each lane."""
    count = max(map(len, values), default=1)
    return (tuple(value[lane % len(value)] for value in values) for lane in range(count))


class Evaluation:
    """Each method that is named for a kind of node takes its number in the chain, the node and the position."""

    def __init__(self, chain: Chain) -> None:
        self.chain = chain
        self.shader = Shader()
        self.functions = Functions(self.shader)
        self.vector_inputs: set[int] = set()
        """Those that are bound as arrays of vectors. `element0(index)` and its like read either kind."""
        self._arithmetic = Arithmetic(self.shader)

    def position(self, shape: Shape, index: Index) -> Position:
        sizes = long_sizes(shape)
        return Position("result", sizes, (index,) if sizes else (), self._arithmetic)

    def value(self, number: int, position: Position) -> Lanes:
        if (number, position) not in self.shader.known:
            node = self.chain[number]
            evaluate: Callable[[int, Node, Position], Lanes] = getattr(self, f"_{node.kind}")
            lanes = evaluate(number, node, position)
            self.shader.known[number, position] = lanes
        return self.shader.known[number, position]

    def broadcast(self, number: int, shape: Shape, position: Position) -> Lanes:
        return self.value(number, position.in_operand(shape, self.chain[number].shape))

    def along_line(self, number: int, position: Position, index: Index) -> Lanes:
        """The element at `index` in the line that a reduction turns into its element at `position`."""
        node = self.chain[number]
        (source,), axes = node.operands, node.detail.axes
        shape = self.chain[source].shape
        if not position.sizes:
            return self.value(source, position.at_index(number, shape, index))
        line = tuple(size if axis in axes else 1 for axis, size in enumerate(shape))
        inner, outer = (
            position.at_index((number, "line"), line, index).coordinates(line),
            position.coordinates(node.shape),
        )
        coordinates = [(inner if axis in axes else outer)[axis] for axis in range(len(shape))]
        return self.value(source, position.at_coordinates(number, shape, coordinates))

    def element(self, number: int, words: Sequence[Number], dtype: str) -> str:
        fields = [self.shader.number((number, "word", place), word) for place, word in enumerate(words)]
        return self.shader.let(from_words(fields, dtype))

    def combiner(self, node: Node) -> str:
        dtype = self.chain[node.operands[0]].dtype
        return self.functions.declare(node.detail.combine, [dtype, dtype], dtype)

    def finished(self, node: Node, total: str, length: str) -> str:
        if node.detail.finish is None:
            return total
        operands = [self.chain[node.operands[0]].dtype, "uint32"]
        return self.shader.let(f"{self.functions.declare(node.detail.finish, operands, node.dtype)}({total}, {length})")

    def _load(self, _number: int, node: Node, position: Position) -> Lanes:
        index, let = position.flat(), self.shader.let
        if has_vectors(node.dtype) and index.is_aligned and math.prod(node.shape) % LANES == 0:
            self.vector_inputs.add(node.detail)
            vector = let(f"input{node.detail}[{index.text} / {LANES}]")
            return tuple(loaded(f"{vector}[{lane}]", node.dtype) for lane in range(LANES))
        return tuple(loaded(let(f"element{node.detail}({each})"), node.dtype) for each in index.by_lane())

    def _fill(self, number: int, node: Node, _position: Position) -> Lanes:
        return (self.element(number, node.detail, node.dtype),)

    def _count(self, _number: int, _node: Node, position: Position) -> Lanes:
        return tuple(position.flat().by_lane())

    def _apply(self, number: int, node: Node, position: Position) -> Lanes:
        formula: Formula = node.detail
        operands = [self.broadcast(operand, node.shape, position) for operand in node.operands]
        operands += [(self.shader.number((number, name), value, "f"),) for name, value in formula.parameters]
        name = self.functions.declare(formula, [self.chain[operand].dtype for operand in node.operands], node.dtype)
        return tuple(self.shader.let(f"{name}({', '.join(lane)})") for lane in side_by_side(*operands))

    def _reshape(self, number: int, node: Node, position: Position) -> Lanes:
        (source,) = node.operands
        return self.value(source, position.reshaped(number, self.chain[source].shape))

    def _view(self, number: int, node: Node, position: Position) -> Lanes:
        (source,), own = node.operands, position.coordinates(node.shape)
        shape = self.chain[source].shape
        coordinates = [ZERO] * len(shape)
        for axis in long_axes(shape):
            coordinates[axis] = self._moved((number, "axis", axis), node.detail[axis], own, shape[axis])
        return self.value(source, position.at_coordinates(number, shape, coordinates))

    def _moved(self, key: tuple[object, ...], axis: Axis, own: list[Index], length: int) -> Index:
        arithmetic, index = self._arithmetic, ZERO if axis.along is None else own[axis.along]
        if axis.step != 1:
            index = arithmetic.multiply(index, Size((*key, "step"), axis.step % _WORD))
        if axis.start is not None:
            index = arithmetic.add(index, arithmetic.constant(Size((*key, "start"), axis.start)))
        # Short of the length, the difference wraps round to a large number.
        return arithmetic.compute("min({0}, {0} - {1})", index, Size((*key, "length"), length)) if axis.wraps else index

    def _place(self, number: int, node: Node, position: Position) -> Lanes:
        inner, *outer = node.operands
        shape, coordinates = self.chain[inner].shape, position.coordinates(node.shape)
        tests = []
        for axis, start in enumerate(node.detail):
            if start is not None:
                bounds = Size((number, "start", axis), start), Size((number, "last", axis), shape[axis] - 1)
                if outer:
                    tests.append(self._arithmetic.compute("{0} - {1} <= {2}", coordinates[axis], *bounds).by_lane())
                coordinates[axis] = self._arithmetic.compute(
                    "min(max({0}, {1}) - {1}, {2})", coordinates[axis], *bounds
                )
        inside = self.value(inner, position.at_coordinates(number, shape, coordinates))
        if not tests:
            return inside
        lanes = side_by_side(self.broadcast(outer[0], node.shape, position), inside, *tests)
        return tuple(self.shader.let(f"select({a}, {b}, {' & '.join(holds)})") for a, b, *holds in lanes)

    def _lookup(self, number: int, node: Node, position: Position) -> Lanes:
        source, indices = node.operands
        found = self.value(indices, position)
        index = Index(self.shader.let(found[0]))
        if len(found) > 1:
            index = Index(self.shader.let(f"vec4({', '.join(found)})"), "each")
        return self.value(source, position.at_index(number, self.chain[source].shape, index))

    def _reduce(self, number: int, node: Node, position: Position) -> Lanes:
        """One thread goes along a short line. With its length in the text, compilers unroll the loop."""
        shader, source = self.shader, self.chain[node.operands[0]]
        reduction: Reduction = node.detail
        length = f"{pinned(math.prod(source.shape[axis] for axis in reduction.axes))}u"
        identity = self.element(number, reduction.identity, source.dtype)
        step, before = shader.new_name(), len(shader.statements)
        with shader.block(f"for (var {step} = 0u; {step} < {length}; {step}++)"):
            totals = {shader.new_name(): value for value in self.along_line(number, position, Index(step))}
            for total, value in totals.items():
                shader.add(f"{total} = {self.combiner(node)}({total}, {value});")
        for total in totals:
            shader.add(f"var {total} = {identity};", at=before)
        return tuple(self.finished(node, total, length) for total in totals)
