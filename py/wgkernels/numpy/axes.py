"""Checks the axes that a caller names. NumPy's own helpers are slower, and this is on the path of a loop's step."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TypeAlias

from numpy.exceptions import AxisError

Axes: TypeAlias = int | Sequence[int] | None


def one_axis(axis: int, rank: int) -> int:
    axis = operator.index(axis)
    if not -rank <= axis < rank:
        raise AxisError(axis, rank)
    return axis % rank


def some_axes(axes: Axes, rank: int) -> tuple[int, ...]:
    """None stands for all."""
    if axes is None:
        return tuple(range(rank))
    if not isinstance(axes, tuple | list | range):
        return (one_axis(axes, rank),)  # type: ignore[arg-type]
    found = tuple([one_axis(axis, rank) for axis in axes])
    if len(set(found)) < len(found):
        raise ValueError("repeated axis")
    return found


def along(axis: int, index: object) -> tuple[object, ...]:
    """The key that indexes just one axis, which is counted from the first."""
    return (*[slice(None)] * axis, index)
