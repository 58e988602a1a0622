"""CausalConvWithState and LinearAttention: ONNX's against its reference, and onnxruntime's against that."""

import numpy as np
import pytest

from tests.support.arrays import normal
from tests.support.example_calls import Call
from tests.support.example_results import by_onnxruntime, by_reference
from wgkernels import CallError


def check(gpu, op_id, inputs, attrs, outputs):
    oracle = by_reference if op_id.startswith("ai.onnx") else by_onnxruntime
    want = oracle(op_id, Call(inputs, attrs, outputs))
    gpu.check_every_variant(op_id, inputs, want=dict(zip(outputs, want, strict=True)), attrs=attrs)


@pytest.mark.parametrize("gpu", ["full"], indirect=True)
@pytest.mark.parametrize(
    "domain, shapes, attrs",
    [
        ("ai.onnx", {"input": (2, 5, 300)}, {}),
        ("ai.onnx", {"input": (2, 5, 1), "bias": (5,), "past_state": (2, 5, 6)}, {"dilation": 2, "activation": "silu"}),
        ("com.microsoft", {"input": (2, 5, 70), "past_state": (2, 5, 3)}, {"activation": "swish"}),
        ("com.microsoft", {"input": (2, 70, 5, 1), "bias": (5,), "past_state": (2, 3, 5, 1)}, {"channels_last": 1}),
    ],
)
def test_a_causal_convolution(gpu, domain, shapes, attrs):
    inputs = {
        name: normal(*shape, dtype=gpu.narrowest_float) for name, shape in (shapes | {"weight": (5, 1, 4)}).items()
    }
    check(gpu, f"{domain}.CausalConvWithState", inputs, attrs, ["output", "present_state"])


def linear_inputs(heads, size, *, past=False, decay=0, beta=0):
    """`heads` counts those of the queries, the keys and the values. `decay` and `beta` are the gates' widths."""
    widths = {"query": heads[0] * size, "key": heads[1] * size, "value": heads[2] * 5}
    inputs = {name: normal(2, 9, width) / np.float32(size**0.5) for name, width in widths.items()}
    inputs |= {"past_state": normal(2, heads[2], size, 5)} if past else {}
    inputs |= {"decay": -np.abs(normal(2, 9, decay))} if decay else {}
    return inputs | ({"beta": np.abs(normal(2, 9, beta)) / 3} if beta else {})


@pytest.mark.parametrize(
    "domain, heads, size, options, attrs",
    [
        ("ai.onnx", (4, 2, 2), 3, {}, {"update_rule": "linear", "scale": 2.0}),
        ("ai.onnx", (2, 2, 2), 20, {"decay": 40, "past": True}, {"update_rule": "gated"}),
        ("ai.onnx", (2, 2, 6), 128, {"decay": 6, "beta": 6, "past": True}, {"v_num_heads": 6, "kv_num_heads": 2}),
        ("com.microsoft", (6, 3, 3), 16, {"beta": 1}, {"update_rule": "delta"}),
        ("com.microsoft", (2, 2, 4), 16, {"decay": 4, "beta": 4, "past": True}, {}),
    ],
)
def test_linear_attention(gpu, domain, heads, size, options, attrs):
    outputs = ["output", "present_state", "states"][: 2 + (domain == "ai.onnx")]
    attrs = {"q_num_heads": heads[0], "kv_num_heads": heads[2]} | attrs
    check(gpu, f"{domain}.LinearAttention", linear_inputs(heads, size, **options), attrs, outputs)


@pytest.mark.parametrize("gpu", ["full"], indirect=True)
def test_a_gate_that_the_rule_needs_is_asked_for(gpu):
    with pytest.raises(CallError, match="decay must be given just when update_rule is gated or gated_delta"):
        gpu.run("LinearAttention", linear_inputs((1, 1, 1), 4, beta=1), attrs={"q_num_heads": 1, "kv_num_heads": 1})
