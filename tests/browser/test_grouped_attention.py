"""GroupQueryAttention against NumPy in float64, which is held to onnxruntime wherever that runs the call."""

import numpy as np
import pytest

import wgkernels as wk
from tests.browser.one_node import both_runtimes
from tests.support.arrays import any_bytes, normal
from tests.support.example_calls import Call
from tests.support.example_results import by_onnxruntime
from tests.support.grouped_attention import GroupedCase

GROUPED = "com.microsoft.GroupQueryAttention"

full_device = pytest.mark.parametrize("gpu", ["full"], indirect=True)

PROMPTS = {
    "a prompt": GroupedCase(),
    "a packed prompt in a larger cache": GroupedCase(packed=True, capacity=50, window=7),
    "a later prompt with every option": GroupedCase(
        pasts=(11,), capacity=11, pairs=8, masked=True, positioned=True, sinks="given", scores=2
    ),
    "both ways, smoothed": GroupedCase(tokens=5, causal=False, sinks="zero", scores=1),
    "no new keys": GroupedCase(tokens=3, pasts=(9,), capacity=9, pairs=8, new_keys=False),
    "padded chunks": GroupedCase(tokens=6, pasts=(4, 9, 3), valid=(6, 2, 0), capacity=20, pairs=8),
    "a prompt that evicts": GroupedCase(tokens=9, pasts=(13,), capacity=6, window=4, evicts=True, pairs=8, masked=True),
    "a token that evicts": GroupedCase(tokens=1, pasts=(2, 6, 7), capacity=6, window=4, evicts=True, packed=True),
}
STEPS = {
    "one more token": GroupedCase(tokens=1, pasts=(200, 77), capacity=200, pairs=8),
    "one more packed token": GroupedCase(tokens=1, pasts=(5, 30), capacity=40, packed=True, pairs=8, interleaved=True),
    "a token in a window, with many heads": GroupedCase(
        tokens=1, pasts=(300, 0), capacity=300, heads=(10, 2), window=150, masked=True, sinks="given"
    ),
}
# onnxruntime has norms only on GPUs, and always needs the total length.
BEYOND_ONNXRUNTIME = {
    "a normed prompt": GroupedCase(packed=True, pairs=4, normed=True),
    "a normed token": GroupedCase(tokens=1, pasts=(9, 140), capacity=140, pairs=8, normed=True, masked=True),
    "a normed token of odd size": GroupedCase(tokens=1, pasts=(3,), capacity=3, packed=True, normed=True, size=7),
    "a token in a cache of fixed size": GroupedCase(tokens=1, pasts=(130,), capacity=700, pairs=8, fixed=True),
    "a chunk in a cache of fixed size": GroupedCase(tokens=20, pasts=(130,), capacity=700, pairs=8, fixed=True),
}
CASES = PROMPTS | STEPS | BEYOND_ONNXRUNTIME


@full_device
@pytest.mark.parametrize("name", CASES)
def test_each_form(gpu, name):
    inputs, attrs, want = CASES[name].call(gpu.narrowest_float)
    variants = gpu.check_every_variant(GROUPED, inputs, want=want, attrs=attrs)
    assert name not in STEPS or "decode" in variants


@pytest.mark.parametrize("gpu", ["baseline"], indirect=True)
@pytest.mark.parametrize(
    "case",
    [
        GroupedCase(tokens=6, pasts=(11, 4), capacity=11, pairs=3),
        GroupedCase(tokens=1, pasts=(11,), capacity=11, pairs=256, size=512),
        GroupedCase(tokens=1, pasts=(11,), capacity=11, pairs=8, normed=True, masked=True, sinks="given"),
    ],
    ids=["some channels turned", "heads of 512", "many inputs"],
)
def test_the_default_limits_suffice(gpu, case):
    inputs, attrs, want = case.call(np.float32)
    gpu.check_every_variant(GROUPED, inputs, want=want, attrs=attrs)


@full_device
@pytest.mark.parametrize("name", PROMPTS | STEPS)
def test_a_node_agrees_with_onnxruntime(gpu, name):
    case = CASES[name]
    inputs, attrs, want = case.call(np.float32)
    inputs["total_sequence_length"] = np.array(attrs.pop("total_sequence_length"), np.int32)
    for got in both_runtimes(gpu, GROUPED, inputs, attrs, list(want)):
        for (port, wanted), array in zip(want.items(), got, strict=True):
            assert array.shape == wanted.shape
            np.testing.assert_allclose(case.specified(port, array), case.specified(port, wanted), atol=1e-5)


