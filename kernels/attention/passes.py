"""The passes that the attention operators share: append the new tokens to a cache, attend, and join the slices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from kernels.attention.methods import METHODS, Method
from kernels.attention.problem import NEW_TOKENS, Problem
from kernels.compose import (
    Binding,
    Derive,
    Pass,
    Scratch,
    Step,
    Storage,
    Uniform,
    Variant,
    fault_log,
    merged,
    only_if,
    read,
    threads,
    u32,
    workgroups,
    write,
)

Target: TypeAlias = str | Scratch

PAST_CACHE = ("past_key", "past_value")
PRESENT_CACHE = ("present_key", "present_value")

COUNTS = Scratch("counts", "int32", "countCount")
"""The lengths or the padding that `counted` describes, in the words of extent.wgsl.jinja and score.wgsl.jinja."""

_PARTIALS = Scratch("partials", "float32", "[planes, rowCount, slices, valueUnits + 2, unitSize] if joined else 0")

AS_GIVEN: Derive = {"qStrides": "newQ", "cacheCapacity": "capacity"}
"""Where the queries are read as they came, and the cache is the present outputs."""


@dataclass(frozen=True, kw_only=True)
class Operands:
    """What the pass that attends reads."""

    query: Target
    key: Target
    value: Target
    counts: Target | None = COUNTS
    more: Sequence[Storage] = ()
    """A mask, and what the queries pass through."""

    def counts_binding(self) -> list[Storage]:
        return [read(self.counts, "counts")] if self.counts else []


Alternatives: TypeAlias = Callable[[Callable[[Operands], Pass]], list[Step]]
"""Makes a pass for each set of operands that a call may have, under the condition that it has them."""


def mask_binding(port: str, *, masked: bool) -> list[Storage]:
    return [read(port, "mask")] if masked else []


def like_inputs(name: str, elements: str) -> Scratch:
    """Room for so many values of the type variable T."""
    return Scratch(name, "uint32", f"ceilDiv({elements} * dtypeBytes(dtypes.T), 4)")


def count_faults(port: str, *others: str) -> Scratch:
    """The fault log of a variant that has `copy_counts`."""
    return fault_log(f"{port} holds $value, but a count of keys must be from 0 to $limit.", *others)


def copy_counts(port: str, faults: Scratch) -> Step:
    """They go to where every pass can bind them, which spares as many passes again."""
    copy = Pass(
        name="copy_counts",
        shader="copy-lengths.wgsl.jinja",
        derive={"areFlags": "counted in ['flags by key', 'flags by query']"},
        bindings=[
            read(port, "source"),
            write(COUNTS, "lengths"),
            write(faults, element="atomic<i32>"),
            Uniform(u32(count="countCount", longest="keyCount")),
        ],
        dispatch=threads("countCount", 256),
    )
    return only_if("counted", copy)


def append_tokens(
    problem: Problem,
    key: str,
    value: str,
    more: Sequence[Storage],
    *,
    carries: bool = False,
    cache: Sequence[Target] = PRESENT_CACHE,
) -> Pass:
    """One that `carries` fills the whole cache, and starts with the past."""
    return Pass(
        name="append_tokens",
        shader="attention/append-tokens.wgsl.jinja",
        derive={"carries": carries},
        bindings=[
            read(key, "k", element="$unitElement"),
            read(value, "v", element="$unitElement"),
            *(read(port, element="$unitElement") for port in PAST_CACHE if carries),
            *more,
            *(write(target, name, element="$unitElement") for target, name in zip(cache, PRESENT_CACHE, strict=True)),
            problem.uniform(),
            NEW_TOKENS,
        ],
        dispatch=threads(f"planes * {'capacity' if carries else 'newKeys'} * max(headUnits, valueUnits)", 256),
    )


def attend(problem: Problem, method: Method, operands: Operands, more: Sequence[Binding]) -> Pass:
    return Pass(
        name="attend",
        shader=f"attention/{method.shader}.wgsl.jinja",
        bindings=[
            read(operands.query, "q", element="$unitElement"),
            read(operands.key, "k", element=method.key_element),
            read(operands.value, "v", element=method.value_element),
            *operands.counts_binding(),
            *operands.more,
            write(_PARTIALS, element="$unitSums"),
            problem.uniform(),
            *more,
        ],
        dispatch=workgroups("planes * rowBlocks * slices"),
    )


def join_slices(problem: Problem, more: Sequence[Binding]) -> Pass:
    return Pass(
        name="join_slices",
        shader="attention/join-slices.wgsl.jinja",
        bindings=[read(_PARTIALS, element="$unitSums"), _result(problem), problem.uniform(), *more],
        dispatch=workgroups("ceilDiv(planes * rowCount * valueUnits * joiners, 256)"),
    )


def _result(problem: Problem) -> Storage:
    return write(problem.output, "y", element="$unitElement")


def variants(
    problem: Problem,
    *,
    derive: Derive,
    first: Sequence[Step],
    operands: Alternatives,
    scores: str = "",
    sinks: Scratch | None = None,
    last: Sequence[Step] = (),
) -> list[Variant]:
    """One for each method. `scores` is the optional output for their matrix.

    `derive` gives `counted`, `countCount`, and the `qStrides` and `cacheCapacity` of what is attended to.
    The `sinks` count where `hasSinks`: a score for each head that shares in the softmax, and has no value.
    """
    sink_binding = [read(sinks)] if sinks else []

    def show_scores(given: Operands) -> Pass:
        return Pass(
            name="show_scores",
            shader="attention/show-scores.wgsl.jinja",
            bindings=[
                read(given.query, "q", element="$unitElement"),
                read(given.key, "k", element="$unitElement"),
                *given.counts_binding(),
                *given.more,
                *sink_binding,
                write(scores, "scores"),
                problem.uniform(),
            ],
            dispatch=threads("planes * rowCount", 64),
        )

    def variant(method: Method) -> Variant:
        return Variant(
            method.id,
            description=method.description,
            priority=method.priority,
            requires=method.requires,
            when=method.when,
            demote_when=method.slow_when,
            derive=merged(derive, method.derive(must_join="hasSinks" if sinks else "false")),
            steps=[
                *first,
                *operands(lambda given: attend(problem, method, given, [_result(problem)])),
                only_if("joined", join_slices(problem, sink_binding)),
                *([only_if(f"present.{scores}", *operands(show_scores))] if scores else []),
                *last,
            ],
        )

    return [variant(method) for method in METHODS]
