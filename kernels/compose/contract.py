"""What an operator promises its callers: ports, attributes and arguments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from kernels.compose.expressions import Expression

FLOATS = ("float32", "float16")
SIGNED = ("int64", "int32", "int16", "int8")
INTEGERS = (*SIGNED, "uint32", "uint8", "uint16")
NUMBERS = (*FLOATS, *INTEGERS)
ANYTHING = (*NUMBERS, "bool")


@dataclass(frozen=True)
class Port:
    dtype: str = "T"
    """A dtype, or a type variable of the operator."""
    _: KW_ONLY
    optional: bool = False
    shape: Expression | None = None
    """Of an output. Without one, the caller gives it."""
    storage: Literal["int32", "uint32"] | None = None
    """What an int64 port is held as."""
    narrowing: Literal["checked", "saturating"] | None = None
    layout: Literal["packed"] | None = None
    description: str | None = None


@dataclass(frozen=True)
class Attribute:
    """Made by `integer`, `real` and their kin. With no default, it is absent from `attrs` unless it is given."""

    type: Literal["int", "float", "flag", "string", "ints", "floats", "strings"]
    default: object = None
    required: bool = False
    values: Sequence[object] | None = None


def integer(default: int | None = None, *, required: bool = False, values: Sequence[int] | None = None) -> Attribute:
    return Attribute("int", default, required, values)


def real(default: float | None = None, *, required: bool = False) -> Attribute:
    return Attribute("float", default, required)


def flag(default: bool | None = False) -> Attribute:
    """Reaches `attrs` as 0 or 1."""
    return Attribute("flag", None if default is None else int(default))


def text(default: str | None = None, *, required: bool = False, values: Sequence[str] | None = None) -> Attribute:
    return Attribute("string", default, required, values)


def integers(default: Sequence[int] | None = None, *, required: bool = False) -> Attribute:
    return Attribute("ints", default, required)


def reals(default: Sequence[float] | None = None, *, required: bool = False) -> Attribute:
    return Attribute("floats", default, required)


def texts(default: Sequence[str] | None = None, *, required: bool = False) -> Attribute:
    return Attribute("strings", default, required)


@dataclass(frozen=True)
class Argument:
    """A scalar of the call that ONNX's operator does not have."""

    kind: Literal["u32", "i32", "f32", "bool", "string"]
    _: KW_ONLY
    required: bool = True
