"""Traces a fault that a shader reports to the results that it spoils, and to no others."""

from __future__ import annotations

from collections.abc import Sequence
from string import Template
from typing import NamedTuple

from wgkernels.gpu.origin import Fault, Origin
from wgkernels.plan.model import FaultLog

_SATURATED = {2**31 - 1: "2147483647 or more", -(2**31): "-2147483648 or less"}


class Reach(NamedTuple):
    """Some of a routine's results, and all that they are computed from."""

    results: tuple[int, ...]
    """Indices into the routine's slots."""
    sources: int
    """A bit for each of the routine's slots."""
    logs: int
    """A bit for each of its fault logs."""


class Run(NamedTuple):
    """One dispatch of a routine that can report faults."""

    first_log: int
    """Its place among those of the batch."""
    logs: Sequence[FaultLog]
    reaches: Sequence[Reach]
    origins: Sequence[Origin]
    """Of each reach's results."""

    def fail(self, place: int, number: int, value: int, limit: int) -> None:
        """Takes the words of one of its logs."""
        log = place - self.first_log
        messages = self.logs[log].messages
        message = Template(messages[min(max(number, 1), len(messages)) - 1])
        fault = Fault(message.safe_substitute(value=_SATURATED.get(value, value), limit=limit))
        for reach, origin in zip(self.reaches, self.origins, strict=True):
            if reach.logs >> log & 1:
                origin.error = origin.error or fault
