"""The call that the inspector starts from, for each operator."""

from typing import Any

from wgkernels.package import Package, load_builtin
from wgkernels.plan import Request, Spec

_ROWS, _ROW, _WEIGHTS = (512, 768), (768,), (768, 3072)
_IMAGES, _CHANNELS, _FILTERS = (1, 64, 56, 56), (64,), (64, 64, 3, 3)
_HEADS, _TOKENS, _ANGLES = (1, 8, 512, 64), (1, 512, 512), (512, 32)
_STEPS, _PIXELS = (100, 8, 64), (1, 56, 56, 64)
_BLOCKS, _BLOCK_SIZES = [(3072, 24, 16), (3072, 24)], {"K": 768, "N": 3072, "block_size": 32}
_MEL_EDGES = {"lower_edge_hertz": 0, "upper_edge_hertz": 8000}

# Operators, the shapes of their required inputs, and their attributes. The last shape serves any further inputs.
CALLS: list[tuple[str, list[tuple[int, ...]], dict[str, Any]]] = [
    ("FusedGemm SplitGemm", [_ROWS, _WEIGHTS], {"activation": "Relu"}),
    ("Gemm MatMul MatMulInteger FusedMatMul TransposeMatMul GemmFastGelu Linear", [_ROWS, _WEIGHTS], {}),
    ("PackedMatMulInteger", [_ROWS, _WEIGHTS], {}),
    ("DynamicQuantizeMatMul PackedDynamicQuantizeMatMul", [_ROWS, _WEIGHTS, ()], {}),
    ("MatMulIntegerToFloat PackedMatMulIntegerToFloat", [_ROWS, _WEIGHTS, ()], {}),
    ("QLinearMatMul PackedQLinearMatMul QGemm PackedQGemm", [_ROWS, (), (), _WEIGHTS, ()], {}),
    ("MatMulNBits", [_ROWS, *_BLOCKS], _BLOCK_SIZES),
    ("NormMatMulNBits", [(1, 768), _ROW, *_BLOCKS], _BLOCK_SIZES),
    ("GatedMatMulNBits", [(1, 768), *_BLOCKS, *_BLOCKS], _BLOCK_SIZES),
    ("NextToken", [(1, 49152), (1,)], {}),
    ("Conv ConvInteger PackedConvInteger ConvTranspose FusedConv", [_IMAGES, _FILTERS], {"pads": [1, 1, 1, 1]}),
    ("DeformConv", [_IMAGES, _FILTERS, (1, 18, 54, 54)], {}),
    ("CausalConvWithState", [(1, 768, 512), (768, 1, 4)], {}),
    ("QLinearConv PackedQLinearConv", [_IMAGES, (), (), _FILTERS, ()], {}),
    ("AveragePool LpPool MaxPool MaxUnpool", [_IMAGES], {"kernel_shape": [2, 2], "strides": [2, 2]}),
    ("GlobalAveragePool GlobalLpPool GlobalMaxPool MeanVarianceNormalization", [_IMAGES], {}),
    ("BatchNormalization InstanceNormalization", [_IMAGES, _CHANNELS], {}),
    ("GroupNormalization", [_IMAGES, _CHANNELS], {"num_groups": 8}),
    ("GroupNorm", [_PIXELS, _CHANNELS], {"groups": 8, "activation": 1}),
    ("SkipGroupNorm", [_PIXELS, _CHANNELS, _CHANNELS, _PIXELS], {"groups": 8, "activation": 1}),
    ("EmbedLayerNormalization", [(8, 128), (30522, 768), _ROWS, _ROW], {}),
    ("BiasSoftmax", [_ROWS, _ROW], {"is_inner_broadcast": 0}),
    ("QLinearSoftmax", [_ROWS], {"opset": 13, "X_scale": 0.1, "y_scale": 1 / 256}),
    ("LRN", [_IMAGES], {"size": 5}),
    ("LayerNormalization RMSNormalization SimplifiedLayerNormalization BiasGelu BiasSplitGelu", [_ROWS, _ROW], {}),
    ("SkipLayerNormalization SkipSimplifiedLayerNormalization", [_ROWS, _ROWS, _ROW], {}),
    ("BiasAdd", [_ROWS, _ROW, _ROWS], {}),
    ("GatedAdd", [_ROWS, _ROWS, (512, 1)], {}),
    ("RNN", [_STEPS, (1, 128, 64), (1, 128, 128)], {}),
    ("GRU", [_STEPS, (1, 384, 64), (1, 384, 128)], {}),
    ("LSTM", [_STEPS, (1, 512, 64), (1, 512, 128)], {}),
    ("DynamicQuantizeLSTM", [_STEPS, (1, 64, 512), (1, 128, 512), (1,)], {}),
    ("Attention", [_HEADS], {"is_causal": 1}),
    ("MultiHeadAttention", [(1, 512, 8, 3, 64)], {"num_heads": 8}),
    ("FusedAttention", [(1, 512, 24, 64)], {"tokens_first": "all"}),
    ("LinearAttention", [_TOKENS], {"q_num_heads": 8, "kv_num_heads": 8, "update_rule": "linear"}),
    ("GroupQueryAttention", [(1, 512, 768), (1,)], {"num_heads": 8, "kv_num_heads": 2, "total_sequence_length": 512}),
    ("ai.onnx.RotaryEmbedding", [_HEADS, (1, *_ANGLES)], {}),
    ("com.microsoft.RotaryEmbedding", [_HEADS, (1, 512), _ANGLES], {}),
    ("QuantizeLinear DequantizeLinear", [_ROWS, ()], {}),
    ("QLinearAdd QLinearMul", [_ROWS], {"A_scale": 0.1, "B_scale": 0.1, "C_scale": 0.2}),
    ("QLinearLeakyRelu QLinearSigmoid", [_ROWS], {"X_scale": 0.1, "Y_scale": 0.1}),
    ("QLinearWhere", [_ROWS], {"x_scale": 0.1, "y_scale": 0.1, "z_scale": 0.1}),
    ("Bernoulli Multinomial RandomNormalLike RandomUniformLike", [_ROWS], {"counter": 0}),
    ("RandomNormal RandomUniform", [], {"shape": list(_ROWS), "counter": 0}),
    ("Cast BitCast", [_ROWS], {"to": 6}),
    ("BitShift", [_ROWS], {"direction": "LEFT"}),
    ("ComplexMul ComplexMulConj", [(512, 768, 2)], {}),
    ("Concat CumProd CumSum", [_ROWS], {"axis": 1}),
    ("TopK", [_ROWS], {"K": 5}),
    ("Gather GatherBytes", [(30522, 384), (8, 128)], {}),
    ("GatherBlockQuantized", [(30522, 192), (8, 128), (30522, 3)], {}),
    ("Compress", [_ROWS, (512,)], {"axis": 0}),
    ("NonMaxSuppression", [(1, 1000, 4), (1, 20, 1000)], {"max_output_boxes_per_class": 10, "iou_threshold": 0.5}),
    ("TensorScatter", [_HEADS, (1, 8, 1, 64)], {}),
    ("GatherND", [_ROWS, (64, 1)], {}),
    ("ScatterND", [_ROWS, (64, 1), (64, 768)], {}),
    ("OneHot", [_ROW, (2,)], {"depth": 10}),
    ("ReverseSequence", [_ROWS, _ROW], {}),
    ("Expand", [_ROW], {"shape": [512, 768]}),
    ("Pad", [_ROWS], {"pads": [1, 1, 1, 1]}),
    ("Slice", [_ROWS], {"starts": [0, 0], "ends": [256, 384]}),
    ("Split", [_ROWS], {"num_outputs": 2}),
    ("Tile", [_ROWS], {"repeats": [2, 2]}),
    ("DepthToSpace SpaceToDepth", [_IMAGES], {"blocksize": 2}),
    ("Resize Upsample", [_IMAGES], {"scales": [1, 1, 2, 2]}),
    ("GridSample", [_IMAGES, (1, 112, 112, 2)], {}),
    ("AffineGrid", [(1, 2, 3)], {"size": list(_IMAGES)}),
    ("RoiAlign", [_IMAGES, (16, 4), (16,)], {"output_height": 7, "output_width": 7}),
    ("Col2Im", [(1, 256, 3025)], {"image_shape": [56, 56], "block_shape": [2, 2]}),
    ("ConstantOfShape", [(1,)], {"input": list(_ROWS)}),
    ("Range", [], {"start": 0, "limit": 512, "delta": 1}),
    ("BlackmanWindow HammingWindow HannWindow", [], {"size": 512}),
    ("DFT", [(512, 1024, 1)], {"axis": 1, "onesided": 1}),
    ("MelWeightMatrix", [], {"num_mel_bins": 80, "dft_length": 400, "sample_rate": 16000, **_MEL_EDGES}),
    ("STFT", [(1, 16000, 1)], {"frame_step": 160, "frame_length": 400}),
]


def first_call(operator: str) -> Request:
    package = load_builtin(operator)
    for operators, shapes, attrs in CALLS:
        if not {operator, operator.rpartition(".")[2]}.isdisjoint(operators.split()):
            return Request(_inputs(package, shapes), attrs)
    return Request(_inputs(package, [_ROWS]))


def _inputs(package: Package, shapes: list[tuple[int, ...]]) -> dict[str, Spec]:
    required = [port for port in package.inputs.values() if not port.optional]
    return {
        port.name: Spec(shapes[min(position, len(shapes) - 1)], (package.allowed_dtypes(port) or ["float32"])[0])
        for position, port in enumerate(required)
    }
