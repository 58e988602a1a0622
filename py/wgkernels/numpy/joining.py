"""Functions that put arrays together, or copies of one: they fuse with what comes before and after."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from wgkernels.numpy.array_class import ArrayLike, ndarray
from wgkernels.numpy.axes import one_axis
from wgkernels.numpy.conversion import as_arrays, as_integers, as_shape, asarray
from wgkernels.numpy.creation import full, positions, zeros
from wgkernels.numpy.data_types import can_cast, result_type
from wgkernels.numpy.lazy.model import ArrayType, Step, remembered
from wgkernels.numpy.lazy.moving import bordered, joined
from wgkernels.numpy.lazy.recording import record
from wgkernels.numpy.lazy.views import rolling
from wgkernels.numpy.operands import lazy_of
from wgkernels.numpy.shapes import atleast_1d, atleast_2d, broadcast_to, expand_dims, reshape
from wgkernels.numpy.taking import take
from wgkernels.numpy.ufuncs import minimum
from wgkernels.wording import listing

_PAD_MODES = ("constant", "edge", "reflect", "symmetric", "wrap")


def concat(arrays: Iterable[ArrayLike], /, axis: int | None = 0, *, dtype: Any = None) -> ndarray:
    parts = as_arrays(*arrays)
    if not parts:
        raise ValueError("need at least one array to concatenate")
    if axis is None:
        parts, axis = [reshape(part, -1) for part in parts], 0
    if not parts[0].ndim:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    if dtype is not None and not all(can_cast(part, dtype, "same_kind") for part in parts):
        raise TypeError(f"Cannot cast {result_type(*parts)} to {result_type(dtype)} in a join. Use astype.")
    axis, dtype = one_axis(axis, parts[0].ndim), result_type(*parts) if dtype is None else dtype
    if len({(part.ndim, part.shape[:axis], part.shape[axis + 1 :]) for part in parts}) > 1:
        raise ValueError(f"The shapes {listing(str(part.shape) for part in parts)} may differ only along axis {axis}.")
    filled = [part.astype(dtype, copy=False) for part in parts if part.size]
    if len(filled) > 1:
        return ndarray._of(joined([part._read() for part in filled], axis))
    shape = (*parts[0].shape[:axis], sum(part.shape[axis] for part in parts), *parts[0].shape[axis + 1 :])
    return filled[0].copy() if filled else zeros(shape, dtype, device=parts[0].device)


concatenate = concat


def stack(arrays: Iterable[ArrayLike], /, axis: int = 0, *, dtype: Any = None) -> ndarray:
    parts = as_arrays(*arrays)
    if len({part.shape for part in parts}) > 1:
        raise ValueError("all input arrays must have the same shape")
    return concat([expand_dims(part, axis) for part in parts], axis, dtype=dtype)


def vstack(tup: Iterable[ArrayLike]) -> ndarray:
    return concat(map(atleast_2d, as_arrays(*tup)))


def hstack(tup: Iterable[ArrayLike]) -> ndarray:
    parts = list(map(atleast_1d, as_arrays(*tup)))
    return concat(parts, 0 if parts and parts[0].ndim == 1 else 1)


def column_stack(tup: Iterable[ArrayLike]) -> ndarray:
    return concat([part if part.ndim > 1 else reshape(part, (part.size, 1)) for part in as_arrays(*tup)], 1)


def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> ndarray:
    return concat([arr, values], axis)


def roll(x: ArrayLike, /, shift: int | Sequence[int], axis: int | Sequence[int] | None = None) -> ndarray:
    if type(x) is not ndarray:
        x = asarray(x)
    if axis is None:
        return reshape(roll(reshape(x, -1), shift, 0), x.shape)
    if type(shift) is not int or type(axis) is not int:
        shift, axis = as_integers(shift), as_integers(axis)
    step, starts = _rolling(x._type, shift, axis)
    return x._of(record(step, (x._lazy or x._read(),), starts))


@remembered
def _rolling(source: ArrayType, shifts: Any, axes: Any) -> tuple[Step, tuple[int, ...]]:
    starts: dict[int, int] = {}
    for shift, axis in np.broadcast(np.array(shifts, object), np.array(axes, object)):
        axis = one_axis(axis, len(source.shape))
        starts[axis] = (starts.get(axis, 0) - shift) % (source.shape[axis] or 1)
    return rolling(source, *starts).step, tuple(starts.get(axis, 0) for axis in range(len(source.shape)))


def tile(x: ArrayLike, repetitions: int | Sequence[int], /) -> ndarray:
    x, counts = asarray(x), as_shape(repetitions)
    rank = max(x.ndim, len(counts))
    pairs = list(zip((1,) * (rank - len(counts)) + counts, (1,) * (rank - x.ndim) + x.shape, strict=True))
    source = reshape(x, [each for _, size in pairs for each in (1, size)])
    tiles = broadcast_to(source, [each for pair in pairs for each in pair])
    return reshape(tiles, [count * size for count, size in pairs], copy=True)


def pad(array: ArrayLike, pad_width: Any, mode: str = "constant", *, constant_values: Any = None) -> ndarray:
    """The modes are constant, edge, reflect, symmetric and wrap."""
    result = x = asarray(array)
    if mode not in _PAD_MODES:
        raise ValueError(f"mode must be {listing(map(repr, _PAD_MODES), 'or')}, not {mode!r}.")
    if mode != "constant" and constant_values is not None:
        raise ValueError(f"The mode {mode!r} takes no constant_values.")
    widths = [as_shape(pair) for pair in np.broadcast_to(pad_width, (x.ndim, 2)).tolist()]
    values = np.broadcast_to(0 if constant_values is None else constant_values, (x.ndim, 2)).tolist()
    if mode == "constant" and len({value for pair in values for value in pair}) == 1:
        return _bordered(x, widths, values[0][0])
    for axis, (before, after) in enumerate(widths):
        if mode == "constant":
            for own, value in zip([(before, 0), (0, after)], values[axis], strict=True):
                result = _bordered(result, [own if each == axis else (0, 0) for each in range(x.ndim)], value)
        elif before or after:
            if not x.shape[axis]:
                raise ValueError(f"can't extend empty axis {axis} using modes other than 'constant'")
            if mode != "edge":
                result = take(result, _sources(mode, x.shape[axis], before, after, x), axis, mode="clip")
    return _bordered(x, widths, None) if mode == "edge" else x.copy() if result is x else result


def _bordered(x: ndarray, widths: Sequence[Sequence[int]], value: Any) -> ndarray:
    shape = tuple(size + sum(pair) for size, pair in zip(x.shape, widths, strict=True))
    if not x.size:
        return full(shape, value or 0, x.dtype, device=x.device)
    border = None if value is None else lazy_of(value, x._type.runtime, x._type.dtype)
    return ndarray._of(bordered(x._read(), shape, tuple(operator.index(before) for before, _ in widths), border))


def _sources(mode: str, size: int, before: int, after: int, like: ndarray) -> ndarray:
    """For each element of a padded axis, the one that it copies."""
    period = {"wrap": size, "symmetric": 2 * size, "reflect": max(2 * size - 2, 1)}[mode]
    phase = (positions(before + size + after, like.device) - before) % period
    return phase if mode == "wrap" else minimum(phase, period - (mode == "symmetric") - phase)
