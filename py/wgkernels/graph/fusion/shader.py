"""Collects a generated shader's statements, functions and uniform. Equal steps give equal text."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from wgkernels.errors import CallError
from wgkernels.plan.model import Uniform
from wgkernels.tracing import Number

_FIELD_TYPES = {"I": "u32", "f": "f32"}


def require_countable(count: Number) -> None:
    """An array that is never in memory has no binding limit to stop it short of this."""
    if count >= 2**32:
        raise CallError(f"An intermediate result has {count:,} elements or more, and a shader can count only to 2³².")


class Shader:
    def __init__(self) -> None:
        self.statements: list[str] = []
        self.declarations: dict[str, str] = {}
        """By name."""
        self.known: dict[Hashable, tuple[str, ...]] = {}
        """The names that are in scope, by what they hold."""
        self._indent = "  "
        self._names = 0
        self._fields: dict[Hashable, tuple[str, str, Number]] = {}

    def new_name(self) -> str:
        self._names += 1
        return f"v{self._names}"

    def add(self, statement: str, at: int | None = None) -> None:
        self.statements.insert(len(self.statements) if at is None else at, self._indent + statement)

    def let(self, expression: str) -> str:
        if expression not in self.known:
            self.known[expression] = (name := self.new_name(),)
            self.add(f"let {name} = {expression};")
        return self.known[expression][0]

    @contextmanager
    def block(self, head: str) -> Iterator[None]:
        self.add(head + " {")
        known, indent = dict(self.known), self._indent
        self._indent += "  "
        yield
        self.known, self._indent = known, indent
        self.add("}")

    def number(self, key: Hashable, value: Number, code: str = "I") -> str:
        """A field of the uniform, by `struct`'s code for its type."""
        if code == "I":
            require_countable(value)
        name, _, _ = self._fields.setdefault(key, (f"n{len(self._fields)}", code, value))
        return f"numbers.{name}"

    def uniform(self) -> tuple[str, Uniform]:
        """Its WGSL type and its contents."""
        names, codes, values = zip(*self._fields.values(), strict=True)
        members = ", ".join(f"{name}: {_FIELD_TYPES[code]}" for name, code in zip(names, codes, strict=True))
        return f"struct Numbers {{ {members} }}", Uniform("".join(codes), values)
