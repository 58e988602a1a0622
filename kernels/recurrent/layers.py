"""What RNN, GRU and LSTM take and give."""

from __future__ import annotations

from kernels.compose import (
    FLOATS,
    Check,
    Operator,
    Pass,
    Port,
    flag,
    has_shape,
    integer,
    quoted,
    read,
    real,
    reals,
    text,
    texts,
    threads,
    write,
)
from kernels.compose.activations import HARD_SIGMOID, LEAKY_RELU
from kernels.compose.cores import CORES_TUNABLE
from kernels.recurrent.passes import ARRANGED, MOST_STEPS, Cell, Weights, variants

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
        tunables={**CORES_TUNABLE, "TOGETHER": 0},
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
            "mostSteps": MOST_STEPS,
        },
        checks=_checks(cell, weights),
        variants=variants(cell, weights),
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
