"""Moving pictures on the page, each with the rate of the simulation behind it."""

import json
import math
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import page
import worker
from js import ImageData, OffscreenCanvas
from numpy.typing import ArrayLike, NDArray

import wgkernels.numpy as xp

_SECONDS_OF_A_TURN = (0.012, 0.2)
_SECONDS_OF_A_RATE = 0.25


class Screen:
    """Simulations share this thread, so they take turns, and the rate of each counts only the time of its own."""

    def __init__(self, title: str, states: Iterator[Any]) -> None:
        self.canvas = OffscreenCanvas.new(1, 1)
        self._title, self._states = title, states
        self._steps_of_a_turn, self._turn, self._shortest_turn = 1, min(_SECONDS_OF_A_TURN), math.inf
        self._steps = self._timed_steps = 0
        self._seconds = self._rate = 0.0

    async def advance(self) -> Any:
        """Takes as many steps as fit in a turn, waits for the GPU if they are there, and gives the last state."""
        start, count = time.perf_counter(), self._steps_of_a_turn
        for _ in range(count):
            state = next(self._states)
        if isinstance(state, xp.ndarray):
            xp.evaluate(state)
            await state.device.synchronize()
        seconds = time.perf_counter() - start
        self._steps_of_a_turn = max(1, round(count * self._turn / max(seconds, self._turn / 2)))
        self._shortest_turn = min(self._shortest_turn, seconds)
        self._steps += count
        self._timed_steps += count
        self._seconds += seconds
        if self._seconds > _SECONDS_OF_A_RATE:
            self._rate, self._timed_steps, self._seconds = self._timed_steps / self._seconds, 0, 0
        return state

    def paint(self, values: NDArray[Any], *, vmax: float, colors: ArrayLike) -> None:
        """What `xp.draw` does with a matrix, on the CPU."""
        stops = np.linspace(0, 255, len(colors))
        channels = [np.interp(range(256), stops, channel) for channel in np.transpose(colors)]
        palette = np.stack([*channels, np.full(256, 255)], -1).round().astype(np.uint8).view(np.uint32)
        with np.errstate(invalid="ignore"):
            pixels = palette.take((values * (255 / vmax)).clip(0, 255).astype(np.uint8))
        self.canvas.height, self.canvas.width = values.shape
        image = ImageData.new(*values.shape[::-1])
        image.data.assign(pixels.tobytes())
        self.canvas.getContext("2d").putImageData(image, 0, 0)

    def _send(self) -> None:
        rate = self._rate or self._timed_steps / max(self._seconds, 1e-4)
        facts = [("steps a second", page.figure(rate)), ("steps so far", f"{self._steps:,}")]
        event = {"kind": "screen", "key": id(self), "title": self._title, "facts": facts}
        worker.emitCanvas(json.dumps(event), self.canvas)


async def show(*screens: Screen) -> None:
    """Puts what was drawn on the page, and waits for its next frame."""
    # A turn must be long beside the wait for the GPU, or its rate would be that of the round trips.
    turn = float(np.clip(4 * max(screen._shortest_turn for screen in screens), *_SECONDS_OF_A_TURN))
    for screen in screens:
        screen._turn = turn
        screen._send()
    await worker.nextFrame()
