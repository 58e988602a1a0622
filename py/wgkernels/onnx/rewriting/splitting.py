"""Cuts a weight that is past the device's binding limit into runs of rows, and works on those one by one."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial, reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wgkernels.dtypes import DTYPES
from wgkernels.onnx.analysis.inference import UNDECIDED, infer
from wgkernels.onnx.expansions.expansion import Expansion
from wgkernels.onnx.model.graph import Graph, Node, needed_for, onnx_ids

# Products are fastest on sizes that their tiles divide.
_ROWS_AT_A_TIME = 128

_CONVERSIONS = onnx_ids("Cast DequantizeLinear")
_PASSING_ON = _CONVERSIONS | onnx_ids("Reshape Transpose")


class _Pieces(NamedTuple):
    names: list[str]
    spans: list[tuple[int, int]]
    axis: int = 0
    """1 once a matrix is transposed."""

    @property
    def length(self) -> int:
        return self.spans[-1][1]


def split_weights(model: Graph, limit: int) -> None:
    """A node that cannot work on pieces goes on reading the whole, which is then refused with its size."""
    pieces = {
        name: _Pieces([model.add_rows(name, *span) for span in spans], spans)
        for name, width in _widths(model).items()
        if len(spans := _spans(model.stored_shape(name), width, limit)) > 1
    }
    if not pieces:
        return
    graphs = list(model.with_subgraphs())
    for graph in graphs:
        graph.nodes = [part for node in graph.nodes for part in _in_pieces(node, graph, pieces)]
    for graph in reversed(graphs):
        graph.nodes = needed_for(graph.output_names, graph.nodes)


def _widths(model: Graph) -> dict[str, int]:
    """For each weight, the most bytes that an element takes on the GPU, as it is or once it is converted."""
    widths: dict[str, int] = {}
    for node in reversed(model.nodes):
        if node.op_id in _PASSING_ON and node.inputs and node.inputs[0] not in model.narrow:
            converted = (*node.inputs[:1], node.outputs[0]) if node.op_id in _CONVERSIONS else ()
            own = [DTYPES[dtype].gpu_bytes for name in converted if (dtype := model.dtypes.get(name, "")) in DTYPES]
            widths[node.inputs[0]] = max([widths.get(node.inputs[0], 0), widths.get(node.outputs[0], 0), *own])
    return {
        name: max(widths.get(name, 0), 1 if dtype in ("int8", "uint8") else DTYPES[dtype].gpu_bytes)
        for name in (*model.constants, *model.external)
        if model.is_stored(name) and (dtype := model.dtypes[name]) in DTYPES
    }


def _spans(shape: tuple[int, ...], width: int, limit: int) -> list[tuple[int, int]]:
    if math.prod(shape) * width <= limit or not (most := limit // (math.prod(shape[1:]) * width)):
        return []
    unit = _ROWS_AT_A_TIME if most >= _ROWS_AT_A_TIME else 1
    count = math.ceil(shape[0] / (most // unit * unit))
    return list(pairwise([*range(0, shape[0], math.ceil(shape[0] / count / unit) * unit), shape[0]]))


def _in_pieces(node: Node, graph: Graph, pieces: dict[str, _Pieces]) -> list[Node]:
    position, rule = _RULES.get(node.op_id, (0, None))
    if rule and (given := pieces.get("".join(node.inputs[position : position + 1]))):
        expansion = Expansion(node, graph)
        with suppress(*UNDECIDED):
            if result := rule(expansion, given):
                pieces[node.outputs[0]] = result
            for part in expansion.nodes:
                infer(part, graph)
            return [*expansion.nodes, node] if result or not expansion.nodes else expansion.nodes
    return [node]


def _matching_rows(e: Expansion, name: str, pieces: _Pieces) -> list[str]:
    """Of a weight that goes with the pieces, such as their scales. It may be flat."""
    if not name:
        return [""] * len(pieces.spans)
    per_row, remainder = divmod(e.graph.stored_shape(name)[0], pieces.length)
    if remainder or not e.graph.is_stored(name):
        raise ValueError(name)
    return [e.graph.add_rows(name, start * per_row, end * per_row) for start, end in pieces.spans]


def _convert(e: Expansion, pieces: _Pieces) -> _Pieces | None:
    node, shapes = e.node, e.graph.shapes
    if e.attrs.get("block_size"):
        return None
    by_row = e.attrs.get("axis", 1) % len(shapes[node.inputs[0]]) == pieces.axis
    columns = [
        _matching_rows(e, name, pieces) if by_row and shapes[name] not in ((), (1,)) else [name] * len(pieces.names)
        for name in node.inputs[1:]
    ]
    names = [e.add(node.op_id, *inputs, **e.attrs) for inputs in zip(pieces.names, *columns, strict=True)]
    return pieces._replace(names=names)


def _reshape(e: Expansion, pieces: _Pieces) -> _Pieces | None:
    rows, *others = e.graph.shapes[e.output(0)]
    if pieces.axis or rows != pieces.length:
        return None
    shape = e.graph.add_constant(np.array([-1, *others], np.int64))
    return pieces._replace(names=[e.add("Reshape", name, shape) for name in pieces.names])


def _transpose(e: Expansion, pieces: _Pieces) -> _Pieces | None:
    if len(e.graph.shapes[e.output(0)]) != 2:
        return None
    return _Pieces([e.add("Transpose", name, perm=[1, 0]) for name in pieces.names], pieces.spans, 1 - pieces.axis)


def _gather(e: Expansion, pieces: _Pieces) -> None:
    """Each piece gives its nearest row. One Gather first checks the indices, and counts them from the start."""
    table, indices, *companions = e.node.inputs
    rank = len(e.graph.shapes[table])
    if pieces.axis or e.attrs.get("axis", e.attrs.get("gather_axis", 0)) not in (0, -rank):
        return
    if companions and e.attrs.get("quantize_axis", 1) in (0, -rank):
        return

    def number(value: int) -> str:
        return e.graph.small_constant(np.array(value, np.int32))

    rows = e.add("Gather", e.graph.add_constant(np.arange(pieces.length, dtype=np.int32)), indices)
    by_row = e.add("Unsqueeze", rows, e.integers(range(1 - rank, 0))) if rank > 1 else rows
    result = ""
    for (start, end), name, *others in zip(
        pieces.spans, pieces.names, *(_matching_rows(e, each, pieces) for each in companions), strict=True
    ):
        nearest = e.add("Clip", e.add("Sub", rows, number(start)), number(0), number(end - start - 1))
        found = e.add(e.node.op_id, name, nearest, *others, **e.attrs)
        result = e.add("Where", e.add("Less", by_row, number(start)), result, found) if result else found
    e.finish("Identity", result)


def _products(e: Expansion, pieces: _Pieces, *others: str, is_by_depth: bool) -> str:
    op_id, (x, weights, *_) = e.node.op_id, e.node.inputs
    if len(e.graph.shapes[weights]) != 2 or e.attrs.get("transA"):
        raise ValueError(weights)
    if not is_by_depth:
        return e.add("Concat", *(e.add(op_id, x, name, *others, **e.attrs) for name in pieces.names), axis=-1)
    # The last runs to the end of x, so that an x of another depth is an error.
    spans = [*pieces.spans[:-1], (pieces.spans[-1][0], pieces.length + 1)]
    stretches = [e.add("Slice", x, starts=[start], ends=[end], axes=[-1]) for start, end in spans]
    terms = [e.add(op_id, *pair, *others, **e.attrs) for pair in zip(stretches, pieces.names, strict=True)]
    return reduce(partial(e.add, "Add"), terms)


def _matrix_product(e: Expansion, pieces: _Pieces) -> None:
    if pieces.axis == 0 or e.node.op_id == "ai.onnx.MatMul":
        e.finish("Identity", _products(e, pieces, *e.node.inputs[2:], is_by_depth=pieces.axis == 0))


def _gemm(e: Expansion, pieces: _Pieces) -> None:
    product, addend = _products(e, pieces, is_by_depth=pieces.axis == bool(e.attrs.get("transB"))), e.inputs(3)[2]
    if addend and (beta := e.attrs.get("beta", 1)):
        product = e.add("Add", product, addend if beta == 1 else e.add("Mul", addend, e.number(beta, addend)))
    e.finish("Identity", product)


def _few_bit_product(e: Expansion, pieces: _Pieces) -> None:
    x, _, scales, zero_points, order, bias = e.inputs(6)
    if pieces.axis or pieces.length != e.attrs["N"]:
        return
    companions = (_matching_rows(e, name, pieces) for name in (scales, zero_points, bias))
    columns = [
        e.add(e.node.op_id, x, name, *own[:2], order, own[2], **e.attrs | {"N": end - start})
        for (start, end), name, *own in zip(pieces.spans, pieces.names, *companions, strict=True)
    ]
    e.finish("Concat", *columns, axis=-1)


# For each operator: the position of the weight, and a rule that adds its nodes, and may give its output as pieces.
_RULES: dict[str, tuple[int, Callable[[Expansion, _Pieces], _Pieces | None]]] = {
    "ai.onnx.Cast": (0, _convert),
    "ai.onnx.DequantizeLinear": (0, _convert),
    "ai.onnx.Gather": (0, _gather),
    "ai.onnx.Gemm": (1, _gemm),
    "ai.onnx.MatMul": (1, _matrix_product),
    "ai.onnx.MatMulInteger": (1, _matrix_product),
    "ai.onnx.Reshape": (0, _reshape),
    "ai.onnx.Transpose": (0, _transpose),
    "com.microsoft.GatherBlockQuantized": (0, _gather),
    "com.microsoft.MatMulNBits": (1, _few_bit_product),
}
