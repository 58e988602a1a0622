"""Carries as float32 the floats that a device lacks, wherever they are only moved from one cast to another."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from wgkernels.arrays import Array
from wgkernels.onnx.model.graph import MOVES, Graph, Node
from wgkernels.onnx.model.tensors import HOST_DTYPES, code_of
from wgkernels.onnx.nodes.folding import MEASURES

_CAST = "ai.onnx.Cast"

_BYTES = {"bool", "int8", "uint8"}
_EXACT_SOURCES = {"float16": _BYTES, "float64": {*_BYTES, "int16", "uint16", "float16", "float32"}}
"""By the lacking dtype: those that a cast to it, and to float32, leaves unchanged."""


def carry_as_float32(model: Graph, lacking: Collection[str]) -> bool:
    """Whether it changed anything. Inputs and outputs keep their declared types, and a session converts them."""
    values = {name for name, dtype in model.dtypes.items() if dtype in lacking}
    if not values:
        return False
    casts = [node for node in model.all_nodes() if _casts_a_weight(node, values, model)]
    for node in casts:
        node.op_id, node.attrs = "ai.onnx.Identity", {}
        node.inputs = [_cast_as_it_loads(model, node.inputs[0], model.dtypes[node.outputs[0]])]
    groups = [group for group in _groups(model, values) if group.loses_nothing(model)]
    for group in groups:
        group.carry(model)
    return bool(casts or groups)


def _casts_a_weight(node: Node, values: set[str], model: Graph) -> bool:
    if node.op_id != _CAST or len(node.inputs) != 1 or node.attrs.get("bits"):
        return False
    return (
        node.inputs[0] in values
        and model.is_stored(node.inputs[0])
        and model.dtypes.get(node.outputs[0]) in HOST_DTYPES
    )


def _cast_as_it_loads(model: Graph, name: str, dtype: str) -> str:
    return model.add_converted(name, model.stored_shape(name), dtype, _cast, dtype)


def _cast(dtype: str, array: Array) -> Array:
    with np.errstate(all="ignore"):
        return array.astype(dtype)


class _Group:
    """Values that are moved into one another, and the nodes that read or give them."""

    def __init__(self, first: str, touching: Mapping[str, list[Node]]) -> None:
        self.names, self._nodes, waiting = {first}, set[Node](), [first]
        while waiting:
            for node in touching[waiting.pop()]:
                self._nodes.add(node)
                if node.op_id in MOVES:
                    new = {name for name in (*node.inputs, *node.outputs) if name in touching} - self.names
                    self.names |= new
                    waiting += new

    def loses_nothing(self, model: Graph) -> bool:
        """Float32 must hold every value exactly, or else all must end up as float32 anyway."""
        casts = [node for node in self._nodes if node.op_id not in MOVES and node.op_id not in MEASURES]
        if any(node.op_id != _CAST or len(node.inputs) != 1 for node in casts):
            return False
        dtypes, names = model.dtypes, self.names
        dtype, given = dtypes[min(names)], names - {name for node in self._nodes for name in node.outputs}
        sources = {dtypes.get(node.inputs[0]) for node in casts if node.outputs[0] in names}
        if sources <= _EXACT_SOURCES[dtype] and (dtype == "float16" or not given):
            return True
        targets = {dtypes.get(node.outputs[0]) for node in casts if node.inputs[0] in names}
        return dtype == "float64" and targets <= {"float32"} and names.isdisjoint(model.output_names)

    def carry(self, model: Graph) -> None:
        weights = {name: _cast_as_it_loads(model, name, "float32") for name in self.names if model.is_stored(name)}
        model.dtypes |= dict.fromkeys(self.names - weights.keys(), "float32")
        for node in self._nodes:
            node.inputs = [weights.get(name, name) for name in node.inputs]
            if node.op_id == _CAST and node.outputs[0] in self.names:
                node.attrs["to"] = code_of("float32")


def _groups(model: Graph, values: set[str]) -> Iterator[_Group]:
    """Leaves out those whose dtype something else relies on: a subgraph's caller, or a feed that replaces a weight."""
    touching: dict[str, list[Node]] = {}
    for node in model.all_nodes():
        for name in values.intersection([*node.inputs, *node.outputs]):
            touching.setdefault(name, []).append(node)
    _, *inner = model.with_subgraphs()
    fixed = {arg.name for graph in inner for arg in (*graph.inputs, *graph.outputs)}.union(model.overridable)
    seen = set[str]()
    for name in touching:
        if name not in seen:
            group = _Group(name, touching)
            seen |= group.names
            if fixed.isdisjoint(group.names):
                yield group
