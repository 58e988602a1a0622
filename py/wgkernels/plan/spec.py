"""A tensor's shape and dtype, without its data."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

from wgkernels.arrays import dtype_name
from wgkernels.errors import CallError

MAX_RANK = 32

Shape = tuple[int, ...]


class _Fields(NamedTuple):
    shape: Shape
    dtype: str


class Spec(_Fields):
    """Stands in for data in `Kernel.explain`: `Spec((512, 768), "float16")`."""

    __slots__ = ()

    def __new__(cls, shape: int | Iterable[int], dtype: Any) -> Spec:
        return super().__new__(cls, as_shape(shape, "the shape"), dtype_name(dtype, "the dtype"))

    @classmethod
    def trusted(cls, shape: Shape, dtype: str) -> Spec:
        """Skips the checks, which are too slow for every call."""
        return tuple.__new__(cls, (shape, dtype))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


def as_shape(value: Any, what: str) -> Shape:
    try:
        dims = tuple(value) if isinstance(value, Iterable) else (value,)
        shape = tuple(map(operator.index, dims))
    except TypeError:
        dims = shape = (-1,)
    if min(shape, default=0) < 0 or bool in map(type, dims) or isinstance(value, str | dict):
        raise CallError(f"{what} must be a list of whole numbers, none negative, but is {value!r:.80}.")
    if len(shape) > MAX_RANK:
        raise CallError(f"{what} has {len(shape)} dimensions; the limit is {MAX_RANK}.")
    return shape
