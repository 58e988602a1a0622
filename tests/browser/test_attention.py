"""Attention and MultiHeadAttention against NumPy in float64. The latter is held to onnxruntime too."""

import numpy as np
import pytest

import wgkernels as wk
from tests.browser.one_node import both_runtimes
from tests.support.arrays import f64, normal
from tests.support.attention import attend, by_head, by_token

ATTENTION = "ai.onnx.Attention"
MULTI_HEAD = "com.microsoft.MultiHeadAttention"

full_device = pytest.mark.parametrize("gpu", ["full"], indirect=True)


@pytest.fixture
def dtype(gpu):
    """Float16 where the device has it, since every method takes that."""
    return gpu.narrowest_float


def heads(queries, keys, size, dtype=np.float32, *, batch=2, value_size=None, counts=(4, 2)):
    return {
        "Q": normal(batch, counts[0], queries, size, dtype=dtype),
        "K": normal(batch, counts[1], keys, size, dtype=dtype),
        "V": normal(batch, counts[1], keys, value_size or size, dtype=dtype),
    }


def behind(queries, keys, first_position=0):
    """How far each key lies behind each query."""
    return first_position + np.arange(queries)[:, None] - np.arange(keys)


def hide(visible):
    return np.where(visible, 0, -np.inf)


def with_past(inputs, key, value, tokens):
    """Gives `inputs` a past, and returns the caches that the new `key` and `value` complete."""
    present = {}
    for name, new in (("key", key), ("value", value)):
        inputs[f"past_{name}"] = normal(*new.shape[:2], tokens, new.shape[3], dtype=next(iter(inputs.values())).dtype)
        present[f"present_{name}"] = np.concatenate([inputs[f"past_{name}"], new], axis=2)
    return present


@full_device
@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("past", [0, 150])
def test_attention_in_each_form(gpu, dtype, past, masked):
    inputs = heads(70, 45, 16, dtype)
    present = with_past(inputs, inputs["K"], inputs["V"], past) if past else {}
    if masked:
        inputs["attn_mask"] = normal(4, 70, past + 45, dtype=dtype)
    keys, values = present.values() or (inputs["K"], inputs["V"])
    added = inputs.get("attn_mask", 0) + hide(behind(70, past + 45, past) >= 0)
    want = {"Y": attend(inputs["Q"], keys, values, added), **present}
    gpu.check_every_variant(ATTENTION, inputs, want=want, attrs={"is_causal": 1})


@pytest.mark.parametrize("gpu", ["baseline"], indirect=True)
@pytest.mark.parametrize("size, value_size", [(1, 3), (60, 64), (76, 36), (256, 256), (13, 255), (512, 512)])
@pytest.mark.slow
def test_sizes_of_head_fit_the_default_limits(gpu, size, value_size):
    inputs = heads(19, 300, size, batch=1, value_size=value_size)
    gpu.check_every_variant(ATTENTION, inputs, want=attend(*inputs.values()))


