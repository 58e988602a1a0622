"""Random numbers, each a function of a seed, a count of draws and a position, so they fuse with what uses them."""

from __future__ import annotations

import hashlib
import operator
import os
import struct
from collections.abc import Sequence
from typing import Any

from wgkernels.gpu.device import Device
from wgkernels.numpy.array_class import ArrayLike, ndarray
from wgkernels.numpy.conversion import as_integers, as_shape, asarray
from wgkernels.numpy.creation import arange
from wgkernels.numpy.data_types import iinfo
from wgkernels.numpy.lazy.elementwise import Loop, apply, counted
from wgkernels.numpy.lazy.formulas import formula
from wgkernels.numpy.lazy.model import array_type
from wgkernels.numpy.operands import runtime_for
from wgkernels.numpy.promotion import dtype_name
from wgkernels.numpy.searching import searchsorted
from wgkernels.numpy.shapes import broadcast_shapes
from wgkernels.numpy.sorting import argsort
from wgkernels.numpy.taking import take

__all__ = ["Generator", "default_rng"]

Size = int | Sequence[int] | None


def _draw(text: str, result: str, extras: int = 0) -> Loop:
    """`WORDS` stands for 64 random bits, and any extra operands start at `e`."""
    text = text.replace("WORDS", "threefry(vec2(b, c), vec2(a, d))")
    return Loop(formula(text, 4 + extras, "float32"), ("uint32",) * (4 + extras), result)


_BITS = _draw("WORDS", "int64")
_FRACTION = _draw("fraction_from(WORDS.x)", "float32")
_NORMAL = _draw("normal_from(WORDS)", "float32")
_BELOW = _draw("count_below(WORDS, e)", "uint32", extras=1)


class Generator:
    """Made by `default_rng`. A seed gives the same numbers on every GPU, but not those that NumPy gives."""

    def __init__(self, key: bytes, device: Device | None) -> None:
        self._key: tuple[int, ...] = struct.unpack("<2I", key)
        self._device = device
        self._draws = 0

    def _next(self, draw: Loop, size: Size, *extras: int) -> ndarray:
        runtime = runtime_for(self._device)
        if runtime.recording is not None:
            raise ValueError("A captured function cannot draw random numbers, since each replay would repeat them.")
        index = counted(array_type((), "uint32", runtime), () if size is None else as_shape(size))
        self._draws += 1
        return ndarray._of(apply(draw, index, *self._key, self._draws, *extras))

    def random(self, size: Size = None, dtype: Any = float) -> ndarray:
        """From 0 up to 1, which it never reaches."""
        return self._next(_only_float32(_FRACTION, dtype), size)

    def standard_normal(self, size: Size = None, dtype: Any = float) -> ndarray:
        return self._next(_only_float32(_NORMAL, dtype), size)

    def normal(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> ndarray:
        if isinstance(scale, int | float) and scale < 0:
            raise ValueError("scale < 0")
        return self.standard_normal(_size_for(size, loc, scale)) * scale + loc

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Size = None) -> ndarray:
        share = self.random(_size_for(size, low, high))
        return (1 - share) * low + share * high

    def integers(
        self, low: int, high: int | None = None, size: Size = None, dtype: Any = int, endpoint: bool = False
    ) -> ndarray:
        low, high = map(operator.index, (0, low) if high is None else (low, high))
        span, bounds = high + bool(endpoint) - low, iinfo(dtype)
        if span <= 0:
            raise ValueError("low >= high")
        if low < bounds.min or low + span - 1 > bounds.max:
            raise ValueError(f"The range from {low} to {high} is out of bounds for {bounds.dtype}.")
        if span >= 2**63:
            raise ValueError("The range may hold at most 2**63 - 1 numbers.")
        offsets = self._next(_BELOW, size, span) if span < 2**32 else self._next(_BITS, size) % span
        return offsets.astype(dtype) + low

    def permutation(self, x: ArrayLike, axis: int = 0) -> ndarray:
        if not hasattr(x, "__len__"):
            return argsort(self._next(_BITS, operator.index(x)))
        values = asarray(x, device=self._device)
        return take(values, self.permutation(values.shape[axis]), axis, mode="clip")

    def shuffle(self, x: ndarray, axis: int = 0) -> None:
        x[...] = self.permutation(x, axis)

    def choice(self, a: ArrayLike, size: Size = None, replace: bool = True, p: ArrayLike = None) -> ndarray:
        values = asarray(a, device=self._device) if hasattr(a, "__len__") else arange(a, device=self._device)
        if p is not None and (not replace or len(p) != len(values)):
            raise ValueError("p needs replace=True, and a probability for each value.")
        if p is not None:
            ends = asarray(p, float, device=values.device).cumsum()
            indices = searchsorted(ends / ends[-1], self.random(size), "right")
        elif replace:
            indices = self.integers(len(values), size=size)
        else:
            slots = self._next(_BITS, size)
            if slots.size > len(values):
                raise ValueError("Cannot take a larger sample than population when replace is False")
            indices = self.permutation(len(values))[: slots.size].reshape(slots.shape)
        return take(values, indices, 0, mode="clip")


def default_rng(seed: int | Sequence[int] | Generator | None = None, *, device: Device | None = None) -> Generator:
    if isinstance(seed, Generator):
        return seed
    entropy = os.urandom(16) if seed is None else repr(as_integers(seed)).encode()
    return Generator(hashlib.sha256(entropy).digest()[:8], device)


def _only_float32(draw: Loop, dtype: Any) -> Loop:
    if dtype_name(dtype) != "float32":
        raise TypeError(f"Random floats are float32, not {dtype_name(dtype)}.")
    return draw


def _size_for(size: Size, *parameters: ArrayLike) -> Size:
    shapes = [
        asarray(each).shape if isinstance(each, list | tuple) else getattr(each, "shape", ()) for each in parameters
    ]
    shape = broadcast_shapes(*shapes, () if size is None else size)
    if size is not None and shape != as_shape(size):
        raise ValueError(f"The parameters do not broadcast to the size {size}.")
    return shape
