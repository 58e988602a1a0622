"""Keeps a table of 8-bit weights at a byte a value on the GPU, where a plain Gather would take four."""

from __future__ import annotations

import math

from wgkernels.onnx.fusions.pattern import Fusion, Match, Op, Weight
from wgkernels.onnx.model.graph import Node
from wgkernels.onnx.model.tensors import code_of

_GATHER_BYTES = "wgkernels.GatherBytes"

# A smaller table saves too little for one more shader.
_LEAST_VALUES = 2**14


def _gather_bytes(match: Match) -> Node | None:
    table, indices = match.inputs("table", "indices")
    graph, node = match.graph, match.root
    dtype = graph.dtypes[table]
    if (
        dtype not in ("uint8", "int8")
        or not graph.is_stored(table)
        or math.prod(graph.stored_shape(table)) < _LEAST_VALUES
    ):
        return None
    if dtype == "uint8":
        return Node(_GATHER_BYTES, node.inputs, node.outputs, node.attrs)
    rows = match.add(_GATHER_BYTES, graph.add_as_bytes(table), indices, **node.attrs)
    return Node("ai.onnx.Cast", [rows], node.outputs, {"to": code_of(dtype)})


BYTE_TABLES = [Fusion(Op("Gather", Weight("table"), "indices"), _gather_bytes, takes_all=True)]
