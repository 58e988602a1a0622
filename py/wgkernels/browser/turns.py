"""Gives the browser's event loop its turn during long work."""

from __future__ import annotations

import time

from wgkernels.browser.platform import script
from wgkernels.steps import Steps, T

# Shaders start to compile at a pause, so the pauses come sooner than a page would need them.
_SECONDS_BETWEEN_PAUSES = 0.02


async def next_turn() -> None:
    """`asyncio.sleep(0)` would not do: Chromium runs a string of Pyodide's callbacks as one task."""
    await script("browser/turn.js")()


async def finish_in_turns(steps: Steps[T]) -> T:
    """It starts with a pause, since it cannot know how long the work before it took."""
    await next_turn()
    resumed = time.perf_counter()
    try:
        while True:
            next(steps)
            if time.perf_counter() - resumed > _SECONDS_BETWEEN_PAUSES:
                await next_turn()
                resumed = time.perf_counter()
    except StopIteration as stop:
        result: T = stop.value
        return result
