"""A product with weights of 2 or 4 bits, which then stay so on the GPU."""

from __future__ import annotations

from functools import partial

import numpy as np

from wgkernels.arrays import Array
from wgkernels.onnx.fusions.pattern import Fusion, Match, Op
from wgkernels.onnx.model.graph import Node
from wgkernels.onnx.model.packing import NARROW, as_levels

_BLOCK_SIZES = (16, 32, 64, 128, 256)


def _by_column(dtype: str, block_size: int, weights: Array) -> Array:
    columns = np.pad(weights.T, [(0, 0), (0, -len(weights) % block_size)])
    return as_levels(dtype, NARROW[dtype].bits, columns.reshape(len(columns), -1, block_size))


def _zero_points_by_column(dtype: str, zero_points: Array) -> Array:
    return as_levels(dtype, NARROW[dtype].bits, zero_points.T)


def _packed_product(match: Match) -> Node | None:
    graph, node = match.graph, match.node("weights")
    weights, scales, zero_points = [*node.inputs, ""][:3]
    dtype, block_size = graph.narrow[weights], node.attrs["block_size"]
    if not all(map(graph.is_stored, node.inputs)) or node.attrs.get("axis") not in (0, -2):
        return None
    (depth, width), bits = graph.stored_shape(weights), NARROW[dtype].bits
    blocks = -(-depth // block_size)
    if block_size not in _BLOCK_SIZES or any(graph.stored_shape(name) != (blocks, width) for name in node.inputs[1:]):
        return None
    if graph.dtypes[scales] != graph.dtypes[node.outputs[0]] or not depth * width:
        return None
    inputs = [
        match.values["x"],
        graph.add_converted(
            weights, partial(_by_column, dtype, block_size), (width, blocks, block_size * bits // 8), "uint8"
        ),
        graph.add_converted(scales, lambda array: array.T.copy(), (width, blocks), graph.dtypes[scales]),
    ]
    # The kernel's own zero point is the middle of the range, which is a signed dtype's 0.
    if zero_points or dtype.startswith("u"):
        zero_points = zero_points or graph.add_constant(np.zeros((blocks, width), np.uint8))
        shape = width, (blocks * bits + 7) // 8
        inputs.append(graph.add_converted(zero_points, partial(_zero_points_by_column, dtype), shape, "uint8"))
    attrs = {"K": depth, "N": width, "bits": bits, "block_size": block_size}
    return Node("com.microsoft.MatMulNBits", inputs, match.root.outputs, attrs)


NARROW_WEIGHTS = [
    Fusion(Op("MatMul", "x", Op("DequantizeLinear", ..., name="weights")), _packed_product, takes_all=True)
]
