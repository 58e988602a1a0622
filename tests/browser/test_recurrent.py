"""RNN, GRU and LSTM against NumPy in float64, and against onnxruntime where ONNX leaves the result open."""

import numpy as np
import pytest

import wgkernels as wk
from tests.browser.one_node import both_runtimes
from tests.support.arrays import any_bytes, normal
from tests.support.recurrent import random_inputs, recur, sigmoid

full_device = pytest.mark.parametrize("gpu", ["full"], indirect=True)
every_cell = pytest.mark.parametrize(
    "op, options",
    [("RNN", {}), ("GRU", {}), ("GRU", {"linear_before_reset": 1}), ("LSTM", {})],
    ids=["RNN", "GRU", "GRU reset late", "LSTM"],
)


def check(gpu, op, inputs, **attrs):
    return gpu.check_every_variant(f"ai.onnx.{op}", inputs, attrs=attrs, want=recur(op, inputs, **attrs))


@every_cell
def test_both_directions_over_sequences_of_many_lengths(gpu, op, options):
    inputs = random_inputs(op, 7, 6, 13, 37, directions=2) | {"sequence_lens": np.int32([7, 3, 0, 1, 7, 2])}
    assert check(gpu, op, inputs, direction="bidirectional", **options) == ["resident", "stepwise"]


@full_device
@every_cell
def test_in_reverse_for_longer_than_one_dispatch_with_no_optional_input(gpu, op, options):
    inputs = random_inputs(op, 150, 1, 8, 4)
    check(gpu, op, {name: inputs[name] for name in "XWR"}, direction="reverse", **options)


@full_device
@pytest.mark.parametrize("op, hidden", [("RNN", 33), ("GRU", 200), ("LSTM", 260)])
def test_float16_with_sequences_that_share_weights(gpu, op, hidden):
    check(gpu, op, random_inputs(op, 2, 513 if hidden < 256 else 33, 36, hidden, dtype=np.float16))


@full_device
@pytest.mark.parametrize("steps, sequences, features", [(0, 2, 3), (2, 0, 3), (2, 2, 0)])
def test_an_empty_axis(gpu, steps, sequences, features):
    check(gpu, "LSTM", random_inputs("LSTM", steps, sequences, features, 5))


@full_device
def test_the_batch_may_come_first(gpu):
    inputs = random_inputs("LSTM", 4, 3, 5, 6, directions=2)
    want = {name: np.moveaxis(y, -2, 0) for name, y in recur("LSTM", inputs).items()}
    inputs |= {name: inputs[name].swapaxes(0, 1) for name in ("X", "initial_h", "initial_c")}
    gpu.check_every_variant("ai.onnx.LSTM", inputs, attrs={"direction": "bidirectional", "layout": 1}, want=want)


@full_device
def test_a_nan_spoils_only_the_later_steps_of_its_own_sequence(gpu):
    inputs = random_inputs("LSTM", 4, 3, 5, 6) | {"sequence_lens": np.int32([4, 2, 4])}
    inputs["X"][2, :2, 0] = np.nan
    assert np.isnan(recur("LSTM", inputs)["Y"]).sum() == 2 * 6
    check(gpu, "LSTM", inputs, clip=2)


ACTIVATIONS = {
    "LSTM": (
        {
            "activations": ["HardSigmoid", "LeakyRelu", "ScaledTanh", "Sigmoid", "Elu", "Affine"],
            "activation_alpha": [0.25, 0.125, 1.5, 0.75, -0.5],
            "activation_beta": [0.375, 0.5, 0.25],
        },
        [
            lambda x: np.clip(0.25 * x + 0.375, 0, 1),
            lambda x: np.where(x < 0, 0.125 * x, x),
            lambda x: 1.5 * np.tanh(0.5 * x),
            sigmoid,
            lambda x: np.where(x < 0, 0.75 * np.expm1(x), x),
            lambda x: -0.5 * x + 0.25,
        ],
    ),
    "GRU": (
        {"activations": ["Softsign", "Softplus", "Sigmoid", "ThresholdedRelu"], "activation_alpha": [0.5]},
        [lambda x: x / (1 + abs(x)), lambda x: np.logaddexp(x, 0), sigmoid, lambda x: x * (x > 0.5)],
    ),
    "RNN": ({"activations": ["Relu", "Tanh"]}, [lambda x: np.maximum(x, 0), np.tanh]),
}


@full_device
@pytest.mark.parametrize("op", ACTIVATIONS)
def test_activations_clip_and_lengths_in_a_model_agree_with_onnxruntime(gpu, op):
    attrs, functions = ACTIVATIONS[op]
    inputs = random_inputs(op, 4, 3, 5, 6, directions=2) | {"sequence_lens": np.int32([4, 0, 2])}
    options = {"direction": "bidirectional", "clip": 1.5} | ({"input_forget": 1} if op == "LSTM" else {})
    want = recur(op, inputs, functions, **options)
    for outputs in both_runtimes(gpu, f"ai.onnx.{op}", inputs, attrs | options | {"hidden_size": 6}, list(want)):
        for got, expected in zip(outputs, want.values(), strict=True):
            np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-5)


@full_device
@pytest.mark.parametrize(
    "attrs, cause",
    [
        ({"activations": ["Sigmoid", "Swish"]}, "Swish is none of"),
        ({"activations": ["Sigmoid"]}, "must name 2 functions, but names 1"),
        ({"hidden_size": 5}, "hidden_size is 5"),
        ({"direction": "bidirectional"}, "W .* must have the shape .2,"),
    ],
)
def test_attributes_that_do_not_fit_are_refused(gpu, attrs, cause):
    with pytest.raises(wk.CallError, match=cause):
        gpu.run("ai.onnx.GRU", random_inputs("GRU", 2, 1, 3, 4), attrs=attrs)


@full_device
@pytest.mark.parametrize("dtype, scale_shape", [(np.uint8, (2,)), (np.int8, (2, 4 * 12))])
def test_quantized_weights_give_what_their_real_values_do(gpu, dtype, scale_shape):
    op_id, attrs = "com.microsoft.DynamicQuantizeLSTM", {"direction": "bidirectional", "hidden_size": 12}
    real = random_inputs("LSTM", 6, 3, 10, 12, directions=2)
    inputs = dict(real)
    for port in "WR":
        # On AVX2, onnxruntime saturates unless signed weights have 7 bits.
        inputs[port] = any_bytes(dtype, 2, real[port].shape[2], 48) // (2 if dtype is np.int8 else 1)
        inputs[f"{port}_scale"] = (1 + np.abs(normal(*scale_shape))) / 1000
        inputs[f"{port}_zero_point"] = np.full(scale_shape, 120 if dtype is np.uint8 else 0, dtype)
        scale, zero = (inputs[f"{port}_{part}"].reshape(2, 1, -1) for part in ("scale", "zero_point"))
        real[port] = ((inputs[port].astype(float) - zero) * scale).swapaxes(1, 2)
    want = recur("LSTM", real, direction="bidirectional")
    gpu.check_every_variant(op_id, inputs, attrs=attrs, want=want)
    # onnxruntime rounds X and the state to 8 bits.
    for got in both_runtimes(gpu, op_id, inputs, attrs, list(want)):
        np.testing.assert_allclose(got[0], want["Y"], atol=0.02)
