"""The quantized contrib operators that have no kernel. Most dequantize, compute and quantize."""

from __future__ import annotations

from functools import partial

import numpy as np

from wgkernels.onnx.expansions.expansion import Expansion, Rule
from wgkernels.onnx.expansions.narrow_integers import quantize


def _pool(op_type: str, e: Expansion) -> None:
    *operand, scale, zero_point = e.inputs(5)
    _requantize(e, _on_images(op_type, e, e.add("DequantizeLinear", *operand)), scale, zero_point, operand[0])


def _concat(e: Expansion) -> None:
    scale, zero_point, *operands = e.node.inputs
    floats = [e.add("DequantizeLinear", *operands[at : at + 3]) for at in range(0, len(operands), 3)]
    _requantize(e, e.add("Concat", *floats, **e.attrs), scale, zero_point, operands[0])


def _requantize(e: Expansion, result: str, scale: str, zero_point: str, operand: str) -> None:
    """The zero point also gives the result its dtype, which is the operand's."""
    zero_point = zero_point or e.add("CastLike", e.graph.add_constant(np.zeros((), np.uint8)), operand)
    e.finish("QuantizeLinear", result, scale, zero_point)


def _on_images(op_type: str, e: Expansion, x: str, *others: str) -> str:
    """Channels may come last."""
    if not e.attrs.pop("channels_last", 0):
        return e.add(op_type, x, *others, **e.attrs)
    spatial = len(e.attrs["kernel_shape"]) if "kernel_shape" in e.attrs else 2
    result = e.add(op_type, e.add("Transpose", x, perm=[0, spatial + 1, *range(1, spatial + 1)]), *others, **e.attrs)
    return e.add("Transpose", result, perm=[0, *range(2, spatial + 2), 1])


QUANTIZED: dict[str, Rule] = {
    "com.microsoft.DequantizeLinear": lambda e: e.finish("DequantizeLinear", *e.node.inputs, **e.attrs),
    "com.microsoft.QLinearAveragePool": partial(_pool, "AveragePool"),
    "com.microsoft.QLinearConcat": _concat,
    "com.microsoft.QLinearConv": lambda e: e.finish("Identity", _on_images("QLinearConv", e, *e.node.inputs)),
    "com.microsoft.QLinearGlobalAveragePool": partial(_pool, "GlobalAveragePool"),
    "com.microsoft.QuantizeLinear": quantize,
}