@full_device
def test_heads_wider_than_a_panel_of_subgroup_matrices(gpu):
    gpu.require("chromium-experimental-subgroup-matrix")
    inputs = heads(20, 70, 48, np.float16, batch=1, value_size=32)
    inputs["K"][:, :, 50:] *= 8
    got = gpu.run(ATTENTION, inputs, variant="sgmat", tunables={"TILE_KEYS": 16})
    np.testing.assert_allclose(got["Y"], attend(*inputs.values()), rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize("gpu", ["baseline"], indirect=True)
def test_the_blocks_for_much_work_fit_the_default_limits(gpu):
    inputs = heads(40, 70, 128, batch=1)
    got = gpu.run(ATTENTION, inputs, variant="by_row", tunables={"CORES": 1})
    np.testing.assert_allclose(got["Y"], attend(*inputs.values()), atol=1e-5)


@full_device
def test_many_rows_join_their_slices_with_one_thread_each(gpu):
    inputs = heads(520, 330, 64, batch=1)
    got = gpu.run(ATTENTION, inputs, variant="by_tile", tunables={"SLICES": 6})
    np.testing.assert_allclose(got["Y"], attend(*inputs.values()), atol=1e-5)


@full_device
def test_one_query_against_many_slices_of_keys(gpu, dtype):
    inputs = heads(1, 5000, 16, dtype, batch=1)
    gpu.check_every_variant(ATTENTION, inputs, want=attend(*inputs.values()))


@full_device
def test_scores_that_grow_far_past_the_range_of_exp(gpu, dtype):
    inputs = heads(40, 120, 16, dtype)
    inputs["K"] *= np.linspace(0, 50, 120, dtype=dtype)[:, None]
    gpu.check_every_variant(ATTENTION, inputs, want=attend(*inputs.values()))


@full_device
def test_minus_infinity_hides_a_key_and_the_lowest_number_does_not(gpu, dtype):
    inputs = heads(9, 100, 16, dtype, batch=3, counts=(2, 2))
    mask = np.zeros((3, 1, 1, 100), np.float32)
    mask[0, ..., :70], mask[1], mask[2] = np.finfo(np.float32).min, -np.inf, np.finfo(np.float32).min
    want = attend(*inputs.values(), mask)
    assert not want[1].any()
    assert want[2].all()
    gpu.check_every_variant(ATTENTION, inputs | {"attn_mask": mask}, want=want)


@full_device
def test_a_window_with_a_soft_cap_ignores_the_unused_end_of_a_cache(gpu, dtype):
    inputs, lengths = heads(40, 300, 16, dtype, batch=3), np.array([300, 171, 0])
    distance = behind(40, 300, lengths[:, None, None, None] - 40)
    used = np.arange(300) < lengths[:, None, None, None]
    want = attend(*inputs.values(), hide(used & (distance <= 50) & (distance >= -3)), scale=0.5, softcap=2)
    for name in "KV":
        inputs[name] = np.where(used.swapaxes(2, 3), inputs[name], np.nan)
    attrs = {"left_window_size": 50, "right_window_size": 3, "scale": 0.5, "softcap": 2.0}
    gpu.check_every_variant(ATTENTION, inputs | {"nonpad_kv_seqlen": lengths}, want=want, attrs=attrs)


@full_device
def test_a_nan_in_a_query_reaches_its_row_alone(gpu, dtype):
    inputs = heads(5, 40, 16, dtype)
    inputs["Q"][1, 2, 3, 4] = np.nan
    gpu.check_every_variant(ATTENTION, inputs, want=attend(*inputs.values()))


@full_device
@pytest.mark.parametrize("batch, queries, keys", [(0, 3, 3), (2, 0, 3), (2, 3, 0)])
def test_empty_inputs(gpu, batch, queries, keys):
    inputs = heads(queries, keys, 16, batch=batch)
    gpu.check_every_variant(ATTENTION, inputs, want=np.zeros(inputs["Q"].shape))


@full_device
def test_more_workgroups_than_one_row_of_a_dispatch(gpu):
    inputs = heads(1, 2, 1, batch=66000, counts=(1, 1))
    gpu.check_every_variant(ATTENTION, inputs, want=attend(*inputs.values()))


def multi_head_case(dtype, *, biased=False, masked=False, past=0, padding_rank=0, causal=False):
    batch, tokens, total = 2, 35, past + 35
    inputs = {name: normal(batch, tokens, 48, dtype=dtype) for name in ("query", "key", "value")}
    biases = normal(3, 48, dtype=dtype) * biased
    query, key, value = (by_head(f64(array) + bias, 3) for array, bias in zip(inputs.values(), biases, strict=True))
    present = with_past(inputs, key, value, past) if past else {}
    added = hide(behind(tokens, total, past) >= 0) if causal else 0
    if biased:
        inputs["bias"] = biases.ravel()
    if masked:
        inputs["attention_bias"] = normal(1, 3, tokens, total, dtype=dtype)
        added = added + inputs["attention_bias"]
    if padding_rank:
        lengths = np.int32([total, 20])
        kept = np.arange(total) < lengths[:, None] if padding_rank < 3 else normal(batch, tokens, total) > 0
        inputs["key_padding_mask"] = lengths if padding_rank == 1 else kept.astype(np.int32)
        added = added - 10000.0 * ~kept.reshape(batch, 1, -1, total)
    output = by_token(attend(query, *(present.values() or (key, value)), added))
    return inputs, {"num_heads": 3, "unidirectional": int(causal)}, {"output": output, **present}


@full_device
@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("biased", [False, True])
@pytest.mark.parametrize("past", [0, 9])
def test_multi_head_attention_in_each_form(gpu, dtype, past, biased, masked):
    inputs, attrs, want = multi_head_case(dtype, biased=biased, masked=masked, past=past)
    gpu.check_every_variant(MULTI_HEAD, inputs, want=want, attrs=attrs)


def packed(inputs, how):
    query, key, value = (inputs.pop(name) for name in ("query", "key", "value"))
    if how == "all by token":
        return inputs | {"query": np.concatenate([query, key, value], axis=2)}
    parts = [array.reshape(*array.shape[:2], 3, -1) for array in (query, key, value)]
    if how == "all by head":
        return inputs | {"query": np.stack(parts, axis=3)}
    return inputs | {"query": query, "key": np.stack(parts[1:], axis=3)}


@full_device
@pytest.mark.parametrize("how", ["all by token", "all by head", "key and value by head"])
@pytest.mark.parametrize("options", [{"biased": True}, {"past": 9, "masked": True}], ids=str)
def test_packed_inputs_of_multi_head_attention(gpu, dtype, how, options):
    inputs, attrs, want = multi_head_case(dtype, **options)
    gpu.check_every_variant(MULTI_HEAD, packed(inputs, how), want=want, attrs=attrs)


@full_device
def test_packed_values_of_another_size_with_padding_on_both_sides(gpu):
    parts = [normal(2, 9, size) for size in (32, 32, 16)]
    ends, starts = np.int32([[9, 6], [0, 2]])
    kept = (np.arange(9) >= starts[:, None]) & (np.arange(9) < ends[:, None])
    want = by_token(attend(*(by_head(part, 2) for part in parts), -10000.0 * ~kept[:, None, None]))
    inputs = {"query": np.concatenate(parts, axis=2), "key_padding_mask": np.concatenate([ends, starts])}
    gpu.check_every_variant(MULTI_HEAD, inputs, want=want, attrs={"num_heads": 2, "qkv_hidden_sizes": [32, 32, 16]})


@full_device
def test_the_scores_of_multi_head_attention_come_before_the_softmax(gpu):
    inputs, attrs, _ = multi_head_case(np.float32, biased=True, masked=True)
    biases = inputs["bias"].reshape(3, -1)
    query, key = (by_head(f64(inputs[name]) + bias, 3) for name, bias in zip(("query", "key"), biases, strict=False))
    got = gpu.run(MULTI_HEAD, inputs, attrs=attrs, outputs=["qk"])
    np.testing.assert_allclose(got["qk"], query @ key.swapaxes(2, 3) / 4 + inputs["attention_bias"], atol=1e-5)


ROW, SPLIT = (2, 1, 16), (2, 2, 5, 8)
# The shapes of floats, further inputs, attributes and outputs.
MULTI_HEAD_NODES = {
    "a bias with keys split by head": ({"query": (2, 3, 16), "key": SPLIT, "value": SPLIT, "bias": (48,)}, {}, {}, 3),
    "causal with one query": ({"query": ROW, "key": (2, 5, 16), "value": (2, 5, 16)}, {}, {"unidirectional": 1}, 1),
    "lengths with offsets": (
        dict.fromkeys(("query", "key", "value"), (2, 3, 16)),
        {"key_padding_mask": np.int32([2, 3, 0, 3, 6, 0, 3, 6])},
        {},
        1,
    ),
}


@full_device
@pytest.mark.parametrize("node", MULTI_HEAD_NODES)
def test_rarer_forms_of_multi_head_attention_agree_with_onnxruntime(gpu, node):
    shapes, more, attrs, count = MULTI_HEAD_NODES[node]
    inputs = {name: normal(*shape) for name, shape in shapes.items()} | more
    outputs = ["output", "present_key", "present_value"][:count]
    ours, theirs = both_runtimes(gpu, MULTI_HEAD, inputs, {"num_heads": 2, **attrs}, outputs)
    for got, want in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(got, want, atol=1e-5, strict=True)


@full_device
def test_each_beam_attends_to_the_past_that_it_came_from(gpu):
    inputs = {name: normal(4, 1, 16) for name in ("query", "key", "value")}
    inputs |= {name: normal(4, 2, 7, 8) for name in ("past_key", "past_value")}
    inputs |= {"past_sequence_length": np.int32([5]), "cache_indirection": np.int32(normal(2, 2, 7) > 0)}
    ours, theirs = both_runtimes(gpu, MULTI_HEAD, inputs, {"num_heads": 2}, ["output", "present_key", "present_value"])
    np.testing.assert_allclose(ours[0], theirs[0], atol=1e-5)
    np.testing.assert_array_equal(ours[1][:, :, :6], theirs[1][:, :, :6])
    with pytest.raises(wk.CallError, match="cache_indirection holds 2, but there are 2 beams"):
        beams = {"cache_indirection": np.full((2, 2, 7), 2, np.int32)}
        gpu.run(MULTI_HEAD, inputs | beams, attrs={"num_heads": 2}, outputs=["present_key", "present_value"])


@full_device
def test_a_past_that_is_only_partly_in_use(gpu):
    inputs, attrs, want = multi_head_case(np.float32, past=9)
    for name in ("key", "value"):
        inputs[f"past_{name}"] = np.concatenate([inputs[f"past_{name}"], normal(2, 3, 40, 16)], axis=2)
        want[f"present_{name}"] = np.pad(want[f"present_{name}"], [(0, 0), (0, 0), (0, 5), (0, 0)])
    gpu.check_every_variant(MULTI_HEAD, inputs, want=want, attrs=attrs | {"past_sequence_length": 9})


@full_device
@pytest.mark.parametrize(
    "options",
    [{"biased": True, "padding_rank": 1}, {"past": 9, "causal": True, "padding_rank": 2}, {"padding_rank": 3}],
    ids=str,
)
def test_multi_head_attention_in_a_model_agrees_with_onnxruntime(gpu, options):
    inputs, attrs, want = multi_head_case(np.float32, **options)
    for got in both_runtimes(gpu, MULTI_HEAD, inputs, attrs, list(want)):
        for array, wanted in zip(got, want.values(), strict=True):
            np.testing.assert_allclose(array, wanted, atol=1e-5)


@full_device
@pytest.mark.parametrize("outputs", [["Y"], ["Y", "present_value"]], ids=str)
def test_a_model_with_a_past_may_leave_out_the_present(gpu, outputs):
    inputs = heads(3, 3, 16)
    present = with_past(inputs, inputs["K"], inputs["V"], 5)
    want = {"Y": attend(inputs["Q"], *present.values()), **present}
    got = next(both_runtimes(gpu, ATTENTION, inputs, {}, outputs))
    for name, array in zip(outputs, got, strict=True):
        np.testing.assert_allclose(array, want[name], atol=1e-5)


@full_device
@pytest.mark.parametrize(
    "changes, cause",
    [
        ({"K": (2, 3, 5, 8), "V": (2, 3, 5, 8)}, "4 heads of the queries must be a multiple of the 3"),
        ({"V": (2, 2, 5, 516)}, "V .* they would have 516"),
        ({"V": (2, 2, 5, 258)}, "more than 256 channels need multiples of 4"),
        ({"V": (2, 2, 6, 8)}, "V .* must have the shape of K"),
        ({"attn_mask": (3, 6)}, "attn_mask .* must broadcast"),
        ({"past_key": (2, 2, 1, 8)}, "past_key and past_value must come together"),
    ],
)
def test_shapes_that_disagree_are_refused(gpu, changes, cause):
    with pytest.raises(wk.CallError, match=cause):
        gpu.run(ATTENTION, heads(3, 5, 8) | {name: normal(*shape) for name, shape in changes.items()})
