"""The expressions of a manifest, which the runtime evaluates for each call."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, is_dataclass
from typing import Generic, TypeAlias, TypeVar

Expression: TypeAlias = "str | int | float | bool | Sequence[Expression] | Mapping[str, Expression]"
"""A string is Jinja source, so a constant one needs `quoted`. Lists and mappings hold further expressions."""

Derive: TypeAlias = Mapping[str, Expression]
"""Named values, each of which sees those before it."""

Choice_co = TypeVar("Choice_co", covariant=True)


def quoted(constant: str) -> str:
    """The expression whose value is this text."""
    return "'" + constant.replace("\\", "\\\\").replace("'", "\\'") + "'"


def merged(*tables: Derive) -> dict[str, Expression]:
    """Joins tables in order. No table may redefine another's name: pass that value as a parameter instead."""
    joined: dict[str, Expression] = {}
    for table in tables:
        if clashes := joined.keys() & table.keys():
            raise ValueError(f"{', '.join(sorted(clashes))} would be derived twice.")
        joined |= table
    return joined


@dataclass(frozen=True)
class Check:
    """A condition, with what to tell a caller who fails it. Backticks in the message hold a port or an expression."""

    condition: str
    message: str

    def __str__(self) -> str:
        return f"({self.condition}) or {quoted(self.message)}"


Condition: TypeAlias = str | Check


def has_shape(port: str, shape: str, meaning: str) -> Check:
    """The port, if it is given, has just this shape. The message ends with the `meaning` of that."""
    condition = f"not present.{port} or sameShape(shapes.{port}, {shape})"
    return Check(condition, f"`{port}` must have the shape `{shape}`, {meaning}")


@dataclass(frozen=True, kw_only=True)
class Rule(Generic[Choice_co]):
    """One row of a table of choices. `use` is an expression, or a dataclass of them, such as a tile."""

    when: str = "true"
    why: str
    use: Choice_co


def first_match(*rules: Rule[Choice_co]) -> str:
    """The choice of the first rule that holds. The last has no condition. A dataclass becomes a mapping."""
    *conditional, last = rules
    if last.when != "true":
        raise ValueError(f"The last rule must always hold, but has the condition {last.when!r}.")
    return "".join(f"{_source(rule.use)} if ({rule.when}) else " for rule in conditional) + _source(last.use)


def _source(choice: object) -> str:
    if is_dataclass(choice) and not isinstance(choice, type):
        choice = asdict(choice)
    if isinstance(choice, Mapping):
        return "{" + ", ".join(f"{quoted(name)}: {_source(value)}" for name, value in choice.items()) + "}"
    if isinstance(choice, list | tuple):
        return "[" + ", ".join(map(_source, choice)) + "]"
    return f"({choice})" if isinstance(choice, str) else json.dumps(choice)
