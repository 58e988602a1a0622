"""Says which element of an array a thread wants: by a row-major index or by coordinates, each made on demand."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from wgkernels.graph.fusion.indices import ZERO, Arithmetic, Index, Size
from wgkernels.graph.fusion.shader import require_countable
from wgkernels.plan.spec import Shape


def long_axes(shape: Shape) -> list[int]:
    return [axis for axis, size in enumerate(shape) if size != 1]


def long_sizes(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)


@dataclass(frozen=True)
class Position:
    """It leaves out the axes of length 1, so it serves every shape that differs only in those."""

    key: Hashable
    """Stands for the sizes in the shader's uniform."""
    sizes: Shape = field(compare=False)
    parts: tuple[Index, ...]
    """A coordinate for each of the sizes, or one row-major index for them all."""
    arithmetic: Arithmetic = field(compare=False)

    def flat(self) -> Index:
        return self._merged(0, len(self.sizes))

    def coordinates(self, shape: Shape) -> list[Index]:
        found = {axis: self._merged(place, place + 1) for place, axis in enumerate(long_axes(shape))}
        return [found.get(axis, ZERO) for axis in range(len(shape))]

    def at_coordinates(self, key: Hashable, shape: Shape, coordinates: Sequence[Index]) -> Position:
        """A position in another array."""
        return Position(key, long_sizes(shape), tuple(coordinates[axis] for axis in long_axes(shape)), self.arithmetic)

    def at_index(self, key: Hashable, shape: Shape, index: Index) -> Position:
        sizes = long_sizes(shape)
        return Position(key, sizes, (index,) if sizes else (), self.arithmetic)

    def reshaped(self, key: Hashable, shape: Shape) -> Position:
        sizes = long_sizes(shape)
        if len(sizes) == len(self.sizes) and sizes[:-1] == self.sizes[:-1]:
            return self
        return self.at_index(key, shape, self.flat())

    def in_operand(self, shape: Shape, operand: Shape) -> Position:
        """Where an operand that is broadcast to `shape` is read."""
        padded = (1,) * len(shape) + operand
        moves = tuple(padded[axis - len(shape)] != 1 for axis in long_axes(shape))
        if all(moves):
            return self
        kept = [place for place, move in enumerate(moves) if move]
        key, sizes = (self.key, moves), tuple(self.sizes[place] for place in kept)
        if len(self.parts) == len(self.sizes) or not kept:
            return Position(key, sizes, tuple(self.parts[place] for place in kept), self.arithmetic)
        index = ZERO
        for move, group in groupby(range(len(moves)), moves.__getitem__):
            if move:
                places = list(group)
                start, stop = places[0], places[-1] + 1
                scaled = self.arithmetic.multiply(index, self._size(start, stop))
                index = self.arithmetic.add(scaled, self._merged(start, stop))
        return Position(key, sizes, (index,), self.arithmetic)

    def _merged(self, start: int, stop: int) -> Index:
        """The coordinate along what would be one axis, if those from `start` to `stop` were merged."""
        arithmetic, rank = self.arithmetic, len(self.sizes)
        if len(self.parts) == rank:
            require_countable(math.prod(self.sizes[start:stop]))
            index = ZERO
            for place in range(start, stop):
                index = arithmetic.add(arithmetic.multiply(index, self._size(place, place + 1)), self.parts[place])
            return index
        index = self.parts[0] if stop == rank else arithmetic.divide(self.parts[0], self._size(stop, rank))
        return arithmetic.remainder(index, self._size(start, stop)) if start else index

    def _size(self, start: int, stop: int) -> Size:
        return Size((self.key, start, stop), math.prod(self.sizes[start:stop]))
