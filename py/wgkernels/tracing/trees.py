"""Nested tuples, named ones too, some of whose leaves are traced."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from wgkernels.tracing.numbers import Number, Traced, example_of, is_whole, simplest


@dataclass(eq=False)
class _Hole:
    place: int
    is_whole: bool


_hole = cache(_Hole)


def abstract(tree: Any) -> tuple[Hashable, list[Traced]]:
    """A key that trees share if they differ only in traced numbers, and those numbers, each once."""
    leaves: list[Traced] = []
    holes: dict[int, _Hole] = {}

    def hollow(leaf: Traced) -> object:
        number = simplest(leaf)
        if type(number) is not Traced:
            return number
        if number.index not in holes:
            holes[number.index] = _hole(len(leaves), is_whole(number))
            leaves.append(number)
        return holes[number.index]

    return _map(tree, Traced, hollow), leaves


def fingerprint(tree: Any) -> str:
    """A text that trees of one trace share if they are known to be equal. It is far quicker to make than a skeleton."""
    return _ENCODER.encode(tree)


def _stand_in(leaf: object) -> object:
    number = simplest(leaf)
    return {"": number.index} if type(number) is Traced else repr(leaf) if number is leaf else number


_ENCODER = json.JSONEncoder(check_circular=False, default=_stand_in)


def substitute(skeleton: Hashable, numbers: Sequence[Number]) -> Any:
    """The reverse of `abstract`."""
    return _map(skeleton, _Hole, lambda hole: numbers[hole.place])


def examples_in(tree: Any) -> Any:
    return _map(tree, Traced, example_of)


def _map(tree: Any, kind: type, change: Callable[[Any], object]) -> Any:
    if not isinstance(tree, tuple):
        return change(tree) if type(tree) is kind else tree
    items = [
        change(item) if type(item) is kind else _map(item, kind, change) if isinstance(item, tuple) else item
        for item in tree
    ]
    return tuple.__new__(type(tree), items)
