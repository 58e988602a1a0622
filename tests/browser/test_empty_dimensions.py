"""Every built-in operator with each dimension zero in turn, in every eligible variant, on poisoned buffers."""

import numpy as np
import pytest

import wgkernels as wk
from tests.support.arrays import f64
from tests.support.example_calls import EXAMPLES
from tests.support.example_results import by_onnxruntime, by_reference
from tests.support.recurrent import recur
from wgkernels.package import load_builtin

BY_NAME = {example.id.removeprefix("ai.onnx.").replace("com.microsoft.", "ms."): example for example in EXAMPLES}


def cases(*rows):
    """Each row is an example's name and some of its dimensions."""
    return {(name, size) for name, *sizes in map(str.split, rows) for size in sizes}


# onnxruntime aborts the process on these, and the reference has no result.
UNDEFINED = cases(
    "STFT frame", "ms.MultiHeadAttention width", "ms.MultiHeadAttention-past width", "ms.GroupQueryAttention width"
)
# Every index is out of range for an empty table.
UNDEFINED |= cases("wgkernels.GatherBytes k", "ms.GatherBlockQuantized k")
# There is no token to choose.
UNDEFINED |= cases("wgkernels.NextToken words")
# A session then runs the nodes that it stands for.
UNDEFINED |= cases("wgkernels.FusedAttention keys width")
CASES = [(name, size) for name, example in BY_NAME.items() for size in example.sizes]


def like_first(x, *_):
    return [np.empty_like(x)]


def leaky_bias(a, b, c):
    return [np.maximum(a @ b + c, 0.25 * (a @ b + c))]


def zeros_and_total(a, skip, _, weights, *__):
    return [np.zeros((len(a), len(weights))), a + skip]


def fast_gelu(x):
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def for_each_row(x, value):
    return np.full((*x.shape[:-1], 1), value)


def cache_alone(q, k, v, past_key, past_value, *_):
    def appended(past, new):
        return np.concatenate([past, new.reshape(*new.shape[:2], 2, 16).swapaxes(1, 2)], axis=2)

    return [q, appended(past_key, k), appended(past_value, v)]


def dequantized_lstm(x, w, r, w_scale, w_zero, r_scale, r_zero):
    weights = {"W": (w - w_zero) * w_scale, "R": (r - r_zero) * r_scale}
    return list(recur("LSTM", {"X": x} | {port: each.swapaxes(1, 2) for port, each in weights.items()}).values())


# For the calls that neither the reference nor onnxruntime runs, or whose outputs it leaves unwritten.
BY_NUMPY = {
    "ms.BiasAdd": lambda x, bias, skip: [x + bias + skip],
    "ms.BiasSplitGelu": lambda x, bias: [np.split(x, 2, axis=-1)[0]],
    "Multinomial m": lambda logits: [np.empty((0, 1))],
    "ms.GatedAdd": like_first,
    "wgkernels.Atan2": like_first,
    "ms.ComplexMul": like_first,
    "ms.ComplexMulConj": like_first,
    "GroupNormalization": like_first,
    "ms.GroupNorm": like_first,
    "ms.SkipGroupNorm": like_first,
    "ms.BiasSoftmax": like_first,
    "ms.EmbedLayerNormalization n": lambda *inputs: [np.empty((2, 3, 0)), inputs[-1].sum(1), np.empty((2, 3, 0))],
    "ms.DynamicQuantizeLSTM batch": lambda *_: [np.empty((3, 1, 0, 4)), *2 * [np.empty((1, 0, 4))]],
    "ms.DynamicQuantizeLSTM hidden": lambda *_: [np.empty((3, 1, 2, 0)), *2 * [np.empty((1, 2, 0))]],
    "ms.DynamicQuantizeLSTM steps": lambda *_: [np.empty((0, 1, 2, 4)), *2 * [np.zeros((1, 2, 4))]],
    "ms.DynamicQuantizeLSTM width": dequantized_lstm,
    "CausalConvWithState c": lambda x, weight, bias, past: [x, past],
    "GlobalAveragePool c": lambda x: [x[..., :1, :1]],
    "GlobalMaxPool": lambda x: [x.max((2, 3), keepdims=True, initial=-np.inf)],
    "SimplifiedLayerNormalization": lambda x, scale: [x, for_each_row(x, np.nan)],
    "ms.SkipLayerNormalization": lambda x, *_: [x, for_each_row(x, np.nan), for_each_row(x, np.nan), x],
    "ms.SkipSimplifiedLayerNormalization": lambda x, *_: [x, for_each_row(x, 0.0), for_each_row(x, np.nan), x],
    "ms.FusedConv": lambda x, w, b, z: [z],
    "ms.GemmFastGelu": lambda a, b, c: [fast_gelu(a @ b + c)],
    "wgkernels.GatherBytes": lambda x, where: [np.take(x, where.astype(int), 1)],
    "wgkernels.Linear": leaky_bias,
    "wgkernels.NormMatMulNBits": zeros_and_total,
    "wgkernels.GatedMatMulNBits": zeros_and_total,
    "wgkernels.SplitGemm": leaky_bias,
    "Attention": lambda q, k, v: [np.zeros((*q.shape[:3], v.shape[3]))],
    "wgkernels.FusedAttention": like_first,
    "ms.GroupQueryAttention": cache_alone,
    "AffineGrid h": lambda theta: [np.empty((2, 0, 5, 2))],
    "AffineGrid w": lambda theta: [np.empty((2, 4, 0, 2))],
    "Col2Im c": lambda columns: [np.empty((2, 0, 4, 5))],
    "MaxPool-indices h": lambda x: 2 * [np.empty((2, 3, 0, 6))],
    "MaxPool-indices w": lambda x: 2 * [np.empty((2, 3, 5, 0))],
}


