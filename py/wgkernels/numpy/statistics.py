"""Counts, ranks and averages."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from wgkernels.numpy.array_class import ArrayLike, ndarray
from wgkernels.numpy.axes import Axes, some_axes
from wgkernels.numpy.checks import provided
from wgkernels.numpy.conversion import as_arrays, asarray
from wgkernels.numpy.creation import linspace, positions, zeros
from wgkernels.numpy.elementwise import choose, clip
from wgkernels.numpy.joining import stack, vstack
from wgkernels.numpy.lazy.assignment import scattered
from wgkernels.numpy.lazy.chains import call_package
from wgkernels.numpy.lazy.elementwise import converted, filled
from wgkernels.numpy.promotion import inexact
from wgkernels.numpy.reading import read_now
from wgkernels.numpy.searching import searchsorted
from wgkernels.numpy.shapes import atleast_2d, broadcast_to, diagonal, moveaxis, reshape
from wgkernels.numpy.sorting import sort
from wgkernels.numpy.ufuncs import isfinite, isnan, sqrt
from wgkernels.wording import listing

_FEW_BINS = 64
_METHODS = {
    "linear": np.asarray,
    "lower": np.floor,
    "higher": np.ceil,
    "nearest": np.round,
    "midpoint": lambda place: (np.floor(place) + np.ceil(place)) / 2,
}


def bincount(x: ArrayLike, /, weights: ArrayLike = None, minlength: int = 0) -> ndarray:
    """It waits for the GPU, since the greatest value decides the length."""
    x = asarray(x)
    if x.ndim != 1:
        raise ValueError(f"bincount takes an array with one axis, not the shape {x.shape}.")
    if x.dtype.kind not in "biu" and x.size:
        raise TypeError(f"bincount takes integers, not {x.dtype}.")
    cure = "They decide a shape. Use `histogram(x, bins=count, range=(0, count))`."
    least, greatest = map(int, read_now(stack([x.min(), x.max()]), cure)) if x.size else (0, -1)
    if least < 0 or operator.index(minlength) < 0:
        raise ValueError("bincount takes no negative numbers.")
    return _tally(x.astype(int), max(greatest + 1, minlength), weights)


def _tally(bins: ndarray, count: int, weights: ArrayLike) -> ndarray:
    """How many of `bins` have each value below `count`, or their weight."""
    if weights is not None and (weights := asarray(weights, float, device=bins.device)).shape != bins.shape:
        raise ValueError(f"The weights must have the shape {bins.shape}, not {weights.shape}.")
    totals = zeros(count, int if weights is None else float, device=bins.device)
    if not bins.size:
        return totals
    if weights is None:
        one = filled(totals._type.with_shape(()), 1)
        return ndarray._of(scattered(totals._read(), converted(bins._read(), "uint32"), one, "atomicAdd"))
    bins, weights = reshape(bins, -1), reshape(weights, -1)
    if count <= _FEW_BINS:
        return choose(bins[:, None] == positions(count, bins.device), weights[:, None], 0).sum(0)
    inputs = {"data": totals._read(), "indices": bins._read(), "updates": weights._read()}
    return ndarray._of(call_package("ai.onnx.ScatterElements", inputs, "output", totals._type, reduction="add"))


def histogram(
    a: ArrayLike,
    bins: ArrayLike = 10,
    range: Sequence[float] | None = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[ndarray, ndarray]:
    """`bins` is a count or the edges."""
    a = asarray(a)
    edges = _edges(a, bins, range)
    count = edges.size - 1
    found = choose(a == edges[-1], count - 1, searchsorted(edges, a, "right") - 1)
    counts = _tally(choose(found < 0, count, found), count + 1, weights)[:count]
    return counts / (edges[1:] - edges[:-1]) / counts.sum() if density else counts, edges


def _edges(a: ndarray, bins: ArrayLike, ends: Sequence[float] | None) -> ndarray:
    if isinstance(bins, str):
        raise ValueError(f"bins must be a count or the edges. Estimators such as {bins!r} are not available.")
    if not isinstance(bins, int | np.integer):
        if not isinstance(bins, ndarray) and (np.diff(bins) < 0).any():
            raise ValueError("`bins` must increase monotonically, when an array")
        return asarray(bins, device=a.device)
    if bins < 1:
        raise ValueError("`bins` must be positive, when an integer")
    if ends is None and a.size:
        low, high = a.min().astype(float), a.max().astype(float)
        low = provided(low, isfinite(low) & isfinite(high), "The range of a histogram's values is not finite.")
        margin = (low == high) * 0.5
        return asarray(linspace(low - margin, high + margin, bins + 1))
    return asarray(np.histogram_bin_edges([], bins, None if ends is None else (ends[0], ends[1])), device=a.device)


def quantile(a: ArrayLike, q: Any, axis: Axes = None, *, method: str = "linear", keepdims: bool = False) -> ndarray:
    """`q` is on the host."""
    a, shares = asarray(a), np.asarray(q, float)
    if method not in _METHODS:
        raise ValueError(f"method must be {listing(map(repr, _METHODS), 'or')}, not {method!r}.")
    if not ((shares >= 0) & (shares <= 1)).all():
        raise ValueError("Quantiles must be in the range [0, 1], and percentiles in [0, 100].")
    axes = some_axes(axis, a.ndim)
    kept = [1 if each in axes else size for each, size in enumerate(a.shape) if keepdims or each not in axes]
    count, dtype = math.prod(a.shape[each] for each in axes), inexact(a._type.dtype)
    if not count:
        return zeros((*shares.shape, *kept), dtype, device=a.device) + math.nan
    lines = moveaxis(sort(reshape(moveaxis(a, axes, range(-len(axes), 0)), (*kept, count))), -1, 0)
    place = _METHODS[method](shares * (count - 1))  # type: ignore[operator]
    result = lines[np.floor(place).astype(int)]
    if method in ("linear", "midpoint"):
        result, above = result.astype(dtype), lines[np.ceil(place).astype(int)].astype(dtype)
        share = asarray(np.reshape(place % 1, shares.shape + (1,) * len(kept)), dtype, device=a.device)
        result = choose(result == above, above, result * (1 - share) + above * share)
    return choose(isnan(lines[-1]), lines[-1], result)


def percentile(a: ArrayLike, q: Any, axis: Axes = None, *, method: str = "linear", keepdims: bool = False) -> ndarray:
    return quantile(a, np.asarray(q) / 100, axis, method=method, keepdims=keepdims)


def median(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> ndarray:
    return quantile(a, 0.5, axis, keepdims=keepdims)


def average(a: ArrayLike, axis: int | None = None, weights: ArrayLike = None, *, keepdims: bool = False) -> ndarray:
    if weights is None:
        return asarray(a).mean(axis, keepdims=keepdims)
    values, shares = as_arrays(a, weights)
    if shares.shape != values.shape:
        if axis is None or shares.shape != (values.shape[axis],):
            raise ValueError("The weights must have the array's shape, or lie along the axis.")
        shares = broadcast_to(moveaxis(shares[(..., *[None] * (values.ndim - 1))], 0, axis), values.shape)
    return (values * 1.0 * shares).sum(axis, keepdims=keepdims) / shares.sum(axis, keepdims=keepdims)


def cov(m: ArrayLike, y: ArrayLike = None, rowvar: bool = True, bias: bool = False, ddof: int | None = None) -> ndarray:
    tables = map(atleast_2d, as_arrays(m) if y is None else as_arrays(m, y))
    rows = vstack([table if rowvar or len(table) == 1 else table.T for table in tables])
    offsets = rows - rows.mean(1, keepdims=True)
    freedom = rows.shape[1] - ((0 if bias else 1) if ddof is None else ddof)
    return (offsets @ offsets.T.conj() / max(freedom, 0)).squeeze()


def corrcoef(x: ArrayLike, y: ArrayLike = None, rowvar: bool = True) -> ndarray:
    covariance = cov(x, y, rowvar)
    if not covariance.ndim:
        return covariance / covariance
    spread = sqrt(diagonal(covariance).real)
    correlation = covariance / spread[:, None] / spread
    return correlation if correlation.dtype.kind == "c" else clip(correlation, -1, 1)
