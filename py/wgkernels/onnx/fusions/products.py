"""A bias, a scale and an activation, done as a matrix product is stored."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wgkernels.onnx.fusions.activations import activation_of
from wgkernels.onnx.fusions.pattern import Either, Fusion, Match, Op, Weight
from wgkernels.onnx.model.graph import Node

LINEAR = "wgkernels.Linear"

# A larger matrix may be a table of words that something else reads too, and would then be on the GPU twice.
_MOST_SCALED_WEIGHTS = 2**23
# A huge one is a mask, and could make infinities that cancel in the sum.
_LARGEST_FACTOR = 2**16

_WITH_ACTIVATION = {
    "ai.onnx.Gemm": "com.microsoft.FusedGemm",
    "ai.onnx.MatMul": LINEAR,
    LINEAR: LINEAR,
}


def _with_bias(match: Match) -> Node | None:
    """A single number is no layer's bias, but may be the epsilon of a norm, whose sum must not be rounded first."""
    if (bias := match.graph.known(match.values["bias"])) is not None and bias.size == 1:
        return None
    return Node(
        LINEAR,
        match.inputs("a", "b", "bias"),
        match.root.outputs,
        takes=lambda _, b, bias: len(b) > 1 and bias == b[-1:],
    )


def _with_scaled_weights(match: Match) -> Node | None:
    """Float16 weights are left alone, since scaling could take them out of range."""
    layer, weights, factor = match.node("layer"), match.constant("weights"), match.constant("factor")
    if layer.attrs or weights.dtype != np.float32 or weights.ndim != 2 or weights.size > _MOST_SCALED_WEIGHTS:
        return None
    bias = [match.constant("bias")] if "bias" in match.values else []
    if any(vector.shape != weights.shape[1:] for vector in [*bias, *[factor] * bool(factor.ndim)]):
        return None
    if factor.dtype != np.float32 or not np.all(abs(factor) <= _LARGEST_FACTOR):
        return None
    with np.errstate(all="ignore"):
        scaled = [match.derived(np.multiply, name, match.values["factor"]) for name in layer.inputs[1:]]
    return Node(layer.op_id, [layer.inputs[0], *scaled], match.root.outputs)


def _with_activation(match: Match) -> Node | None:
    product, activation = match.node("product"), activation_of(match.root, match.graph)
    if activation is None or "activation" in product.attrs:
        return None
    name, parameters = activation
    attrs = {"activation": name, **dict(zip(("activation_alpha", "activation_beta"), parameters, strict=False))}
    op_id = _WITH_ACTIVATION[product.op_id]
    return replace(product, op_id=op_id, outputs=match.root.outputs, attrs=product.attrs | attrs, runner=None, parts=())


PRODUCT_BIAS = [Fusion(Op("Add", Op("MatMul", "a", "b"), Weight("bias")), _with_bias)]

_LAYER = Either(Op("MatMul", "x", "weights", name="layer"), Op(LINEAR, "x", "weights", "bias", name="layer"))
PRODUCT_SCALE = [Fusion(Op("Mul", _LAYER, Weight("factor")), _with_scaled_weights, takes_all=True)]

_PRODUCT = Op("|".join(_WITH_ACTIVATION), ..., name="product")
PRODUCT_ACTIVATION = [Fusion(Op("Relu|LeakyRelu|Sigmoid|Tanh|HardSigmoid|Gelu", _PRODUCT), _with_activation)]
