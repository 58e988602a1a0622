"""Leaves out the nodes that repeat another, that change nothing, or whose results are known before a run."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from typing import Any

import numpy as np

from wgkernels.onnx.analysis.inference import UNDECIDED, infer
from wgkernels.onnx.analysis.shapes import LONGEST_SIZE_LIST, Operands
from wgkernels.onnx.model.graph import Graph, Node, NodeArg, is_random, needed_for
from wgkernels.onnx.model.sizes import Size, Varying
from wgkernels.onnx.nodes.control_forms import body_input_dtypes, is_container
from wgkernels.onnx.nodes.folding import ARITHMETIC, fold
from wgkernels.onnx.nodes.views import VIEWS, run_view
from wgkernels.onnx.rewriting.shortcuts import IDENTITY, take_shortcut
from wgkernels.steps import ITEMS_PER_STEP, Steps, for_each

_SHAPE = "ai.onnx.Shape"


def simplify(model: Graph) -> Steps[None]:
    """Fills in the model's dtypes, shapes and sizes too."""
    simplifier = _Simplifier(model)
    yield from for_each(list(model.constants), simplifier.note_constant)
    model.shapes |= {name: tensor.shape for name, tensor in model.external.items()}
    yield from for_each([*model.inputs, *model.overridable.values()], simplifier.note_input)
    yield from simplifier.simplify(model)


