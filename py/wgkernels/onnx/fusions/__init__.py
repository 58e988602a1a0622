"""Replaces groups of nodes with one kernel call."""

from wgkernels.onnx.fusions.angles import ATAN2
from wgkernels.onnx.fusions.attention import ATTENTION
from wgkernels.onnx.fusions.attention_operands import ATTENTION_OPERANDS
from wgkernels.onnx.fusions.convolutions import BATCH_NORM, CONV_ACTIVATION, CONV_RESIDUAL
from wgkernels.onnx.fusions.few_bits import FEW_BIT_STEP
from wgkernels.onnx.fusions.gelu import GELU
from wgkernels.onnx.fusions.norms import LAYER_NORM, RMS_NORM, SKIP_NORM
from wgkernels.onnx.fusions.products import PRODUCT_ACTIVATION, PRODUCT_BIAS, PRODUCT_SCALE
from wgkernels.onnx.fusions.quantized import QUANTIZED
from wgkernels.onnx.fusions.rewriting import rewrite
from wgkernels.onnx.fusions.rotary import ROTARY
from wgkernels.onnx.fusions.tables import BYTE_TABLES
from wgkernels.onnx.model.graph import Graph
from wgkernels.steps import Steps

# Later ones build on the nodes that earlier ones make.
_FUSIONS = [
    *ATTENTION,
    *ROTARY,
    *ATAN2,
    *LAYER_NORM,
    *RMS_NORM,
    *GELU,
    *QUANTIZED,
    *PRODUCT_BIAS,
    *PRODUCT_SCALE,
    *ATTENTION_OPERANDS,
    *PRODUCT_ACTIVATION,
    *SKIP_NORM,
    *FEW_BIT_STEP,
    *BATCH_NORM,
    *CONV_RESIDUAL,
    *CONV_ACTIVATION,
    *BYTE_TABLES,
]


def fuse(graph: Graph) -> Steps[None]:
    return rewrite(graph, _FUSIONS)
