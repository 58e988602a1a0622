"""Integers of 2 and 4 bits. NumPy has none, so each is held in an int8 or a uint8, and a kernel is told the bits."""

from __future__ import annotations

import numpy as np

from wgkernels.onnx.expansions.expansion import Expansion, Rule
from wgkernels.onnx.model.graph import MOVES, Graph, Node
from wgkernels.onnx.model.packing import NARROW, as_levels
from wgkernels.onnx.model.tensors import code_of, dtype_of

_TABLE = "com.microsoft.GatherBlockQuantized"


def note_narrow_outputs(node: Node, graph: Graph) -> None:
    """Narrow integers stay so as they are moved about."""
    if node.op_id in MOVES:
        for dtype in filter(None, map(graph.narrow.get, node.inputs)):
            graph.narrow |= dict.fromkeys(filter(None, node.outputs), dtype)


def quantize(e: Expansion) -> None:
    dtype = e.graph.narrow.get(e.inputs(3)[2]) or dtype_of(e.attrs.get("output_dtype"))
    e.finish("QuantizeLinear", *e.node.inputs, **e.attrs | _producing(e, dtype, "output_dtype"))


def _cast(e: Expansion) -> None:
    dtype = dtype_of(e.attrs["to"]) if "to" in e.attrs else e.graph.narrow.get(e.node.inputs[1], "")
    if dtype in NARROW:
        e.finish("Cast", e.node.inputs[0], **e.attrs | _producing(e, dtype, "to"))


def _producing(e: Expansion, dtype: str, attribute: str) -> dict[str, int]:
    if dtype not in NARROW:
        return {}
    e.graph.narrow[e.output(0)] = dtype
    return {attribute: code_of(NARROW[dtype].held_as), "bits": NARROW[dtype].bits}


def _table(e: Expansion) -> None:
    """The kernel takes unsigned levels in bytes, which they can share only along the last axis."""
    graph, (table, indices, scales, zero_points) = e.graph, e.inputs(4)
    if (dtype := graph.narrow.get(table)) is None:
        return
    if not all(graph.is_stored(name) for name in (table, scales, zero_points) if name):
        return e.refuse(f"a table of {dtype} that is not a weight")
    shape = graph.stored_shape(table)
    is_shared = e.attrs.get("quantize_axis", 1) in (-1, len(shape) - 1) and shape[-1] * NARROW[dtype].bits % 8 == 0
    bits = NARROW[dtype].bits if is_shared else 8
    zero_points = zero_points or graph.add_constant(np.zeros(graph.stored_shape(scales), NARROW[dtype].held_as))
    table, zero_points = (_levels(graph, name, dtype, bits) for name in (table, zero_points))
    e.finish(_TABLE, table, indices, scales, zero_points, **e.attrs | {"bits": bits})


def _levels(graph: Graph, name: str, dtype: str, bits: int) -> str:
    *leading, last = graph.stored_shape(name)
    return graph.add_converted(name, (*leading, (last * bits + 7) // 8), "uint8", as_levels, dtype, bits)


NARROW_INTEGERS: dict[str, Rule] = {
    "ai.onnx.Cast": _cast,
    "ai.onnx.CastLike": _cast,
    "ai.onnx.QuantizeLinear": quantize,
    _TABLE: _table,
}
