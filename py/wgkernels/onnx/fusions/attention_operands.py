"""What attention does itself as it reads its operands. Each fusion takes in one more layer of the nodes before it."""

from __future__ import annotations

from typing import Any

import numpy as np

from wgkernels.arrays import Array
from wgkernels.onnx.analysis.shapes import Operands, slices_of
from wgkernels.onnx.fusions.attention import FUSED_ATTENTION
from wgkernels.onnx.fusions.pattern import Either, Fusion, Match, Op, Pattern, Scalar
from wgkernels.onnx.fusions.products import LINEAR
from wgkernels.onnx.model.graph import Node
from wgkernels.onnx.model.sizes import product
from wgkernels.onnx.nodes.rules import split

_PORTS = ("query", "key", "value", "mask", "past_key", "past_value", "cos", "sin")


def _attention(*inputs: Pattern, **attrs: Any) -> Op:
    return Op(FUSED_ATTENTION, *inputs, ..., name="attention", **attrs)


def _extended(
    match: Match, inputs: dict[str, str] | None = None, outputs: list[str] | None = None, **attrs: Any
) -> Node:
    """The attention again, on the values that the pattern names after its ports, and on `inputs`."""
    inner = match.node("attention")
    given = {**dict(zip(_PORTS, inner.inputs, strict=False)), **match.values, **(inputs or {})}
    names = [given.get(port, "") for port in _PORTS]
    while not names[-1]:
        names.pop()
    outputs = [match.root.outputs[0], *(outputs or inner.outputs[1:])]
    return Node(FUSED_ATTENTION, names, outputs, inner.attrs | attrs, inner.name)


def _with_whole_mask(match: Match) -> Node | None:
    """Each layer cuts the mask to its own count of keys, and only then makes numbers of it. Uncut, all share one."""
    last_axis, keys = len(match.shape("mask")) - 1, match.shape("key")[-2]
    if slices_of(Operands(match.node("cut"), match.graph)) != {last_axis: (0, keys, 1)}:
        return None
    whole = match.add("ai.onnx.Where", *match.inputs("mask", "true", "false")) if "true" in match.values else None
    return _extended(match, {"mask": whole or match.values["mask"]}, cuts_mask=1)


_CUT = Op("Slice", "mask", ..., name="cut", may_stay=True)
_CUT_MASK = Either(_CUT, Op("Where", _CUT, Scalar("true"), Scalar("false"), may_stay=True))


def _repeated(name: str) -> Op:
    copies = Op("Expand", Op("Unsqueeze|Reshape", name, ..., name=f"{name} alone"), ..., name=f"{name} copies")
    return Op("Reshape", copies, ..., name=f"{name} repeated")


def _with_shared_heads(match: Match) -> Node | None:
    group = match.shape("key copies")[2]
    for name in ("key", "value"):
        batch, heads, *rest = match.shape(name)
        shapes = [match.shape(f"{name} {step}") for step in ("alone", "copies", "repeated")]
        if shapes != [(batch, heads, 1, *rest), (batch, heads, group, *rest), (batch, product([heads, group]), *rest)]:
            return None
    return _extended(match, group=group) if isinstance(group, int) and len(rest) == 2 else None


def _with_cache(match: Match) -> Node | None:
    joins = match.node("keys"), match.node("values")
    if joins[0] is joins[1] or any(join.attrs["axis"] not in (2, -2) for join in joins):
        return None
    return _extended(match, outputs=[join.outputs[0] for join in joins])


def _rotated(name: str) -> Op:
    return Op("RotaryEmbedding", name, "cos", "sin", name=f"{name} rotation")


def _with_rotation(match: Match) -> Node | None:
    """The keys turn on their way into a cache, so there is one even if nothing reads it."""
    if not all(match.node(f"{name} rotation").parts for name in ("query", "key")):
        return None  # The model's own RotaryEmbedding has its angles in another form.
    caches = match.node("attention").outputs[1:] or [next(match.graph.new_names) for _ in range(2)]
    return _extended(match, outputs=caches)


def _heads_first(value: Pattern, *, may_stay: bool = True) -> Op:
    return Op("Transpose", value, perm=[0, 2, 1, 3], may_stay=may_stay)


def _projection(name: str) -> Op:
    layer = Op(f"MatMul|{LINEAR}", "x", f"{name} weights", ..., name=f"{name} layer")
    return Op("Reshape", layer, ..., name=f"{name} heads")


def _side_by_side(*arrays: Array) -> Array:
    return np.concatenate(arrays, -1)


def _with_one_projection(match: Match) -> Node | None:
    """Three products with one input become one, whose result the kernel reads in place."""
    graph, inner, ports = match.graph, match.node("attention"), _PORTS[:3]
    layers, weights = (
        [match.node(f"{port} layer") for port in ports],
        [match.constant(f"{port} weights") for port in ports],
    )
    batch, tokens, heads, size = match.shape("key heads")
    if not isinstance(heads, int) or not isinstance(size, int) or len(set(layers)) < 3:
        return None
    counts = [heads * inner.attrs.get("group", 1), heads, heads]
    biases = []
    for port, layer, matrix, count in zip(ports, layers, weights, counts, strict=True):
        biases.append(layer.inputs[2] if layer.inputs[2:] else match.derived(_no_bias, layer.inputs[1]))
        bias = graph.known(biases[-1])
        if layer.attrs or bias is None or (bias.shape, matrix.shape[1:]) != ((count * size,),) * 2:
            return None
        if match.shape(f"{port} heads") != (batch, tokens, count, size) or match.shape("x")[:-1] != (batch, tokens):
            return None
    merged = [match.derived(_side_by_side, *(layer.inputs[1] for layer in layers))]
    if any(layer.op_id == LINEAR for layer in layers):
        merged.append(match.derived(_side_by_side, *biases))
    rows = match.add(LINEAR if merged[1:] else "ai.onnx.MatMul", match.values["x"], *merged)
    packed = match.add("ai.onnx.Reshape", rows, graph.small_constant(np.array([0, 0, sum(counts), size], np.int64)))
    fused = _extended(match, {"query": packed, "key": "", "value": ""})
    fused.parts = [
        Node("ai.onnx.Split", [packed], inner.inputs[:3], {"axis": 2, "split": counts}, inner.name, split),
        inner,
    ]
    return fused


def _no_bias(weights: Array) -> Array:
    return np.zeros(weights.shape[-1], weights.dtype)


_PRESENT = Op("Concat", "past_key", "key", name="keys"), Op("Concat", "past_value", "value", name="values")

ATTENTION_OPERANDS = [
    Fusion(_attention("query", "key", "value", _CUT_MASK), _with_whole_mask),
    Fusion(_attention("query", _repeated("key"), _repeated("value")), _with_shared_heads),
    Fusion(_attention("query", *_PRESENT), _with_cache, encloses=True),
    Fusion(_attention(_rotated("query"), _rotated("key")), _with_rotation),
    Fusion(
        _heads_first(_attention(*map(_heads_first, _PORTS[:3])), may_stay=False),
        lambda match: _extended(match, tokens_first="all"),
    ),
    Fusion(
        _heads_first(_attention(_heads_first("query"), tokens_first=None), may_stay=False),
        lambda match: _extended(match, tokens_first="query"),
    ),
    Fusion(_attention(*map(_projection, _PORTS[:3]), tokens_first="all"), _with_one_projection),
]
