"""Replaces groups of nodes with one kernel call."""

from wgkernels.onnx.fusions.attention import ATTENTION
from wgkernels.onnx.fusions.convolutions import BATCH_NORM, CONV_ACTIVATION, CONV_RESIDUAL
from wgkernels.onnx.fusions.gelu import GELU
from wgkernels.onnx.fusions.norms import LAYER_NORM, RMS_NORM, SKIP_NORM
from wgkernels.onnx.fusions.products import PRODUCT_ACTIVATION, PRODUCT_BIAS
from wgkernels.onnx.fusions.rewriting import rewrite
from wgkernels.onnx.graph import Graph
from wgkernels.onnx.steps import Steps

# Later ones build on the nodes that earlier ones make.
_FUSIONS = [
    *ATTENTION,
    *LAYER_NORM,
    *RMS_NORM,
    *GELU,
    *PRODUCT_BIAS,
    *PRODUCT_ACTIVATION,
    *SKIP_NORM,
    *BATCH_NORM,
    *CONV_RESIDUAL,
    *CONV_ACTIVATION,
]


def fuse(graph: Graph) -> Steps[None]:
    return rewrite(graph, _FUSIONS)
