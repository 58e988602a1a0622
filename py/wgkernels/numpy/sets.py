"""Distinct values and membership, by sorting."""

from __future__ import annotations

from typing import Any, NamedTuple

from wgkernels.numpy.array_class import ArrayLike, ndarray
from wgkernels.numpy.conversion import as_arrays, asarray
from wgkernels.numpy.creation import full, positions, zeros_like
from wgkernels.numpy.joining import concat, roll
from wgkernels.numpy.scans import cumsum
from wgkernels.numpy.searching import flatnonzero, searchsorted
from wgkernels.numpy.shapes import reshape
from wgkernels.numpy.sorting import argsort, sort
from wgkernels.numpy.taking import take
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
