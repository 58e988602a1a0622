"""A model once it is read: nodes that name the values they take and give."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from wgkernels.arrays import Array
from wgkernels.errors import ModelError
from wgkernels.onnx.model.sizes import Shape, Size, Symbols
from wgkernels.onnx.model.tensors import ExternalTensor
from wgkernels.steps import Steps, for_each

Values = list[Any]
"""By position: a Tensor, an array where the value decides a shape, or None where it is left out."""

ADDED = "added value "
"""What the names of values start with that are not the model's own."""


def onnx_ids(names: str) -> frozenset[str]:
    """The op ids of ONNX's own operators, from their names with spaces between."""
    return frozenset(f"ai.onnx.{name}" for name in names.split())


RANDOM = onnx_ids("Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike")
"""These give other values in each run."""

MOVES = onnx_ids(
    "Concat DepthToSpace Expand Flatten Gather GatherElements GatherND Identity Pad Reshape Slice SpaceToDepth Split"
    " Squeeze Tile Transpose Trilu Unsqueeze Where"
)
"""These give the very elements that they take, in other places."""

BRANCHING = onnx_ids("If Loop SequenceMap")
ON_CONTAINERS = onnx_ids(
    "ConcatFromSequence Optional OptionalGetElement OptionalHasElement SequenceAt SequenceConstruct SequenceEmpty"
    " SequenceErase SequenceInsert SequenceLength SplitToSequence"
)
CONTROL = BRANCHING | ON_CONTAINERS
"""These run between programs, in Python, and move tensors without looking into them."""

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
    graphs: dict[str, Graph] = field(default_factory=dict)
    """Its branches or its body, by the attribute's name."""
    refusal: str = ""
    """What in it cannot run, if a rewrite has found that."""
    in_each_run: bool = False
    """It is not done once as the model opens, though it reads only constants: its result takes too much room."""

    def reads(self) -> list[str]:
        """The values that it needs, whether it runs fused or in parts, and whichever branch it takes."""
        names = [name for name in self.inputs if name]
        if self.parts:
            inner = {name for part in self.parts for name in part.outputs}
            names += [name for part in self.parts for name in part.reads() if name not in inner]
        for graph in self.graphs.values():
            names += graph.captures
        return names

    def formula(self) -> Hashable:
        """Nodes with the same one give the same values, unless they are random or have subgraphs."""
        return self.op_id, repr(self.attrs), tuple(map(bool, self.outputs)), *self.inputs

    def with_parts(self) -> Iterator[Node]:
        yield self
        for part in self.parts:
            yield from part.with_parts()

    def __str__(self) -> str:
        return f"the {self.op_id.removeprefix('ai.onnx.')} node {self.name!r}"


