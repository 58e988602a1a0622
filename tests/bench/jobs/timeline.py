"""Reads times and counts out of a job's log: see js/job-log.js."""

from dataclasses import dataclass
from itertools import pairwise

COUNTS = ("shaders", "dispatches", "submits")


def covered(spans, start, end):
    """How much of the time from `start` to `end` lies in at least one of the spans."""
    total, reached = 0, start
    for first, last in sorted(map(tuple, spans)):
        first, last = max(first, reached), min(last, end)
        if last > first:
            total, reached = total + last - first, last
    return total


@dataclass(frozen=True)
class Timeline:
    """`marks` are "start", "import" and "open", then one for each result."""

    marks: list
    compiling: list
    python: list

    IMPORTED, OPENED, FIRST_RESULT = 1, 2, 3

    def between(self, first, last):
        """From one mark to another. Python's time comes first, so "compiling" is only what Python did not hide."""
        marks = self.marks[first : last + 1]
        start, end = marks[0]["at"], marks[-1]["at"]
        python, busy = (covered(spans, start, end) for spans in (self.python, [*self.python, *self.compiling]))
        return {
            "ms": end - start,
            "split": {"Python": python, "compiling": busy - python, "waiting": end - start - busy},
            "counts": {name: marks[-1][name] - marks[0][name] for name in COUNTS},
            "blocked_ms": max(mark["blocked"] for mark in marks[1:]),
        }

    def to_first_result(self):
        return self.between(0, self.FIRST_RESULT)

    def to_last_result(self):
        return self.between(0, len(self.marks) - 1)

    def median_run(self):
        """Among the runs after the first."""
        return self._median_of(pairwise(range(self.FIRST_RESULT, len(self.marks))))

    def first_token(self, count):
        """From the call on, in the median call after the first. Each call gives `count` tokens."""
        return self._median_of([(first - 1, first) for first in self._later_calls(count)])

    def mean_token(self, count):
        """Over the rest of such a call. Tokens may come in bursts, so the median of their gaps would flatter."""
        span = self._median_of([(first, first + count - 1) for first in self._later_calls(count)])
        return span | {
            "ms": span["ms"] / (count - 1),
            "split": {name: ms / (count - 1) for name, ms in span["split"].items()},
            "counts": {name: round(total / (count - 1)) for name, total in span["counts"].items()},
        }

    def _later_calls(self, count):
        return range(self.FIRST_RESULT + count, len(self.marks), count)

    def _median_of(self, runs):
        runs = sorted(runs, key=lambda run: self.marks[run[1]]["at"] - self.marks[run[0]]["at"])
        return self.between(*runs[len(runs) // 2])

    def stages(self):
        ends = {"import": self.IMPORTED, "open": self.OPENED, "first run": self.FIRST_RESULT}
        stages = {name: self.between(end - 1, end) for name, end in ends.items()}
        return stages | {"later runs": self.between(self.FIRST_RESULT, len(self.marks) - 1)}

    def longest_block(self):
        """Of the event loop, while the model opens and first runs."""
        return self.between(self.IMPORTED, self.FIRST_RESULT)["blocked_ms"]
