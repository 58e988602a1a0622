"""Gives a model's nodes one set of names, and replaces each call of one of its own functions with its nodes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import count
from typing import NamedTuple

from wgkernels.errors import ModelError
from wgkernels.onnx.model.schema import AttributeProto, FunctionProto, NodeProto

MAX_CALL_DEPTH = 64
MAX_INLINED_NODES = 100_000


class Scope(NamedTuple):
    """What names and references to attributes mean, in a call of a function or in a subgraph."""

    rename: Callable[[str], str] = str
    attributes: Mapping[str, Attribute] = {}


class Attribute(NamedTuple):
    message: AttributeProto
    scope: Scope
    """Where it was written, which matters if it is a graph."""


class FlatNode(NamedTuple):
    """A node's message, with the names and attributes that it has where it is called."""

    op_id: str
    name: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Attribute]
    depth: int
    """How many calls it is inside."""


class Inliner:
    def __init__(self, functions: Iterable[FunctionProto]) -> None:
        self._functions = {
            (each.domain, each.name, each.overload): (each, [node.decode() for node in each.node]) for each in functions
        }
        self._scope_numbers, self._node_numbers = count(1), count(1)

    def flat_nodes(self, messages: Iterable[NodeProto], scope: Scope, depth: int) -> Iterator[FlatNode]:
        for message in messages:
            if depth and next(self._node_numbers) > MAX_INLINED_NODES:
                raise ModelError(f"The model's functions come to more than {MAX_INLINED_NODES:,} nodes and calls.")
            node = _flat(message, scope, depth)
            if called := self._functions.get((message.domain, message.op_type, message.overload)):
                function, body = called
                yield from self.flat_nodes(body, self._scope_of_call(function, node), depth + 1)
            else:
                yield node

    def scope_of_subgraph(self, own_names: Collection[str], outer: Scope) -> Scope:
        number = next(self._scope_numbers)
        return outer._replace(
            rename=lambda name: f"{name} of graph {number}" if name and name in own_names else outer.rename(name)
        )

    def _scope_of_call(self, function: FunctionProto, call: FlatNode) -> Scope:
        """An input that the call leaves out is skipped. What it does not name gets a name of this call's own."""
        if call.depth == MAX_CALL_DEPTH:
            raise ModelError(f"The model's functions call each other more than {MAX_CALL_DEPTH} deep, at {call.op_id}.")
        prefix = f"{function.name} {next(self._scope_numbers)}"
        names = dict.fromkeys(["", *function.input], "") | dict(zip(function.input, call.inputs, strict=False))
        names |= {inner: outer for inner, outer in zip(function.output, call.outputs, strict=False) if outer}
        scope = Scope(lambda name: names.get(name, f"{prefix}/{name}"))
        defaults = {default.name: Attribute(default, scope) for default in function.attribute_proto}
        return scope._replace(attributes=defaults | call.attributes)


def _flat(node: NodeProto, scope: Scope, depth: int) -> FlatNode:
    """An attribute that refers to one which the call does not give is left out."""
    attributes = {}
    for each in node.attribute:
        if not each.ref_attr_name:
            attributes[each.name] = Attribute(each, scope)
        elif each.ref_attr_name in scope.attributes:
            attributes[each.name] = scope.attributes[each.ref_attr_name]
    inputs, outputs = list(map(scope.rename, node.input)), list(map(scope.rename, node.output))
    name = node.name or next(filter(None, outputs), "")
    return FlatNode(f"{node.domain or 'ai.onnx'}.{node.op_type}", name, inputs, outputs, attributes, depth)
