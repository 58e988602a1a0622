"""Long work as a generator that pauses often, so that whoever drives it can let the event loop run."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Generator, Iterable
from typing import TypeAlias, TypeVar

T = TypeVar("T")

Steps: TypeAlias = Generator[None, None, T]
"""Its result is what it returns."""

ITEMS_PER_STEP = 64
# Shaders start to compile at a pause, so the pauses come sooner than a page would need them.
_SECONDS_BETWEEN_PAUSES = 0.02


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


async def finish_in_turns(steps: Steps[T]) -> T:
    """Lets the event loop run now and then."""
    resumed = time.perf_counter()
    try:
        while True:
            next(steps)
            if time.perf_counter() - resumed > _SECONDS_BETWEEN_PAUSES:
                await asyncio.sleep(0)
                resumed = time.perf_counter()
    except StopIteration as stop:
        result: T = stop.value
        return result