@dataclass(eq=False)
class Graph:
    """No two values of a model have one name, so its subgraphs share all that it keeps by name."""

    opset: int | None
    """Of ONNX's own domain."""
    nodes: list[Node] = field(default_factory=list)
    inputs: list[NodeArg] = field(default_factory=list)
    outputs: list[NodeArg] = field(default_factory=list)
    dtypes: dict[str, str] = field(default_factory=dict)
    """As far as they are known. That of a container is as "seq(float32)" or "optional(int64)"."""
    narrow: dict[str, str] = field(default_factory=dict)
    """The model's own dtype, such as int4, of values that `dtypes` has as int8 or uint8."""
    shapes: dict[str, Shape] = field(default_factory=dict)
    """Of the values whose rank is known."""
    sizes: dict[str, tuple[Size | None, ...]] = field(default_factory=dict)
    """The elements of short lists and scalars of int64 or bool, with None for one that is unknown."""
    symbols: Symbols = field(default_factory=Symbols)
    constants: dict[str, Array] = field(default_factory=dict)
    external: dict[str, ExternalTensor] = field(default_factory=dict)
    """Constants whose data is still to be fetched."""
    overridable: dict[str, NodeArg] = field(default_factory=dict)
    """Constants that a feed may replace."""
    new_names: Iterator[str] = field(default_factory=lambda: (f"{ADDED}{number}" for number in count()))
    """For values that a rewrite adds."""
    by_content: dict[Hashable, str] = field(default_factory=dict)
    """The names of constants that are shared by all who need the same."""

    @property
    def output_names(self) -> list[str]:
        return [output.name for output in self.outputs]

    @property
    def captures(self) -> list[str]:
        """The values that it reads and does not give: constants, and those of the graphs round it."""
        own = {*(arg.name for arg in self.inputs), *(name for node in self.nodes for name in node.outputs)}
        read = dict.fromkeys([*(name for node in self.nodes for name in node.reads()), *self.output_names])
        return [name for name in read if name not in own]

    def with_subgraphs(self) -> Iterator[Graph]:
        """Each comes before those inside it."""
        yield self
        for node in self.nodes:
            for graph in node.graphs.values():
                yield from graph.with_subgraphs()

    def all_nodes(self) -> Iterator[Node]:
        """Those of its subgraphs too."""
        return (node for graph in self.with_subgraphs() for node in graph.nodes)

    def known(self, name: str) -> Array | None:
        """A value that is the same in every run, if its data is at hand."""
        return None if name in self.overridable else self.constants.get(name)

    def is_stored(self, name: str) -> bool:
        """Whether it is the same in every run, at hand or not."""
        return name not in self.overridable and (name in self.constants or name in self.external)

    def stored_shape(self, name: str) -> Dims:
        return (self.external[name] if name in self.external else self.constants[name]).shape

    def add_converted(self, source: str, shape: Dims, dtype: str, convert: Callable[..., Array], *how: Hashable) -> str:
        """A constant that is `convert(*how, array)` of a stored one, made now or once that is fetched."""
        key, converted = (source, convert, how), partial(convert, *how)
        if key not in self.by_content:
            self.by_content[key] = (
                self.add_constant(converted(self.constants[source]))
                if source in self.constants
                else self._add_external(self.external[source].converted(converted, dtype, shape))
            )
        return self.by_content[key]

    def add_as_bytes(self, source: str) -> str:
        """A stored constant of int8 as uint8, which the GPU holds packed."""
        tensor = self.external.get(source)
        if tensor is None or tensor.conversion:
            return self.add_converted(source, self.stored_shape(source), "uint8", _view_as_bytes)
        if (source, _view_as_bytes) not in self.by_content:  # It is the file's own bytes, so it may stream.
            self.by_content[source, _view_as_bytes] = self._add_external(tensor._replace(dtype="uint8"))
        return self.by_content[source, _view_as_bytes]

    def add_rows(self, source: str, start: int, end: int) -> str:
        """A constant that is a run of a stored one's rows."""
        if (source, start, end) not in self.by_content:
            self.by_content[source, start, end] = (
                self.add_constant(self.constants[source][start:end])
                if source in self.constants
                else self._add_external(self.external[source].rows(start, end))
            )
        return self.by_content[source, start, end]

    def _add_external(self, tensor: ExternalTensor) -> str:
        name = next(self.new_names)
        self.external[name], self.dtypes[name], self.shapes[name] = tensor, tensor.dtype, tensor.shape
        return name

    def add_constant(self, array: Array, name: str = "") -> str:
        """Gives its name, which is a new one by default."""
        name = name or next(self.new_names)
        self.constants[name], self.dtypes[name], self.shapes[name] = array, array.dtype.name, array.shape
        return name

    def small_constant(self, array: Array, name: str = "") -> str:
        """The name of the first constant with this content, which is added if there is none."""
        content = array.dtype, array.shape, array.tobytes()
        if content not in self.by_content:
            name = self.by_content[content] = self.add_constant(array, name)
            if array.ndim < 2 and self.dtypes[name] in ("int64", "bool"):
                self.sizes[name] = tuple(array.ravel().tolist())
        return self.by_content[content]


def _view_as_bytes(array: Array) -> Array:
    return array.view("uint8")


def is_random(node: Node) -> bool:
    """Dropout may be, if it is told whether it is in training."""
    return node.op_id in RANDOM or (node.op_id == "ai.onnx.Dropout" and len(node.inputs) > 2)


def in_running_order(nodes: Sequence[Node]) -> Steps[list[Node]]:
    """Each node after those that it reads from, and otherwise in the order given."""
    awaited = {name for node in nodes for name in node.outputs if name}
    waiting: dict[str, list[tuple[Node, list[str]]]] = {}
    ordered = []

    def place(first: Node) -> None:
        ready = [(first, first.reads())]
        for node, unchecked in ready:
            while unchecked and unchecked[-1] not in awaited:
                unchecked.pop()
            if unchecked:
                waiting.setdefault(unchecked[-1], []).append((node, unchecked))
                continue
            ordered.append(node)
            awaited.difference_update(node.outputs)
            for name in node.outputs:
                ready += waiting.pop(name, ())

    yield from for_each(nodes, place)
    for (node, _), *_ in waiting.values():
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


def fixed_nodes(nodes: Sequence[Node], constants: Container[str]) -> list[Node]:
    """Of nodes in running order, those that depend on the constants alone."""
    known, fixed = set[str](), []
    for node in nodes:
        is_plain = not (node.in_each_run or is_random(node) or node.op_id in CONTROL)
        if is_plain and all(name in constants or name in known for name in node.reads()):
            known.update(node.outputs)
            fixed.append(node)
    return fixed
