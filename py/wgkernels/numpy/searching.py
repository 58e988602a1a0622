"""Finds where values are. Where the count of them is a shape, it waits for the GPU."""

from __future__ import annotations

import math
from functools import cache
from typing import overload

import numpy as np

from wgkernels.numpy.array_class import ArrayLike, ndarray
from wgkernels.numpy.axes import one_axis
from wgkernels.numpy.checks import provided
from wgkernels.numpy.conversion import as_arrays, as_shape, asarray
from wgkernels.numpy.creation import positions, zeros
from wgkernels.numpy.data_types import result_type
from wgkernels.numpy.elementwise import choose
from wgkernels.numpy.joining import stack
from wgkernels.numpy.lazy.assignment import scattered
from wgkernels.numpy.lazy.elementwise import Loop, apply, converted, filled, loop
from wgkernels.numpy.lazy.moving import looked_up
from wgkernels.numpy.reading import read_now
from wgkernels.numpy.scans import cumsum
from wgkernels.numpy.shapes import broadcast_to, expand_dims, reshape
from wgkernels.numpy.taking import take

_PROBE = loop("min(a + b, c) - 1", ["uint32"] * 3, "uint32")


@overload
def where(condition: ArrayLike, /) -> tuple[ndarray, ...]: ...
@overload
def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> ndarray: ...
def where(condition: ArrayLike, x1: ArrayLike = None, x2: ArrayLike = None, /) -> ndarray | tuple[ndarray, ...]:
    if (x1 is None) != (x2 is None):
        raise ValueError("either both or neither of x and y should be given")
    return nonzero(condition) if x1 is None else choose(condition, x1, x2)


def flatnonzero(a: ArrayLike) -> ndarray:
    mask = reshape(asarray(a, bool), -1)
    ranks = cumsum(mask)
    cure = "They decide a shape. Use `where`, or index with `await mask.numpy()`."
    count = int(read_now(ranks[-1], cure)) if mask.size else 0
    if not count:
        return zeros(0, int, device=mask.device)
    targets = converted(choose(mask, ranks - 1, count)._read(), "uint32")  # The others all go past the end.
    room = filled(ranks._type.with_shape((count + 1,)), 0)
    return ndarray._of(scattered(room, targets, positions(mask.size, mask.device)._read()))[:count]


def nonzero(x: ArrayLike, /) -> tuple[ndarray, ...]:
    x = asarray(x)
    if not x.ndim:
        raise ValueError("Calling nonzero on 0d arrays is not allowed.")
    return (flatnonzero(x),) if x.ndim == 1 else _coordinates(flatnonzero(x), x.shape)


def argwhere(a: ArrayLike) -> ndarray:
    return stack(nonzero(a), axis=1)


def unravel_index(indices: ArrayLike, shape: tuple[int, ...]) -> tuple[ndarray, ...]:
    flat, sizes = asarray(indices), as_shape(shape)
    if flat.dtype.kind not in "biu":
        raise TypeError(f"The indices must be integers, not {flat.dtype}.")
    is_within = (flat >= 0) & (flat < math.prod(sizes))
    checked = provided(flat, is_within, "unravel_index got an index that is out of bounds for the shape.")
    return _coordinates(checked if flat.itemsize >= 4 else checked.astype(int), sizes)


def _coordinates(flat: ndarray, shape: tuple[int, ...]) -> tuple[ndarray, ...]:
    return tuple(flat // math.prod(shape[axis + 1 :]) % size for axis, size in enumerate(shape))


def searchsorted(x1: ArrayLike, x2: ArrayLike, /, side: str = "left", sorter: ArrayLike = None) -> ndarray:
    """A binary search for each of `x2`, all of whose steps fuse."""
    line, values = as_arrays(x1, x2)
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', not {side!r}.")
    if line.ndim != 1:
        raise ValueError(f"The sorted array must have one axis, but has the shape {line.shape}.")
    dtype = result_type(line, values, "uint8" if line.dtype == values.dtype == bool else line).name
    entries, sought = converted((line if sorter is None else line[sorter])._read(), dtype), values._read()
    passed = filled(values._type.with_dtype("uint32"), 0)
    for level in reversed(range(line.size.bit_length())):
        probe = apply(_PROBE, passed, 1 << level, line.size)
        passed = apply(_advance(dtype, side), looked_up(entries, probe), sought, passed, probe)
    return ndarray._of(converted(passed, "int32"))


@cache
def _advance(dtype: str, side: str) -> Loop:
    """NaN comes last, as `sort` has it."""
    prefix = "complex_" if dtype == "complex64" else ""
    first, second = "ab" if side == "left" else "ba"
    is_before = f"{prefix}less({first}, {second})"
    if "int" not in dtype:
        is_before += f" | ({prefix}is_nan({second}) & !{prefix}is_nan({first}))"
    choices = "c, d + 1" if side == "left" else "d + 1, c"
    return loop(f"select({choices}, {is_before})", [dtype, dtype, "uint32", "uint32"], "uint32")


def repeat(x: ArrayLike, repeats: ArrayLike, /, axis: int | None = None) -> ndarray:
    x = asarray(x)
    x, axis = (reshape(x, -1), 0) if axis is None else (x, one_axis(axis, x.ndim))
    before, size, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    cure = "They decide a shape. Pass `await repeats.numpy()`."
    counts = read_now(repeats, cure) if isinstance(repeats, ndarray) else np.asarray(repeats)
    if counts.size and counts.dtype.kind not in "biu":
        raise TypeError(f"repeats must be integers, not {counts.dtype}.")
    if (counts < 0).any():
        raise ValueError("repeats may not contain negative values.")
    if counts.size == 1:
        copies = broadcast_to(expand_dims(x, axis + 1), (*before, size, int(counts.item()), *after))
        return reshape(copies, (*before, size * int(counts.item()), *after), copy=True)
    ends = cumsum(asarray(np.broadcast_to(counts, size), int, device=x.device))
    return take(x, searchsorted(ends, positions(int(counts.sum()), x.device), "right"), axis, mode="clip")
