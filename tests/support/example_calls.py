"""A small valid call of every built-in operator, on the desktop and in Pyodide alike.

    for example in EXAMPLES:
        inputs, attrs, outputs = example.call()  # Or example.call(k=0), for any of example.sizes.
        (await wk.get_kernel(example.op_id)).run(inputs, attrs=attrs, outputs=outputs)

An input that decides a shape is given as its attribute. The same sizes always give the same numbers.
"""

import inspect
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wgkernels.package import load_builtin

_generator = np.random.default_rng(0)


class Call(NamedTuple):
    inputs: dict[str, np.ndarray]
    attrs: dict[str, object]
    outputs: list[str]
    """The required ones and the optional ones to ask for, in the operator's order."""


class Example(NamedTuple):
    id: str
    """The op id, then `-case` if the operator has several."""
    make: Callable

    @property
    def op_id(self):
        return self.id.partition("-")[0]

    @property
    def sizes(self):
        """The named dimensions, with their usual sizes."""
        return {name: parameter.default for name, parameter in inspect.signature(self.make).parameters.items()}

    def call(self, **sizes):
        global _generator
        _generator = np.random.default_rng(0)
        arrays, attrs, optional = self.make(**sizes)
        package = load_builtin(self.op_id)
        inputs = {name: np.asarray(x) for name, x in zip(package.inputs, arrays, strict=False) if x is not None}
        outputs = [name for name, port in package.outputs.items() if optional or not port.optional]
        return Call(inputs, attrs, outputs if isinstance(optional, bool) else outputs[:optional])


def given(*inputs, all_outputs=False, **attrs):
    """Inputs go by position, and None skips one. `all_outputs` may also be how many of them to ask for."""
    return inputs, attrs, all_outputs


def real(*shape):
    return _generator.standard_normal(shape).astype(np.float32)


def share(*shape):
    """Numbers between 0 and 1, and near neither."""
    return _generator.uniform(0.1, 0.9, shape).astype(np.float32)


def below(limit, *shape, dtype=np.int64):
    return _generator.integers(0, max(limit, 1), shape).astype(dtype)


def distinct(limit, *shape):
    """Indices that do not repeat along the last axis, if it is no longer than `limit`."""
    return np.argsort(real(*shape), axis=-1).astype(np.int64) % max(limit, 1)


def flags(*shape):
    return below(2, *shape, dtype=np.bool_)


def u8(*shape):
    return below(256, *shape, dtype=np.uint8)


def i32(*shape):
    return below(20, *shape, dtype=np.int32)


def full(value, *shape, dtype=np.int32):
    return np.full(shape, value, dtype)


def quantized(*shape, per=()):
    """Values, their scale and their zero point."""
    return u8(*shape), share(*per) / np.float32(64), u8(*per)


def scales_and_zero_points(prefixes):
    return {f"{prefix}_{name}": value for prefix in prefixes for name, value in [("scale", 0.25), ("zero_point", 100)]}


def recurrent(gates, states):
    def make(steps=3, batch=2, width=5, hidden=4):
        rows = gates * hidden
        weights = real(1, rows, width), real(1, rows, hidden), real(1, 2 * rows)
        initial = [real(1, batch, hidden) for _ in range(states)]
        lengths = full(steps, batch)
        return given(real(steps, batch, width), *weights, lengths, *initial, hidden_size=hidden, all_outputs=True)

    return make


def attention(batch=2, heads=2, queries=3, keys=5, width=8, value_width=16):
    q, k = real(batch, 2 * heads, queries, width), real(batch, heads, keys, width)
    return given(q, k, real(batch, heads, keys, value_width))


def attention_with_past(batch=2, queries=3, keys=3, past=4, width=8):
    q, k, v = (real(batch, 2, length, width) for length in (queries, keys, keys))
    cache = real(batch, 2, past, width), real(batch, 2, past, width)
    return given(q, k, v, real(queries, past + keys), *cache, all_outputs=True)


def fused_attention(batch=2, queries=3, keys=5, width=8):
    q, k, v = (real(batch, 2, length, width) for length in (queries, keys, keys))
    return given(q, k, v, real(queries, keys), scale=0.25)


