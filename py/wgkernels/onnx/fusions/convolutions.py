"""What follows a convolution: batch normalization, a residual sum and an activation."""

from __future__ import annotations

import numpy as np

from wgkernels.onnx.fusions.activations import activation_of
from wgkernels.onnx.fusions.pattern import Fusion, Match, Op
from wgkernels.onnx.model.graph import Node

_FUSED_CONV = "com.microsoft.FusedConv"
_CONV = Op("Conv", "x", "w", ..., name="conv")


def _with_batch_norm(match: Match) -> Node | None:
    """Scales the filters, once. Float16 ones are left alone, since scaling could take them out of range."""
    conv, norm, graph = match.node("conv"), match.root, match.graph
    names = [*conv.inputs[1:], *norm.inputs[1:]]
    if norm.attrs.get("training_mode") or any(norm.outputs[1:]) or any(graph.known(name) is None for name in names):
        return None
    filters, *by_channel = (graph.constants[name] for name in names)
    if filters.dtype != np.float32 or any(vector.shape != filters.shape[:1] for vector in by_channel):
        return None
    *bias, scale, shift, mean, variance = (vector.astype(np.float64) for vector in by_channel)
    with np.errstate(all="ignore"):
        factor = scale / np.sqrt(variance + norm.attrs.get("epsilon", 1e-5))
        by_filter = factor.astype(np.float32).reshape(-1, *[1] * (filters.ndim - 1))
        folded = filters * by_filter, ((sum(bias) - mean) * factor + shift).astype(np.float32)
    if not np.isfinite(factor).all():
        return None
    inputs = [conv.inputs[0], *map(graph.add_constant, folded)]
    return Node(conv.op_id, inputs, norm.outputs[:1], conv.attrs)


def _with_residual(match: Match) -> Node:
    conv = match.node("conv")
    return Node(_FUSED_CONV, [*conv.inputs, ""][:3] + match.inputs("residual"), match.root.outputs, conv.attrs)


def _with_activation(match: Match) -> Node | None:
    conv, activation = match.node("conv"), activation_of(match.root, match.graph)
    if activation is None or "activation" in conv.attrs:
        return None
    name, parameters = activation
    attrs = {"activation": name, "activation_params": parameters} if parameters else {"activation": name}
    return Node(_FUSED_CONV, conv.inputs, match.root.outputs, conv.attrs | attrs)


BATCH_NORM = [
    Fusion(Op("BatchNormalization", _CONV, "scale", "shift", "mean", "variance"), _with_batch_norm, takes_all=True)
]
CONV_RESIDUAL = [Fusion(Op("Add|Sum", _CONV, "residual"), _with_residual)]

_ANY_CONV = Op(f"Conv|{_FUSED_CONV}", ..., name="conv")
CONV_ACTIVATION = [Fusion(Op("Relu|LeakyRelu|Sigmoid|Tanh|HardSigmoid|Clip", _ANY_CONV, ...), _with_activation)]
