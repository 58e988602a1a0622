"""Replaces each call of one of a model's own functions with that function's nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import NamedTuple

from wgkernels.errors import ModelError
from wgkernels.onnx.schema import Message

MAX_CALL_DEPTH = 64
MAX_INLINED_NODES = 100_000


class FlatNode(NamedTuple):
    """A node's message, with the names and attributes that it has where it is called."""

    op_id: str
    name: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Message]


def flat_nodes(model: Message) -> Iterator[FlatNode]:
    functions = {(each.domain, each.name, each.overload): each for each in model.functions}
    numbers = count(1)

    def expand(message: Message, node: FlatNode, depth: int) -> Iterator[FlatNode]:
        function = functions.get((message.domain, message.op_type, message.overload))
        if function is None:
            yield node
            return
        if depth == MAX_CALL_DEPTH:
            raise ModelError(f"The model's functions call each other more than {MAX_CALL_DEPTH} deep, at {node.op_id}.")
        rename = _renaming(function, node, f"{function.name} {next(numbers)}")
        given = {default.name: default for default in function.attribute_proto} | node.attributes
        for inner in function.node:
            if next(numbers) > MAX_INLINED_NODES:
                raise ModelError(f"The model's functions come to more than {MAX_INLINED_NODES:,} nodes and calls.")
            yield from expand(inner, _flat(inner, rename, given), depth + 1)

    for message in model.graph.node:
        yield from expand(message, _flat(message, str, {}), 0)


def _renaming(function: Message, call: FlatNode, prefix: str) -> Callable[[str], str]:
    """An input that the call leaves out is skipped. What it does not name gets a name of this call's own."""
    names = dict.fromkeys(["", *function.input], "") | dict(zip(function.input, call.inputs, strict=False))
    names |= {inner: outer for inner, outer in zip(function.output, call.outputs, strict=False) if outer}
    return lambda name: names.get(name, f"{prefix}/{name}")


def _flat(node: Message, rename: Callable[[str], str], given: Mapping[str, Message]) -> FlatNode:
    """An attribute that refers to one which is not `given` is left out."""
    attributes = {each.name: given.get(each.ref_attr_name) if each.ref_attr_name else each for each in node.attribute}
    outputs = list(map(rename, node.output))
    return FlatNode(
        op_id=f"{node.domain or 'ai.onnx'}.{node.op_type}",
        name=node.name or next(filter(None, outputs), ""),
        inputs=list(map(rename, node.input)),
        outputs=outputs,
        attributes={name: value for name, value in attributes.items() if value is not None},
    )
