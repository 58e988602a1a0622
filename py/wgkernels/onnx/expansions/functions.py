"""ONNX's operators that it defines by others, and that have no kernel."""

from __future__ import annotations

from wgkernels.onnx.expansions.expansion import Expansion, Rule
from wgkernels.onnx.model.tensors import code_of


def _center_crop_pad(e: Expansion) -> None:
    """Negative pads crop, and a division rounds towards zero, so an odd element is at the end either way."""
    x, wanted = e.inputs(2)
    axes, sizes = e.integers(e.attrs["axes"]) if "axes" in e.attrs else "", e.add("Shape", x)
    growth = e.add("Sub", e.add("Cast", wanted, to=code_of("int64")), e.add("Gather", sizes, axes) if axes else sizes)
    before = e.add("Div", growth, e.integers(2))
    e.finish("Pad", x, e.add("Concat", before, e.add("Sub", growth, before), axis=0), "", axes)


def _grouped_product(e: Expansion) -> None:
    """Each row meets every group, which takes far less memory than a copy of its matrix for each choice."""
    x, weights, choices, bias = e.inputs(4)
    by_group = e.add("com.microsoft.FusedMatMul", x, weights, transB=int(bool(e.attrs.get("transB"))))
    by_row = e.add("Transpose", by_group, perm=[1, 0, 2])
    indices = e.add("Unsqueeze", e.add("Cast", choices, to=code_of("int64")), e.integers([2]))
    e.finish("GatherND", e.add("Add", by_row, bias) if bias else by_row, indices, batch_dims=1)


def _loss(e: Expansion, logarithms: str) -> None:
    """The negative log likelihood. Its sums are in float32."""
    scores, labels, weights = e.inputs(3)
    reduction, float32, classes = e.attrs.get("reduction", "mean"), code_of("float32"), e.integers([1])
    if reduction not in ("none", "sum", "mean"):
        raise ValueError(reduction)
    labels = e.add("Cast", labels, to=code_of("int64"))
    # No label is the least int64.
    ignored = e.add("Equal", labels, e.integers(e.attrs.get("ignore_index", -(2**63))))
    labels = e.add("Where", ignored, e.integers(0), labels)
    chosen = e.add("Squeeze", e.add("GatherElements", logarithms, e.add("Unsqueeze", labels, classes), axis=1), classes)
    chosen = e.add("Cast", chosen, to=float32)
    zero = e.number(0, chosen)
    shares = e.add("Cast", e.add("Gather", weights, labels), to=float32) if weights else e.number(1, chosen)
    loss = e.add("Where", ignored, zero, e.add("Mul", e.add("Neg", chosen), shares))
    if reduction != "none":
        loss = e.add("ReduceSum", loss, keepdims=0)
    if reduction == "mean":
        loss = e.add("Div", loss, e.add("ReduceSum", e.add("Where", ignored, zero, shares), keepdims=0))
    e.give([e.output(0)], "CastLike", loss, scores)


def _cross_entropy(e: Expansion) -> None:
    logarithms = e.output(1) or next(e.graph.new_names)
    e.give([logarithms], "LogSoftmax", e.node.inputs[0], axis=1)
    _loss(e, logarithms)


FUNCTIONS: dict[str, Rule] = {
    "ai.onnx.CenterCropPad": _center_crop_pad,
    "ai.onnx.GroupedMatMul": _grouped_product,
    "ai.onnx.NegativeLogLikelihoodLoss": lambda e: _loss(e, e.node.inputs[0]),
    "ai.onnx.SoftmaxCrossEntropyLoss": _cross_entropy,
}
