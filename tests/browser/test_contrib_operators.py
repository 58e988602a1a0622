"""onnxruntime defines the contrib operators, so a model's node must give what its CPU kernel does.

Those for attention, rotation and MatMulNBits are held to it in their own files. It has no CPU kernel for the rest.
"""

import numpy as np
import pytest

from tests.browser.one_node import both_runtimes
from tests.support.arrays import normal
from wgkernels.package import load_builtin

ROWS, ROW = (3, 50, 40), (40,)
IMAGES, FILTERS = (2, 3, 20, 20), (4, 3, 3, 3)

# The operator, the shapes of its first inputs, its attributes, and the positions of the outputs to compare.
NODES = [
    ("com.microsoft.Gelu", [ROWS], {}, [0]),
    ("com.microsoft.QuickGelu", [ROWS], {}, [0]),
    ("com.microsoft.FastGelu", [ROWS, ROW], {}, [0]),
    ("com.microsoft.BiasGelu", [ROWS, ROW], {}, [0]),
    ("com.microsoft.GatedAdd", [ROWS, ROWS, (3, 50, 1)], {}, [0]),
    ("ai.onnx.SimplifiedLayerNormalization", [ROWS, ROW], {}, [0, 1]),
    ("com.microsoft.SkipLayerNormalization", [ROWS, ROWS, ROW, ROW, ROW], {}, [0, 3]),
    ("com.microsoft.SkipSimplifiedLayerNormalization", [ROWS, ROWS, ROW, ROW], {}, [0, 3]),
    ("com.microsoft.TransposeMatMul", [ROWS, (9, 40)], {"transB": 1, "alpha": 0.5}, [0]),
    ("com.microsoft.FusedMatMul", [(40, 3, 50), (3, 40, 9)], {"transA": 1, "transBatchA": 1}, [0]),
    ("com.microsoft.FusedGemm", [(70, 9), (9, 40), ROW], {"activation": "LeakyRelu", "activation_alpha": 0.3}, [0]),
    (
        "com.microsoft.FusedConv",
        [IMAGES, FILTERS, (4,), (2, 4, 18, 18)],
        {"activation": "HardSigmoid", "activation_params": [0.1, 0.4]},
        [0],
    ),
]


@pytest.mark.parametrize("gpu", ["full"], indirect=True)
@pytest.mark.parametrize("op_id, shapes, attrs, positions", NODES, ids=[node[0] for node in NODES])
def test_a_node_agrees_with_onnxruntime(gpu, op_id, shapes, attrs, positions):
    package = load_builtin(op_id)
    inputs = {name: normal(*shape) for name, shape in zip(package.inputs, shapes, strict=False)}
    outputs = [list(package.outputs)[position] for position in positions]
    ours, theirs = both_runtimes(gpu, op_id, inputs, attrs, outputs)
    for got, want in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5, strict=True)


@pytest.mark.parametrize("gpu", ["baseline"], indirect=True)
def test_gated_add(gpu):
    x, y, gate = normal(*ROWS), normal(*ROWS), normal(3, 50, 1)
    inputs = dict(zip(load_builtin("com.microsoft.GatedAdd").inputs, (x, y, gate), strict=True))
    gpu.check_every_variant("com.microsoft.GatedAdd", inputs, want=x + y * gate)
