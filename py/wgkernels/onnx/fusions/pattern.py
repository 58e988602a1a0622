"""Patterns of nodes, written as expressions, and the search for them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from types import EllipsisType
from typing import Any, NamedTuple, TypeAlias

from wgkernels.arrays import Array
from wgkernels.onnx.model.graph import Graph, Node
from wgkernels.onnx.model.sizes import Shape

Pattern: TypeAlias = "str | float | Weight | Scalar | Op | Either"
"""Stands for a value. A string takes any, and names it; a float takes a scalar constant that is its rounding."""

_COMMUTATIVE = ("ai.onnx.Add", "ai.onnx.Mul", "ai.onnx.Sum")


class Weight(NamedTuple):
    """A value that depends on none of the model's inputs."""

    name: str


class Scalar(NamedTuple):
    """A floating-point constant of rank 0, so that it changes no shape by broadcasting."""

    name: str


class Either:
    def __init__(self, *choices: Pattern) -> None:
        self.choices = choices


class Op:
    """The first output of a node. One `Op` that is used twice stands for one node. A last `...` takes any more inputs.

    `op_ids` are separated by `|`, and may leave off "ai.onnx.". The node must have the `attrs`. One that
    `may_stay` is left in the graph if something else reads it, where any other would prevent the fusion.
    """

    def __init__(
        self, op_ids: str, *inputs: Pattern | EllipsisType, name: str = "", may_stay: bool = False, **attrs: Any
    ) -> None:
        self.op_ids = {op_id if "." in op_id else f"ai.onnx.{op_id}" for op_id in op_ids.split("|")}
        self.inputs = [pattern for pattern in inputs if not isinstance(pattern, EllipsisType)]
        self.takes_more = len(self.inputs) < len(inputs)
        self.name = name
        self.may_stay = may_stay
        self.attrs = attrs

    def admits(self, node: Node) -> bool:
        extra = len(node.inputs) - len(self.inputs)
        return (
            node.op_id in self.op_ids
            and (extra == 0 or (extra > 0 and self.takes_more))
            and all(node.attrs.get(name) == value for name, value in self.attrs.items())
        )


class Links(NamedTuple):
    """How a graph's nodes are joined, as it is being rewritten."""

    graph: Graph
    producers: dict[str, Node]
    """By their first outputs."""
    readers: dict[str, set[Node | None]]
    """None stands for whoever reads the graph's outputs."""
    weights: set[str]
    add: Callable[[Node], str]
    """Adds a node beside the match, unless an equal one was added before, and gives its output."""


class Match(NamedTuple):
    links: Links
    values: Mapping[str, str]
    """The graph's name for each of the pattern's."""
    nodes: Mapping[Op, Node]
    """The pattern's outermost comes first."""

    @property
    def graph(self) -> Graph:
        return self.links.graph

    @property
    def root(self) -> Node:
        return next(iter(self.nodes.values()))

    def node(self, name: str) -> Node:
        return next(node for op, node in self.nodes.items() if op.name == name)

    def has(self, name: str) -> bool:
        return any(op.name == name for op in self.nodes)

    def shape(self, name: str) -> Shape:
        """Of a named value, or of a named node's output. If it is unknown, the LookupError leaves the match alone."""
        return self.graph.shapes[self.values[name] if name in self.values else self.node(name).outputs[0]]

    def constant(self, name: str) -> Array:
        """If it is not at hand, the LookupError leaves the match alone."""
        if (array := self.graph.known(self.values[name])) is None:
            raise LookupError(name)
        return array

    def add(self, op_id: str, *inputs: str, **attrs: Any) -> str:
        """The output of a new node, which the fused one may read."""
        return self.links.add(Node(op_id, list(inputs), [next(self.graph.new_names)], attrs, self.root.name))

    def derived(self, compute: Callable[..., Array], *names: str) -> str:
        """A constant that is computed from others. Branches that share their weights share it too."""
        graph = self.graph
        if (compute, names) not in graph.by_content:
            graph.by_content[compute, names] = graph.add_constant(compute(*map(graph.constants.__getitem__, names)))
        return graph.by_content[compute, names]

    def scalar(self, name: str, default: float = math.nan) -> float:
        return float(self.graph.constants[self.values[name]]) if name in self.values else default

    def inputs(self, *names: str) -> list[str]:
        """Leaves out a name from a choice that was not taken."""
        return [self.values[name] for name in names if name in self.values]


class Fusion(NamedTuple):
    pattern: Op
    replace: Callable[[Match], Node | None]
    """Gives the node that stands for the match, or None to leave it alone. Its parts are the match's by default."""
    takes_all: bool = False
    """The node takes every shape that its parts did, so they are dropped, and with them the weights that they read."""
    encloses: bool = False
    """Other nodes may lie between those of the match, such as one that measures a value. They become parts too."""


def matches(pattern: Op, root: Node, links: Links) -> Iterator[Match]:
    return _of_value(pattern, root.outputs[0], Match(links, {}, {}))


def _of_value(pattern: Pattern, value: str, found: Match) -> Iterator[Match]:
    match pattern:
        case Op():
            if node := found.links.producers.get(value):
                yield from _of_node(pattern, node, found)
        case str():
            if value and found.values.get(pattern, value) == value:
                yield Match(found.links, {**found.values, pattern: value}, found.nodes)
        case Either():
            for choice in pattern.choices:
                yield from _of_value(choice, value, found)
        case Weight(name) if value in found.links.weights or value in found.graph.constants:
            yield from _of_value(name, value, found)
        case Scalar(name) if _scalar(value, found.graph) is not None:
            yield from _of_value(name, value, found)
        case float() if (scalar := _scalar(value, found.graph)) is not None and _is_rounded(scalar, pattern):
            yield found


def _of_node(pattern: Op, node: Node, found: Match) -> Iterator[Match]:
    if pattern in found.nodes:
        if found.nodes[pattern] is node:
            yield found
    elif pattern.admits(node):
        found = Match(found.links, found.values, {**found.nodes, pattern: node})
        yield from _of_inputs(pattern.inputs, node.inputs, found)
        if node.op_id in _COMMUTATIVE:
            yield from _of_inputs(pattern.inputs, node.inputs[::-1], found)


def _of_inputs(patterns: list[Pattern], values: list[str], found: Match) -> Iterator[Match]:
    if not patterns:
        yield found
        return
    for further in _of_value(patterns[0], values[0], found):
        yield from _of_inputs(patterns[1:], values[1:], further)


def _scalar(value: str, graph: Graph) -> Array | None:
    array = graph.known(value)
    return array if array is not None and array.ndim == 0 and array.dtype.kind == "f" else None


def _is_rounded(scalar: Array, exact: float) -> bool:
    return math.isclose(float(scalar), float(scalar.dtype.type(exact)), rel_tol=2e-7)
