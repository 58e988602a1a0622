"""What came of a package's cases."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from wgkernels.tables import duration, figure
from wgkernels.wording import listing

Status = Literal["passed", "timed", "failed", "unchecked", "skipped"]

_UNITS = {"bandwidth": "GB/s", "gflops": "GFLOP/s"}


@dataclass(frozen=True)
class Result:
    case: str
    status: Status
    variants: tuple[str, ...] = ()
    """Those that ran."""
    message: str = ""
    seconds: float | None = None
    """The time of one call."""
    clock: Literal["gpu", "wall"] | None = None
    rates: Mapping[str, float] = field(default_factory=dict)
    """By the metric's type, in thousands of millions a second."""

    def __str__(self) -> str:
        parts = [f"{self.status:<9} {self.case}"]
        if self.variants:
            parts.append(f"({', '.join(self.variants)})")
        if self.seconds is not None:
            parts.append(duration(self.seconds) + (" by the clock" if self.clock == "wall" else ""))
        parts += [f"{figure(rate)} {_UNITS[kind]}" for kind, rate in self.rates.items()]
        return "\n".join(filter(None, ["  ".join(parts), textwrap.indent(self.message, " " * 10)]))


@dataclass(frozen=True, repr=False)
class Report:
    op_id: str
    device: str
    results: tuple[Result, ...]
    variants_not_run: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        """No case failed, and at least one passed or was timed."""
        statuses = {result.status for result in self.results}
        return "failed" not in statuses and not statuses.isdisjoint({"passed", "timed"})

    @property
    def summary(self) -> str:
        counts = Counter(result.status for result in self.results)
        totals = ", ".join(f"{count} {status}" for status, count in counts.items()) or "no cases"
        not_run = f" No case ran {listing(self.variants_not_run, 'or')}." if self.variants_not_run else ""
        return f"{self.op_id} on {self.device}: {totals}.{not_run}"

    def as_dict(self) -> dict[str, Any]:
        """Plain data, fit for JSON."""
        return {**asdict(self), "ok": self.ok}

    def __repr__(self) -> str:
        return "\n".join([*map(str, self.results), self.summary])
