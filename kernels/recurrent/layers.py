"""RNN, GRU and LSTM. One product gives the inputs' part of every step's gates, and a recurrence then adds the state's.

A tick is one product with R. A step takes two where a gate changes the state before that product.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kernels.compose import (
    FLOATS,
    Attribute,
    Check,
    Expression,
    Operator,
    Pass,
    Port,
    Repeat,
    Rule,
    Scratch,
    Step,
    Storage,
    Uniform,
    Variant,
    fault_log,
    first_match,
    flag,
    has_shape,
    integer,
    only_if,
    quoted,
    read,
    real,
    reals,
    text,
    texts,
    threads,
    u32,
    workgroups,
    write,
)
from kernels.compose.activations import HARD_SIGMOID, LEAKY_RELU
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
        when="sequences >= 4 and blocks * sequences >= 4 * tunables.CORES and 4 * hidden <= mostHidden",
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


_FLOAT_WEIGHTS = Weights(
    hidden="dim(shapes.R, 2)",
    checks=[
        has_shape("W", "[directions, gates * hidden, features]", "which is (directions, gates x hidden, features)"),
        has_shape("R", "[directions, gates * hidden, hidden]", "which is (directions, gates x hidden, hidden)"),
    ],
    steps=[
        Pass(
            name="arrange_weights",
            shader="recurrent/arrange.wgsl.jinja",
            bindings=[read("R"), write(ARRANGED, element="$weight")],
            dispatch=threads("directions * hidden * hidden", 256),
        )
    ],
    input_weights="W",
)


def layer(op_id: str, description: str, cell: Cell, weights: Weights = _FLOAT_WEIGHTS) -> Operator:
    optional, state = Port(optional=True), Port(optional=True, shape="stateShape")
    every_step = "[sequences, steps, directions, hidden] if batchFirst else [steps, directions, sequences, hidden]"
    inputs = {"X": Port(), "W": Port(), "R": Port(), "B": optional}
    inputs |= {"sequence_lens": Port("int32", optional=True), "initial_h": optional}
    attributes = {
        "activations": texts([]),
        "activation_alpha": reals([]),
        "activation_beta": reals([]),
        "clip": real(),
        "direction": text("forward", values=("forward", "reverse", "bidirectional")),
        "hidden_size": integer(),
        "layout": integer(0, values=(0, 1)),
    }
    return Operator(
        op_id,
        since_version=22,
        description=f"{description}, with its state in float32. A length of 0 leaves a state of zeros.",
        inputs=inputs | ({"initial_c": optional, "P": optional} if cell.has_memory else {}),
        outputs={"Y": Port(shape=every_step), "Y_h": state} | ({"Y_c": state} if cell.has_memory else {}),
        types={"T": FLOATS},
        attributes={**attributes, **cell.attributes},
        tunables={"CORES": 128, "TOGETHER": 0},
        derive={
            "batchFirst": "attrs.layout == 1",
            "steps": "dim(shapes.X, 1 if batchFirst else 0)",
            "sequences": "dim(shapes.X, 0 if batchFirst else 1)",
            "features": "dim(shapes.X, 2)",
            "hidden": weights.hidden,
            "directions": "2 if attrs.direction == 'bidirectional' else 1",
            "gates": cell.gates,
            "phases": cell.ticks_each_step,
            "stateShape": "[sequences, directions, hidden] if batchFirst else [directions, sequences, hidden]",
            "stateCount": "numel(stateShape)",
            "leakyRelu": LEAKY_RELU,
            "hardSigmoid": HARD_SIGMOID,
            "usualFunctions": list(map(quoted, cell.activations)),
            "functions": "attrs.activations if attrs.activations.length else usualFunctions + usualFunctions",
            "columns": "directions * gates * hidden",
            "weight": "dtypes.T if gates == 1 else 'vec' ~ gates ~ '<' ~ dtypes.T ~ '>'",
            # Workgroup memory holds a state, beside 4 KiB of sums.
            "mostHidden": "(device.limits.maxComputeWorkgroupStorageSize - 4096) / 4",
            "mostSteps": f"{_MOST_DISPATCHES} * ({_RESIDENT.ticks_each} if {_RESIDENT.when} else 1) // phases",
        },
        checks=_checks(cell, weights),
        variants=[_variant(method, cell, weights) for method in (_RESIDENT, _STEPWISE)],
    )


def _checks(cell: Cell, weights: Weights) -> list[Check]:
    state = "a state for each direction and sequence"
    memory = [
        has_shape("initial_c", "stateShape", state),
        has_shape("P", "[directions, 3 * hidden]", "3 for each unit"),
    ]
    return [
        Check("ranks.X == 3", "`X` must have three axes: steps and sequences, in the order of layout, and features"),
        Check("ranks.R == 3", "`R` must have three axes, the first for the directions"),
        Check(
            "hidden == (attrs.hidden_size or hidden)", "hidden_size is `attrs.hidden_size`, but `R` has `hidden` units"
        ),
        *weights.checks,
        has_shape("B", "[directions, 2 * gates * hidden]", "the biases of W and then those of R"),
        has_shape("sequence_lens", "[sequences]", "a length for each sequence"),
        has_shape("initial_h", "stateShape", state),
        *(memory if cell.has_memory else []),
        Check(
            "functions.length >= directions * usualFunctions.length",
            "activations must name `directions * usualFunctions.length` functions, but names `functions.length`",
        ),
        Check("not has(attrs, 'clip') or attrs.clip > 0", "clip must be positive, but is `attrs.clip`"),
        Check("hidden <= mostHidden", "`R` has `hidden` units, but this device has workgroup memory for `mostHidden`"),
        Check(
            "steps <= mostSteps",
            "`X` has `steps` steps, but one call takes at most `mostSteps`. Run it in parts, and pass the state on",
        ),
    ]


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


LSTM_CELL = Cell(
    shader="lstm",
    gates=4,
    activations=["Sigmoid", "Tanh", "Tanh"],
    has_memory=True,
    attributes={"input_forget": flag()},
)
_GRU_CELL = Cell(
    shader="gru",
    gates=3,
    activations=["Sigmoid", "Tanh"],
    ticks_each_step="1 if attrs.linear_before_reset else 2",
    attributes={"linear_before_reset": flag()},
)

LAYERS = [
    layer("ai.onnx.RNN", "A simple recurrent layer", Cell(shader="rnn", gates=1, activations=["Tanh"])),
    layer("ai.onnx.GRU", "A layer of gated recurrent units", _GRU_CELL),
    layer("ai.onnx.LSTM", "A layer of long short-term memory", LSTM_CELL),
]
