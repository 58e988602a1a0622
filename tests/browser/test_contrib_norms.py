"""onnxruntime's fused softmaxes and norms, against NumPy in float64, or onnxruntime where it has a CPU kernel."""

import numpy as np
import pytest

from tests.browser.one_node import both_runtimes
from tests.support.arrays import any_bytes, f64, normal
from wgkernels import CallError

pytestmark = pytest.mark.parametrize("gpu", ["full"], indirect=True)

EMBED = "com.microsoft.EmbedLayerNormalization"


def softmax(x, axes):
    exponentials = np.exp(x - x.max(axes, keepdims=True))
    return exponentials / exponentials.sum(axes, keepdims=True)


@pytest.mark.parametrize("bias_shape, inner", [((3, 1, 1, 4, 10), 1), ((5, 4, 10), 0), ((3, 2, 5, 4, 10), 0)])
def test_softmax_with_a_bias(gpu, bias_shape, inner):
    inputs = {
        "data": normal(3, 2, 5, 4, 10, dtype=gpu.narrowest_float),
        "bias": normal(*bias_shape, dtype=gpu.narrowest_float),
    }
    want = softmax(f64(inputs["data"]) + inputs["bias"], (3, 4))
    gpu.check_every_variant(
        "com.microsoft.BiasSoftmax", inputs, want=want, attrs={"axis": 3, "is_inner_broadcast": inner}
    )


@pytest.mark.parametrize("dtype, zero, opset", [(np.uint8, 0, 13), (np.int8, -128, 12)])
def test_a_quantized_softmax_is_within_a_step_of_onnxruntime(gpu, dtype, zero, opset):
    x = any_bytes(dtype, 30, 6, 2)
    numbers = {
        "X_scale": np.float32(0.03),
        "x_zero_point": dtype(7),
        "y_scale": np.float32(1 / 256),
        "y_zero_point": dtype(zero),
    }
    inputs, attrs = {"X": x} | {name: np.array(number) for name, number in numbers.items()}, {"axis": 1, "opset": opset}
    want = np.minimum(np.round(softmax(0.03 * f64(x), 1 if opset == 13 else (1, 2)) * 256), 255) + zero
    op_id = "com.microsoft.QLinearSoftmax"
    gpu.check_every_variant(op_id, inputs, want=want.astype(dtype), attrs=attrs)
    for (got,) in both_runtimes(gpu, op_id, inputs, attrs, ["Y"]):
        np.testing.assert_allclose(got, want, atol=1)


def group_norm(x, gamma, beta, groups):
    """Channels come last."""
    grouped = x.reshape(len(x), -1, groups, x.shape[3] // groups)
    standardized = (grouped - grouped.mean((1, 3), keepdims=True)) / np.sqrt(grouped.var((1, 3), keepdims=True) + 1e-5)
    return standardized.reshape(x.shape) * gamma + beta


@pytest.mark.parametrize(
    "shape, groups, channels_last",
    [((2, 5, 7, 24), 3, 1), ((2, 5, 7, 6), 6, 1), ((2, 4, 6, 10), 2, 0), ((1, 100, 101, 14), 2, 1)],
)
def test_group_norm_with_silu(gpu, shape, groups, channels_last):
    x, (gamma, beta) = normal(*shape, dtype=gpu.narrowest_float), normal(2, shape[3])
    want = group_norm(f64(x), gamma, beta, groups)
    x, want = (array if channels_last else np.moveaxis(array, 3, 1) for array in (x, want / (1 + np.exp(-want))))
    attrs = {"groups": groups, "activation": 1, "channels_last": channels_last}
    gpu.check_every_variant("com.microsoft.GroupNorm", {"X": x, "gamma": gamma, "beta": beta}, want=want, attrs=attrs)


@pytest.mark.parametrize("keeps_sum", [False, True])
@pytest.mark.parametrize("skip_shape, biased", [((2, 1, 1, 12), True), ((2, 5, 7, 12), False)])
def test_group_norm_with_a_skip(gpu, skip_shape, biased, keeps_sum):
    inputs = {"X": normal(2, 5, 7, 12), "gamma": normal(12), "beta": normal(12), "skip": normal(*skip_shape)}
    inputs |= {"bias": normal(12)} if biased else {}
    total = f64(inputs["X"]) + inputs["skip"] + inputs.get("bias", 0)
    want = {"Y": group_norm(total, inputs["gamma"], inputs["beta"], 3)} | ({"S": total} if keeps_sum else {})
    gpu.check_every_variant("com.microsoft.SkipGroupNorm", inputs, want=want, attrs={"groups": 3, "activation": 0})


def embeddings(hidden):
    ids = {"input_ids": np.int32(any_bytes(np.uint8, 3, 70)), "mask": np.int32(np.arange(70) < [[70], [66], [0]])}
    tables = {"word_embedding": normal(256, hidden), "position_embedding": normal(80, hidden)}
    return ids | tables | {"gamma": normal(hidden), "beta": normal(hidden)}


@pytest.mark.parametrize("hidden, has_all", [(24, True), (7, False)])
def test_embeddings_agree_with_onnxruntime(gpu, hidden, has_all):
    inputs = embeddings(hidden)
    if has_all:
        inputs |= {"segment_ids": inputs["input_ids"] % 2, "segment_embedding": normal(2, hidden)}
        inputs["position_ids"] = inputs["input_ids"][:1] % 80
    else:
        del inputs["mask"]
    outputs = ["output", "mask_index", "embedding_sum"][: 2 + has_all]
    ours, theirs = both_runtimes(gpu, EMBED, inputs, {}, outputs)
    for got, want in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(got, want, atol=1e-5, strict=True)
    gpu.check_every_variant(EMBED, inputs, want=dict(zip(outputs, theirs, strict=True)))


def test_embeddings_of_float16(gpu):
    inputs = {name: x.astype(np.float16) if x.dtype == np.float32 else x for name, x in embeddings(24).items()}
    total = f64(inputs["word_embedding"][inputs["input_ids"]] + inputs["position_embedding"][:70])
    want = (total - total.mean(2, keepdims=True)) / total.std(2, keepdims=True) * inputs["gamma"] + inputs["beta"]
    gpu.check_every_variant(EMBED, inputs, want=want)


@pytest.mark.parametrize(
    "changes, cause",
    [
        ({"input_ids": np.full((3, 70), 256, np.int32)}, "input_ids holds 256, but word_embedding has 256 rows"),
        ({"position_ids": np.full((1, 70), -1, np.int32)}, "position_ids holds -1"),
        ({"position_embedding": normal(69, 8)}, "has 70 tokens, which is more than position_embedding"),
    ],
)
def test_an_id_outside_its_table_is_named(gpu, changes, cause):
    with pytest.raises(CallError, match=cause):
        gpu.run(EMBED, embeddings(8) | changes)
