"""Sums, extremes and moments along axes. Each is one dispatch with the chain before it, or two for few long lines."""

from __future__ import annotations

import builtins
import math
from functools import cache
from typing import Any

from wgkernels.numpy.array_class import ArrayLike, ndarray
from wgkernels.numpy.axes import Axes, one_axis, some_axes
from wgkernels.numpy.conversion import as_arrays, asarray
from wgkernels.numpy.data_types import iinfo
from wgkernels.numpy.elementwise import choose, isclose
from wgkernels.numpy.lazy.elementwise import Loop, apply, counted, loop
from wgkernels.numpy.lazy.reducing import Fold, reduced
from wgkernels.numpy.promotion import DTYPES, dtype_name, inexact
from wgkernels.numpy.shapes import diagonal
from wgkernels.numpy.ufunc_table import UFUNCS
from wgkernels.numpy.ufuncs import isnan, sqrt

_ANY, _ALL = Fold(UFUNCS["logical_or"], False, "bool", "bool"), Fold(UFUNCS["logical_and"], True, "bool", "bool")
_FIRST_OF_BEST = Fold(UFUNCS["maximum"], -(2**63), "int64", "int32", "i32(~a.x)")


def _reduce(x: ndarray, fold: Fold, axis: Axes, keepdims: bool) -> ndarray:
    return x._of(reduced(x._lazy or x._read(), fold, some_axes(axis, len(x._type.shape)), bool(keepdims)))


def total_dtype(x: ndarray, dtype: Any) -> str:
    """Narrow integers are summed in 32 bits."""
    if dtype is not None:
        return dtype_name(dtype)
    own = DTYPES[x._type.dtype]
    return x._type.dtype if own.kind in "fc" or own.itemsize >= 4 else "uint32" if own.kind == "u" else "int32"


@cache
def folding(name: str, identity: Any, dtype: str, finish: str = "a") -> Fold:
    return Fold(UFUNCS[name], identity, "float32" if dtype == "float16" else dtype, dtype, finish)


def sum(x: ArrayLike, /, axis: Axes = None, dtype: Any = None, *, keepdims: bool = False) -> ndarray:
    x = asarray(x)
    return _reduce(x, folding("add", 0, total_dtype(x, dtype)), axis, keepdims)


def prod(x: ArrayLike, /, axis: Axes = None, dtype: Any = None, *, keepdims: bool = False) -> ndarray:
    x = asarray(x)
    return _reduce(x, folding("multiply", 1, total_dtype(x, dtype)), axis, keepdims)


def mean(x: ArrayLike, /, axis: Axes = None, dtype: Any = None, *, keepdims: bool = False) -> ndarray:
    x = asarray(x)
    name = inexact(x._type.dtype) if dtype is None else dtype_name(dtype)
    if name != inexact(name):
        return (sum(x, axis, name, keepdims=keepdims) / _count(x, axis)).astype(name)
    finish = "over_real(a, f32(b))" if name == "complex64" else "divide(a, f32(b))"
    return _reduce(x, folding("add", 0, name, finish), axis, keepdims)


def _count(x: ndarray, axis: Axes) -> int:
    return math.prod(x.shape[each] for each in some_axes(axis, x.ndim))


def var(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: Any = None,
    *,
    ddof: float = 0,
    correction: float = 0,
    keepdims: bool = False,
) -> ndarray:
    """`correction` is the array API's name for `ddof`."""
    if ddof and correction:
        raise ValueError("ddof and correction can't be provided simultaneously.")
    x = asarray(x, dtype)
    wide = x.astype("complex64" if x.dtype.kind == "c" else "float32", copy=False)
    offsets = wide - mean(wide, axis, keepdims=True)
    squares = offsets.real**2 + offsets.imag**2 if x.dtype.kind == "c" else offsets**2
    result = sum(squares, axis, keepdims=keepdims) / builtins.max(_count(x, axis) - ddof - correction, 0)
    return result.astype(x.dtype) if x.dtype == "float16" else result


