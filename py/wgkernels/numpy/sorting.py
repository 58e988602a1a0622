"""Stable sorts, by the merge sort of TopK, and the functions of sets that build on them."""

from __future__ import annotations

from typing import Any, NamedTuple

from wgkernels.numpy.array_class import ArrayLike, ndarray
from wgkernels.numpy.axes import one_axis
from wgkernels.numpy.conversion import as_arrays, asarray
from wgkernels.numpy.creation import full, positions, zeros_like
from wgkernels.numpy.joining import concat, roll
from wgkernels.numpy.lazy.chains import call_package
from wgkernels.numpy.scans import cumsum
from wgkernels.numpy.searching import flatnonzero, searchsorted
from wgkernels.numpy.shapes import atleast_1d, reshape
from wgkernels.numpy.taking import take, take_along_axis
from wgkernels.numpy.ufuncs import isnan


class UniqueAll(NamedTuple):
    values: ndarray
    indices: ndarray
    inverse_indices: ndarray
    counts: ndarray


class UniqueCounts(NamedTuple):
    values: ndarray
    counts: ndarray


class UniqueInverse(NamedTuple):
    values: ndarray
    inverse_indices: ndarray


def sort(
    x: ArrayLike, /, axis: int | None = -1, kind: str | None = None, *, descending: bool = False, stable: bool = True
) -> ndarray:
    """NaN counts as the greatest. It is stable whatever `kind` and `stable` say."""
    x, axis = _with_axis(asarray(x), axis)
    if x.dtype.kind == "c":
        return take_along_axis(x, argsort(x, axis, descending=descending), axis)
    return _top(x, axis, descending, "Values").astype(x.dtype, copy=False) if x.size else x.copy()


def argsort(
    x: ArrayLike, /, axis: int | None = -1, kind: str | None = None, *, descending: bool = False, stable: bool = True
) -> ndarray:
    x, axis = _with_axis(atleast_1d(x), axis)
    if x.dtype.kind != "c":
        return _top(x, axis, descending, "Indices").astype(int) if x.size else zeros_like(x, int)
    order = argsort(x.imag, axis, descending=descending)
    return take_along_axis(order, argsort(take_along_axis(x.real, order, axis), axis, descending=descending), axis)


def _with_axis(x: ndarray, axis: int | None) -> tuple[ndarray, int]:
    return (reshape(x, -1), 0) if axis is None else (x, one_axis(axis, x.ndim))


def _top(x: ndarray, axis: int, descending: bool, output: str) -> ndarray:
    keys = x.astype(int) if x.dtype.kind != "f" and x.itemsize < 4 else x
    result = keys._type.with_dtype("int64") if output == "Indices" else keys._type
    settings = {"K": x.shape[axis], "axis": axis, "largest": int(descending)}
    return ndarray._of(call_package("ai.onnx.TopK", {"X": keys._read()}, output, result, **settings))


def unique_all(x: ArrayLike, /) -> UniqueAll:
    """Sorted, with each NaN on its own. It waits for the GPU, to learn how many there are."""
    return _unique(asarray(x), equal_nan=False)


def unique_counts(x: ArrayLike, /) -> UniqueCounts:
    values, _, _, counts = unique_all(x)
    return UniqueCounts(values, counts)


def unique_inverse(x: ArrayLike, /) -> UniqueInverse:
    values, _, inverse_indices, _ = unique_all(x)
    return UniqueInverse(values, inverse_indices)


def unique_values(x: ArrayLike, /) -> ndarray:
    return unique_all(x).values


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    *,
    equal_nan: bool = True,
) -> Any:
    values, *others = _unique(asarray(ar), equal_nan)
    asked = [
        each for each, is_asked in zip(others, (return_index, return_inverse, return_counts), strict=True) if is_asked
    ]
    return (values, *asked) if asked else values


def _unique(x: ndarray, equal_nan: bool) -> UniqueAll:
    flat = reshape(x, -1)
    order = argsort(flat)
    ordered = flat[order]
    differs = ordered != (previous := roll(ordered, 1))
    if equal_nan:
        differs &= ~(isnan(ordered) & isnan(previous))
    is_first = differs | (positions(x.size, x.device) == 0)
    starts, inverse = flatnonzero(is_first), zeros_like(order)
    inverse[order] = cumsum(is_first) - 1
    ends = concat([starts, full(1, x.size, int, device=x.device)])[1:]
    return UniqueAll(ordered[starts], order[starts], reshape(inverse, x.shape), ends - starts)


def isin(x1: ArrayLike, x2: ArrayLike, /, *, invert: bool = False) -> ndarray:
    elements, tests = as_arrays(x1, x2)
    if not tests.size:
        return full(elements.shape, invert, bool, device=elements.device)
    tests = sort(tests, None)
    return (take(tests, searchsorted(tests, elements), mode="clip") == elements) != bool(invert)
