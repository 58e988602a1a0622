"""What many operators say about axes, and about the inputs that decide a shape."""

from __future__ import annotations

from collections.abc import Sequence

from kernels.compose.contract import Port
from kernels.compose.expressions import Check
from kernels.compose.passes import Field

MAX_RANK = 8

HOST_INPUT = Port("int64", optional=True)
"""An input that decides a shape. It is declared as an attribute too, to which a number or a list then binds."""


def unrolled(formula: str, count: int = MAX_RANK) -> list[str]:
    """Expressions have no loops, so this writes one out for each `{k}` below `count`."""
    return [formula.replace("{k}", str(k)) for k in range(count)]


def unrolled_records(count: int = MAX_RANK, /, **formulas: str) -> list[dict[str, str]]:
    """As `unrolled`, for a list that `selectattr` can filter."""
    return [{name: formula.replace("{k}", str(k)) for name, formula in formulas.items()} for k in range(count)]


def unrolled_fields(count: int, fields: Sequence[Field]) -> list[Field]:
    """The fields once for each `{k}` below `count`, with that number after their names."""
    return [
        Field(f"{field.name}{k}", field.type, str(field.value).replace("{k}", str(k)))
        for k in range(count)
        for field in fields
    ]


def smallest_of(values: str, count: int = MAX_RANK) -> str:
    """Of a list's first `count` entries. Unlike with `sort`, a plan then holds however they are ordered."""
    return f"min({', '.join(unrolled(values + '[{k}]', count))})"


def counted_from_start(axis: str = "attrs.axis", rank: str = "rank") -> str:
    return f"{axis} + ({rank} if {axis} < 0 else 0)"


def has_axis(port: str) -> Check:
    return Check(f"attrs.axis >= -ranks.{port} and attrs.axis < ranks.{port}", f"`{port}` has no axis `attrs.axis`")


def at_most_axes(port: str, count: int = MAX_RANK) -> Check:
    return Check(f"ranks.{port} <= {count}", f"`{port}` may have at most {count} axes")


def on_host(*ports: str, kind: str = "a list or an array") -> list[Check]:
    """For each `HOST_INPUT`."""
    why = "a Tensor is on the GPU, where it cannot decide a shape"
    return [Check(f"not present.{port}", f"{port} must be {kind}: {why}") for port in ports]
