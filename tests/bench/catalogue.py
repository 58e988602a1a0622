"""The benchmark's `catalogue` rows: single operators, held to the copy ceiling or to ONNX Runtime Web."""

import math

import numpy as np

from .attention import GROUPED, MULTI_HEAD, STANDARD, Attention, rotary_embedding
from .cases import Port, SplitGemm, times
from .goals import Goal, Row
from .products import conv, matmul, matmul_nbits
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


def pair(name, formula, first, second, dtype="f32"):
    """An operator whose output has the shape of its first input."""
    inputs, batched = (Port("a", first, dtype), Port("b", second, dtype)), 1 + (first == second)
    label = "with the same shape" if first == second else f"with {times(second) or 'a scalar'}"
    return Operator(f"ai.onnx.{name}", inputs, Port("c", first, dtype), formula, batched=batched, label=label)


ELEMENTWISE = [
    Row(same_shape("ai.onnx.Relu", LARGE, relu), *NEAR_COPY),
    Row(same_shape("ai.onnx.Tanh", (16383, 4097), np.tanh), *NEAR_COPY),
    Row(pair("Add", np.add, LARGE, LARGE), *NEAR_COPY),
    Row(pair("Add", np.add, LARGE, (4096,)), *NEAR_COPY),
    Row(pair("Div", np.divide, LARGE, ()), *NEAR_COPY),
    Row(pair("Mul", np.multiply, (160, 256, 56, 56), (256, 1, 1), "f16"), *NEAR_COPY),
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


def resize(x, sizes, mode, axes):
    for axis, new_size in zip(axes, sizes, strict=True):
        size = x.shape[axis]
        places = np.clip((np.arange(new_size) + 0.5) * size / new_size - 0.5, 0, size - 1)
        places = np.ceil(places - 0.5) if mode == "nearest" else places
        before, after = (x.swapaxes(axis, 3)[..., side(places).astype(int)] for side in (np.floor, np.ceil))
        x = (before + (after - before) * (places % 1)).swapaxes(axis, 3)
    return x


def resizing(shape, side, mode, dtype="f32"):
    """The batch is not among the sizes' axes, so that it can be cut down."""
    ports = (Port("x", shape, dtype),), Port("y", (*shape[:2], side, side), dtype)
    options = {"host_inputs": {"sizes": [side, side]}, "skipped": (1, 2), "batched": 1, "label": f"{mode} to {side}"}
    return Operator("ai.onnx.Resize", *ports, resize, {"mode": mode, "axes": [2, 3]}, opset=19, **options)


def average_pool(x, kernel_shape, strides):
    windows = np.lib.stride_tricks.sliding_window_view(x, kernel_shape, (2, 3))
    return windows[:, :, :: strides[0], :: strides[1]].mean((4, 5))


def averaging(shape, window, stride):
    output = Port("y", (*shape[:2], *((size - window) // stride + 1 for size in shape[2:])), "f32")
    attributes = {"kernel_shape": [window] * 2, "strides": [stride] * 2}
    options = {"batched": 1, "opset": 19, "label": f"k{window} s{stride}"}
    return Operator("ai.onnx.AveragePool", (Port("x", shape, "f32"),), output, average_pool, attributes, **options)


def concat(*parts, axis):
    return np.concatenate(parts, axis)


def joining(batch, channels, side):
    parts = tuple(Port(name, (batch, channels, side, side), "f32") for name in "ab")
    output = Port("y", (batch, 2 * channels, side, side), "f32")
    return Operator("ai.onnx.Concat", parts, output, concat, {"axis": 1}, batched=2)


MOVEMENT = [
    Row(transposition((8192, 8192), [1, 0]), *NEAR_COPY),
    Row(transposition((16, 2048, 2048), [0, 2, 1]), *NEAR_COPY),
    Row(transposition((32, 2048, 2048), [0, 2, 1], "f16"), *NEAR_COPY),
    Row(transposition((16, 2047, 2049), [0, 2, 1]), *NEAR_COPY),
    Row(transposition((128, 512, 16, 64), [0, 2, 1, 3]), *NEAR_COPY),
    Row(transposition((128, 512, 16, 64), [0, 2, 3, 1]), *NEAR_COPY),
    Row(transposition((84, 256, 56, 56), [0, 2, 3, 1]), *NEAR_COPY),
    Row(joining(64, 128, 55), *AHEAD_OF_ORT),
    Row(resizing((256, 16, 64, 64), 128, "nearest"), *AHEAD_OF_ORT),
    Row(resizing((256, 16, 64, 64), 128, "linear"), *AHEAD_OF_ORT),
    Row(resizing((64, 3, 512, 512), 224, "linear"), *AHEAD_OF_ORT),
    Row(averaging((256, 64, 56, 56), 2, 2), *AHEAD_OF_ORT),
]


def reduce_sum(x, axes):
    return x.sum(tuple(axes))


def reduce_mean(x, axes):
    return x.mean(tuple(axes))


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


def largest(x, **attrs):
    return -np.sort(-x)[:, : attrs["K"][0]]


def top_k(rows, length, k):
    options = {"host_inputs": {"K": [k]}, "unchecked_outputs": ("indices",), "batched": 1, "label": f"k {k}"}
    return Operator(
        "ai.onnx.TopK", (Port("x", (rows, length), "f32"),), Port("y", (rows, k), "f32"), largest, **options
    )


ROWS = [
    Row(reduction("ReduceSum", LARGE, [1], reduce_sum), *NEAR_COPY),
    Row(reduction("ReduceSum", TOKENS, [0], reduce_sum), *AHEAD_OF_ORT),
    Row(same_shape("ai.onnx.Softmax", TOKENS, softmax), *AHEAD_OF_ORT),
    Row(same_shape("ai.onnx.LayerNormalization", TOKENS, layer_norm, "f16", per_column=2), *AHEAD_OF_ORT),
    Row(same_shape("ai.onnx.RMSNormalization", TOKENS, rms_norm, "f16", per_column=1), *AHEAD_OF_ORT),
    Row(skip_layer_norm_case((32, 512, 768), "f32"), *AHEAD_OF_ORT),
    Row(skip_layer_norm_case((32, 512, 768), "f16"), *AHEAD_OF_ORT),
    Row(top_k(1, 128256, 50), *AHEAD_OF_ORT),
]

PRODUCTS = [
    Row(case, *AHEAD_OF_ORT)
    for case in [
        SplitGemm(4096, 4096, 4096, bias=True, relu=True),
        matmul((384, 128, 32), (384, 32, 128)),
        conv((32, 256, 14, 14), 256, 3, "f16"),
        conv((16, 144, 56, 56), 144, 3, group=144),
        matmul_nbits(1, 4096, 14336),
        matmul_nbits(1, 4096, 14336, "f16"),
        matmul_nbits(512, 4096, 4096),
    ]
]

ATTENTION = [
    Row(case, *AHEAD_OF_ORT)
    for case in (
        Attention(STANDARD, 1, 128, 12, 32, masked=True),
        Attention(STANDARD, 32, 128, 12, 32, masked=True),
        Attention(STANDARD, 1, 2048, 16, 64, "f16", causal=True),
        Attention(MULTI_HEAD, 1, 1024, 16, 64),
        Attention(MULTI_HEAD, 1, 2048, 16, 128, "f16"),
        Attention(GROUPED, 1, 1024, 32, 128, causal=True, group=4),
        Attention(GROUPED, 1, 2048, 32, 128, "f16", causal=True, group=4),
        Attention(GROUPED, 1, 1, 32, 64, group=4, past=4095),
        Attention(GROUPED, 1, 1, 32, 128, "f16", group=4, past=4095),
        rotary_embedding(2, 2048, 32, 128, "f32"),
        rotary_embedding(2, 2048, 32, 128, "f16"),
    )
]

CATALOGUE = [*ELEMENTWISE, *MOVEMENT, *ROWS, *PRODUCTS, *ATTENTION]
