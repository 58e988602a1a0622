"""Arithmetic on indices in WGSL, for a thread that computes one element or several neighbours, its lanes."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from wgkernels.graph.fusion.shader import Shader
from wgkernels.tracing import Number

LANES = 4


@dataclass(frozen=True)
class Index:
    text: str
    lanes: Literal["same", "consecutive", "each"] = "same"
    """`text` is a u32 for all lanes, a u32 for the first of them, or a vec4u."""
    terms: tuple[Number, ...] = field(default=(1,), compare=False)
    """If each is a multiple of LANES, so is `text`. Asking records a guard, so that waits until it matters."""

    @property
    def is_aligned(self) -> bool:
        """Whether the lanes make up one vector in memory."""
        return self.lanes == "consecutive" and all(term % LANES == 0 for term in self.terms)

    @property
    def spread(self) -> str:
        """WGSL that combines lane by lane with a vec4u."""
        return f"({self.text} + vec4u(0, 1, 2, 3))" if self.lanes == "consecutive" else self.text

    def by_lane(self) -> list[str]:
        if self.lanes == "each":
            return [f"{self.text}[{lane}]" for lane in range(LANES)]
        return [self.text, *(f"{self.text} + {lane}" for lane in range(1, LANES) if self.lanes == "consecutive")]


ZERO = Index("0u", terms=())


class Size(NamedTuple):
    """A number that reaches the shader in its uniform. The key says which, whatever its value."""

    key: Hashable
    value: Number


class Arithmetic:
    """Keeps track of which indices are consecutive, so that their loads can be one."""

    def __init__(self, shader: Shader) -> None:
        self._shader = shader

    def constant(self, size: Size) -> Index:
        return Index(self._shader.number(*size), terms=(size.value,) if type(size.value) is int else (1,))

    def add(self, a: Index, b: Index) -> Index:
        if ZERO in (a, b):
            return b if a == ZERO else a
        if "same" in (a.lanes, b.lanes):
            lanes = b.lanes if a.lanes == "same" else a.lanes
            return Index(self._shader.let(f"{a.text} + {b.text}"), lanes, a.terms + b.terms)
        return Index(self._shader.let(f"{a.spread} + {b.spread}"), "each")

    def multiply(self, index: Index, size: Size) -> Index:
        return index if index == ZERO else self.compute("{0} * {1}", index, size, terms=(size.value,))

    def divide(self, index: Index, size: Size) -> Index:
        if index.is_aligned and size.value % LANES == 0:
            index = Index(index.text)
        return self.compute("{0} / {1}", index, size)

    def remainder(self, index: Index, size: Size) -> Index:
        """Through the quotient, which the next axis needs too."""
        multiple = self.multiply(self.divide(index, size), size)
        if multiple.lanes == "same":
            return Index(self._shader.let(f"{index.text} - {multiple.text}"), index.lanes, (*index.terms, size.value))
        return Index(self._shader.let(f"{index.spread} - {multiple.text}"), "each")

    def compute(self, template: str, index: Index, *sizes: Size, terms: tuple[Number, ...] = (1,)) -> Index:
        """Any other function. The template's arguments are the index and then the sizes, all of one type."""
        numbers = [self._shader.number(*size) for size in sizes]
        if index.lanes == "same":
            return Index(self._shader.let(template.format(index.text, *numbers)), terms=terms)
        return Index(self._shader.let(template.format(index.spread, *map("vec4({})".format, numbers))), "each")
