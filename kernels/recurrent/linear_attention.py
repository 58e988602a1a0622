"""LinearAttention: each head keeps a matrix, which a token updates by its key and value and reads by its query."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from kernels.compose import (
    FLOATS,
    Attribute,
    Check,
    Operator,
    Pass,
    Port,
    Uniform,
    Variant,
    f32,
    has_shape,
    integer,
    only_if,
    read,
    real,
    text,
    u32,
    workgroups,
    write,
)
from kernels.compose.optional import branches

MAX_KEY_SIZE = 1024

_OPTIONAL_INPUTS = ("past_state", "decay", "beta")
_STATE_SHAPE = "[batch, stateHeads, keySize, valueSize]"
_PARAMS = Uniform(
    [
        *u32("batch", "tokens", "stateHeads", "queryHeads", "keyHeads", "valueSize"),
        *u32(betas="dim(shapes.beta, 2) if present.beta else 0"),
        *f32(scale="attrs.scale or pow(keySize, -0.5)"),
    ]
)


def _recur(outputs: Sequence[str], *given: bool) -> Pass:
    """Every state is written by a pass of its own, since all the ports together are more than a device must bind."""
    optional = [port for port, is_given in zip(_OPTIONAL_INPUTS, given, strict=True) if is_given]
    writes_states = "states" in outputs
    inputs = [*["query"] * (not writes_states), "key", "value", *optional]
    return Pass(
        name="write_states" if writes_states else "recur",
        shader="recurrent/linear-attention.wgsl.jinja",
        derive={"writesStates": writes_states},
        bindings=[*map(read, inputs), *map(write, outputs), _PARAMS],
        dispatch=workgroups("ceilDiv(batch * stateHeads * valueSize * lanes, threads)"),
    )


def _gate_check(port: str, rule: str, widths: tuple[str, str]) -> list[Check]:
    shapes = [f"[batch, tokens, {width}]" for width in widths]
    return [
        Check(
            f"present.{port} == ('{rule}' in attrs.update_rule)",
            f"{port} must be given just when update_rule is {rule} or gated_delta, and that is `attrs.update_rule`",
        ),
        Check(
            " or ".join([f"not present.{port}", *(f"sameShape(shapes.{port}, {shape})" for shape in shapes)]),
            f"`{port}` must have the shape `{shapes[0]}` or `{shapes[1]}`",
        ),
    ]


_CHECKS = [
    Check(
        "ranks.query == 3 and sameShape(shapes.key[:-1], [batch, tokens])"
        " and sameShape(shapes.value[:-1], [batch, tokens])",
        "`query`, `key` and `value` must all be (batch, tokens, hidden), for the same tokens",
    ),
    Check(
        "min(queryHeads, stateHeads) >= 1 and outputHeads % min(queryHeads, stateHeads) == 0",
        "of the `queryHeads` heads of the queries and the `stateHeads` of the values,"
        " one must be a multiple of the other",
    ),
    Check(
        f"keySize >= 1 and keySize <= {MAX_KEY_SIZE} and keySize == floor(keySize)",
        f"`query` must divide into heads of 1 to {MAX_KEY_SIZE} channels, but they would have `keySize`",
    ),
    Check("valueSize >= 1 and valueSize == floor(valueSize)", "`value` must divide into `stateHeads` heads"),
    Check(
        "keyHeads >= 1 and keyHeads == floor(keyHeads) and stateHeads % keyHeads == 0",
        "`key` must have heads of `keySize` channels, and their number must divide the `stateHeads` of the values",
    ),
    has_shape("past_state", _STATE_SHAPE, "which is (batch, heads, key channels, value channels)"),
    *_gate_check("decay", "gated", ("stateHeads", "stateHeads * keySize")),
    *_gate_check("beta", "delta", ("stateHeads", "1")),
]


def _linear_attention(op_id: str, since: int, attributes: Mapping[str, Attribute], *, gives_states: bool) -> Operator:
    conditions = [f"present.{port}" for port in _OPTIONAL_INPUTS]
    steps = branches(conditions, partial(_recur, ["output", "present_state"]))
    outputs = {
        "output": Port(shape="[batch, tokens, outputHeads * valueSize]"),
        "present_state": Port("S", shape=_STATE_SHAPE),
    }
    if gives_states:
        steps.append(only_if("present.states", *branches(conditions, partial(_recur, ["states"]))))
        outputs["states"] = Port("S", optional=True, shape="[batch, tokens, stateHeads, keySize, valueSize]")
    return Operator(
        op_id,
        since_version=since,
        description="Attention through a state for each head, which is kept in float32: it decays, takes the token's"
        " key times its value, or with the delta rule times the value's error, and is read by the query.",
        inputs={
            **{port: Port() for port in ("query", "key", "value")},
            **{port: Port("S" if port == "past_state" else "T", optional=True) for port in _OPTIONAL_INPUTS},
        },
        outputs=outputs,
        types={"T": FLOATS, "S": FLOATS},
        attributes={
            "q_num_heads": integer(required=True),
            "kv_num_heads": integer(required=True),
            "update_rule": text("gated_delta", values=("linear", "gated", "delta", "gated_delta")),
            "scale": real(0),
            "chunk_size": integer(64),
            **attributes,
        },
        derive={
            "batch": "dim(shapes.query, 0)",
            "tokens": "dim(shapes.query, 1)",
            "queryHeads": "attrs.q_num_heads",
            "stateHeads": "attrs.v_num_heads or attrs.kv_num_heads",
            "outputHeads": "max(queryHeads, stateHeads)",
            "keySize": "dim(shapes.query, -1) / queryHeads",
            "valueSize": "dim(shapes.value, -1) / stateHeads",
            "keyHeads": "dim(shapes.key, -1) / keySize",
        },
        checks=_CHECKS,
        variants=[
            Variant(
                "by_column",
                derive={
                    "readers": "outputHeads // stateHeads",
                    "decaysByRow": "present.decay and dim(shapes.decay, 2) != stateHeads",
                    "lanes": "min(pow2ceil(keySize / 8), 32)",
                    "held": "ceilDiv(keySize, lanes)",
                    "threads": 128,
                },
                steps=steps,
            )
        ],
    )


LINEAR_ATTENTIONS = [
    _linear_attention("ai.onnx.LinearAttention", 29, {"v_num_heads": integer(0)}, gives_states=True),
    _linear_attention("com.microsoft.LinearAttention", 1, {"state_window": integer(0, values=[0])}, gives_states=False),
]
