"""A model once it is read: nodes that name the values they take and give."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

from wgkernels.arrays import Array
from wgkernels.errors import ModelError
from wgkernels.onnx.tensors import ExternalTensor

Values = list[Any]
"""By position: a Tensor, an array where the value decides a shape, or None where it is left out."""

Dims = tuple[int, ...]

Runner = Callable[..., Values]
"""Takes an `Operator`, the node and its inputs."""


class NodeArg(NamedTuple):
    """One of a model's inputs or outputs, as onnxruntime describes them."""

    name: str
    type: str
    """Such as "tensor(float)"."""
    shape: list[int | str | None] | None
    """A dimension that varies is a name, or None. The whole is None if the model does not say."""


@dataclass(eq=False)
class Node:
    op_id: str
    inputs: list[str]
    outputs: list[str]
    """As among the inputs, an empty name skips a position."""
    attrs: dict[str, Any] = field(default_factory=dict)
    name: str = ""
    runner: Runner | None = None
    """Makes the kernel's calls, where one plain call will not do."""
    parts: Sequence[Node] = ()
    """The nodes that were fused into this one. They run in its place on shapes that it does not take."""
    takes: Callable[..., bool] | None = None
    """Given its inputs' shapes, whether it does as its parts do. The kernel may still refuse them."""

    def reads(self) -> Iterator[str]:
        """The values that it needs, whether it runs fused or in parts."""
        yield from filter(None, self.inputs)
        inner = {name for part in self.parts for name in part.outputs}
        yield from (name for part in self.parts for name in part.reads() if name not in inner)

    def with_parts(self) -> Iterator[Node]:
        yield self
        for part in self.parts:
            yield from part.with_parts()

    def __str__(self) -> str:
        return f"the {self.op_id.removeprefix('ai.onnx.')} node {self.name!r}"


@dataclass
class Graph:
    opset: int | None
    """Of ONNX's own domain."""
    nodes: list[Node]
    inputs: list[NodeArg]
    outputs: list[NodeArg]
    dtypes: dict[str, str]
    """Of the inputs, outputs and constants."""
    constants: dict[str, Array]
    external: dict[str, ExternalTensor]
    """Constants whose data is still to be fetched."""

    @property
    def output_names(self) -> list[str]:
        return [output.name for output in self.outputs]

    def add_constant(self, array: Array) -> str:
        """Gives the name that it finds for it."""
        used = {*self.dtypes, *(name for node in self.nodes for name in node.outputs)}
        name = next(name for number in count(len(used)) if (name := f"constant {number}") not in used)
        self.constants[name], self.dtypes[name] = array, array.dtype.name
        return name


def in_running_order(nodes: Sequence[Node]) -> list[Node]:
    """Each node after those that it reads from, and otherwise in the order given."""
    producers = {name: index for index, node in enumerate(nodes) for name in node.outputs}
    awaited = [{producers[name] for name in node.reads() if name in producers} for node in nodes]
    readers: list[list[int]] = [[] for _ in nodes]
    for index, sources in enumerate(awaited):
        for source in sources:
            readers[source].append(index)

    ready, ordered = [index for index, sources in enumerate(awaited) if not sources], []
    while ready:
        index = heapq.heappop(ready)
        ordered.append(nodes[index])
        for reader in readers[index]:
            awaited[reader].remove(index)
            if not awaited[reader]:
                heapq.heappush(ready, reader)
    for node, sources in zip(nodes, awaited, strict=True):
        if sources:
            raise ModelError(f"The model is damaged: {node} waits on a cycle of nodes.")
    return ordered


def needed_for(names: Iterable[str], nodes: Sequence[Node]) -> list[Node]:
    """Of nodes in running order, those that the named values depend on."""
    needed, kept = set(names), []
    for node in reversed(nodes):
        if not needed.isdisjoint(node.outputs):
            needed.update(node.reads())
            kept.append(node)
    return kept[::-1]


def fixed_nodes(nodes: Sequence[Node], constants: Iterable[str]) -> list[Node]:
    """Of nodes in running order, those that depend on the constants alone."""
    known, fixed = set(constants), []
    for node in nodes:
        if known.issuperset(node.reads()):
            known.update(node.outputs)
            fixed.append(node)
    return fixed