class _Simplifier:
    def __init__(self, model: Graph) -> None:
        self._model = model
        self._nodes: list[Node] = []
        self._producers: dict[str, Node] = {}
        self._aliases: dict[str, str] = {}
        """For a value that is left out, its equal."""
        self._computed: dict[Hashable, Sequence[str]] = {}
        """By a node's operator and operands, or by the sizes in a list: the first values that were so made."""
        self._measured: dict[Size, tuple[str, int]] = {}
        """For a size, the first tensor and axis that have it, among the inputs and those that the model measures."""

    def note_constant(self, name: str) -> None:
        model, array = self._model, self._model.known(name)
        if array is None:
            return
        if array.size <= LONGEST_SIZE_LIST:
            self._aliases[name] = model.small_constant(array, name)
        else:
            model.shapes[name] = array.shape

    def note_input(self, arg: NodeArg) -> None:
        self._model.shapes.pop(arg.name, None)
        if arg.shape is not None and not is_container(self._model.dtypes.get(arg.name)):
            sizes = (size if isinstance(size, int) else self._model.symbols.unknown() for size in arg.shape)
            self._model.shapes[arg.name] = tuple(sizes)
            self._note_measured(arg.name)

    def simplify(self, graph: Graph) -> Steps[None]:
        with self._scope() as nodes:
            yield from self._visit_all(graph.nodes)
            if graph is self._model:
                nodes += self._keeping_names(graph.output_names)
            else:
                graph.outputs = [arg._replace(name=self._alias(arg.name)) for arg in graph.outputs]
        graph.nodes = needed_for(graph.output_names, nodes)

    def _keeping_names(self, names: Sequence[str]) -> Iterator[Node]:
        """The caller knows an output by its name."""
        model = self._model
        for name in dict.fromkeys(names):
            if (equal := self._alias(name)) != name and name not in model.constants:
                # An optional is held as its content is, so Optional passes a container on.
                node = Node("ai.onnx.Optional" if is_container(model.dtypes.get(equal)) else IDENTITY, [equal], [name])
                node.name = name
                infer(node, model)
                yield node

    @contextmanager
    def _scope(self) -> Iterator[list[Node]]:
        """What a subgraph computes is not there for the nodes after it."""
        tables: list[dict[Any, Any]] = [self._computed, self._measured]
        outer, lengths, self._nodes = self._nodes, list(map(len, tables)), []
        yield self._nodes
        self._nodes = outer
        for table, length in zip(tables, lengths, strict=True):
            while len(table) > length:
                table.popitem()

    def _visit_all(self, nodes: Sequence[Node]) -> Steps[None]:
        for count, node in enumerate(nodes, 1):
            node.inputs = list(map(self._aliases.get, node.inputs, node.inputs))
            if branch := self._branch_taken(node):
                yield from self._visit_all(branch.nodes)
                self._make_aliases(node.outputs, branch.output_names)
            else:
                for graph in node.graphs.values():
                    for arg, dtype in zip(graph.inputs, body_input_dtypes(node, self._model.dtypes), strict=False):
                        if dtype:
                            self._model.dtypes.setdefault(arg.name, dtype)
                    yield from self.simplify(graph)
                self._visit(node)
            if count % ITEMS_PER_STEP == 0:
                yield

    def _branch_taken(self, node: Node) -> Graph | None:
        condition = self._model.known(node.inputs[0]) if node.op_id == "ai.onnx.If" and node.inputs else None
        if condition is None or condition.size != 1:
            return None
        branch = node.graphs.get("then_branch" if condition.item() else "else_branch")
        return branch if branch and not branch.inputs and len(branch.outputs) == len(node.outputs) else None

    def _visit(self, node: Node) -> None:
        if self._repeats_another(node) or self._is_folded(node):
            return
        infer(node, self._model)
        with suppress(*UNDECIDED):
            take_shortcut(Operands(node, self._model), self._producers)
        if node.op_id == "ai.onnx.Cast" and self._is_folded(node):  # It may have been a CastLike.
            return
        if node.op_id == IDENTITY and len(node.inputs) == len(node.outputs) == 1:
            self._make_aliases(node.outputs, node.inputs)
            return
        if node.op_id == _SHAPE and node.inputs:
            self._note_measured(node.inputs[0])
        sizes = self._model.sizes.get(node.outputs[0])
        if sizes is None or None in sizes:
            node.inputs = list(map(self._measured_directly, node.inputs))
        elif (equal := self._equal_list(node.outputs[0])) != node.outputs[0]:
            self._aliases[node.outputs[0]] = equal
            return
        self._nodes.append(node)
        self._producers[node.outputs[0]] = node

    def _alias(self, name: str) -> str:
        return self._aliases.get(name, name)

    def _make_aliases(self, names: Sequence[str], equals: Sequence[str]) -> None:
        self._aliases.update((name, self._alias(equal)) for name, equal in zip(names, equals, strict=False) if name)

    def _repeats_another(self, node: Node) -> bool:
        if node.graphs or is_random(node):
            return False
        first = self._computed.setdefault(node.formula(), node.outputs)
        if first is not node.outputs:
            self._make_aliases(node.outputs, first)
        return first is not node.outputs

    def _is_folded(self, node: Node) -> bool:
        """Only short constants are, such as those that make up a shape or a scale."""
        inputs = []
        for name in node.inputs:
            array = self._model.known(name)
            if array is None or array.size > LONGEST_SIZE_LIST:
                return False
            inputs.append(array)
        if is_random(node) or node.attrs.get("bits") or not (node.op_id in VIEWS or node.op_id in ARITHMETIC):
            return False
        try:
            results = [run_view(node.op_id, inputs, node.attrs)] if node.op_id in VIEWS else fold(node, inputs)
        except UNDECIDED:
            return False
        if len(results) != len(node.outputs) or any(result.size > LONGEST_SIZE_LIST for result in results):
            return False
        self._make_aliases(node.outputs, list(map(self._model.small_constant, results)))
        return True

    def _note_measured(self, name: str) -> None:
        for axis, size in enumerate(self._model.shapes.get(name, ())):
            self._measured.setdefault(size, (name, axis))

    def _equal_list(self, name: str) -> str:
        """A constant, or else the first value with the same sizes in it."""
        model = self._model
        sizes, shape = model.sizes[name], model.shapes[name]
        if Varying in map(type, sizes):
            return self._computed.setdefault((sizes, shape), [name])[0]
        return model.small_constant(np.array(sizes if shape else sizes[0], model.dtypes[name]))

    def _measured_directly(self, name: str) -> str:
        """A list of sizes, in as few nodes as may be. Exporters take several for each size, in every layer."""
        sizes: Sequence[Any] = self._model.sizes.get(name, ())
        if Varying not in map(type, sizes) or not all(type(size) is int or size in self._measured for size in sizes):
            return name

        def run_of(item: tuple[int, Size]) -> tuple[str, int] | None:
            position, size = item
            return None if isinstance(size, int) else (self._measured[size][0], self._measured[size][1] - position)

        pieces = []
        for run, items in groupby(enumerate(sizes), run_of):
            positions, values = zip(*items, strict=True)
            if run:
                pieces.append(self._add(_SHAPE, [run[0]], start=run[1] + positions[0], end=run[1] + positions[-1] + 1))
            else:
                pieces.append(self._model.small_constant(np.array(values, np.int64)))
        if not self._model.shapes[name]:
            return self._add("ai.onnx.Squeeze", pieces)
        return self._add("ai.onnx.Concat", pieces, axis=0) if len(pieces) > 1 else pieces[0]

    def _add(self, op_id: str, inputs: list[str], **attrs: int) -> str:
        node = Node(op_id, inputs, [next(self._model.new_names)], attrs, f"sizes of {inputs[0]}")
        first = self._computed.setdefault(("added", node.formula()), node.outputs)
        if first is node.outputs:
            infer(node, self._model)
            self._nodes.append(node)
        return first[0]
