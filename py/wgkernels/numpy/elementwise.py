"""The elementwise functions that are not NumPy's ufuncs."""

from __future__ import annotations

import operator
from typing import Any

from wgkernels.numpy.array_class import ArrayLike, ndarray
from wgkernels.numpy.conversion import as_arrays, asarray, copy
from wgkernels.numpy.data_types import finfo, iinfo
from wgkernels.numpy.lazy.chains import alias
from wgkernels.numpy.lazy.elementwise import filled, loop
from wgkernels.numpy.lazy.views import by_axes
from wgkernels.numpy.operands import applied
from wgkernels.numpy.ufunc_table import WHERE
from wgkernels.numpy.ufuncs import arctan2, delivered, isfinite, isnan, maximum, minimum, rad2deg, rint

_REAL, _IMAGINARY = loop("a.x", ["complex64"], "float32"), loop("a.y", ["complex64"], "float32")
_COMPLEX = loop("vec2(a, b)", ["float32", "float32"], "complex64")


def choose(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike) -> ndarray:
    return ndarray._of(applied(WHERE, condition, x1, x2))


def real(x: ArrayLike, /) -> ndarray:
    """Of complex numbers, a read-only copy. Assign to `array.real` to change them."""
    x = asarray(x)
    return _read_only(ndarray._of(applied(_REAL, x))) if x.dtype.kind == "c" else x


def imag(x: ArrayLike, /) -> ndarray:
    x = asarray(x)
    return _read_only(ndarray._of(applied(_IMAGINARY, x) if x.dtype.kind == "c" else filled(x._type, 0)))


def _read_only(x: ndarray) -> ndarray:
    """NumPy would give a view, so a write must not be lost in silence."""
    return x._view(by_axes(x._type, x.shape, range(x.ndim)), is_writable=False) if x.shape else x


def from_parts(real: ArrayLike, imaginary: ArrayLike) -> ndarray:
    """Complex numbers. Unlike `real + 1j * imaginary`, it keeps an infinite part apart."""
    return ndarray._of(applied(_COMPLEX, real, imaginary))


def angle(z: ArrayLike, deg: bool = False) -> ndarray:
    z = asarray(z)
    radians = arctan2(imag(z), real(z))
    return rad2deg(radians) if deg else radians


def clip(
    x: ArrayLike,
    /,
    min: ArrayLike = None,
    max: ArrayLike = None,
    out: ndarray | None = None,
    *,
    a_min: ArrayLike = None,
    a_max: ArrayLike = None,
) -> ndarray:
    """`a_min` and `a_max` are NumPy's names for the bounds."""
    result = x = asarray(x)
    min, max = a_min if min is None else min, a_max if max is None else max
    if x.dtype.kind in "iu":  # A bound that the dtype cannot hold has nothing to do.
        min = None if type(min) is int and min <= iinfo(x).min else min
        max = None if type(max) is int and max >= iinfo(x).max else max
    if min is not None:
        result = maximum(result, min)
    if max is not None:
        result = minimum(result, max)
    result = copy(x) if result is x else result
    return result if out is None else delivered(result._read(), out)


def round(x: ArrayLike, /, decimals: int = 0) -> ndarray:
    """A tie goes to the even neighbour."""
    x, scale = asarray(x), 10 ** abs(operator.index(decimals))
    if x.dtype.kind in "biu":
        if decimals >= 0:
            return copy(x)
        wide = x.astype("int64")
        quotient, rest = wide // scale, wide % scale
        return asarray((quotient + (2 * rest + quotient % 2 > scale)) * scale, x.dtype)
    return rint(x * scale) / scale if decimals > 0 else rint(x / scale) * scale if decimals else rint(x)


def nan_to_num(x: ArrayLike, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None) -> ndarray:
    x = asarray(x)
    if x.dtype.kind == "c":
        return from_parts(*(nan_to_num(part, nan=nan, posinf=posinf, neginf=neginf) for part in (x.real, x.imag)))
    if x.dtype.kind != "f":
        return copy(x)
    high, low = finfo(x).max if posinf is None else posinf, finfo(x).min if neginf is None else neginf
    return choose(isfinite(x), x, choose(isnan(x), nan, choose(x > 0, high, low))).astype(x.dtype, copy=False)


def isclose(a: ArrayLike, b: ArrayLike, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> ndarray:
    a, b = as_arrays(a, b)
    close: ndarray = ((abs(a - b * 1.0) <= atol + rtol * abs(b * 1.0)) & isfinite(b)) | (a == b)
    return close | (isnan(a) & isnan(b)) if equal_nan else close


def as_pairs(z: ndarray) -> ndarray:
    """Complex numbers as float32, with a last axis for the two parts. Only read the result, and at once."""
    return ndarray._of(alias(z._read(), z._type.with_dtype("float32").with_shape((*z.shape, 2))))


def from_pairs(pairs: ndarray) -> ndarray:
    """The reverse of `as_pairs`, for an array that nothing else has."""
    return ndarray._of(alias(pairs._read(), pairs._type.with_shape(pairs.shape[:-1]).with_dtype("complex64")))
