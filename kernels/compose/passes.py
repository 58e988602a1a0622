"""How an operator runs: variants, their passes, and what a pass binds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, TypeAlias

from kernels.compose.expressions import Condition, Derive, Expression


@dataclass(frozen=True)
class Scratch:
    """A buffer that lives for one call. A variant has those that its passes bind."""

    name: str
    dtype: str
    shape: Expression
    _: KW_ONLY
    zeroed: bool = False
    description: str | None = None


def fault_log(*messages: str) -> Scratch:
    """Where a shader reports bad data, by a message's number from 1. A message may hold `$value` and `$limit`."""
    return Scratch("wgkernels_fault", "int32", 4, zeroed=True, description="\n".join(messages))


@dataclass(frozen=True)
class Storage:
    """Made by `read` and `write`."""

    target: str | Scratch
    name: str
    writable: bool
    element: str | None
    length: int | str | None


def read(
    target: str | Scratch, name: str | None = None, *, element: str | None = None, length: int | str | None = None
) -> Storage:
    """Binds a port or scratch as the WGSL array `name`. `element` is its WGSL type, or `$x` for that of a derive."""
    return Storage(target, name or _name_of(target), False, element, length)


def write(
    target: str | Scratch, name: str | None = None, *, element: str | None = None, length: int | str | None = None
) -> Storage:
    """As `read`, for a buffer that the pass may write too."""
    return Storage(target, name or _name_of(target), True, element, length)


def _name_of(target: str | Scratch) -> str:
    return target if isinstance(target, str) else target.name


@dataclass(frozen=True)
class Field:
    name: str
    type: Literal["u32", "i32", "f32"]
    value: Expression


def u32(*derives: str, **values: Expression) -> list[Field]:
    """Fields of a uniform: `u32("rows", width="shapes.X[-1]")` takes the first from the derive of its name."""
    return _fields("u32", derives, values)


def i32(*derives: str, **values: Expression) -> list[Field]:
    return _fields("i32", derives, values)


def f32(*derives: str, **values: Expression) -> list[Field]:
    return _fields("f32", derives, values)


def _fields(kind: Literal["u32", "i32", "f32"], derives: Sequence[str], values: Derive) -> list[Field]:
    return [Field(name, kind, value) for name, value in [*zip(derives, derives, strict=True), *values.items()]]


@dataclass(frozen=True)
class Uniform:
    fields: Sequence[Field]
    _: KW_ONLY
    name: str = "params"
    struct: str = "Params"


Binding: TypeAlias = Storage | Uniform
Dispatch: TypeAlias = Mapping[str, Expression]


def workgroups(count: Expression) -> Dispatch:
    """Folded into rows of 65535 workgroups, so the shader must guard its index."""
    return {"workgroups": count}


def threads(count: Expression, workgroup_size: Expression) -> Dispatch:
    """Enough workgroups for so many threads, folded likewise."""
    return {"threads": count, "workgroupSize": workgroup_size}


def grid(x: Expression, y: Expression = 1, z: Expression = 1) -> Dispatch:
    return {"x": x, "y": y, "z": z}


@dataclass(frozen=True, kw_only=True)
class Pass:
    name: str
    shader: str
    """A template's path under `kernels/`, such as `lines/reduce.wgsl.jinja`, or its name in `_shared`."""
    derive: Derive = field(default_factory=dict)
    bindings: Sequence[Binding]
    dispatch: Dispatch
    skip_if_aliased: tuple[str, ...] = ()
    """The names of a binding and of its copy, and perhaps more such pairs. It is skipped where each is one buffer."""


@dataclass(frozen=True)
class Repeat:
    """Its steps see `repeat.index` and `repeat.count`, or `repeat.<index>` and `repeat.<index>_count`."""

    count: Expression
    steps: Sequence[Step]
    index: str | None = None


Step: TypeAlias = Pass | Repeat


def only_if(condition: str, *steps: Step) -> Repeat:
    return Repeat(f"1 if {condition} else 0", steps)


@dataclass(frozen=True, kw_only=True)
class Requires:
    """What a device must have."""

    features: Sequence[str] = ()
    limits: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Variant:
    """One method of computing the operator. Of those whose conditions hold, the highest priority runs."""

    id: str
    _: KW_ONLY
    priority: int = 0
    description: str | None = None
    requires: Requires = field(default_factory=Requires)
    when: Sequence[Condition] = ()
    demote_when: Sequence[str] = ()
    """If one holds, the variant is used only where no other can be."""
    tunables: Mapping[str, int | float | str] = field(default_factory=dict)
    derive: Derive = field(default_factory=dict)
    steps: Sequence[Step]