@full_device
@pytest.mark.parametrize(
    "case, bits, kind",
    [
        (GroupedCase(tokens=3, pasts=(5,), capacity=5, pairs=8), 8, "PER_CHANNEL"),
        (GroupedCase(tokens=1, pasts=(5, 2), capacity=9, packed=True), 4, "PER_TENSOR"),
        (GroupedCase(tokens=4, pasts=(5,), capacity=6, window=4, evicts=True), 8, "PER_TENSOR"),
    ],
)
def test_a_quantized_cache_agrees_with_onnxruntime(gpu, case, bits, kind):
    inputs, attrs, want = case.call(np.float32)
    attrs |= {"k_quant_type": kind, "v_quant_type": kind, "kv_cache_bit_width": bits}
    for port in ("past_key", "past_value"):
        inputs[port] = any_bytes(np.int8 if bits == 8 else np.uint8, *inputs[port].shape[:3], 2 * bits)
    for port in ("k_scale", "v_scale"):
        inputs[port] = (1 + np.abs(normal(*(1, 2, 1, 16) if kind == "PER_CHANNEL" else (1,)))) / 2 ** (bits - 1)
    results = by_onnxruntime(GROUPED, Call(inputs, attrs, list(want)))
    got = gpu.run(GROUPED, inputs, attrs=attrs)
    for port, wanted in zip(want, results, strict=True):
        np.testing.assert_allclose(
            case.specified(port, got[port]), case.specified(port, wanted), atol=1e-5, strict=True
        )


@full_device
def test_a_first_prompt_counts_on_from_its_first_position(gpu):
    inputs, attrs, want = GroupedCase(tokens=4, pairs=8).call(np.float32)
    inputs |= {"position_ids": np.int64([[2, 0, 0, 1], [5, 5, 5, 5]]), "total_sequence_length": np.array(4, np.int32)}
    del attrs["total_sequence_length"]
    ours, theirs = both_runtimes(gpu, GROUPED, inputs, attrs, list(want))
    np.testing.assert_allclose(ours[1], theirs[1], atol=1e-5)


@pytest.mark.parametrize("device", ["full"], indirect=True)
@pytest.mark.parametrize(
    "case",
    [
        GroupedCase(tokens=1, pasts=(20, 20), capacity=30),
        GroupedCase(tokens=1, pasts=(200, 0), capacity=300, packed=True, pairs=8, fixed=True),
        GroupedCase(tokens=5, pasts=(20,), capacity=30, packed=True, pairs=8, fixed=True),
        GroupedCase(tokens=2, pasts=(20,), capacity=6, window=5, evicts=True, fixed=True),
    ],
    ids=["a token", "a token of no total", "a chunk", "evicting"],
)
async def test_a_cache_is_updated_in_place(device, case):
    inputs, attrs, want = case.call(np.float32)
    kernel = await wk.get_kernel(GROUPED, device=device)
    cache = {name: device.tensor(inputs[f"past_{name}"]) for name in ("key", "value")}
    inputs |= {f"past_{name}": tensor for name, tensor in cache.items()}
    outputs = {f"present_{name}": tensor for name, tensor in cache.items()}
    for port, tensor in (kernel.run(inputs, attrs=attrs, outputs=outputs) | outputs).items():
        got = await tensor.numpy()
        np.testing.assert_allclose(case.specified(port, got), case.specified(port, want[port]), atol=1e-5)


@full_device
@pytest.mark.parametrize(
    "case, changes, cause",
    [
        (STEPS["one more token"], {"seqlens_k": np.int32([201, 0])}, "seqlens_k holds 201, .* which is 201"),
        (STEPS["one more token"], {"seqlens_k": np.int32([3, -1])}, "seqlens_k holds -1"),
        (PROMPTS["padded chunks"], {"query_seqlens": np.int32([7, 2, 0])}, "query_seqlens holds 7, .* 0 to 6"),
        (GroupedCase(tokens=2, pairs=8), {"position_ids": np.full((2, 2), 99)}, "position_ids holds 99"),
        (GroupedCase(), {"q_norm_weight": normal(16)}, "q_norm_weight and k_norm_weight must come together"),
        (GroupedCase(), {"k_scale": normal(1)}, "k_scale and v_scale must come together"),
        (GroupedCase(fixed=True), {}, "without total_sequence_length, the past must have places for the 35"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(gpu, case, changes, cause):
    inputs, attrs, _ = case.call(np.float32)
    with pytest.raises(wk.CallError, match=cause):
        gpu.run(GROUPED, inputs | changes, attrs=attrs)
