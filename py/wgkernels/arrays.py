"""Turns what a caller passes as data into a NumPy array that a GPU can hold, or says why not."""

from __future__ import annotations

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from wgkernels.dtypes import TENSOR_DTYPES
from wgkernels.errors import CallError
from wgkernels.wording import listing

Array = np.ndarray[Any, np.dtype[Any]]

EXACT_IN_FLOAT32 = 2**24
"""From here on, float32 lacks some of the whole numbers."""

_EXACT_IN_FLOAT64 = 2**53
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
    """`value` as an array, without a copy where it is one. A literal takes the first of `dtypes` that suits it."""
    value = from_javascript(value)
    array = to_numpy(value, what)
    if is_literal(value):
        return cast_literals({what: array}, "", dtypes)[what]
    dtype_name(array.dtype, what)
    return array


def from_javascript(value: Any) -> Any:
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
        array = np.asarray(from_javascript(value))
    except CallError as error:
        raise CallError(f"{what}: {error}") from None
    except ValueError as error:
        raise CallError(f"{what} is not an array. Are its rows all of one length? NumPy says: {error}") from None
    if array.dtype.kind not in "biufc":
        if array.size and all(isinstance(item, int | float) for item in array.flat) and is_literal(value):
            raise CallError(f"{what} holds a whole number of more than 64 bits. Write it as a float.")
        raise CallError(f"{what} must be a Tensor, an array, a number or a list of numbers, not {reprlib.repr(value)}.")
    return array


def cast_literals(
    literals: Mapping[str, Array], prefix: str, dtypes: Sequence[str] | None, *, may_switch: bool = False
) -> dict[str, Array]:
    """The literals, by name, in the first of `dtypes` that suits them all. `prefix` starts a message.

    Where there is a choice, integers too large for float32 are refused: in an integer dtype, the size of one value
    would decide whether a quotient or a mean is truncated. With `may_switch`, the caller knows that it would not.
    """
    if dtypes is None:
        dtypes = _DEFAULTS_BY_KIND.get(np.result_type(*literals.values()).kind, ("int64",))
    elif len(dtypes) > 1:
        dtypes = _suitable(literals, prefix, dtypes, may_switch)
    for dtype in dtypes:
        casts = {name: cast for name, array in literals.items() if (cast := _cast(array, dtype)) is not None}
        if len(casts) == len(literals):
            return casts
    for name, array in literals.items():
        if all(_cast(array, dtype) is None for dtype in dtypes):
            raise CallError(f"{prefix}{name} has values that {listing(dtypes, 'or')} cannot hold.")
    raise CallError(f"{prefix}{listing(literals)} must share a dtype, but neither {listing(dtypes, 'nor')} holds them.")


def _suitable(literals: Mapping[str, Array], prefix: str, dtypes: Sequence[str], may_switch: bool) -> Sequence[str]:
    kinds = {array.dtype.kind for array in literals.values() if array.size}
    floats = [dtype for dtype in dtypes if dtype.startswith("float")]
    integers = [dtype for dtype in dtypes if "int" in dtype]
    if kinds == {"b"}:
        if "bool" in dtypes:
            return ["bool"]
        if dtypes[0] in integers:
            raise CallError(f"{prefix}{listing(literals)} must hold integers, not True and False.")
    suitable = floats if floats and "f" in kinds else dtypes
    for name, array in literals.items():
        if array.dtype.kind not in "iu" or not array.size:
            continue
        first = next((dtype for dtype in suitable if dtype in floats or _cast(array, dtype) is not None), "")
        if first == "bool":
            cure = "Write True and False, or floats such as 0.0."
            raise CallError(f"{prefix}{name} means one thing as bools and another as numbers. {cure}")
        if integers and first in floats and (large := _too_large(array, first, "f" in kinds)):
            if may_switch and "f" not in kinds:
                return sorted(integers, key=lambda dtype: dtype != "int32")
            raise CallError(
                f"{prefix}{name} holds {large}, which is too large to compute with exactly in {first}. "
                "Pass an array of int32 or int64 to compute in integers, or write floats."
            )
    return suitable


def refuse_rounded_integers(literals: Mapping[str, Array], prefix: str, dtype: str) -> None:
    for name, array in literals.items():
        is_converted = dtype.startswith("float") and array.dtype.kind in "iu" and array.size
        if is_converted and (large := _too_large(array, dtype, among_floats=True)):
            cure = "Cast the other input to integers, or write a float."
            raise CallError(f"{prefix}{name} holds {large}, which {dtype} cannot hold exactly. {cure}")


def _too_large(integers: Array, dtype: str, among_floats: bool) -> int:
    """One that `dtype` would round or, if the result should be whole too, whose neighbour it would. Otherwise 0."""
    limit = EXACT_IN_FLOAT32 if dtype == "float32" else 2**11
    if -limit < int(integers.min()) and int(integers.max()) < limit:
        return 0
    with np.errstate(over="ignore"):
        pairs = zip(integers.ravel().tolist(), integers.astype(dtype).ravel().tolist(), strict=True)
    return next((int(given) for given, held in pairs if (given != held if among_floats else abs(given) >= limit)), 0)


def _cast(array: Array, dtype: str) -> Array | None:
    """None unless `dtype` holds the values. A float may round them, but not to an infinity."""
    if array.dtype.kind == "c" and dtype != "complex64":
        return None
    with np.errstate(all="ignore"):
        cast = array.astype(dtype)
    if cast.dtype.kind in "fc":
        holds = np.isfinite(cast).tobytes() == np.isfinite(array).tobytes()  # Quicker than array_equal for a scalar.
    else:  # Beside a float in one list, a large integer has already been rounded.
        holds = np.array_equal(cast, array) and not (
            array.dtype.kind == "f" and (abs(array) >= _EXACT_IN_FLOAT64).any()
        )
    return cast if holds else None


def narrow(array: Array, form: str, narrowing: str | None, what: str) -> Array:
    """int64 values brought into the range of `form`, by a port's rule."""
    bounds = np.iinfo(form)
    if narrowing == "saturating":
        return np.clip(array, bounds.min, bounds.max, order="C")
    for extreme in (int(array.min(initial=0)), int(array.max(initial=0))):
        if not bounds.min <= extreme <= bounds.max:
            raise CallError(f"{what} holds {extreme}, which is outside the range of {form}.")
    return array
