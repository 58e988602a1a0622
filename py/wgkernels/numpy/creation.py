"""Arrays that come from numbers alone. They take no memory until something needs them there."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from wgkernels.gpu.device import Device
from wgkernels.numpy.array_class import ArrayLike, ndarray
from wgkernels.numpy.conversion import as_arrays, as_shape, asarray, created
from wgkernels.numpy.elementwise import choose
from wgkernels.numpy.lazy.elementwise import counted, filled
from wgkernels.numpy.lazy.model import array_type
from wgkernels.numpy.operands import runtime_for
from wgkernels.numpy.promotion import DEFAULTS, dtype_name
from wgkernels.numpy.shapes import broadcast_arrays, broadcast_to, diagonal, moveaxis, reshape, writable_diagonal
from wgkernels.numpy.ufuncs import floor

ShapeLike = int | Sequence[int]


def full(shape: ShapeLike, fill_value: ArrayLike, dtype: Any = None, *, device: Device | None = None) -> ndarray:
    if type(fill_value) not in DEFAULTS or dtype is None:
        return broadcast_to(asarray(fill_value, dtype, device=device), shape).copy()
    return created(filled(array_type(as_shape(shape), dtype_name(dtype), runtime_for(device)), fill_value))


def zeros(shape: ShapeLike, dtype: Any = None, *, device: Device | None = None) -> ndarray:
    return full(shape, 0, float if dtype is None else dtype, device=device)


def ones(shape: ShapeLike, dtype: Any = None, *, device: Device | None = None) -> ndarray:
    return full(shape, 1, float if dtype is None else dtype, device=device)


def full_like(x: ArrayLike, /, fill_value: ArrayLike, dtype: Any = None, *, device: Device | None = None) -> ndarray:
    x = asarray(x)
    return full(x.shape, fill_value, x.dtype if dtype is None else dtype, device=device or x.device)


def zeros_like(x: ArrayLike, /, dtype: Any = None, *, device: Device | None = None) -> ndarray:
    return full_like(x, 0, dtype, device=device)


def ones_like(x: ArrayLike, /, dtype: Any = None, *, device: Device | None = None) -> ndarray:
    return full_like(x, 1, dtype, device=device)


empty, empty_like = zeros, zeros_like


def positions(count: int, device: Device | None, dtype: Any = int) -> ndarray:
    """`arange(count)`, with no arithmetic."""
    return ndarray._of(counted(array_type((), "uint32", runtime_for(device)), (count,))).astype(dtype)


def arange(
    start: Any, /, stop: Any = None, step: Any = 1, dtype: Any = None, *, device: Device | None = None
) -> ndarray:
    start, stop, step = map(_number, (0, start, step) if stop is None else (start, stop, step))
    are_whole = all(isinstance(each, int) for each in (start, stop, step))
    count = max(-((start - stop) // step) if are_whole else math.ceil((stop - start) / step), 0)
    last = start + (count - 1) * step if count else start
    if are_whole and max(map(abs, (start, last, last - start))) < 2**63:
        exact = "int32" if max(map(abs, (start, last, last - start))) < 2**31 else "int64"
        values: ndarray = positions(count, device, exact) * (step if count > 1 else 0) + start
        return values.astype(exact if dtype is None else dtype, copy=False)
    if dtype is not None and np.dtype(dtype_name(dtype)).kind in "iu":  # As NumPy, which truncates the first two.
        start, step = int(start), int(start + step) - int(start)
        return asarray(positions(count, device, "int64") * step + start, dtype)
    return _spaced(start, last, step, count, device).astype(float if dtype is None else dtype, copy=False)


def _number(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else value


def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    /,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: Device | None = None,
) -> Any:
    """An array, or with `retstep` that and the spacing."""
    if (num := operator.index(num)) < 0:
        raise ValueError(f"Number of samples, {num}, must be non-negative.")
    start, stop = (_number(each) if isinstance(each, np.generic) else each for each in (start, stop))
    if type(start) not in DEFAULTS or type(stop) not in DEFAULTS:
        start, stop = (each[..., None] * 1.0 for each in broadcast_arrays(start, stop))
        device = start.device
    intervals = num - bool(endpoint)
    step = (stop - start) / max(intervals, 1)
    values = moveaxis(_spaced(start, stop, step, intervals + 1, device)[..., :num], -1, axis)
    if dtype is not None:
        values = (floor(values) if np.dtype(dtype_name(dtype)).kind in "iu" else values).astype(dtype, copy=False)
    spacing = step[..., 0] if isinstance(step, ndarray) else step
    return (values, spacing if intervals > 0 else math.nan) if retstep else values


def _spaced(first: Any, last: Any, step: Any, count: int, device: Device | None) -> ndarray:
    """Each half counts from its own end, so that both ends are exact."""
    index = positions(count, device)
    is_early = index <= (count - 1) // 2
    offset = choose(is_early, index, index - (count - 1)).astype(float)
    ends = choose(is_early, first * 1.0, last * 1.0)
    return choose(offset == 0, ends, ends + offset * step)


def logspace(
    start: ArrayLike, stop: ArrayLike, num: int = 50, endpoint: bool = True, base: float = 10.0, dtype: Any = None
) -> ndarray:
    values: ndarray = base ** linspace(start, stop, num, endpoint)
    return values if dtype is None else values.astype(dtype)


def _offsets(shape: Sequence[int], device: Device | None) -> ndarray:
    """For each element of a matrix, the diagonal that it is on."""
    rows, columns = as_shape(shape)
    return positions(columns, device) - positions(rows, device)[:, None]


def eye(
    n_rows: int, n_cols: int | None = None, /, k: int = 0, dtype: Any = None, *, device: Device | None = None
) -> ndarray:
    return (_offsets((n_rows, n_rows if n_cols is None else n_cols), device) == k).astype(
        float if dtype is None else dtype
    )


def identity(n: int, dtype: Any = None) -> ndarray:
    return eye(n, dtype=dtype)


def tril(x: ArrayLike, /, k: int = 0) -> ndarray:
    x = asarray(x)
    return choose(_offsets((x.shape * 2)[-2:], x.device) <= k, x, False)


def triu(x: ArrayLike, /, k: int = 0) -> ndarray:
    x = asarray(x)
    return choose(_offsets((x.shape * 2)[-2:], x.device) >= k, x, False)


def diag(v: ArrayLike, k: int = 0) -> ndarray:
    v = asarray(v)
    if v.ndim not in (1, 2):
        raise ValueError("Input must be 1- or 2-d.")
    if v.ndim == 2:
        return diagonal(v, k)
    matrix = zeros((len(v) + abs(k),) * 2, v.dtype, device=v.device)
    writable_diagonal(matrix, k, 0, 1)[...] = v
    return matrix


def fill_diagonal(a: ndarray, val: ArrayLike) -> None:
    """Of a matrix. With a number, it fuses with whatever makes the matrix."""
    if a.ndim != 2:
        raise ValueError(f"The array must be a matrix, but has the shape {a.shape}.")
    if getattr(val, "shape", ()) or isinstance(val, list | tuple):
        writable_diagonal(a, 0, 0, 1)[...] = val
    else:
        a[_offsets(a.shape, a.device) == 0] = val


def meshgrid(*arrays: ArrayLike, indexing: str = "xy", sparse: bool = False) -> tuple[ndarray, ...]:
    if indexing not in ("xy", "ij"):
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    axes = [1, 0, *range(2, len(arrays))] if indexing == "xy" and len(arrays) > 1 else range(len(arrays))
    lines = [
        reshape(line, [line.size if each == axis else 1 for each in range(len(arrays))])
        for axis, line in zip(axes, as_arrays(*arrays), strict=True)
    ]
    return tuple(each.copy() for each in (lines if sparse else broadcast_arrays(*lines)))
