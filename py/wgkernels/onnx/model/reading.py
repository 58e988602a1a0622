"""Turns a model's bytes into a graph."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from wgkernels.errors import ModelError
from wgkernels.onnx.model.graph import ADDED, Graph, Node, NodeArg, in_running_order, needed_for
from wgkernels.onnx.model.inlining import Attribute, FlatNode, Inliner, Scope
from wgkernels.onnx.model.packing import NARROW
from wgkernels.onnx.model.schema import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto
from wgkernels.onnx.model.signatures import read_arg
from wgkernels.onnx.model.tensors import ExternalTensor, dtype_of, read_tensor
from wgkernels.steps import Steps, for_each

MAX_GRAPH_DEPTH = 32

# By AttributeProto's code for the type.
_ATTRIBUTE_FIELDS = {1: "f", 2: "i", 3: "s", 4: "t", 6: "floats", 7: "ints", 8: "strings", 13: "tp"}

_CONSTANT_DTYPES = {"value_float": "float32", "value_floats": "float32", "value_int": "int64", "value_ints": "int64"}

# Before this version of the format, every weight had to be listed as an input.
_FIRST_IR_WITH_OVERRIDES = 4


def read_graph(content: bytes | bytearray | memoryview) -> Steps[Graph]:
    model = ModelProto(memoryview(content).toreadonly())
    if model.graph is None or not model.graph.output or not model.opset_import:
        raise ModelError(
            f"This is not an ONNX model, or it is cut short: its {len(content):,} bytes hold no whole graph."
        )
    # A function's operators must mean the same in the model's opset, but the model need not import theirs.
    imports = [*(entry for function in model.functions for entry in function.opset_import), *model.opset_import]
    graph = Graph({entry.domain or "ai.onnx": entry.version for entry in imports}.get("ai.onnx"))
    yield from _Reader(model, graph).read_main(model.graph)
    if graph.opset is None and any(node.op_id.startswith("ai.onnx.") for node in graph.all_nodes()):
        raise ModelError("The model is damaged: it has ONNX's own operators, but does not say of which opset.")
    return graph


class _Reader:
    def __init__(self, model: ModelProto, graph: Graph) -> None:
        self._main = graph
        self._inliner = Inliner(model.functions)
        self._has_overrides = model.ir_version >= _FIRST_IR_WITH_OVERRIDES
        self._given: set[str] = set()

    def read_main(self, message: GraphProto) -> Steps[None]:
        graph = self._main
        yield from for_each(message.initializer, lambda tensor: self._add_initializer(tensor.decode(), Scope()))
        for sparse in message.sparse_initializer:
            if sparse.values:
                self._give(sparse.values.name, "a weight")
                graph.dtypes[sparse.values.name] = "sparse tensor"
        for value in (each.decode() for each in message.input):
            if value.name not in self._given:
                graph.inputs.append(self._read_input(value, Scope()))
            elif self._has_overrides and (value.name in graph.constants or value.name in graph.external):
                graph.overridable[value.name] = self._read_arg(value, Scope())
        yield from self._read_body(graph, message, (node.decode() for node in message.node), Scope(), 0, 0)

    def _read_subgraph(self, attribute: Attribute, calls: int, nesting: int) -> Steps[Graph]:
        if nesting > MAX_GRAPH_DEPTH:
            raise ModelError(f"The model's branches and loops nest more than {MAX_GRAPH_DEPTH} deep.")
        message = GraphProto(attribute.message.g or memoryview(b""))
        nodes: list[NodeProto] = []
        yield from for_each(message.node, lambda node: nodes.append(node.decode()))
        weights, inputs = [each.decode() for each in message.initializer], [each.decode() for each in message.input]
        weight_names = {weight.name for weight in weights}
        own = weight_names.union((value.name for value in inputs), (name for node in nodes for name in node.output))
        scope = self._inliner.scope_of_subgraph(own, attribute.scope)

        graph = replace(self._main, nodes=[])
        yield from for_each(weights, lambda weight: self._add_initializer(weight, scope))
        graph.inputs = [self._read_input(value, scope) for value in inputs if value.name not in weight_names]
        yield from self._read_body(graph, message, nodes, scope, calls, nesting)
        return graph

    def _read_body(
        self, graph: Graph, message: GraphProto, nodes: Iterable[NodeProto], scope: Scope, calls: int, nesting: int
    ) -> Steps[None]:
        """The graph is inside so many `calls` of functions, and `nesting` other graphs."""
        owners: list[tuple[Node, FlatNode]] = []

        def add(flat: FlatNode) -> None:
            for name in filter(None, flat.outputs):
                self._give(name, flat)
            if flat.op_id == "ai.onnx.Constant" and len(flat.outputs) == len(flat.attributes) == 1:
                self._add_constant_node(flat)
                return
            graph.nodes.append(_read_node(flat))
            if len(graph.nodes[-1].attrs) < len(flat.attributes):
                owners.append((graph.nodes[-1], flat))

        yield from for_each(self._inliner.flat_nodes(nodes, scope, calls), add)
        for node, flat in owners:
            for name, attribute in flat.attributes.items():
                if name not in node.attrs:
                    node.graphs[name] = yield from self._read_subgraph(attribute, flat.depth, nesting + 1)
        graph.outputs = [self._read_arg(value.decode(), scope) for value in message.output]
        for name in (*(name for node in graph.nodes for name in node.inputs if name), *graph.output_names):
            if name not in self._given:
                raise ModelError(f"The model is damaged: nothing gives the value {name!r}.")
        graph.nodes = needed_for(graph.output_names, (yield from in_running_order(graph.nodes)))

    def _give(self, name: str, giver: FlatNode | str) -> None:
        if name in self._given or name.startswith(ADDED):
            who = giver if isinstance(giver, str) else _read_node(giver)
            raise ModelError(f"The model is damaged: {who} gives {name!r}, which exists already.")
        self._given.add(name)

    def _read_input(self, value: ValueInfoProto, scope: Scope) -> NodeArg:
        self._give(scope.rename(value.name), "an input")
        return self._read_arg(value, scope)

    def _read_arg(self, value: ValueInfoProto, scope: Scope) -> NodeArg:
        arg, dtype = read_arg(scope.rename(value.name), value.type)
        if dtype != "undefined" and arg.name not in self._main.dtypes:
            self._set_dtype(arg.name, dtype)
        return arg

    def _set_dtype(self, name: str, dtype: str) -> None:
        if dtype in NARROW:
            self._main.narrow[name], dtype = dtype, NARROW[dtype].held_as
        self._main.dtypes[name] = dtype

    def _add_initializer(self, tensor: TensorProto, scope: Scope) -> None:
        """Of two with one name, the later counts, as in onnxruntime."""
        name = scope.rename(tensor.name)
        self._given.discard(name)
        self._give(name, "a weight")
        self._add_constant(name, tensor)

    def _add_constant(self, name: str, tensor: TensorProto | None) -> None:
        if tensor is None or not tensor.data_type:
            raise ModelError(f"The model is damaged: the weight {name!r} has no data type.")
        self._set_dtype(name, dtype_of(tensor.data_type))
        data = read_tensor(tensor, name)
        if isinstance(data, ExternalTensor):
            self._main.external[name] = data
        elif data is not None:
            self._main.constants[name] = data

    def _add_constant_node(self, node: FlatNode) -> None:
        (name,), ((kind, (attribute, _)),) = node.outputs, node.attributes.items()
        if kind == "value":
            self._add_constant(name, attribute.t)
        elif kind in _CONSTANT_DTYPES and _ATTRIBUTE_FIELDS.get(attribute.type) in ("f", "i", "floats", "ints"):
            self._main.dtypes[name] = _CONSTANT_DTYPES[kind]
            self._main.constants[name] = np.array(_read_attribute(attribute)).astype(_CONSTANT_DTYPES[kind])
        else:
            self._main.dtypes[name] = kind


def _read_node(node: FlatNode) -> Node:
    """Leaves out the attributes that are graphs."""
    inputs = node.inputs
    while inputs and not inputs[-1]:
        inputs.pop()
    attrs = {name: _read_attribute(message) for name, (message, _) in node.attributes.items() if message.g is None}
    return Node(node.op_id, inputs, node.outputs, attrs, node.name)


def _read_attribute(attribute: AttributeProto) -> Any:
    """None for a value that no operator takes. A type is given as its dtype."""
    match _ATTRIBUTE_FIELDS.get(attribute.type):
        case None:
            return None
        case "s":
            return str(attribute.s, "utf-8", "replace")
        case "strings":
            return [str(text, "utf-8", "replace") for text in attribute.strings]
        case "t":
            data = attribute.t and read_tensor(attribute.t, attribute.name)
            return None if isinstance(data, ExternalTensor) else data
        case "tp":
            return read_arg("", attribute.tp)[1]
        case "floats" | "ints" as field:
            return list(getattr(attribute, field))
        case field:
            return getattr(attribute, field)
