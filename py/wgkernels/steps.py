"""Long work as a generator that pauses often, so that whoever drives it can let the event loop run."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable
from typing import TypeAlias, TypeVar

T = TypeVar("T")

Steps: TypeAlias = Generator[None, None, T]
"""Its result is what it returns."""

ITEMS_PER_STEP = 64


def for_each(items: Iterable[T], visit: Callable[[T], object]) -> Steps[None]:
    for count, item in enumerate(items, 1):
        visit(item)
        if count % ITEMS_PER_STEP == 0:
            yield


def finish(steps: Steps[T]) -> T:
    """Does all of the work at once."""
    try:
        while True:
            next(steps)
    except StopIteration as stop:
        result: T = stop.value
        return result
