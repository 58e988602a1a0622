"""A bias and an activation, done as a matrix product is stored."""

from __future__ import annotations

from dataclasses import replace

from wgkernels.onnx.fusions.activations import activation_of
from wgkernels.onnx.fusions.pattern import Fusion, Match, Op, Weight
from wgkernels.onnx.graph import Node

_WITH_ACTIVATION = {
    "ai.onnx.Gemm": "com.microsoft.FusedGemm",
    "ai.onnx.MatMul": "wgkernels.Linear",
    "wgkernels.Linear": "wgkernels.Linear",
}


def _with_bias(match: Match) -> Node | None:
    """A single number is no layer's bias, but may be the epsilon of a norm, whose sum must not be rounded first."""
    if (bias := match.graph.known(match.values["bias"])) is not None and bias.size == 1:
        return None
    return Node(
        "wgkernels.Linear",
        match.inputs("a", "b", "bias"),
        match.root.outputs,
        takes=lambda _, b, bias: len(b) > 1 and bias == b[-1:],
    )


def _with_activation(match: Match) -> Node | None:
    product, activation = match.node("product"), activation_of(match.root, match.graph)
    if activation is None or "activation" in product.attrs:
        return None
    name, parameters = activation
    attrs = {"activation": name, **dict(zip(("activation_alpha", "activation_beta"), parameters, strict=False))}
    op_id = _WITH_ACTIVATION[product.op_id]
    return replace(product, op_id=op_id, outputs=match.root.outputs, attrs=product.attrs | attrs, runner=None)


PRODUCT_BIAS = [Fusion(Op("Add", Op("MatMul", "a", "b"), Weight("bias")), _with_bias)]

_PRODUCT = Op("|".join(_WITH_ACTIVATION), ..., name="product")
PRODUCT_ACTIVATION = [Fusion(Op("Relu|LeakyRelu|Sigmoid|Tanh|HardSigmoid|Gelu", _PRODUCT), _with_activation)]
