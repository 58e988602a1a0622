"""Turns a model's bytes into a graph."""

from __future__ import annotations

from typing import Any

import numpy as np

from wgkernels.errors import ModelError
from wgkernels.onnx.graph import Graph, Node, NodeArg, in_running_order, needed_for
from wgkernels.onnx.inlining import FlatNode, flat_nodes
from wgkernels.onnx.schema import Message, parse_model
from wgkernels.onnx.tensors import ExternalTensor, dtype_of, read_tensor

_ONNX_NAMES = {"float32": "float", "float64": "double"}

# By AttributeProto's code for the type. Graphs and the like belong to operators that no kernel runs.
_ATTRIBUTE_FIELDS = {1: "f", 2: "i", 3: "s", 4: "t", 6: "floats", 7: "ints", 8: "strings"}

_CONSTANT_DTYPES = {"value_float": "float32", "value_floats": "float32", "value_int": "int64", "value_ints": "int64"}


def read_graph(content: bytes) -> Graph:
    model = parse_model(content)
    if not model.graph.output or not model.opset_import:
        raise ModelError(
            f"This is not an ONNX model, or it is cut short: its {len(content):,} bytes hold no whole graph."
        )
    # A function's operators must mean the same in the model's opset, but the model need not import theirs.
    imports = [entry for owner in (*model.functions, model) for entry in owner.opset_import]
    opsets = {entry.domain or "ai.onnx": entry.version for entry in imports}
    graph = Graph(opsets.get("ai.onnx"), nodes=[], inputs=[], outputs=[], dtypes={}, constants={}, external={})

    for tensor in model.graph.initializer:
        _add_constant(graph, tensor.name, tensor)
    for sparse in model.graph.sparse_initializer:
        graph.dtypes[sparse.values.name] = "sparse tensor"
    # Older models list their weights among the inputs too.
    graph.inputs = [_read_arg(graph, value) for value in model.graph.input if value.name not in graph.dtypes]
    for node in flat_nodes(model):
        if node.op_id == "ai.onnx.Constant" and len(node.outputs) == len(node.attributes) == 1:
            _add_constant_node(graph, node)
        else:
            graph.nodes.append(_read_node(node))
    _release_data(model.graph)

    given = set(graph.dtypes)
    graph.outputs = [_read_arg(graph, value) for value in model.graph.output]
    _check_names(graph, given)
    graph.nodes = needed_for(graph.output_names, in_running_order(graph.nodes))
    return graph


def _read_arg(graph: Graph, value: Message) -> NodeArg:
    tensor = value.type.tensor_type
    is_other = value.HasField("type") and not value.type.HasField("tensor_type")
    dtype = "sequence, map or optional" if is_other else dtype_of(tensor.elem_type)
    graph.dtypes.setdefault(value.name, dtype)
    shape = [_read_dimension(dim) for dim in tensor.shape.dim] if tensor.HasField("shape") else None
    return NodeArg(value.name, f"tensor({_ONNX_NAMES.get(dtype, dtype)})", shape)


def _read_dimension(dim: Message) -> int | str | None:
    """Some exporters write -1 for a dimension that varies."""
    return int(dim.dim_value) if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or None


def _add_constant(graph: Graph, name: str, tensor: Message) -> None:
    if not tensor.data_type:
        raise ModelError(f"The model is damaged: the weight {name!r} has no data type.")
    graph.dtypes[name] = dtype_of(tensor.data_type)
    data = read_tensor(tensor, name)
    if isinstance(data, ExternalTensor):
        graph.external[name] = data
    elif data is not None:
        graph.constants[name] = data


def _add_constant_node(graph: Graph, node: FlatNode) -> None:
    (name,), ((kind, attribute),) = node.outputs, node.attributes.items()
    if kind == "value":
        _add_constant(graph, name, attribute.t)
    elif kind in _CONSTANT_DTYPES and (value := _read_attribute(attribute)) is not None:
        graph.dtypes[name] = _CONSTANT_DTYPES[kind]
        graph.constants[name] = np.array(value, graph.dtypes[name])
    else:
        graph.dtypes[name] = kind


def _release_data(graph: Message) -> None:
    """Messages refer to each other in cycles, so their bytes would outlive the arrays until the next collection."""
    in_nodes = [attribute.t for node in graph.node for attribute in node.attribute if attribute.HasField("t")]
    for tensor in (*graph.initializer, *in_nodes):
        tensor.ClearField("raw_data")


def _read_node(node: FlatNode) -> Node:
    inputs = list(node.inputs)
    while inputs and not inputs[-1]:
        inputs.pop()
    attrs = {name: _read_attribute(attribute) for name, attribute in node.attributes.items()}
    return Node(node.op_id, inputs, node.outputs, attrs, node.name)


def _read_attribute(attribute: Message) -> Any:
    """None for a value that no kernel takes."""
    match _ATTRIBUTE_FIELDS.get(attribute.type):
        case None:
            return None
        case "s":
            return attribute.s.decode(errors="replace")
        case "strings":
            return [text.decode(errors="replace") for text in attribute.strings]
        case "t":
            data = read_tensor(attribute.t, attribute.name)
            return None if isinstance(data, ExternalTensor) else data
        case "floats" | "ints" as field:
            return list(getattr(attribute, field))
        case field:
            return getattr(attribute, field)


def _check_names(graph: Graph, given: set[str]) -> None:
    for node in graph.nodes:
        for name in filter(None, node.outputs):
            if name in given:
                raise ModelError(f"The model is damaged: {node} gives {name!r}, which exists already.")
            given.add(name)
    for name in (*(name for node in graph.nodes for name in node.reads()), *graph.output_names):
        if name not in given:
            raise ModelError(f"The model is damaged: nothing gives the value {name!r}.")
