"""What planning takes and what it gives."""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from wgkernels.plan.spec import Shape, Spec
from wgkernels.tracing import Number, example_of

_EMPTY: Mapping[str, Any] = MappingProxyType({})

# An empty tensor's binding must still hold one element of whatever type the shader declares.
EMPTY_BINDING_BYTES = 64


class Request(NamedTuple):
    """A call, less its data."""

    inputs: Mapping[str, Spec]
    attrs: Mapping[str, Any] = _EMPTY
    args: Mapping[str, Any] = _EMPTY
    outputs: Mapping[str, Spec | Shape | str | None] = _EMPTY
    """Outputs that the caller names, with what it says of each: a string is a dtype. Required ones need no naming."""
    variant: str | None = None
    tunables: Mapping[str, Any] = _EMPTY
    aliases: tuple[tuple[str, str], ...] = ()
    """Each input and output that are one buffer."""
    constants: tuple[str, ...] = ()
    """Inputs that never change."""


class Operand(NamedTuple):
    """An input, an output or an intermediate."""

    name: str
    spec: Spec
    form: str
    nbytes: int
    zeroed: bool = False
    """It must hold zeros before the first pass."""
    is_atomic: bool = False
    """A pass binds it as atomics, which build on what it holds."""


class BoundBuffer(NamedTuple):
    slot: int
    """An index into `Plan.operands`."""
    nbytes: int
    writable: bool


class FaultLog(NamedTuple):
    """A binding of four zeroed words, where a shader may put a fault's number (from 1), a value and a limit."""

    messages: tuple[str, ...]
    """One for each fault, in which `$value` and `$limit` stand for those words."""


class Uniform(bytes):
    """A uniform's bytes. It keeps the values that they were packed from, since those may be traced."""

    layout: str
    """A letter of `struct` for each word: I, i or f."""
    values: tuple[Number, ...]

    def __new__(cls, layout: str, values: Sequence[Number]) -> Uniform:
        padding = -len(values) % 4
        layout, values = layout + "I" * padding, (*values, *[0] * padding)
        uniform = super().__new__(cls, struct.pack(f"<{layout}", *map(example_of, values)))
        uniform.layout, uniform.values = layout, values
        return uniform

    def __reduce__(self) -> tuple[type[Uniform], tuple[str, tuple[Number, ...]]]:
        return Uniform, (self.layout, self.values)


class PlannedPass(NamedTuple):
    name: str
    wgsl: str
    dispatch: tuple[int, int, int]
    bindings: tuple[BoundBuffer | FaultLog | Uniform, ...]
    submit_after: bool = False
    once: bool = False
    """Its results are the same for every call, so they can be kept."""

    @property
    def buffers(self) -> list[BoundBuffer]:
        return [binding for binding in self.bindings if isinstance(binding, BoundBuffer)]


class Plan(NamedTuple):
    variant: str
    inputs: tuple[Operand, ...]
    outputs: tuple[Operand, ...]
    scratch: tuple[Operand, ...]
    passes: tuple[PlannedPass, ...]
    skipped: tuple[str, ...] = ()
    """The variants that were passed over because they failed to compile."""

    @property
    def operands(self) -> tuple[Operand, ...]:
        return self.inputs + self.outputs + self.scratch

    @property
    def empty_slots(self) -> set[int]:
        """Of the operands that hold nothing."""
        return {slot for slot, operand in enumerate(self.operands) if not operand.nbytes}
