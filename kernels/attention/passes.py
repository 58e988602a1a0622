"""The passes of attention: carry the past over, append the new tokens, attend, and join the slices."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from kernels.attention.methods import METHODS, Method
from kernels.attention.problem import NEW_TOKENS, Problem
from kernels.compose import (
    Pass,
    Scratch,
    Step,
    Storage,
    Uniform,
    Variant,
    fault_log,
    only_if,
    read,
    threads,
    u32,
    workgroups,
    write,
)

_PARTIALS = Scratch("partials", "float32", "[planes, rowCount, slices, valueUnits + 2, unitSize] if sliced else 0")


@dataclass(frozen=True, kw_only=True)
class Counts:
    """Where the passes find the lengths or the padding that `Visibility.counted` describes."""

    source: str | Scratch
    filled_by: Sequence[Step] = ()
    checked_in: Sequence[Storage] = ()
    """The fault log, if it is the pass that appends which checks them."""


def optional_counts(port: str) -> Counts:
    """They are copied to where every pass can bind them, which spares as many variants again."""
    counts = Scratch("counts", "int32", f"shapes.{port} if counted else 0")
    faults = fault_log(f"{port} holds $value, but a count of keys must be from 0 to $limit.")
    copy = Pass(
        name="copy_counts",
        shader="copy-lengths.wgsl.jinja",
        derive={"areFlags": "counted in ['padding 2', 'padding 3']"},
        bindings=[
            read(port, "source"),
            write(counts, "lengths"),
            write(faults, element="atomic<i32>"),
            Uniform(u32(longest="keyCount")),
        ],
        dispatch=threads(f"numel(shapes.{port})", 256),
    )
    return Counts(source=counts, filled_by=[only_if("counted", copy)])


@dataclass(frozen=True, kw_only=True)
class Call:
    """One set of the ports that a caller may give. It has a variant for each method."""

    problem: Problem
    suffix: str
    when: Sequence[str]
    query: str
    key: str
    value: str
    counts: Counts
    cached: bool
    """The new keys and values join a past in the present outputs, and are attended to there."""
    tables: Sequence[Storage] = ()
    """What the queries and the new tokens pass through: a projection's bias, or angles."""
    masked: bool = False
    scores: str | None = None
    """An optional output for the matrix of scores."""

    def variants(self) -> list[Variant]:
        return [
            Variant(
                method.id + self.suffix,
                description=method.description,
                priority=method.priority,
                requires=method.requires,
                when=[*self.when, *method.when],
                demote_when=method.slow_when,
                derive=method.derive(),
                steps=[
                    *self.counts.filled_by,
                    *([self._carry_past(), self._append_tokens()] if self.cached else []),
                    self._attend(method),
                    self._join_slices(),
                    *([self._show_scores(self.scores)] if self.scores else []),
                ],
            )
            for method in METHODS
        ]

    @property
    def _counts(self) -> Storage:
        return read(self.counts.source, "counts")

    @property
    def _mask(self) -> list[Storage]:
        port = self.problem.visibility.mask
        return [read(port, "mask")] if port and self.masked else []

    @property
    def _result(self) -> Storage:
        return write(self.problem.output, "y", element="$unitElement")

    def _carry_past(self) -> Step:
        carry = Pass(
            name="carry_past",
            shader="attention/carry-past.wgsl.jinja",
            skip_if_aliased=("past_key", "present_key", "past_value", "present_value"),
            bindings=[
                *(read(port, element="$widestElement") for port in ("past_key", "past_value")),
                self._counts,
                *(write(port, element="$widestElement") for port in ("present_key", "present_value")),
                self.problem.uniform(),
            ],
            dispatch=threads("planes * capacity * max(headSize, valueSize) / widestPiece", 256),
        )
        return only_if("pastCapacity", carry)

    def _append_tokens(self) -> Step:
        return Pass(
            name="append_tokens",
            shader="attention/append-tokens.wgsl.jinja",
            bindings=[
                read(self.key, "k", element="$unitElement"),
                read(self.value, "v", element="$unitElement"),
                *self.tables,
                self._counts,
                *self.counts.checked_in,
                *(write(port, element="$unitElement") for port in ("present_key", "present_value")),
                self.problem.uniform(),
                NEW_TOKENS,
            ],
            dispatch=threads("planes * newKeys * max(headUnits, valueUnits)", 256),
        )

    def _attend(self, method: Method) -> Step:
        return Pass(
            name="attend",
            shader=f"attention/{method.shader}.wgsl.jinja",
            bindings=[
                read(self.query, "q", element="$unitElement"),
                read("present_key" if self.cached else self.key, "k", element=method.key_element),
                read("present_value" if self.cached else self.value, "v", element=method.value_element),
                *self.tables,
                *self._mask,
                self._counts,
                self._result,
                write(_PARTIALS, element="$unitSums"),
                self.problem.uniform(),
            ],
            dispatch=workgroups("planes * rowBlocks * slices"),
        )

    def _join_slices(self) -> Step:
        join = Pass(
            name="join_slices",
            shader="attention/join-slices.wgsl.jinja",
            bindings=[write(_PARTIALS, element="$unitSums"), self._result, self.problem.uniform()],
            dispatch=workgroups("ceilDiv(planes * rowCount * valueUnits, 32)"),
        )
        return only_if("sliced", join)

    def _show_scores(self, port: str) -> Step:
        show = Pass(
            name="show_scores",
            shader="attention/show-scores.wgsl.jinja",
            bindings=[
                read(self.query, "q", element="$unitElement"),
                read("present_key" if self.cached else self.key, "k", element="$unitElement"),
                *self.tables,
                *self._mask,
                self._counts,
                write(port, "scores"),
                self.problem.uniform(),
            ],
            dispatch=threads("planes * rowCount", 64),
        )
        return only_if(f"present.{port}", show)
