"""CausalConvWithState: a depthwise convolution along time, which hands its last samples on to the next call."""

from __future__ import annotations

from collections.abc import Mapping

from kernels.compose import (
    FLOATS,
    Attribute,
    Check,
    Operator,
    Pass,
    Port,
    Uniform,
    Variant,
    flag,
    has_shape,
    integer,
    read,
    text,
    threads,
    u32,
    write,
)
from kernels.compose.optional import branches


def _convolve(biased: bool, has_past: bool) -> Pass:
    return Pass(
        name="convolve",
        shader="recurrent/causal-conv.wgsl.jinja",
        bindings=[
            *map(read, ["input", "weight", *["bias"] * biased, *["past_state"] * has_past]),
            write("output"),
            write("present_state"),
            Uniform(u32("batch", "channels", "steps", "history", dilation="attrs.dilation")),
        ],
        dispatch=threads("batch * channels * (steps + history)", 256),
    )


_CHECKS = [
    Check(
        "ranks.input == 3 or (channelsLast and ranks.input > 3)",
        "`input` must be (batch, channels, steps) or, with channels_last, (batch, steps, channels...)",
    ),
    Check("attrs.dilation >= 1", "dilation must be at least 1, but is `attrs.dilation`"),
    Check("taps >= 1", "`weight` must have at least one tap"),
    has_shape("weight", "[channels, 1, taps]", "which is (channels, 1, taps)"),
    has_shape("bias", "[channels]", "one value for each channel"),
    has_shape("past_state", "stateShape", "for the (taps - 1) x dilation steps before the first"),
]


def _causal_conv(op_id: str, since: int, attributes: Mapping[str, Attribute]) -> Operator:
    return Operator(
        op_id,
        since_version=since,
        description="Convolves each channel along time with its own taps, the last of which is the present step. The"
        " state holds the steps before the first, and is zeros unless it is given.",
        inputs={"input": Port(), "weight": Port(), "bias": Port(optional=True), "past_state": Port(optional=True)},
        outputs={"output": Port(shape="shapes.input"), "present_state": Port(shape="stateShape")},
        types={"T": FLOATS},
        attributes={"activation": text("none", values=("none", "silu", "swish")), "dilation": integer(1), **attributes},
        derive={
            "channelsLast": "attrs.channels_last == 1",
            "batch": "dim(shapes.input, 0)",
            "channels": "numel(shapes.input[2:]) if channelsLast else dim(shapes.input, 1)",
            "steps": "dim(shapes.input, 1 if channelsLast else -1)",
            "taps": "dim(shapes.weight, -1)",
            "history": "(taps - 1) * attrs.dilation",
            "stateShape": "[batch, history] + shapes.input[2:] if channelsLast else [batch, channels, history]",
            "appliesSilu": "attrs.activation != 'none'",
        },
        checks=_CHECKS,
        variants=[Variant("direct", steps=branches(["present.bias", "present.past_state"], _convolve))],
    )


_ONLY_DEFAULTS = {
    "ndim": 1,
    "state_window": 0,
    "state_update_capacity": 0,
    "state_channels_last": -1,
    "state_length": 0,
    "input_channel_offset": 0,
    "input_channels": 0,
}

CAUSAL_CONVS = [
    _causal_conv("ai.onnx.CausalConvWithState", 29, {}),
    _causal_conv(
        "com.microsoft.CausalConvWithState",
        1,
        {"channels_last": flag(), **{name: integer(value, values=[value]) for name, value in _ONLY_DEFAULTS.items()}},
    ),
]
