"""How a recurrent layer runs. One product gives the inputs' part of every step's gates, and a loop adds the state's.

A tick is one product with R. A step takes two where a gate changes the state before that product.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kernels.compose import (
    Attribute,
    Check,
    Expression,
    Pass,
    Repeat,
    Rule,
    Scratch,
    Step,
    Storage,
    Uniform,
    Variant,
    fault_log,
    first_match,
    only_if,
    quoted,
    read,
    threads,
    u32,
    workgroups,
    write,
)
from kernels.compose.cores import CORES
from kernels.compose.optional import for_each_of

_MOST_DISPATCHES = 4096


@dataclass(frozen=True, kw_only=True)
class Cell:
    shader: str
    """Supplies `advance` to recur.wgsl.jinja."""
    gates: int
    activations: Sequence[str]
    """Those of one direction, where the caller names none."""
    ticks_each_step: Expression = 1
    has_memory: bool = False
    """A second state beside the hidden one, which peepholes let the gates see."""
    attributes: Mapping[str, Attribute] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class _Method:
    id: str
    description: str
    when: str
    units: Expression
    """Of a workgroup."""
    ticks_each: int
    """Of a dispatch."""


_RESIDENT = _Method(
    id="resident",
    description="A workgroup owns all the units of its sequences, so one dispatch takes many steps.",
    when="hidden <= 256",
    units="pow2ceil(hidden)",
    ticks_each=128,
)
_STEPWISE = _Method(
    id="stepwise",
    description="Many workgroups share the units, so each step takes a dispatch.",
    when="true",
    units=16,
    ticks_each=1,
)
_SEQUENCES_TOGETHER = first_match(
    Rule(
        when=f"sequences >= 4 and blocks * sequences >= 4 * ({CORES}) and 4 * hidden <= mostHidden",
        why="Four sequences share each load of a weight, and there are still workgroups for every core.",
        use=4,
    ),
    Rule(why="More workgroups hide more latency.", use=1),
)

_FAULTS = fault_log("sequence_lens holds $value, but a length must be from 0 to the $limit steps of X.")
_PROJECTED = Scratch("projected", "float32", "[steps * sequences, ceilDiv(columns, 4), 4]")
ARRANGED = Scratch(
    "weights", "uint32", "ceilDiv(directions * hidden * hidden * pow2ceil(gates) * dtypeBytes(dtypes.T), 4)"
)
_BIASES = Scratch("biases", "float32", "2 * columns if present.B else 0")
_PEEPHOLES = Scratch("peepholes", "float32", "shapes.P if present.P else 0")
_LENGTHS = Scratch("lengths", "int32", "sequences if present.sequence_lens else 0")
_STATES = Scratch("states", "float32", "[2, stateCount, 4]", zeroed=True)
_STATE_BINDING = write(_STATES, element="vec4f")


@dataclass(frozen=True, kw_only=True)
class Weights:
    """How W and R come."""

    hidden: str
    checks: Sequence[Check]
    steps: Sequence[Step]
    """They fill ARRANGED from R, as arrange.wgsl.jinja does."""
    input_weights: str | Scratch
    """Of the shape (directions, gates x hidden, features)."""


MOST_STEPS = f"{_MOST_DISPATCHES} * ({_RESIDENT.ticks_each} if {_RESIDENT.when} else 1) // phases"


def variants(cell: Cell, weights: Weights) -> list[Variant]:
    return [_variant(method, cell, weights) for method in (_RESIDENT, _STEPWISE)]


def _variant(method: _Method, cell: Cell, weights: Weights) -> Variant:
    recur = Pass(
        name="recur",
        shader=f"recurrent/{cell.shader}.wgsl.jinja",
        bindings=[
            read(_PROJECTED),
            read(ARRANGED, element="$weight"),
            *map(read, (_BIASES, _PEEPHOLES, _LENGTHS)),
            _STATE_BINDING,
            write("Y"),
            Uniform(u32("sequences", "steps", run="repeat.index")),
        ],
        dispatch=workgroups("blocks * ceilDiv(sequences, together)"),
    )
    return Variant(
        method.id,
        description=method.description,
        when=[method.when, f"steps * phases <= {_MOST_DISPATCHES * method.ticks_each}"],
        derive={
            "units": method.units,
            "ticksEach": method.ticks_each,
            "runs": "max(1, ceilDiv(steps * phases, ticksEach))",
            "blocks": "directions * ceilDiv(hidden, units)",
            "together": f"tunables.TOGETHER or ({_SEQUENCES_TOGETHER})",
        },
        steps=[
            *weights.steps,
            _take("biases", "B", write(_BIASES), "biases[i] = f32(B[i])"),
            only_if("present.sequence_lens", _TAKE_LENGTHS),
            _take("states", "initial_h", _STATE_BINDING, "states[i] = vec4f(vec2f(f32(initial_h[i])), 0, 0)"),
            *(_TAKE_MEMORY if cell.has_memory else []),
            _project(weights.input_weights),
            Repeat("runs", [recur]),
            _give("states", "Y_h", component="y"),
            *([_give("cells", "Y_c", component="z")] if cell.has_memory else []),
        ],
    )


def _take(what: str, port: str, target: Storage, statement: str) -> Step:
    return for_each_of(port, f"take_{what}", quoted(statement), read(port), target)


def _give(what: str, port: str, *, component: str) -> Step:
    statement = f"'{port}[i] = ' ~ T ~ '(states[params.last + i].{component})'"
    last = u32(last="runs % 2 * stateCount")
    return for_each_of(port, f"give_{what}", statement, _STATE_BINDING, write(port), fields=last)


_TAKE_MEMORY = [
    _take("peepholes", "P", write(_PEEPHOLES), "peepholes[i] = f32(P[i])"),
    _take("cells", "initial_c", _STATE_BINDING, "states[i].z = f32(initial_c[i])"),
]

_TAKE_LENGTHS = Pass(
    name="take_lengths",
    shader="copy-lengths.wgsl.jinja",
    bindings=[
        read("sequence_lens", "source"),
        write(_LENGTHS),
        write(_FAULTS, element="atomic<i32>"),
        Uniform(u32(count="sequences", longest="steps")),
    ],
    dispatch=threads("sequences", 256),
)


def _project(input_weights: str | Scratch) -> Pass:
    return Pass(
        name="project",
        shader="recurrent/project.wgsl.jinja",
        derive={
            "tall": "steps * sequences > 32",
            "blockM": "64 if tall else 16",
            "blockN": "64 if tall else 32",
            "blocksM": "ceilDiv(steps * sequences, blockM)",
            "blocksN": "ceilDiv(columns, blockN)",
            "wide": "features % 4 == 0",
            "element": "'vec4<' ~ T ~ '>' if wide else T",
        },
        bindings=[
            read("X", "a", element="$element"),
            read(input_weights, "b", element="$element"),
            write(_PROJECTED, element="vec4f"),
            Uniform(
                [
                    *u32(M="steps * sequences", N="columns", K="features", blocksM="blocksM", blocksN="blocksN"),
                    *u32(layers=1, slices=1, sliceK="features", aStride="features // 4", bStride="features // 4"),
                ]
            ),
        ],
        dispatch=workgroups("blocksM * blocksN"),
    )
