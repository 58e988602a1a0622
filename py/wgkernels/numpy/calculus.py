"""Differences, interpolation and convolution of sampled functions."""

from __future__ import annotations

from functools import partial

from wgkernels.numpy.array_class import ArrayLike, ndarray
from wgkernels.numpy.axes import Axes, along, one_axis, some_axes
from wgkernels.numpy.conversion import as_arrays, asarray
from wgkernels.numpy.creation import positions
from wgkernels.numpy.data_types import result_type
from wgkernels.numpy.elementwise import choose
from wgkernels.numpy.joining import concat, pad
from wgkernels.numpy.promotion import inexact
from wgkernels.numpy.searching import searchsorted
from wgkernels.numpy.shapes import atleast_1d, broadcast_to, moveaxis
from wgkernels.numpy.taking import take
from wgkernels.numpy.ufuncs import isnan


def diff(x: ArrayLike, /, n: int = 1, axis: int = -1, prepend: ArrayLike = None, append: ArrayLike = None) -> ndarray:
    result = asarray(x)
    if n < 0 or not result.ndim:
        raise ValueError("diff takes an order that is not negative, and an array with at least one axis.")
    axis = one_axis(axis, result.ndim)
    if n and not (prepend is append is None):
        parts = as_arrays(*(part for part in (prepend, result, append) if part is not None))
        edge = (*result.shape[:axis], 1, *result.shape[axis + 1 :])
        result = concat([part if part.ndim else broadcast_to(part, edge) for part in parts], axis)
    for _ in range(n):
        later, earlier = result[along(axis, slice(1, None))], result[along(axis, slice(-1))]
        result = later != earlier if result.dtype == bool else later - earlier
    return result


def gradient(
    f: ArrayLike, *spacings: ArrayLike, axis: Axes = None, edge_order: int = 1
) -> ndarray | tuple[ndarray, ...]:
    """A spacing is a number, or the coordinates along an axis."""
    values = asarray(f)
    values, axes = values.astype(inexact(values._type.dtype), copy=False), some_axes(axis, values.ndim)
    if len(spacings) not in (0, 1, len(axes)):
        raise TypeError("invalid number of arguments")
    if edge_order not in (1, 2):
        raise ValueError("'edge_order' must be 1 or 2")
    if any(values.shape[each] <= edge_order for each in axes):
        raise ValueError("Shape of array too small to calculate a numerical gradient.")
    pairs = zip(axes, (spacings or (1.0,)) * len(axes), strict=False)
    results = tuple(_derivative(values, each, spacing, edge_order) for each, spacing in pairs)
    return results[0] if len(results) == 1 else results


def _derivative(f: ndarray, axis: int, spacing: ArrayLike, edge_order: int) -> ndarray:
    """The slopes of parabolas through each three neighbours."""
    steps = asarray(spacing, device=f.device)
    if steps.shape not in ((), (f.shape[axis],)):
        raise ValueError("A spacing must be a number, or match the length of its axis.")
    is_even = not steps.ndim
    steps = steps.astype("int64") if steps.dtype.kind == "u" else steps
    steps = broadcast_to(steps, f.shape[axis] - 1) if is_even else diff(steps)
    steps = steps.astype(f.real.dtype)[(..., *[None] * (f.ndim - 1 - axis))]

    def part(x: ndarray, start: int | None, stop: int | None) -> ndarray:
        return x[(..., slice(start, stop), *[slice(None)] * (f.ndim - 1 - axis))]

    slopes = (part(f, 1, None) - part(f, None, -1)) / steps
    first, last, before, after = part(slopes, 0, 1), part(slopes, -1, None), part(steps, 0, -1), part(steps, 1, None)
    if is_even:  # The middle value has no part in it, even if it is NaN.
        inner = (part(f, 2, None) - part(f, None, -2)) / (2 * before)
    else:
        inner = (part(slopes, 0, -1) * after + part(slopes, 1, None) * before) / (before + after)
    if edge_order == 2:
        first, last = 2 * first - part(inner, 0, 1), 2 * last - part(inner, -1, None)
    return concat([first, inner, last], axis)


def trapezoid(y: ArrayLike, x: ArrayLike = None, dx: float = 1.0, axis: int = -1) -> ndarray:
    heights = moveaxis(y, axis, -1)
    if x is not None:
        x = asarray(x, device=heights.device)
    widths = dx if x is None else diff(x if x.ndim == 1 else moveaxis(x, axis, -1))
    return (widths * (heights[..., 1:] + heights[..., :-1]) / 2).sum(-1)


def interp(x: ArrayLike, xp: ArrayLike, fp: ArrayLike, left: ArrayLike = None, right: ArrayLike = None) -> ndarray:
    at, knots, values = (each.astype(result_type(each, "float32")) for each in as_arrays(x, xp, fp))
    if knots.ndim != 1 or knots.shape != values.shape or not knots.size:
        raise ValueError(f"xp and fp must be equally long and not empty, but are {knots.shape} and {values.shape}.")
    above, pick = searchsorted(knots, at, "right"), partial(take, mode="clip")
    start, low, high = pick(knots, above - 1), pick(values, above - 1), pick(values, above)
    between = low + (high - low) / (pick(knots, above) - start) * (at - start)
    result = choose((at == start) | (low == high), low, between)
    result = choose(at < knots[0], values[0] if left is None else left, result)
    result = choose(at > knots[-1], values[-1] if right is None else right, result)
    return choose(isnan(at), at, result)


def convolve(a: ArrayLike, v: ArrayLike, mode: str = "full") -> ndarray:
    """A direct sum."""
    signal, taps = sorted(map(atleast_1d, as_arrays(a, v)), key=len, reverse=True)
    if signal.ndim != 1 or taps.ndim != 1 or not taps.size:
        raise ValueError(
            f"convolve takes two arrays of one axis that are not empty, not {signal.shape} and {taps.shape}."
        )
    reach = len(taps) - 1
    margins = {"full": (reach, reach), "same": (reach - reach // 2, reach // 2), "valid": (0, 0)}
    if mode not in margins:
        raise ValueError(f"mode must be 'full', 'same' or 'valid', not {mode!r}.")
    padded = pad(signal, margins[mode])
    offsets = positions(len(padded) - reach, signal.device)[:, None] + positions(len(taps), signal.device)
    products = take(padded, offsets, mode="clip") * taps[::-1]
    return products.sum(-1, products.dtype)


def correlate(a: ArrayLike, v: ArrayLike, mode: str = "valid") -> ndarray:
    first, second = map(atleast_1d, as_arrays(a, v))
    if len(first) < len(second):
        return correlate(second, first, mode)[::-1].conj()
    return convolve(first, second[::-1].conj(), mode)
