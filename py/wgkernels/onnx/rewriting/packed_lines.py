"""Lays a quantized weight out as the few-bit kernels read it: lines of packed levels, and a scale for each block."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from wgkernels.arrays import Array
from wgkernels.onnx.model.graph import Graph, Node
from wgkernels.onnx.model.packing import NARROW, as_levels, bits_of

_BLOCK_SIZES = (256, 128, 64, 32, 16)
_RAGGED_BLOCK_SIZE = 64
_ONE_VALUE = {(), (1,)}


class Lines(NamedTuple):
    """A line is all the values at one place along `axis`. Lines that are equal share their constants."""

    weights: str
    scales: str
    zero_points: str
    dtype: str
    axis: int
    number: int
    length: int
    block_size: int

    @property
    def bits(self) -> int:
        return bits_of(self.dtype)

    @property
    def blocks(self) -> int:
        return -(-self.length // self.block_size)

    def in_whole_blocks(self) -> Lines:
        return self._replace(length=self.blocks * self.block_size)

    def in_whole_bytes(self) -> Lines:
        return self._replace(dtype=NARROW[self.dtype].held_as) if self.length * self.bits % 8 else self

    def packed(self, graph: Graph) -> list[str]:
        """The levels, the scales and the zero points, as constants with a row for each line."""
        levels_shape = self.number, self.length * self.bits // 8
        levels = graph.add_converted(self.weights, levels_shape, "uint8", Lines._levels, self)
        scales_shape = self.number, self.blocks
        scales = graph.add_converted(self.scales, scales_shape, graph.dtypes[self.scales], Lines._by_block, self)
        zero_points = self.zero_points or graph.small_constant(np.zeros((), graph.dtypes[self.weights]))
        # The kernels' own zero point is the middle of the range, which is a signed dtype's 0.
        if self.dtype.startswith("int") and (known := graph.known(zero_points)) is not None and not known.any():
            return [levels, scales]
        zeros_shape = self.number, -(-self.blocks * self.bits // 8)
        return [levels, scales, graph.add_converted(zero_points, zeros_shape, "uint8", Lines._zero_levels, self)]

    def _levels(self, weights: Array) -> Array:
        lines = np.moveaxis(weights, self.axis, 0).reshape(self.number, -1)
        return as_levels(self.dtype, self.bits, np.pad(lines, [(0, 0), (0, self.length - lines.shape[1])]))

    def _by_block(self, values: Array) -> Array:
        by_line = np.moveaxis(values, self.axis, 0) if values.ndim == 2 else values.reshape(-1, 1)
        return np.broadcast_to(by_line, (self.number, self.blocks)).copy()

    def _zero_levels(self, zero_points: Array) -> Array:
        return as_levels(self.dtype, self.bits, self._by_block(zero_points))


def lines_of(dequantize: Node, axis: int, graph: Graph) -> Lines | None:
    """None unless the node takes stored integers of 8 bits or fewer, whose scales keep to such lines."""
    if not _is_plain(dequantize, graph):
        return None
    weights, scales, zero_points = [*dequantize.inputs, ""][:3]
    shape, scales_shape = graph.stored_shape(weights), graph.stored_shape(scales)
    number, length = shape[axis], math.prod(shape) // shape[axis]
    block_size = next((size for size in _BLOCK_SIZES[:-1] if length % size == 0), _RAGGED_BLOCK_SIZE)
    scales_axis, own_block_size = dequantize.attrs.get("axis", 1), dequantize.attrs.get("block_size", 0)
    if own_block_size:
        blocks = -(-length // own_block_size)
        block_size = own_block_size if blocks > 1 else block_size
        is_along_lines = len(shape) == 2 and scales_axis in (1 - axis, -1 - axis)
        fits = is_along_lines and scales_shape == ((blocks, number) if axis else (number, blocks))
    else:
        fits = scales_shape in _ONE_VALUE or (scales_shape == (number,) and scales_axis in (axis, axis - len(shape)))
    if not fits or block_size not in _BLOCK_SIZES:
        return None
    dtype = graph.narrow.get(weights, graph.dtypes[weights])
    return Lines(weights, scales, zero_points, dtype, axis, number, length, block_size)


def _is_plain(dequantize: Node, graph: Graph) -> bool:
    """It makes stored bytes into floats of its scales' dtype, and its zero points go with those."""
    dtypes, (weights, scales, zero_points) = graph.dtypes, [*dequantize.inputs, ""][:3]
    if dtypes[weights] not in ("int8", "uint8") or dtypes[scales] != dtypes[dequantize.outputs[0]]:
        return False
    if not all(map(graph.is_stored, filter(None, dequantize.inputs))):
        return False
    shapes = {graph.stored_shape(name) for name in (scales, zero_points) if name}
    return dtypes[zero_points or weights] == dtypes[weights] and (len(shapes) == 1 or shapes == _ONE_VALUE)