def std(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: Any = None,
    *,
    ddof: float = 0,
    correction: float = 0,
    keepdims: bool = False,
) -> ndarray:
    return sqrt(var(x, axis, dtype, ddof=ddof, correction=correction, keepdims=keepdims))


def max(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> ndarray:
    return _extreme("maximum", asarray(x), axis, keepdims)


def min(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> ndarray:
    return _extreme("minimum", asarray(x), axis, keepdims)


amax, amin = max, min


def _extreme(name: str, x: ndarray, axis: Axes, keepdims: bool) -> ndarray:
    if not x._type.size and not _count(x, axis):
        raise ValueError(f"zero-size array to reduction operation {name} which has no identity")
    return _reduce(x, _extreme_fold(name, x._type.dtype), axis, keepdims)


@cache
def _extreme_fold(name: str, dtype: str) -> Fold:
    ends: tuple[Any, Any] = (iinfo(dtype).min, iinfo(dtype).max) if "int" in dtype else (-math.inf, math.inf)
    end = name == "minimum" if dtype == "bool" else ends[name == "minimum"]
    return folding(name, complex(end, end) if dtype == "complex64" else end, dtype)


def ptp(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> ndarray:
    a = asarray(a)
    return max(a, axis, keepdims=keepdims) - min(a, axis, keepdims=keepdims)


def argmax(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> ndarray:
    return _place_of_extreme("maximum", asarray(x), axis, keepdims)


def argmin(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> ndarray:
    return _place_of_extreme("minimum", asarray(x), axis, keepdims)


def _place_of_extreme(name: str, x: ndarray, axis: int | None, keepdims: bool) -> ndarray:
    """A value's rank and its index make one int64, whose greatest is the first of the best."""
    shape = x._type.shape
    axis = None if axis is None else one_axis(axis, len(shape))
    if 0 in (shape if axis is None else shape[axis : axis + 1]):
        raise ValueError(f"attempt to get arg{name[:3]} of an empty sequence")
    if x._type.dtype in ("int64", "complex64"):
        x, name = (x == _extreme(name, x, axis, True)) | isnan(x), "maximum"
    index = counted(x._type, shape if axis is None else (shape[axis], *(1,) * (len(shape) - 1 - axis)))
    return _reduce(x._of(apply(_ranking(name, x._type.dtype), x._read(), index)), _FIRST_OF_BEST, axis, keepdims)


@cache
def _ranking(name: str, dtype: str) -> Loop:
    is_float = dtype.startswith("float")
    rank = "u32(place_in_order(a))" if is_float else "(a ^ 0x80000000u)" if dtype == "uint32" else "u32(a)"
    rank = f"~{rank}" if name == "minimum" else rank
    return loop(
        f"vec2(~b, {f'select({rank}, 0x7fffffff, is_nan(a))' if is_float else rank})", [dtype, "uint32"], "int64"
    )


def any(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> ndarray:
    return _reduce(asarray(x), _ANY, axis, keepdims)


def all(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> ndarray:
    return _reduce(asarray(x), _ALL, axis, keepdims)


def count_nonzero(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> ndarray:
    return sum(asarray(x, bool), axis, keepdims=keepdims)


def nansum(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> ndarray:
    a = asarray(a)
    return sum(choose(isnan(a), False, a), axis, keepdims=keepdims)


def nanmean(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> ndarray:
    a = asarray(a)
    return nansum(a, axis, keepdims=keepdims) / sum(~isnan(a), axis, keepdims=keepdims)


def trace(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> ndarray:
    return sum(diagonal(a, offset, axis1, axis2), -1, dtype)


def allclose(a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
    return bool(all(isclose(a, b, rtol, atol, equal_nan)))


def array_equal(a1: ArrayLike, a2: ArrayLike) -> bool:
    a1, a2 = as_arrays(a1, a2)
    return a1.shape == a2.shape and bool(all(a1 == a2))