def multi_head_attention(batch=2, queries=3, keys=5, width=8):
    q, k, v = (real(batch, length, 2 * width) for length in (queries, keys, keys))
    return given(q, k, v, real(6 * width), full(1, batch, keys), real(batch, 2, queries, keys), num_heads=2)


def multi_head_attention_with_past(batch=2, tokens=3, past=4, width=8):
    q, k, v = (real(batch, tokens, 2 * width) for _ in range(3))
    cache = real(batch, 2, past, width), real(batch, 2, past, width)
    return given(q, k, v, None, None, None, *cache, num_heads=2, all_outputs=3)


def group_query_attention(batch=1, tokens=3, past=4, width=16):
    q, k, v = (real(batch, tokens, heads * width) for heads in (4, 2, 2))
    cache, total = (real(batch, 2, past, width), real(batch, 2, past, width)), past + tokens
    angles = real(8, width // 2)
    attrs = {"num_heads": 4, "kv_num_heads": 2, "total_sequence_length": total, "do_rotary": 1}
    return given(q, k, v, *cache, full(total - 1, batch), None, np.cos(angles), np.sin(angles), **attrs)


def quantized_lstm(steps=3, batch=2, width=5, hidden=4):
    (w, *of_w), (r, *of_r) = (quantized(1, depth, 4 * hidden, per=(1,)) for depth in (width, hidden))
    return given(real(steps, batch, width), w, r, *[None] * 5, *of_w, *of_r, hidden_size=hidden, all_outputs=True)


def linear_attention(batch=2, tokens=3, width=4, value_width=5):
    q, k, v = (real(batch, tokens, 2 * size) / 2 for size in (width, width, value_width))
    state, gates = real(batch, 2, width, value_width), (-share(batch, tokens, 2), share(batch, tokens, 2))
    return given(q, k, v, state, *gates, q_num_heads=2, kv_num_heads=2, all_outputs=True)


def embed_layer_normalization(batch=2, tokens=3, n=8):
    words, segments, mask = (below(2, batch, tokens, dtype=np.int32) for _ in range(3))
    return given(words, segments, real(5, n), real(4, n), real(2, n), real(n), real(n), mask, all_outputs=True)


def quantized_convolution(n=2, c=3, h=6, w=7, m=4):
    image, filters = quantized(n, c, h, w), quantized(m, c, 3, 3)
    return given(*image, *filters, share(), u8(), i32(m), pads=[1, 1, 1, 1])


def after_norm(matrices):
    def make(m=3, blocks=2, n=5):
        rows = real(m, 32 * blocks), real(m, 32 * blocks), real(32 * blocks)
        weights = [array for _ in range(matrices) for array in (u8(n, blocks, 16), share(n, blocks))]
        return given(*rows, *weights, K=32 * blocks, N=n, block_size=32, all_outputs=True)

    return make


def matmul_n_bits(m=3, blocks=2, n=5):
    weights = u8(n, blocks, 16), share(n, blocks), u8(n, (blocks + 1) // 2)
    return given(real(m, 32 * blocks), *weights, None, real(n), K=32 * blocks, N=n, block_size=32)


# Each key names operators, which are ONNX's unless they have a domain.
_TABLE = {
    # Elementwise.
    "Abs Asinh Atan Ceil Celu Cos Cosh Elu Erf Exp Expm1 Floor Gelu HardSigmoid HardSwish Identity IsInf IsNaN "
    "LeakyRelu Mish Neg Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Swish Tan Tanh ThresholdedRelu "
    "com.microsoft.Gelu com.microsoft.QuickGelu": lambda m=3, n=5: given(real(m, n)),
    "Acos Asin Atanh Log Log1p Reciprocal Sqrt": lambda m=3, n=5: given(share(m, n)),
    "Acosh": lambda m=3, n=5: given(1 + share(m, n)),
    "Add Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min Mul PRelu Sub Sum com.microsoft.BiasGelu "
    "com.microsoft.FastGelu wgkernels.Atan2": lambda m=3, n=5: given(real(m, n), real(n)),
    "Pow": lambda m=3, n=5: given(share(m, n), real(n)),
    "Mod": lambda m=3, n=5: given(real(m, n), share(n), fmod=1),
    "GeGLU SwiGLU": lambda m=3, n=5: given(real(m, n), real(m, n)),
    "Not": lambda m=3, n=5: given(flags(m, n)),
    "And Or Xor": lambda m=3, n=5: given(flags(m, n), flags(n)),
    "BitwiseNot": lambda m=3, n=5: given(i32(m, n)),
    "BitwiseAnd BitwiseOr BitwiseXor": lambda m=3, n=5: given(i32(m, n), i32(n)),
    "BitShift": lambda m=3, n=5: given(u8(m, n), below(8, n, dtype=np.uint8), direction="RIGHT"),
    "Where": lambda m=3, n=5: given(flags(m, 1), real(m, n), real(n)),
    "Clip": lambda m=3, n=5: given(real(m, n), -share(), share()),
    "Cast BitCast": lambda m=3, n=5: given(8 * real(m, n), to=6),
    "CastLike": lambda m=3, n=5, like=2: given(8 * real(m, n), i32(like)),
    "com.microsoft.BiasAdd": lambda b=2, m=3, n=8: given(real(b, m, n), real(n), real(b, m, n)),
    "com.microsoft.GatedAdd": lambda m=3, n=5: given(real(m, n), real(m, n), real(m, 1)),
    "com.microsoft.BiasSplitGelu": lambda b=2, m=3, n=4: given(real(b, m, 2 * n), real(2 * n)),
    "com.microsoft.ComplexMul com.microsoft.ComplexMulConj": lambda m=3, n=5: given(real(m, n, 2), real(m, n, 2)),
    "QuantizeLinear": lambda m=3, n=5: given(real(m, n), share(n) / 8, u8(n)),
    "DequantizeLinear": lambda m=3, n=5: given(*quantized(m, n, per=(n,))),
    "DynamicQuantizeLinear": lambda m=3, n=5: given(real(m, n)),
    "com.microsoft.QLinearAdd com.microsoft.QLinearMul": lambda m=3, n=5: given(
        u8(m, n), None, None, u8(n), **scales_and_zero_points("ABC")
    ),
    "com.microsoft.QLinearLeakyRelu com.microsoft.QLinearSigmoid": lambda m=3, n=5: given(
        u8(m, n), **scales_and_zero_points("XY")
    ),
    "com.microsoft.QLinearWhere": lambda m=3, n=5: given(
        flags(m, 1), u8(m, n), None, None, u8(n), **scales_and_zero_points("xyz")
    ),
    # Random.
    "RandomNormal RandomUniform": lambda m=3, n=5: given(shape=[m, n], counter=0),
    "Bernoulli Multinomial RandomNormalLike RandomUniformLike": lambda m=3, n=5: given(share(m, n), counter=0),
    "wgkernels.NextToken": lambda words=5: given(real(words), np.int32([3])),
    "Dropout": lambda m=3, n=5: given(real(m, n), training_mode=1, counter=0, all_outputs=True),
    # Made from settings.
    "MelWeightMatrix": lambda filters=4, length=32: given(
        num_mel_bins=filters, dft_length=length, sample_rate=8000, lower_edge_hertz=20.0, upper_edge_hertz=3000.0
    ),
    "BlackmanWindow HammingWindow HannWindow": lambda n=7: given(size=n),
    "Range": lambda n=5: given(start=2, limit=2 + 3 * n, delta=3),
    "ConstantOfShape": lambda m=3, n=5: given(None, real(1), input=[m, n]),
    "EyeLike": lambda m=3, n=5: given(real(m, n), k=1),
    "OneHot": lambda m=3, depth=5: given(below(depth, m), None, real(2), depth=depth),
    "AffineGrid": lambda n=2, c=3, h=4, w=5: given(real(n, 2, 3), size=[n, c, h, w]),
    # Along axes.
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
    "ReduceSumSquare": lambda m=3, k=5, n=4: given(share(m, k, n), axes=[1]),
    "ReduceMax-all ReduceMean-all ReduceSum-all": lambda m=3, n=5: given(real(m, n)),
    "ArgMax ArgMin CumProd CumSum Hardmax LogSoftmax LpNormalization Softmax": lambda m=3, k=5, n=4: given(
        real(m, k, n), axis=1
    ),
    "TopK": lambda m=3, n=5, k=2: given(real(m, n), K=min(k, n)),
    "GlobalAveragePool GlobalLpPool GlobalMaxPool MeanVarianceNormalization": lambda n=2, c=3, h=4, w=5: given(
        real(n, c, h, w)
    ),
    "LRN": lambda n=2, c=4, h=3, w=5: given(real(n, c, h, w), size=3),
    "BatchNormalization": lambda n=2, c=3, w=5: given(real(n, c, w), real(c), real(c), real(c), share(c)),
    "BatchNormalization-training": lambda n=2, c=3, w=5: given(
        real(n, c, w), real(c), real(c), real(c), share(c), training_mode=1, all_outputs=True
    ),
    "InstanceNormalization": lambda n=2, c=3, w=5: given(real(n, c, w), real(c), real(c)),
    "GroupNormalization": lambda n=2, c=2, w=5: given(real(n, 2 * c, w), real(2 * c), real(2 * c), num_groups=2),
    "LayerNormalization": lambda m=3, n=5: given(real(m, n), real(n), real(n), all_outputs=True),
    "RMSNormalization SimplifiedLayerNormalization": lambda m=3, n=5: given(real(m, n), real(n), all_outputs=True),
    "com.microsoft.SkipLayerNormalization": lambda b=2, m=3, n=8: given(
        real(b, m, n), real(b, m, n), real(n), real(n), real(n), all_outputs=True
    ),
    "com.microsoft.SkipSimplifiedLayerNormalization": lambda b=2, m=3, n=8: given(
        real(b, m, n), real(b, m, n), real(n), real(n), all_outputs=True
    ),
    "com.microsoft.EmbedLayerNormalization": embed_layer_normalization,
    "com.microsoft.GroupNorm": lambda n=2, h=3, c=2: given(
        real(n, h, 2, 2 * c), real(2 * c), real(2 * c), groups=2, activation=1
    ),
    "com.microsoft.SkipGroupNorm": lambda n=2, h=3, c=2: given(
        real(n, h, 2, 2 * c), real(2 * c), real(2 * c), real(n, 2 * c), real(2 * c), groups=2, activation=0
    ),
    "com.microsoft.BiasSoftmax": lambda b=2, m=3, n=5: given(
        real(b, m, n), real(b, 1, n), axis=2, is_inner_broadcast=1
    ),
    "com.microsoft.QLinearSoftmax": lambda m=3, n=5: given(
        u8(m, n), X_scale=1 / 32, y_scale=1 / 256, y_zero_point=0, opset=13
    ),
    "DFT": lambda b=2, n=8: given(real(b, n, 2)),
    "DFT-padded": lambda b=2, n=5, length=8: given(real(b, n, 1), dft_length=length, onesided=1),
    "STFT": lambda b=2, n=16, frame=8: given(real(b, n, 1), None, share(frame), frame_step=4, frame_length=frame),
    # Movement.
    "Transpose": lambda m=3, k=5, n=4: given(real(m, k, n), perm=[2, 0, 1]),
    "Expand": lambda m=3, n=5, copies=2: given(real(m, 1, n), shape=[m, copies, n]),
    "Tile": lambda m=3, n=5, copies=2: given(real(m, n), repeats=[1, copies]),
    "Slice": lambda m=3, n=5, end=4: given(real(m, n), starts=[1], ends=[end], axes=[1], steps=[2]),
    "Split": lambda m=3, first=2, second=3: given(real(m, first + second), axis=1, split=[first, second]),
    "Concat": lambda m=3, a=2, b=5, c=1: given(real(m, a), real(m, b), real(m, c), axis=1),
    "Pad": lambda m=3, n=5: given(real(m, n), None, real(), pads=[1, 0, 2, 1]),
    "Pad-edge": lambda m=3, n=5: given(real(m, n), pads=[0, 1, 0, 2], mode="edge"),
    "Trilu": lambda b=2, m=3, n=5: given(real(b, m, n), k=1),
    "DepthToSpace": lambda n=2, c=2, h=3, w=5: given(real(n, 4 * c, h, w), blocksize=2),
    "SpaceToDepth": lambda n=2, c=2, h=3, w=5: given(real(n, c, 2 * h, 2 * w), blocksize=2),
    "ReverseSequence": lambda steps=4, batch=3, n=2: given(real(steps, batch, n), below(steps + 1, batch)),
    "Gather": lambda m=3, k=5, n=2, picks=4: given(real(m, k, n), below(k, picks), axis=1),
    "wgkernels.GatherBytes": lambda m=3, k=5, n=2, picks=4: given(u8(m, k, n), below(k, picks), axis=1),
    "com.microsoft.GatherBlockQuantized": lambda k=5, blocks=3, picks=4: given(
        u8(k, 8 * blocks), below(k, picks), share(k, blocks), u8(k, (blocks + 1) // 2), block_size=16
    ),
    "GatherElements": lambda m=3, k=5, picks=4: given(real(m, k), below(k, m, picks), axis=1),
    "GatherND": lambda k=5, n=2, picks=4: given(real(k, n), below(k, picks, 1)),
    "Scatter ScatterElements": lambda m=3, k=5, picks=4: given(
        real(m, k), distinct(k, m, picks), real(m, picks), axis=1
    ),
    "ScatterND": lambda k=5, n=2, picks=4: given(real(k, n), distinct(k, picks)[:, None], real(picks, n)),
    "ScatterND-add": lambda k=5, n=2, picks=4: given(real(k, n), below(k, picks, 1), real(picks, n), reduction="add"),
    "TensorScatter": lambda batch=2, past=3, tokens=2, n=4: given(
        real(batch, past + tokens, n), real(batch, tokens, n), below(past + 1, batch)
    ),
    # Sizes that follow from the data.
    "NonZero": lambda m=3, n=5: given(flags(m, n)),
    "Compress": lambda m=3, k=5, conditions=4: given(real(m, k), flags(conditions), axis=1),
    "Unique": lambda m=3, n=5: given(i32(m, n), all_outputs=True),
    "NonMaxSuppression": lambda batch=2, classes=2, boxes=6, most=3: given(
        share(batch, boxes, 4), share(batch, classes, boxes), max_output_boxes_per_class=most, iou_threshold=0.25
    ),
    # Images.
    "AveragePool LpPool MaxPool": lambda n=2, c=3, h=6, w=7: given(
        real(n, c, h, w), kernel_shape=[2, 2], strides=[2, 1], pads=[1, 1, 1, 1]
    ),
    "MaxPool-indices": lambda n=2, c=3, h=6, w=7: given(real(n, c, h, w), kernel_shape=[2, 2], all_outputs=True),
    "MaxUnpool": lambda n=2, c=3, w=4: given(
        real(n, c, w), 2 * np.arange(n * c * w, dtype=np.int64).reshape(n, c, w), kernel_shape=[2], strides=[2]
    ),
    "Col2Im": lambda n=2, c=3, h=3, w=4: given(real(n, 4 * c, h * w), image_shape=[h + 1, w + 1], block_shape=[2, 2]),
    "Resize": lambda n=2, c=3, h=4, w=5, rows=6: given(real(n, c, h, w), sizes=[n, c, rows, 3], mode="linear"),
    "Resize-scales Upsample": lambda n=2, c=3, h=4, w=5: given(real(n, c, h, w), scales=[1.0, 1.0, 2.0, 2.0]),
    "GridSample": lambda n=2, c=3, h=4, w=5, points=3: given(real(n, c, h, w), real(n, points, 2, 2)),
    "RoiAlign": lambda n=2, c=3, h=6, w=7, boxes=3: given(
        real(n, c, h, w), share(boxes, 4) + np.float32([0, 0, 3, 4]), below(n, boxes), output_height=2, output_width=2
    ),
    "Conv": lambda n=2, c=3, h=6, w=7, m=4, taps=3: given(
        real(n, c, h, w), real(m, c, taps, 3), real(m), pads=[2, 2, 2, 2]
    ),
    "com.microsoft.FusedConv": lambda n=2, c=3, h=6, w=7, m=4: given(
        real(n, c, h, w), real(m, c, 3, 3), real(m), real(n, m, h, w), pads=[1, 1, 1, 1], activation="Relu"
    ),
    "ConvTranspose": lambda n=2, c=3, h=4, w=5, m=4: given(real(n, c, h, w), real(c, m, 3, 3), real(m), strides=[2, 2]),
    "ConvInteger wgkernels.PackedConvInteger": lambda n=2, c=3, h=6, w=7, m=4: given(
        u8(n, c, h, w), u8(m, c, 3, 3), u8(), u8(), pads=[2, 2, 2, 2]
    ),
    "QLinearConv wgkernels.PackedQLinearConv": quantized_convolution,
    "DeformConv": lambda n=2, c=3, h=6, w=7, m=4: given(
        real(n, c, h, w), real(m, c, 3, 3), real(n, 18, h, w), real(m), share(n, 9, h, w), pads=[1, 1, 1, 1]
    ),
    # Products.
    "MatMul": lambda b=2, m=3, k=5, n=4: given(real(b, m, k), real(b, k, n)),
    "com.microsoft.FusedMatMul com.microsoft.TransposeMatMul": lambda b=2, m=3, k=5, n=4: given(
        real(b, m, k), real(n, k), transB=1, alpha=0.5
    ),
    "Gemm": lambda m=3, k=5, n=4: given(real(m, k), real(k, n), real(n), alpha=0.5, beta=2.0),
    "com.microsoft.GemmFastGelu": lambda m=3, k=5, n=4: given(real(m, k), real(k, n), real(n)),
    "com.microsoft.FusedGemm wgkernels.Linear wgkernels.SplitGemm": lambda m=3, k=5, n=4: given(
        real(m, k), real(k, n), real(n), activation="LeakyRelu", activation_alpha=0.25
    ),
    "MatMulInteger wgkernels.PackedMatMulInteger": lambda m=3, k=5, n=4: given(u8(m, k), u8(k, n)),
    "MatMulInteger-zero_points": lambda b=2, m=3, k=5, n=4: given(u8(b, m, k), u8(k, n), u8(), u8(n)),
    "QLinearMatMul wgkernels.PackedQLinearMatMul": lambda m=3, k=5, n=4: given(
        *quantized(m, k), *quantized(k, n), share() / np.float32(16), u8()
    ),
    "com.microsoft.MatMulIntegerToFloat wgkernels.PackedMatMulIntegerToFloat": lambda m=3, k=5, n=4: given(
        u8(m, k), u8(k, n), share(), share(n), u8(), u8(n), real(n)
    ),
    "com.microsoft.DynamicQuantizeMatMul wgkernels.PackedDynamicQuantizeMatMul": lambda m=3, k=5, n=4: given(
        real(m, k), *quantized(k, n), real(n)
    ),
    "com.microsoft.QGemm wgkernels.PackedQGemm": lambda m=3, k=5, n=4: given(
        *quantized(m, k), *quantized(k, n), i32(n)
    ),
    "com.microsoft.MatMulNBits": matmul_n_bits,
    "wgkernels.NormMatMulNBits": after_norm(matrices=1),
    "wgkernels.GatedMatMulNBits": after_norm(matrices=2),
    # Sequences.
    "RNN": recurrent(gates=1, states=1),
    "GRU": recurrent(gates=3, states=1),
    "LSTM": recurrent(gates=4, states=2),
    "com.microsoft.DynamicQuantizeLSTM": quantized_lstm,
    "CausalConvWithState com.microsoft.CausalConvWithState": lambda b=2, c=3, steps=5, history=2: given(
        real(b, c, steps), real(c, 1, history + 1), real(c), real(b, c, history), activation="silu"
    ),
    "LinearAttention com.microsoft.LinearAttention": linear_attention,
    "RotaryEmbedding": lambda batch=2, heads=2, tokens=3, pairs=4, places=6: given(
        real(batch, heads, tokens, 2 * pairs), real(places, pairs), real(places, pairs), below(places, batch, tokens)
    ),
    "com.microsoft.RotaryEmbedding": lambda batch=2, heads=2, tokens=3, pairs=4, places=6: given(
        real(batch, heads, tokens, 2 * pairs), below(places, batch, tokens), real(places, pairs), real(places, pairs)
    ),
    "Attention": attention,
    "Attention-past": attention_with_past,
    "wgkernels.FusedAttention": fused_attention,
    "com.microsoft.MultiHeadAttention": multi_head_attention,
    "com.microsoft.MultiHeadAttention-past": multi_head_attention_with_past,
    "com.microsoft.GroupQueryAttention": group_query_attention,
}

EXAMPLES = [
    Example(name if "." in name else f"ai.onnx.{name}", make)
    for names, make in _TABLE.items()
    for name in names.split()
]
