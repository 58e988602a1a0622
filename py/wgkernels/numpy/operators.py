"""Python's operators on arrays. They run for every statement of a loop, so the usual operands take a short way."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numpy as np

from wgkernels.gpu.tensor import Tensor
from wgkernels.numpy.lazy.elementwise import converted, elementwise_step
from wgkernels.numpy.lazy.model import Lazy
from wgkernels.numpy.lazy.recording import record
from wgkernels.numpy.memory import Memory
from wgkernels.numpy.operands import applied
from wgkernels.numpy.ufunc_table import UFUNCS

A = TypeVar("A", bound=Memory)

OPERANDS = (Memory, Tensor, int, float, complex, np.generic, np.ndarray, list, tuple, range)

_new = object.__new__


def binary(name: str, *, reflected: bool = False) -> Callable[[A, Any], A]:
    ufunc, takes_floats = UFUNCS[name], name != "power"

    def operate(self: A, other: Any) -> A:
        kind = type(other)
        if kind is self.__class__ and not reflected:
            step, _ = elementwise_step(ufunc, self._type, other._type)
            lazy = record(step, (self._lazy or self._read(), other._lazy or other._read()))
        elif takes_floats and (kind is float or (kind is int and self._type.dtype == "float32")):
            types = (kind, self._type) if reflected else (self._type, kind)
            step, ((_, encode),) = elementwise_step(ufunc, *types)
            lazy = record(step, (self._lazy or self._read(),), encode(other))
        elif isinstance(other, OPERANDS):
            lazy = applied(ufunc, other, self) if reflected else applied(ufunc, self, other)
        else:
            return NotImplemented  # type: ignore[no-any-return]
        result = _new(self.__class__)
        result._lazy = lazy
        result._type = lazy.type
        result._place = None
        return result

    return operate


def in_place(operate: Callable[[A, Any], A]) -> Callable[[A, Any], A]:
    def update(self: A, other: Any) -> A:
        result = operate(self, other)
        # What would be one of NumPy's scalars does not change either.
        if result is NotImplemented or (self._place is None and not self._type.shape):
            return result
        store(self, result._read())
        return self

    return update


def store(target: Memory, result: Lazy) -> None:
    """As NumPy's `out`. No other array has the result."""
    if result.type is not target._type:
        if not _is_same_kind(result.type.dtype, target._type.dtype):
            raise TypeError(f"Cannot cast the result from {result.type.dtype} to {target._type.dtype} in place.")
        if len(result.type.shape) > len(target._type.shape):
            raise ValueError(f"An output of shape {target._type.shape} cannot hold the shape {result.type.shape}.")
    target._assign(converted(result, target._type.dtype), is_new=True)


@cache
def _is_same_kind(source: str, target: str) -> bool:
    return bool(np.can_cast(source, target, "same_kind"))
