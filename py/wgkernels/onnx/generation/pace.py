"""Decides how far the GPU may run ahead of the tokens that have come back."""

from __future__ import annotations

import time
from collections import deque

FEWEST_IN_FLIGHT, MOST_IN_FLIGHT = 3, 12
_SUBMITS_IN_FLIGHT = 3

# Longer than a step takes from being queued to being read, if its own work is slight.
_ROUND_TRIP_SECONDS = 0.012


class Pace:
    """Quick steps need many in flight to cover a round trip. Slow ones need few, and waste more when a stream stops."""

    def __init__(self) -> None:
        self._arrivals: deque[float] = deque(maxlen=MOST_IN_FLIGHT - FEWEST_IN_FLIGHT)

    def note_token(self) -> None:
        self._arrivals.append(time.perf_counter())

    def steps_to_queue(self, in_flight: int, remaining: int) -> int:
        """Quick steps share a submit. The first token waits for no later step, which may have to be planned."""
        if not self._arrivals:
            return 0
        since = time.perf_counter() - _ROUND_TRIP_SECONDS
        depth = FEWEST_IN_FLIGHT + sum(arrival > since for arrival in self._arrivals)
        if remaining <= depth:
            return remaining - in_flight
        return depth - in_flight if depth - in_flight >= depth // _SUBMITS_IN_FLIGHT else 0
