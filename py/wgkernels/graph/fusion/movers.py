"""The chains of operators that only move or make up elements. Each takes a call that has passed its checks."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from wgkernels.graph.fusion.chain import Axis, Chain, Formula, Node
from wgkernels.graph.fusion.libraries import library_for
from wgkernels.graph.fusion.planning import LARGE
from wgkernels.graph.fusion.positions import long_axes
from wgkernels.plan.spec import Spec
from wgkernels.tracing import Number, ceil_div, maximum, minimum

Attributes = Mapping[str, Any]
Translation = Callable[[Sequence[Spec], Attributes, Spec], Chain | None]
"""Takes the inputs, the attributes with their defaults, and the output."""

_WORD = 2**32


def _view(source: Spec, output: Spec, axes: Sequence[Axis]) -> Chain:
    return Node("load", *source, detail=0), Node("view", *output, (0,), tuple(axes))


def _transpose(inputs: Sequence[Spec], attrs: Attributes, output: Spec) -> Chain | None:
    rank = len(output.shape)
    order = [int(axis) for axis in attrs.get("perm", reversed(range(rank)))]
    if output.size >= LARGE and order[long_axes(output.shape)[-1]] != long_axes(inputs[0].shape)[-1]:
        return None  # The operator's tiles read and write whole cache lines, which a chain would not.
    return _view(inputs[0], output, [Axis(order.index(axis)) for axis in range(rank)])


def _slice(inputs: Sequence[Spec], attrs: Attributes, output: Spec) -> Chain:
    shape, starts = inputs[0].shape, attrs["starts"]
    axes = [Axis(axis) for axis in range(len(shape))]
    listed = attrs.get("axes", range(len(starts)))
    for axis, start, step in zip(listed, starts, attrs.get("steps", [1] * len(starts)), strict=True):
        first = minimum(maximum(start + shape[axis] if start < 0 else start, 0), shape[axis] - 1)
        axes[axis] = axes[axis]._replace(start=first, step=step)
    return _view(inputs[0], output, axes)


def _split(inputs: Sequence[Spec], attrs: Attributes, output: Spec) -> Chain:
    shape, along, part = inputs[0].shape, attrs["axis"], int(attrs["part"])
    start = sum(attrs["split"][:part]) if "split" in attrs else part * ceil_div(shape[along], attrs["num_outputs"])
    axes = [Axis(axis) for axis in range(len(shape))]
    axes[along] = axes[along]._replace(start=start)
    return _view(inputs[0], output, axes)


def _broadcast(inputs: Sequence[Spec], _attrs: Attributes, output: Spec) -> Chain:
    added = len(output.shape) - len(inputs[0].shape)
    return _view(inputs[0], output, [Axis(added + axis) for axis in range(len(inputs[0].shape))])


def _concat(inputs: Sequence[Spec], attrs: Attributes, output: Spec) -> Chain:
    return concatenation(inputs, int(attrs["axis"]) % len(output.shape), output)


def concatenation(inputs: Sequence[Spec], along: int, output: Spec) -> Chain:
    """None of the inputs may be empty."""
    nodes = [Node("load", *spec, detail=place) for place, spec in enumerate(inputs)]
    start = 0
    for place, spec in enumerate(inputs):
        starts = tuple(start if axis == along else None for axis in range(len(spec.shape)))
        nodes.append(Node("place", *output, (place, len(nodes) - 1) if place else (place,), starts))
        start += spec.shape[along]
    return tuple(nodes)


def _range(_inputs: Sequence[Spec], attrs: Attributes, output: Spec) -> Chain:
    count, dtype, start, delta = Node("count", output.shape, "uint32"), output.dtype, attrs["start"], attrs["delta"]
    if dtype.startswith("float"):
        parameters = (("start", start), ("delta", delta))
        formula = Formula("params.start + f32(a) * params.delta", "a", dtype, (), parameters)
        return count, Node("apply", *output, (0,), formula)
    text = "add64(b, multiply64(vec2(a, 0), c))" if dtype == "int64" else "b + Value(a) * c"
    numbers = [Node("fill", (), dtype, detail=_words(math.floor(number), dtype)) for number in (start, delta)]
    return count, *numbers, Node("apply", *output, (0, 1, 2), Formula(text, "abc", dtype, library_for(dtype)))


def _words(integer: Number, dtype: str) -> tuple[Number, ...]:
    return (integer % _WORD, integer // _WORD % _WORD) if dtype == "int64" else (integer % _WORD,)


MOVERS: Mapping[str, Translation] = {
    "ai.onnx.Concat": _concat,
    "ai.onnx.ConstantOfShape": _broadcast,
    "ai.onnx.Expand": _broadcast,
    "ai.onnx.Range": _range,
    "ai.onnx.Slice": _slice,
    "ai.onnx.Split": _split,
    "ai.onnx.Transpose": _transpose,
}
