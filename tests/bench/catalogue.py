"""The benchmark's `catalogue` rows: single operators, held to the copy ceiling or to ONNX Runtime Web."""

import math

import numpy as np

from .cases import Port
from .goals import Goal, Row
from .single import Operator

NEAR_COPY = (Goal("copy", 0.8), Goal("copy", 0.98))
AHEAD_OF_ORT = (Goal("ort", 1), Goal("ort", 2))
LARGE = (16384, 4096)  # 256 MB of float32.
TOKENS = (4096, 4096)


def same_shape(op, shape, formula, dtype="f32", *, whole=1, per_column=0, **options):
    """An operator whose output and first `whole` inputs have `shape`, and whose other inputs are one row each."""
    shapes = [shape] * whole + [shape[-1:]] * per_column
    inputs = tuple(Port(f"x{position}", size, dtype) for position, size in enumerate(shapes))
    return Operator(op, inputs, Port("y", shape, dtype), formula, batched=whole, **options)


def relu(x):
    return np.maximum(x, 0)


def gelu(x, bias=0):
    return (x + bias) * (1 + np.vectorize(math.erf)((x + bias) / math.sqrt(2))) / 2


def fast_gelu(x):
    return x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2


def quick_gelu(x):
    return x / (1 + np.exp(-1.702 * x))


ELEMENTWISE = [
    Row(same_shape("ai.onnx.Relu", LARGE, relu), *NEAR_COPY),
    Row(same_shape("ai.onnx.Add", LARGE, np.add, per_column=1, label="+ a row"), *NEAR_COPY),
    Row(same_shape("ai.onnx.Gelu", TOKENS, gelu), *AHEAD_OF_ORT),
    Row(same_shape("ai.onnx.Gelu", TOKENS, gelu, "f16"), *AHEAD_OF_ORT),
    Row(same_shape("com.microsoft.BiasGelu", TOKENS, gelu, per_column=1), *AHEAD_OF_ORT),
    Row(same_shape("com.microsoft.FastGelu", TOKENS, fast_gelu, "f16"), *AHEAD_OF_ORT),
    Row(same_shape("com.microsoft.QuickGelu", TOKENS, quick_gelu, "f16"), *AHEAD_OF_ORT),
]


def transpose(x, perm):
    return x.transpose(perm)


def transposition(shape, perm, dtype="f32"):
    output = Port("y", tuple(shape[axis] for axis in perm), dtype)
    options = {"batched": int(perm[0] == 0), "label": "to " + "".join(map(str, perm))}
    return Operator("ai.onnx.Transpose", (Port("x", shape, dtype),), output, transpose, {"perm": perm}, **options)


MOVEMENT = [
    Row(transposition((16, 2048, 2048), [0, 2, 1]), *NEAR_COPY),
]


def reduce_sum(x, axes):
    return x.sum(tuple(axes))


def reduce_max(x, axes):
    return x.max(tuple(axes))


def reduction(name, shape, axes, formula, dtype="f32"):
    output = Port("y", tuple(1 if axis in axes else size for axis, size in enumerate(shape)), dtype)
    options = {"host_inputs": {"axes": axes}, "batched": int(0 not in axes), "label": f"over {axes}"}
    return Operator(f"ai.onnx.{name}", (Port("x", shape, dtype),), output, formula, **options)


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def rms_norm(x, scale):
    return x / np.sqrt(np.mean(x**2, -1, keepdims=True) + 1e-5) * scale


def layer_norm(x, scale, bias):
    return rms_norm(x - x.mean(-1, keepdims=True), scale) + bias


def skip_layer_norm(x, skip, scale, bias, epsilon):
    return layer_norm(x + skip, scale, bias)


def skip_layer_norm_case(shape, dtype):
    op = "com.microsoft.SkipLayerNormalization"
    return same_shape(op, shape, skip_layer_norm, dtype, whole=2, per_column=2, attributes={"epsilon": 1e-5})


ROWS = [
    Row(reduction("ReduceSum", LARGE, [1], reduce_sum), *NEAR_COPY),
    Row(reduction("ReduceMax", LARGE, [1], reduce_max), *NEAR_COPY),
    Row(same_shape("ai.onnx.Softmax", TOKENS, softmax), *AHEAD_OF_ORT),
    Row(same_shape("ai.onnx.LayerNormalization", TOKENS, layer_norm, per_column=2), *AHEAD_OF_ORT),
    Row(same_shape("ai.onnx.RMSNormalization", TOKENS, rms_norm, per_column=1), *AHEAD_OF_ORT),
    Row(same_shape("ai.onnx.RMSNormalization", TOKENS, rms_norm, "f16", per_column=1), *AHEAD_OF_ORT),
    Row(skip_layer_norm_case((32, 512, 768), "f32"), *AHEAD_OF_ORT),
    Row(skip_layer_norm_case((32, 512, 768), "f16"), *AHEAD_OF_ORT),
]

PRODUCTS = []

ATTENTION = []

CATALOGUE = [*ELEMENTWISE, *MOVEMENT, *ROWS, *PRODUCTS, *ATTENTION]
