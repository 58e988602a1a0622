"""onnxruntime's attention operators that project their own queries, keys and values."""

from __future__ import annotations

from wgkernels.onnx.expansions.expansion import Expansion, Rule
from wgkernels.onnx.model.tensors import code_of


def _attention(e: Expansion) -> None:
    x, weights, bias, mask, past, added, _ = e.inputs(7)
    _attend(e, e.add("wgkernels.Linear", x, weights, bias), mask, past, added)


def _quantized_attention(e: Expansion) -> None:
    x, weights, bias, x_scale, weight_scale, mask, x_zero_point, weight_zero_point, past = e.inputs(9)
    sums = e.add("Cast", e.add("MatMulInteger", x, weights, x_zero_point, weight_zero_point), to=code_of("float32"))
    scaled = e.add("CastLike", e.add("Mul", sums, e.add("CastLike", e.add("Mul", x_scale, weight_scale), sums)), bias)
    _attend(e, e.add("Add", scaled, bias), mask, past)


def _attend(e: Expansion, packed: str, mask: str, past: str, added: str = "") -> None:
    """A past and a present have the keys and the values along their first axis."""
    for name in ("do_rotary", "past_present_share_buffer"):
        if e.attrs.pop(name, 0):
            e.nodes.clear()
            return e.refuse(f"{name} = 1")
    e.attrs.pop("rotary_embedding_dim", None)
    pasts = [e.add("Gather", past, e.integers(index)) for index in (0, 1) if past]
    presents = [next(e.graph.new_names) for _ in range(2) if e.output(1)]
    inputs = [packed, "", "", "", mask, added, *pasts]
    e.give([e.output(0), *presents], "com.microsoft.MultiHeadAttention", *inputs, **e.attrs)
    if presents:
        e.give([e.output(1)], "Concat", *(e.add("Unsqueeze", name, e.integers([0])) for name in presents), axis=0)


ATTENTION: dict[str, Rule] = {"com.microsoft.Attention": _attention, "com.microsoft.QAttention": _quantized_attention}
