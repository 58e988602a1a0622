"""A tensor's shape and dtype, without its data."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

from wgkernels.arrays import dtype_name
from wgkernels.errors import CallError
from wgkernels.tracing import Traced, is_whole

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


def reshaped(spec: Spec, shape: tuple[Any, ...]) -> Spec:
    """`shape` is dimensions, or one list of them. One dimension may be -1."""
    dims: list[Any] = list(shape[0]) if len(shape) == 1 and isinstance(shape[0], Iterable) else list(shape)
    if dims.count(-1) == 1:
        others = math.prod(as_shape([dim for dim in dims if dim != -1], "the shape"))
        dims[dims.index(-1)] = spec.size // others if others else -1
    result = Spec.trusted(as_shape(dims, "the shape"), spec.dtype)
    if result.size != spec.size:
        raise CallError(f"Cannot reshape {spec} to {shape[0] if len(shape) == 1 else shape}.")
    return result


def as_shape(value: Any, what: str) -> Shape:
    try:
        dims = tuple(value) if isinstance(value, Iterable) else (value,)
        shape: tuple[Any, ...] = tuple(
            [dim if type(dim) is Traced and is_whole(dim) else operator.index(dim) for dim in dims]
        )
    except TypeError:
        dims = shape = (-1,)
    if [dim for dim in shape if dim < 0] or bool in map(type, dims) or isinstance(value, str | dict):
        raise CallError(f"{what} must be a list of whole numbers, none negative, but is {value!r:.80}.")
    if len(shape) > MAX_RANK:
        raise CallError(f"{what} has {len(shape)} dimensions; the limit is {MAX_RANK}.")
    return shape
