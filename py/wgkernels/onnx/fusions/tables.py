"""Keeps a table of 8-bit weights at a byte a value on the GPU, where a plain Gather would take four."""

from __future__ import annotations

from wgkernels.arrays import Array
from wgkernels.onnx.fusions.pattern import Fusion, Match, Op, Weight
from wgkernels.onnx.graph import Node
from wgkernels.onnx.tensors import code_of

_GATHER_BYTES = "wgkernels.GatherBytes"

# A smaller table saves too little for one more shader.
_LEAST_VALUES = 2**14


def as_bytes(table: Array) -> Array:
    return table.view("uint8")


def _gather_bytes(match: Match) -> Node | None:
    table, indices = match.inputs("table", "indices")
    dtype, node = match.graph.dtypes[table], match.root
    if dtype not in ("uint8", "int8") or match.constant("table").size < _LEAST_VALUES:
        return None
    if dtype == "uint8":
        return Node(_GATHER_BYTES, node.inputs, node.outputs, node.attrs)
    rows = match.add(_GATHER_BYTES, match.derived(as_bytes, table), indices, **node.attrs)
    return Node("ai.onnx.Cast", [rows], node.outputs, {"to": code_of(dtype)})


BYTE_TABLES = [Fusion(Op("Gather", Weight("table"), "indices"), _gather_bytes, takes_all=True)]
