"""Running sums and products."""

from __future__ import annotations

from typing import Any

from wgkernels.numpy.array_class import ArrayLike, ndarray
from wgkernels.numpy.axes import along, one_axis
from wgkernels.numpy.conversion import asarray
from wgkernels.numpy.elementwise import as_pairs, from_pairs
from wgkernels.numpy.joining import concat, pad
from wgkernels.numpy.lazy.chains import call_package
from wgkernels.numpy.reductions import total_dtype
from wgkernels.numpy.shapes import atleast_1d, reshape


def cumsum(a: ArrayLike, axis: int | None = None, dtype: Any = None) -> ndarray:
    return cumulative_sum(reshape(a, -1) if axis is None else a, axis=axis, dtype=dtype)


def cumprod(a: ArrayLike, axis: int | None = None, dtype: Any = None) -> ndarray:
    return cumulative_prod(reshape(a, -1) if axis is None else a, axis=axis, dtype=dtype)


def cumulative_sum(
    x: ArrayLike, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
) -> ndarray:
    return _scan("CumSum", atleast_1d(x), axis, dtype, 0 if include_initial else None)


def cumulative_prod(
    x: ArrayLike, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
) -> ndarray:
    return _scan("CumProd", atleast_1d(x), axis, dtype, 1 if include_initial else None)


def _scan(name: str, x: ndarray, axis: int | None, dtype: Any, initial: int | None) -> ndarray:
    if axis is None and x.ndim > 1:
        raise ValueError("For arrays which have more than one dimension, axis is required.")
    axis, x = one_axis(axis or 0, x.ndim), asarray(x, total_dtype(x, dtype))
    if not x.size:
        result = x.copy()
    elif x.dtype.kind != "c":
        result = _run(name, asarray(x, total_dtype(x, None)), axis).astype(x.dtype, copy=False)
    else:
        result = from_pairs(_run(name, as_pairs(x), axis)) if name == "CumSum" else _products_by_doubling(x, axis)
    if initial is None:
        return result
    return pad(result, [(int(each == axis), 0) for each in range(x.ndim)], constant_values=initial)


def _run(name: str, x: ndarray, axis: int) -> ndarray:
    return ndarray._of(call_package(f"ai.onnx.{name}", {"x": x._read()}, "y", x._type, axis=axis))


def _products_by_doubling(x: ndarray, axis: int) -> ndarray:
    x = x.copy()
    for level in range((x.shape[axis] - 1).bit_length()):
        reach = 1 << level
        later = x[along(axis, slice(reach, None))] * x[along(axis, slice(-reach))]
        x = concat([x[along(axis, slice(reach))], later], axis)
    return x
