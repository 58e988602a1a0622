"""An expression's parts. Types and steps are made once and compared by identity, which keeps a loop's step cheap."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal, TypeVar, cast

from wgkernels.errors import CallError
from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.storage import Storage
from wgkernels.graph.builder import Builder
from wgkernels.graph.model import Buffer, Value
from wgkernels.plan.spec import Shape, Spec
from wgkernels.tracing import Number

Maker = TypeVar("Maker", bound=Callable[..., object])

Emit = Callable[[Builder, list[Value], Sequence[Number]], Value]
"""Adds a step's calls to a graph, given its operands and its numbers."""

Role = Literal["leaf", "shared leaf", "alias", "free", "fusable", "copy", "stored"]
"""Others can see the memory of a shared leaf. An alias is its operand's memory. A free step costs nothing to repeat,
as a view or a fill does. The result of a stored one is in memory whatever reads it."""

_SHRINKING = 16
_SMALL = 4096


def remembered(maker: Maker) -> Maker:
    """For what makes types or steps."""
    return cast("Maker", lru_cache(maxsize=2048)(maker))


class ArrayType:
    __slots__ = ("dtype", "runtime", "shape", "size", "spec")

    def __init__(self, shape: Shape, dtype: str, runtime: Runtime) -> None:
        self.shape, self.dtype, self.runtime = shape, dtype, runtime
        self.size = math.prod(shape)
        self.spec = Spec.trusted(shape, dtype)

    def with_shape(self, shape: Shape) -> ArrayType:
        return array_type(shape, self.dtype, self.runtime)

    def with_dtype(self, dtype: str) -> ArrayType:
        return array_type(self.shape, dtype, self.runtime)


@remembered
def array_type(shape: Shape, dtype: str, runtime: Runtime) -> ArrayType:
    if dtype == "float16" and "shader-f16" not in runtime.info.features:
        raise CallError("This device has no float16, since it lacks shader-f16. Use float32.")
    return ArrayType(shape, dtype, runtime)


class Step:
    """An operation on operands of certain types, but for the numbers that may differ from one use to the next."""

    __slots__ = ("arity", "emit", "emit_in_place", "is_elementwise", "numbers", "role", "shrinks", "type")

    def __init__(
        self,
        type: ArrayType,
        operands: Sequence[ArrayType],
        emit: Emit,
        role: Role,
        *,
        numbers: int = 0,
        is_elementwise: bool = False,
    ) -> None:
        if any(operand.runtime is not type.runtime for operand in operands):
            raise CallError("These arrays are on different devices. Move one with `await array.numpy()`.")
        self.type, self.emit, self.role = type, emit, role
        self.arity, self.numbers = len(operands), numbers
        self.is_elementwise = is_elementwise
        self.shrinks = any(operand.size >= max(_SHRINKING * type.size, _SMALL) for operand in operands)
        """While it is pending, a small result holds on to much memory."""
        self.emit_in_place: Emit | None = None
        """Does the same by writing to the first operand."""


class Lazy:
    """A step and its operands. Once it is computed, it is a leaf: a storage with no operands.

    An empty one is never computed, and only other empty ones read it.
    """

    __slots__ = ("__weakref__", "capture", "depth", "numbers", "operands", "site", "sites", "step", "storage", "type")

    step: Step
    type: ArrayType
    operands: tuple[Lazy, ...]
    numbers: tuple[int, ...]
    storage: Storage | None
    depth: int
    """Of the longest path to a leaf."""
    site: int
    """Unless its step is elementwise, the bit that stands for the place in the caller's code that made it."""
    sites: int
    """Those of itself and its sources."""
    capture: int
    """How many captures its device had begun when it was made."""

    def settle(self, storage: Storage | None, role: Role = "leaf") -> Lazy:
        self.step, self.storage = _leaf_step(self.type, role), storage
        self.operands = self.numbers = ()
        self.depth = self.sites = 0
        return self


def leaf(type: ArrayType, storage: Storage, role: Role = "leaf") -> Lazy:
    lazy = Lazy()
    lazy.type, lazy.capture = type, type.runtime.captures
    return lazy.settle(storage, role)


def beneath(lazy: Lazy) -> Lazy:
    """What holds its memory."""
    while lazy.step.role == "alias":
        (lazy,) = lazy.operands
    return lazy


@remembered
def _leaf_step(type: ArrayType, role: Role) -> Step:
    if not type.size:
        return Step(type, (), lambda *_: Value(Buffer(type.dtype), type.spec), "free", is_elementwise=True)
    return Step(type, (), lambda builder, _operands, _numbers: builder.input(type.shape, type.dtype), role)
