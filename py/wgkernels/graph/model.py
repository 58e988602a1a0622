"""A computation while it is built: calls that read and write values, whose dimensions may be traced."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from wgkernels.gpu.launch import Recipe
from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.storage import Storage
from wgkernels.plan import Spec
from wgkernels.plan.spec import reshaped

Planner = Callable[[Runtime, Any], Recipe]
"""Takes a call's description."""


class Buffer:
    """The memory of a value and its reshapes."""

    __slots__ = ("_load", "form", "is_constant")

    def __init__(self, form: str, load: Callable[[], Storage] | None = None) -> None:
        """`load` gives a constant's storage. Planning does not call it, so shaders compile while weights go up."""
        self.form = form
        self._load = load
        self.is_constant = load is not None

    def storage(self) -> Storage:
        """Of a constant."""
        assert self._load is not None
        return self._load()


class Value:
    __slots__ = ("buffer", "spec")

    def __init__(self, buffer: Buffer, spec: Spec) -> None:
        self.buffer, self.spec = buffer, spec

    @property
    def shape(self) -> tuple[int, ...]:
        return self.spec.shape

    @property
    def size(self) -> int:
        return math.prod(self.spec.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.spec.dtype)

    def reshape(self, *shape: int | Iterable[int]) -> Value:
        return Value(self.buffer, reshaped(self.spec, shape))


@dataclass(eq=False, slots=True)
class Call:
    planner: Planner
    description: Any
    """All that its plan depends on, as nested tuples. Calls that differ only in traced numbers share their plans."""
    inputs: list[Value]
    outputs: list[Value]
    """In the order of the plan's. An output whose buffer exists already is written in place."""
    name: str
    op_id: str
    """`name` and `op_id` are those of a model's node, for profiles and messages."""


class KernelCall(NamedTuple):
    """The description of a call of a built-in package."""

    op_id: str
    inputs: tuple[tuple[str, Spec], ...]
    attrs: tuple[tuple[str, Any], ...]
    """Those that are given, with tuples for lists."""
    args: tuple[tuple[str, Any], ...]
    outputs: tuple[tuple[str, Any], ...]
    aliases: tuple[tuple[str, str], ...]
    constants: tuple[str, ...]


class Results(NamedTuple):
    values: Sequence[Value]
    numbers: Any = ()
    """Nested tuples of whatever else a run should give, such as shapes."""


def needed_for(results: Iterable[Buffer], calls: Sequence[Call]) -> list[Call]:
    needed, kept = set(results), []
    for call in reversed(calls):
        if any(value.buffer in needed for value in call.outputs):
            needed.update(value.buffer for value in call.inputs)
            kept.append(call)
    return kept[::-1]
