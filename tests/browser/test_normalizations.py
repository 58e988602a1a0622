"""Softmax and the normalizations against NumPy in float64."""

import itertools

import numpy as np
import pytest

from tests.support.arrays import f64, normal
from tests.support.onnx_reference import reference
from wgkernels import CallError

ONE_DEVICE = pytest.mark.parametrize("gpu", ["full"], indirect=True)


def log_softmax(x, axis):
    shifted = f64(x) - np.max(x, axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def moments(x, axes, epsilon=1e-5):
    """The standardized values, the mean and the inverse deviation."""
    mean, inverse = f64(x).mean(axes, keepdims=True), 1 / np.sqrt(f64(x).var(axes, keepdims=True) + epsilon)
    return (x - mean) * inverse, mean, inverse


def by_channel(values, x):
    return f64(values).reshape(-1, *[1] * (x.ndim - 2))


@pytest.mark.parametrize(
    "shape, axis, dtype",
    [
        ((12, 128, 128), -1, np.float32),
        ((3, 40_001), 1, np.float32),
        ((4, 21, 300), 1, np.float32),
        ((70, 1000), 1, np.float16),
    ],
)
def test_softmax_with_masked_values(gpu, shape, axis, dtype):
    x = normal(*shape, dtype=dtype) + dtype(200)
    np.moveaxis(x, axis, 0)[: shape[axis] // 2] = -np.inf
    gpu.check_every_variant("ai.onnx.Softmax", {"input": x}, want=np.exp(log_softmax(x, axis)), attrs={"axis": axis})


@ONE_DEVICE
def test_softmax_of_lines_that_are_all_masked_or_hold_a_nan(gpu):
    x = np.float32([[np.finfo(np.float32).min] * 2, [-np.inf] * 2, [1, np.nan]])
    gpu.check_every_variant("ai.onnx.Softmax", {"input": x}, want=np.array([[0.5] * 2, [np.nan] * 2, [np.nan] * 2]))


@ONE_DEVICE
@pytest.mark.parametrize("name", ["Softmax", "LogSoftmax"])
@pytest.mark.parametrize("length", [3, 70_000])
def test_plus_infinity_makes_nan_of_its_whole_line(gpu, name, length):
    x = normal(2, length)
    x[0, 1] = np.inf
    with np.errstate(invalid="ignore"):
        want = log_softmax(x, 1)
    gpu.check_every_variant(f"ai.onnx.{name}", {"input": x}, want=np.exp(want) if name == "Softmax" else want)


@ONE_DEVICE
def test_log_softmax_keeps_the_precision_of_a_near_certainty(gpu):
    x = normal(700, 40)
    x[123] = 25
    want = log_softmax(x, 0)
    gpu.check_every_variant("ai.onnx.LogSoftmax", {"input": x}, want=want, attrs={"axis": 0}, rtol=1e-4, atol=0)


@ONE_DEVICE
def test_hardmax_marks_the_first_of_equals(gpu):
    x = np.round(normal(300, 52))
    gpu.check_every_variant("ai.onnx.Hardmax", {"input": x}, want=np.eye(52)[x.argmax(1)])


@ONE_DEVICE
@pytest.mark.parametrize("p", [1, 2])
def test_lp_normalization_of_huge_tiny_and_zero_rows(gpu, p):
    x = normal(300, 50)
    x[:3] *= np.float32([[1e30], [1e-30], [0]])
    want = x / np.maximum(np.linalg.norm(f64(x), p, axis=1, keepdims=True), 1e-300)
    gpu.check_every_variant("ai.onnx.LpNormalization", {"input": x}, want=want, attrs={"p": p})


@pytest.mark.parametrize("shape", [(700, 384), (3, 40_001)])
def test_layer_normalization_survives_a_large_mean(gpu, shape):
    inputs = {"X": normal(*shape) + 1e6, "Scale": normal(shape[1]), "B": normal(shape[1])}
    want = moments(inputs["X"], 1)[0] * inputs["Scale"] + inputs["B"]
    gpu.check_every_variant("ai.onnx.LayerNormalization", inputs, want=want)


@ONE_DEVICE
def test_layer_normalization_with_statistics_and_a_broadcast_scale(gpu):
    x, scale = normal(40, 6, 5, 8), normal(6, 1, 8)
    standard, mean, inverse = moments(x, (2, 3))
    want = {"Y": standard * scale, "Mean": mean, "InvStdDev": inverse}
    gpu.check_every_variant("ai.onnx.LayerNormalization", {"X": x, "Scale": scale}, want=want, attrs={"axis": -2})


@ONE_DEVICE
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("name", ["RMSNormalization", "SimplifiedLayerNormalization"])
def test_rms_normalization_of_squares_past_float16(gpu, name, dtype):
    x, scale = normal(90, 776, dtype=dtype) * dtype(1000), normal(776, dtype=dtype)
    inverse = 1 / np.sqrt(np.mean(f64(x) ** 2, 1, keepdims=True) + 1e-5)
    want = {"Y": x * inverse * scale} | ({} if name == "RMSNormalization" else {"inv_std_var": inverse})
    gpu.check_every_variant(f"ai.onnx.{name}", {"X": x, "scale": scale}, want=want)


def check_skip_layer_normalization(gpu, shape, skip_shape, operands, outputs, dtype=np.float32):
    shapes = {"input": shape, "skip": skip_shape} | dict.fromkeys(["gamma", *operands], shape[-1:])
    inputs = {name: normal(*size, dtype=dtype) for name, size in shapes.items()}
    total = f64(inputs["input"]) + inputs["skip"] + inputs.get("bias", 0)
    standard, mean, inverse = moments(total, -1, 1e-12)
    optional = {"mean": mean, "inv_std_var": inverse, "input_skip_bias_sum": total}
    want = {"output": standard * inputs["gamma"] + inputs.get("beta", 0)} | {name: optional[name] for name in outputs}
    gpu.check_every_variant("com.microsoft.SkipLayerNormalization", inputs, want=want)


@ONE_DEVICE
@pytest.mark.parametrize("beta, bias, total", list(itertools.product([0, 1], repeat=3)))
def test_skip_layer_normalization_with_each_choice_of_ports(gpu, beta, bias, total):
    operands = ["beta"] * beta + ["bias"] * bias
    check_skip_layer_normalization(gpu, (3, 50, 24), (3, 50, 24), operands, ["input_skip_bias_sum"] * total)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_skip_layer_normalization_with_all_ports_and_a_shared_skip(gpu, dtype):
    outputs = ["mean", "inv_std_var", "input_skip_bias_sum"]
    check_skip_layer_normalization(gpu, (3, 20, 384), (20, 384), ["beta", "bias"], outputs, dtype)


@ONE_DEVICE
@pytest.mark.parametrize(
    "shape, training, dtype",
    [((3, 70, 7, 7), 0, np.float32), ((2, 3, 150, 152), 0, np.float16), ((40, 5, 20, 20), 1, np.float32)],
)
def test_batch_normalization(gpu, shape, training, dtype):
    x, (scale, bias, mean, root) = normal(*shape, dtype=dtype), normal(4, shape[1])
    inputs = {"X": x, "scale": scale, "B": bias, "input_mean": mean, "input_var": root**2}
    used_mean, used_variance = (f64(x).mean((0, 2, 3)), f64(x).var((0, 2, 3))) if training else (mean, root**2)
    standard = (x - by_channel(used_mean, x)) / np.sqrt(by_channel(used_variance, x) + 1e-5)
    want = {"Y": standard * by_channel(scale, x) + by_channel(bias, x)}
    if training:
        want |= {"running_mean": 0.9 * mean + 0.1 * used_mean, "running_var": 0.9 * root**2 + 0.1 * used_variance}
    gpu.check_every_variant("ai.onnx.BatchNormalization", inputs, want=want, attrs={"training_mode": training})


@ONE_DEVICE
def test_instance_normalization(gpu):
    x, (scale, bias) = normal(3, 10, 30, 30), normal(2, 10)
    want = moments(x, (2, 3))[0] * by_channel(scale, x) + by_channel(bias, x)
    gpu.check_every_variant("ai.onnx.InstanceNormalization", {"input": x, "scale": scale, "B": bias}, want=want)


@ONE_DEVICE
@pytest.mark.parametrize("repeats", [1, 4], ids=["by channel", "by group"])
def test_group_normalization(gpu, repeats):
    x, (scale, bias) = normal(5, 12, 9, 10), normal(2, 12 // repeats)
    standard = moments(x.reshape(5, 3, -1), 2)[0].reshape(x.shape)
    want = standard * by_channel(scale.repeat(repeats), x) + by_channel(bias.repeat(repeats), x)
    inputs = {"X": x, "scale": scale, "bias": bias}
    gpu.check_every_variant("ai.onnx.GroupNormalization", inputs, want=want, attrs={"num_groups": 3})


@ONE_DEVICE
def test_mean_variance_normalization(gpu):
    x = normal(6, 20, 9, 10)
    gpu.check_every_variant("ai.onnx.MeanVarianceNormalization", {"X": x}, want=moments(x, (0, 2, 3), 0)[0])


@pytest.mark.parametrize("shape, size", [((2, 20, 12, 12), 5), ((3, 7, 55), 4), ((300, 3), 9)])
def test_local_response_normalization(gpu, shape, size):
    x, attrs = normal(*shape), {"size": size, "alpha": 0.5, "beta": 0.6, "bias": 2.0}
    gpu.check_every_variant("ai.onnx.LRN", {"X": x}, want=reference("LRN", {"X": f64(x)}, attrs), attrs=attrs)


@ONE_DEVICE
@pytest.mark.parametrize(
    "name, shapes, attrs, cause",
    [
        ("Softmax", {"input": (2, 3)}, {"axis": 2}, "axis must be from -2 to 1"),
        ("LayerNormalization", {"X": (2, 3), "Scale": (2,)}, {}, "Scale .* must broadcast to X"),
        ("GroupNormalization", {"X": (2, 4, 3), "scale": (4,), "bias": (4,)}, {"num_groups": 3}, "num_groups"),
    ],
)
def test_a_call_that_makes_no_sense_is_refused(gpu, name, shapes, attrs, cause):
    with pytest.raises(CallError, match=cause):
        gpu.run(f"ai.onnx.{name}", {port: normal(*shape) for port, shape in shapes.items()}, attrs=attrs)
