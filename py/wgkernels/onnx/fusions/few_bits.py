"""One token's step through a few-bit decoder: a norm joins the product after it, and a gate its two products."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from wgkernels.onnx.fusions.pattern import Either, Fusion, Match, Op, Pattern
from wgkernels.onnx.model.graph import Dims, Node

_PRODUCT = "com.microsoft.MatMulNBits"
_SKIP_NORM = "com.microsoft.SkipSimplifiedLayerNormalization"
_SIZES = ("K", "N", "bits", "block_size")

# Each team of threads normalizes the row anew, which for more weights than these costs more than a dispatch.
_MOST_WEIGHTS_AFTER_NORM = 2**24


_NORMS = (
    Op(_SKIP_NORM, "x", "skip", "norm_scale", name="norm"),
    Op("RMSNormalization|SimplifiedLayerNormalization", "x", "norm_scale", name="norm"),
)


def _sizes(product: Node) -> dict[str, Any]:
    return {name: product.attrs[name] for name in _SIZES if name in product.attrs}


def _fused(op_id: str, match: Match, weights: list[str], attrs: dict[str, Any]) -> Node | None:
    if any(node.attrs.get("weight_prepacked") for node in match.nodes.values()):
        return None
    inputs = [match.values.get(name, "") for name in ("x", "skip", "norm_scale")]
    outputs = match.root.outputs[:1]
    norm_takes: Callable[..., bool] | None = None
    if match.has("norm"):
        norm = match.node("norm")
        epsilon = norm.attrs.get("epsilon", 1e-12 if norm.op_id == _SKIP_NORM else 1e-5)
        norm_takes, attrs = norm.takes, attrs | {"epsilon": epsilon}
        outputs += filter(None, norm.outputs[3:])

    def takes(*shapes: Dims | None) -> bool:
        of_norm = [shape for shape in shapes[:3] if shape is not None]
        return math.prod(of_norm[0][:-1]) == 1 and (norm_takes is None or norm_takes(*of_norm))

    return Node(op_id, inputs + weights, outputs, attrs, takes=takes)


def _with_norm(match: Match) -> Node | None:
    product = match.root
    _, weights, scales, zero_points, g_idx, bias = [*product.inputs, *[""] * 5][:6]
    is_head = None in match.links.readers[product.outputs[0]]
    if g_idx or is_head or product.attrs["K"] * product.attrs["N"] > _MOST_WEIGHTS_AFTER_NORM:
        return None
    return _fused("wgkernels.NormMatMulNBits", match, [weights, scales, zero_points, bias], _sizes(product))


def _gated(match: Match) -> Node | None:
    gate, up = match.node("gate"), match.node("up")
    if gate is up or _sizes(gate) != _sizes(up):
        return None
    function = "Silu"
    if match.has("gelu"):
        gelu = match.node("gelu")
        function = "FastGelu" if gelu.op_id.endswith("FastGelu") or gelu.attrs.get("approximate") == "tanh" else "Gelu"
    weights = [*gate.inputs[1:], *up.inputs[1:]]
    return _fused("wgkernels.GatedMatMulNBits", match, weights, _sizes(gate) | {"gate": function})


def _gate(x: Pattern) -> Op:
    gate, up = (Op(_PRODUCT, x, f"{name} weights", f"{name} scales", name=name) for name in ("gate", "up"))
    opened = Either(
        Op("Mul", gate, Op("Sigmoid", gate)),
        Op("com.microsoft.QuickGelu", gate, alpha=1),
        Op("Gelu|com.microsoft.Gelu|com.microsoft.FastGelu", gate, name="gelu"),
    )
    return Op("Mul", opened, up)


FEW_BIT_STEP = [
    *(Fusion(_gate(x), _gated) for x in (*_NORMS, "x")),
    Fusion(Op(_PRODUCT, Either(*_NORMS), ...), _with_norm),
]