def bias_alone(a, *others):
    return [np.tile(others[-1], (len(a), 1))]


# With a K of 0, onnxruntime leaves these unwritten.
WITHOUT_DEPTH = {
    "MatMulIntegerToFloat": bias_alone,
    "DynamicQuantizeMatMul": bias_alone,
    "QGemm": lambda a, a_scale, _, b, b_scale, __, c: bias_alone(a, c * a_scale * b_scale),
}


def wanted(name, size, call):
    if size == "k" and (compute := WITHOUT_DEPTH.get(name.rpartition(".")[2].removeprefix("Packed"))):
        return compute(*map(f64, call.inputs.values()))
    op_id = BY_NAME[name].op_id
    compute = BY_NUMPY.get(f"{name} {size}")  # First, since onnxruntime aborts the process on some.
    if not compute and (outputs := by_reference(op_id, call) or by_onnxruntime(op_id, call)):
        return outputs
    compute = compute or BY_NUMPY.get(name)
    assert compute, "the reference and onnxruntime refuse this call"
    return compute(*map(f64, call.inputs.values()))


def may_be_refused(name, size, call):
    """By onnxruntime if it has the operator, since the reference checks little."""
    example = BY_NAME[name]
    oracle = next((run for run in (by_onnxruntime, by_reference) if run(example.op_id, example.call())), None)
    return (name, size) in UNDEFINED or (oracle is not None and oracle(example.op_id, call) is None)


def on_matrices_if_any(gpu, op_id, call):
    package = load_builtin(op_id)
    if not any("sgmat" in variant.id for variant in package.variants):
        return call
    halves = {
        name: array.astype(gpu.narrowest_float)
        for name, array in call.inputs.items()
        if array.dtype == np.float32 and "float16" in package.allowed_dtypes(package.inputs[name])
    }
    return call._replace(inputs=call.inputs | halves)


@pytest.mark.parametrize("name, size", CASES)
@pytest.mark.slow
def test_an_empty_dimension(gpu, name, size):
    op_id = BY_NAME[name].op_id
    call = on_matrices_if_any(gpu, op_id, BY_NAME[name].call(**{size: 0}))
    try:
        got = gpu.run(op_id, call.inputs, attrs=call.attrs, outputs=call.outputs)
    except wk.CallError:
        if not may_be_refused(name, size, call):
            raise
        return
    want = dict(zip(call.outputs, wanted(name, size, call), strict=True))
    assert {port: array.shape for port, array in got.items()} == {port: array.shape for port, array in want.items()}
    if any(array.size for array in want.values()):
        gpu.check_every_variant(op_id, call.inputs, attrs=call.attrs, want=want)


@pytest.mark.parametrize("zero_points", [{}, {"a_zero_point": np.uint8(3), "b_zero_point": np.uint8(200)}])
def test_a_large_integer_product_of_no_depth_is_zero(gpu, zero_points):
    inputs = {"a": np.empty((256, 0), np.uint8), "b": np.empty((0, 256), np.uint8)} | zero_points
    variants = gpu.check_every_variant("ai.onnx.MatMulInteger", inputs, want=np.zeros((256, 256), np.int32))
    assert any("sgmat_exact" in variant for variant in variants) == any("matrix" in name for name in gpu.features)
