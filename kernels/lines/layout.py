"""How threads share out lines, and the passes that fold them.

A team of `lanes` threads takes a line. Each thread holds `held` pieces in registers, and a piece is one load of `width`
values. A line too long for that is cut into `chunks`: one pass measures each, and another joins their states.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from kernels.compose import (
    Binding,
    Derive,
    Field,
    Pass,
    Requires,
    Rule,
    Scratch,
    Step,
    Storage,
    Uniform,
    Variant,
    first_match,
    merged,
    quoted,
    read,
    u32,
    workgroups,
    write,
)

TUNABLES = {
    "BYTES": 64,  # How much of a line a thread aims to load.
    "THREADS": 128,  # The least size of a workgroup.
}

# The largest power of two that a workgroup's size may be.
THREAD_LIMIT = (
    "pow2ceil(min(device.limits.maxComputeInvocationsPerWorkgroup, device.limits.maxComputeWorkgroupSizeX) + 1) // 2"
)
# Eight halves are loaded as words, since WGSL has no longer vector.
PIECE = "pick([[width == 1, dtypes.T], [width == 8, 'vec4u']], 'vec' ~ width ~ '<' ~ dtypes.T ~ '>')"
# Registers hold 64 values a thread.
MOST_HELD = "min(64 // width, 32)"

PARTIALS = Scratch("partials", "uint32", "4 * lineCount * chunks")
TOTALS = Scratch("totals", "uint32", "4 * lineCount * (chunks if kind == 'scan' else 1)")


def alignment(length: str) -> str:
    """The largest power of two, up to 8, that divides a length."""
    return f"pick([[{length} % 8 == 0, 8], [{length} % 4 == 0, 4]], 2 - {length} % 2)"


def pieces_aimed(when_busy: str) -> str:
    return first_match(
        Rule(when="lineCount * pieces <= 65536", why="A small job waits on latency, so it is spread thin.", use="1"),
        Rule(why="A large one needs many loads in flight.", use=when_busy),
    )


@dataclass(frozen=True)
class Team:
    lanes: str
    held: str


def team_layout(
    kind: Literal["reduce", "normalize", "scan"],
    *,
    wide_teams: str = "true",
    unbroken: str = "unbroken",
    piece_bytes: str = "width * dtypeBytes(dtypes.T)",
) -> Derive:
    """`wide_teams` allows workgroups past the usual size, which spare a long line a second reading.

    No piece straddles two runs of `unbroken` values. `piece_bytes` is what a piece counts for against `BYTES`.
    """
    team = first_match(
        Rule(
            when="chunked",
            why="There are chunks enough for the whole GPU, so teams and registers stay modest.",
            use=Team(lanes="min(lanesAimed, usualThreads)", held="min(32 // width, 16)"),
        ),
        Rule(
            why="The team holds its whole line. Two counts of pieces in each octave keep the shaders few.",
            use=Team(lanes="lanesAimed", held="ceilDiv(heldNeeded, heldStep) * heldStep"),
        ),
    )
    return {
        "kind": quoted(kind),
        "inColumns": "stride > 1",
        "runLength": f"1 if inColumns or wide or lineLength == 0 else ({unbroken})",
        "width": f"min({alignment('runLength')}, 16 // dtypeBytes(dtypes.T))",
        "piece": PIECE,
        "pieces": "lineLength // width",
        "usualThreads": f"min({THREAD_LIMIT}, 256)",
        "mostThreads": f"min({THREAD_LIMIT}, 1024) if {wide_teams} else usualThreads",
        "mostLanes": "usualThreads // min(pow2ceil(stride), 32) if inColumns else mostThreads",
        "chunked": f"pieces > mostLanes * {MOST_HELD}",
        "piecesAimed": pieces_aimed(f"min(ceilDiv(tunables.BYTES, {piece_bytes}), 16)"),
        "lanesAimed": "min(pow2ceil(max(pieces / piecesAimed, 1 if inColumns else min(pieces / 2, 8))), mostLanes)",
        "heldNeeded": "max(ceilDiv(pieces, lanesAimed), 1)",
        "heldStep": "max(pow2ceil(heldNeeded) // 4, 1)",
        "teamShape": team,
        "lanes": "teamShape.lanes",
        "held": "teamShape.held",
        "chunks": "max(ceilDiv(pieces, lanes * held), 1) if chunked else 1",
        "joinLanes": "min(pow2ceil(chunks / 4), usualThreads) if chunked else 1",
        "chunksAtOnce": "min(pow2ceil(chunks / joinLanes), 8) if chunked else 1",
        "threads": "usualThreads if inColumns else max(lanes, min(pow2ceil(tunables.THREADS), mostLanes))",
    }


ANY_LENGTH_TEAM: Derive = {
    "anyLengthTeam": first_match(
        Rule(
            when="stride > 1 and lineLength <= 128",
            why="Neighbouring teams read neighbouring memory, so a workgroup has many.",
            use=Team(lanes="8", held="16"),
        ),
        Rule(when="stride > 1", why="Longer columns need more lanes.", use=Team(lanes="64", held="16")),
        Rule(
            when="lineCount > 32 and lineLength <= 128",
            why="Many short rows, such as a text's scores. A few take a wide team, and keep it as they grow.",
            use=Team(lanes="32", held="4"),
        ),
        Rule(when="lineLength <= 2048", why="A workgroup takes a row.", use=Team(lanes="256", held="8")),
        Rule(why="As many values as registers hold with ease.", use=Team(lanes="256", held="32")),
    ),
    "anyLengthSpan": "anyLengthTeam.lanes * anyLengthTeam.held",
}
"""For the operator's derives, since a variant's conditions cannot see its own."""


_IS_SMALL = "max(lineLength - anyLengthSpan, lineCount * anyLengthSpan - 1048576) <= 0"
# Such as the channels of a sound. A round length is more likely to be fixed, and halves need wider loads.
_IS_SIGNAL = (
    "stride == 1 and dtypeBytes(dtypes.T) == 4 and lineLength % 64 != 0"
    " and lineCount <= 2048 and lineCount * lineLength <= 16777216"
)


def any_length_variant(kind: Literal["reduce", "normalize", "scan"], derive: Derive, steps: Sequence[Step]) -> Variant:
    """For an operator whose lines may differ in length from call to call.

    A small job waits on latency, so single loads and idle lanes cost it little, while each new shader is a stall.
    A reduction takes longer signals too, since it reads them only once even if they are `chunked`.
    """
    reduces = kind == "reduce"
    layout: Derive = {
        "kind": quoted(kind),
        "inColumns": "stride > 1",
        "width": 1,
        "piece": "dtypes.T",
        "pieces": "lineLength",
        "chunked": "lineLength > anyLengthSpan",
        "chunks": "ceilDiv(lineLength, anyLengthSpan) if chunked else 1",
        "lanes": "anyLengthTeam.lanes",
        "held": "anyLengthTeam.held",
        "threads": 256,
        "usualThreads": 256,
        "joinLanes": 32,
        "chunksAtOnce": 4,
    }
    return Variant(
        "any_length",
        description="Small jobs, with one shader for a wide range of lengths.",
        priority=10,
        requires=Requires(limits={"maxComputeInvocationsPerWorkgroup": 256}),
        when=[f"{_IS_SMALL} or ({_IS_SIGNAL})" if reduces else _IS_SMALL],
        derive=merged(layout, derive),
        steps=steps,
    )


def uniform(fields: Sequence[Field] = ()) -> Uniform:
    return Uniform([*u32(lines="lineCount"), *u32("chunks", "pieces", "stride", length="lineLength"), *fields])


def line_pass(stage: Literal["whole", "measure", "apply"], shader: str, bindings: Sequence[Binding]) -> Pass:
    """A team for each chunk of each line."""
    return Pass(
        name=stage,
        shader=f"lines/{shader}.wgsl.jinja",
        derive={"stage": quoted(stage)},
        bindings=bindings,
        dispatch=workgroups("ceilDiv(lineCount * chunks * lanes, threads)"),
    )


def measure_and_join(
    sources: Sequence[Storage], target: Storage, params: Uniform, shader: str = "merge-chunks"
) -> list[Pass]:
    """Folds each chunk of the `sources`, and gives the states of a line's chunks to a team of the `shader`."""
    join = Pass(
        name="join",
        shader=f"lines/{shader}.wgsl.jinja",
        derive={
            "lanes": "joinLanes",
            "threads": "usualThreads",
            "inColumns": False,
            "chunked": False,
        },
        bindings=[read(PARTIALS, element="$state"), target, params],
        dispatch=workgroups("ceilDiv(lineCount * lanes, threads)"),
    )
    return [line_pass("measure", "reduce", [*sources, write(PARTIALS, element="$state"), params]), join]
