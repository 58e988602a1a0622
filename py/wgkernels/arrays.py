"""Turns what a caller passes as data into a NumPy array that a GPU can hold, or says why not."""

from __future__ import annotations

import reprlib
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from wgkernels.dtypes import TENSOR_DTYPES
from wgkernels.errors import CallError
from wgkernels.wording import listing

Array = np.ndarray[Any, np.dtype[Any]]

_BYTE_ORDERS: tuple[Literal["<", ">"], ...] = ("<", ">")
# `dtype.name` runs Python code in NumPy, which is too slow for every call.
_NAMES = {np.dtype(name).newbyteorder(order): name for name in TENSOR_DTYPES for order in _BYTE_ORDERS}
_NEAREST_SUPPORTED = {"f": "float32", "c": "complex64", "u": "uint32"}
_DEFAULTS_BY_KIND = {"b": ("bool",), "i": ("int32", "int64"), "f": ("float32",), "c": ("complex64",)}


def dtype_name(dtype: Any, what: str) -> str:
    try:
        parsed = np.dtype(dtype)
    except (TypeError, ValueError):
        raise CallError(f"{what}: {dtype!r} is not a dtype.") from None
    if parsed in _NAMES:
        return _NAMES[parsed]
    if parsed.kind in _NEAREST_SUPPORTED:
        cure = f"Convert it with .astype(np.{_NEAREST_SUPPORTED[parsed.kind]})."
    else:
        cure = f"The dtypes are {listing(TENSOR_DTYPES)}."
    raise CallError(f"{what} is {parsed.name}, which WebGPU does not have. {cure}")


def is_literal(value: object) -> bool:
    """Python's numbers and lists have no dtype of their own."""
    return isinstance(value, int | float | complex | list | tuple | range)


def as_array(value: Any, what: str, dtypes: Sequence[str] | None = None) -> Array:
    """`value` as an array, without a copy where it is one. A literal takes the first of `dtypes` that holds it."""
    value = _from_javascript(value)
    array = to_numpy(value, what)
    if is_literal(value):
        return _cast_literal(array, what, dtypes or _DEFAULTS_BY_KIND.get(array.dtype.kind, ("int64",)))
    dtype_name(array.dtype, what)
    return array


def _from_javascript(value: Any) -> Any:
    """A typed array becomes a memoryview, and an `Array` a list."""
    return value.to_py() if hasattr(value, "to_py") else value


def to_numpy(value: Any, what: str) -> Array:
    """`value` as an array of numbers, of whatever dtype."""
    if type(value) is not np.ndarray:
        for kind in set(map(type, value)) if isinstance(value, list | tuple) else [type(value)]:
            if issubclass(kind, np.ndarray) and hasattr(kind, "filled"):
                raise CallError(
                    f"{what} is a masked array, and the GPU would ignore its mask. Pass array.filled(value)."
                )
            if hasattr(kind, "__await__"):
                raise CallError(f"{what} is a result that has not arrived yet. Put `await` before it.")
    try:
        array = np.asarray(_from_javascript(value))
    except CallError as error:
        raise CallError(f"{what}: {error}") from None
    except ValueError as error:
        raise CallError(f"{what} is not an array. Are its rows all of one length? NumPy says: {error}") from None
    if array.dtype.kind not in "biufc":
        raise CallError(f"{what} must be a Tensor, an array, a number or a list of numbers, not {reprlib.repr(value)}.")
    return array


def _cast_literal(array: Array, what: str, dtypes: Sequence[str]) -> Array:
    for dtype in dtypes:
        if array.dtype.kind == "c" and dtype != "complex64":
            continue
        with np.errstate(all="ignore"):
            cast = array.astype(dtype)
        may_round = cast.dtype.kind in "fc"
        if np.array_equal(np.isfinite(cast), np.isfinite(array)) if may_round else np.array_equal(cast, array):
            return cast
    raise CallError(f"{what} has values that {listing(dtypes, 'or')} cannot hold.")


def narrow(array: Array, form: str, narrowing: str | None, what: str) -> Array:
    """int64 values brought into the range of `form`, by a port's rule."""
    bounds = np.iinfo(form)
    if narrowing == "saturating":
        return np.clip(array, bounds.min, bounds.max, order="C")
    for extreme in (int(array.min(initial=0)), int(array.max(initial=0))):
        if not bounds.min <= extreme <= bounds.max:
            raise CallError(f"{what} holds {extreme}, which is outside the range of {form}.")
    return array
