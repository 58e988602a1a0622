"""Describes what one generated shader computes: a list of nodes, each a function of earlier ones."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from wgkernels.plan.spec import Shape
from wgkernels.tracing import Number

Kind = Literal["load", "fill", "count", "apply", "reshape", "view", "place", "lookup", "reduce", "store"]


class Node(NamedTuple):
    """An array that need never be in memory. It is not empty.

    kind     operands         detail                   its elements
    load                      the place of an input    those of that input
    fill                      the words of an element  all the same
    count                                              their own row-major indices, as uint32
    apply    any, broadcast   a `Formula`              the formula of the operands
    reshape  source                                    the source's, in row-major order
    view     source           an `Axis` for each axis  the source's at other coordinates
    place    inner, outer     a start for each axis    inner's where it lies, else outer's, or with none, the edge
    lookup   source, indices                           the source's at row-major indices of uint32
    reduce   source           a `Reduction`            one for each line of the source
    store    values, indices  None, or `atomicAdd`     the output's own, but for the values at those indices

    A start is None along an axis that `inner` covers. A store can only be last.
    """

    kind: Kind
    shape: Shape
    dtype: str
    operands: tuple[int, ...] = ()
    detail: Any = None


Chain = tuple[Node, ...]
"""The last node is the result."""


class Axis(NamedTuple):
    """How a view's coordinates give one of its source's: `start + step * coordinates[along]`."""

    along: int | None
    start: Number | None = None
    """None is 0, which then costs nothing."""
    step: Number = 1
    wraps: bool = False
    """What runs past the end, by less than the axis's length, comes round again."""


class Requirement(NamedTuple):
    """WGSL that sees what a formula does. Where `holds` is false, the result fails with the message."""

    holds: str
    value: str
    limit: str
    message: str
    """`$value` and `$limit` stand for those."""


class Formula(NamedTuple):
    """A WGSL expression of the operands, the types `Value` and `Result`, `params` and a library's functions."""

    text: str
    operands: str
    """A letter for each."""
    value: str
    """The dtype of `Value`."""
    library: tuple[str, ...]
    """Texts of plain WGSL, in which blank lines part the functions."""
    parameters: tuple[tuple[str, Number], ...] = ()
    rounds: bool = True
    """Whether a float16 result is rounded, or else stays in float32 until it is stored."""
    requirement: Requirement | None = None


class Reduction(NamedTuple):
    """The node's shape has a 1 for each of `axes`."""

    axes: tuple[int, ...]
    identity: tuple[int, ...]
    """The words of an element of the source, which must not be float16."""
    combine: Formula
    """Of two partial results. It must be associative and commutative."""
    finish: Formula | None = None
    """Of the total and, as uint32, the length of a line."""
