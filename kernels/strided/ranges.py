"""Slice and Split, which take a range of an axis."""

from kernels.compose import ANYTHING, Check, Operator, Port, integer, integers
from kernels.compose.axes import (
    HOST_INPUT,
    MAX_RANK,
    at_most_axes,
    counted_from_start,
    has_axis,
    on_host,
    smallest_of,
    unrolled,
)
from kernels.strided.copying import TUNABLES, View, strided_copy

_MOST_PARTS = 32


def _clamped(position: str, lowest: str) -> str:
    return f"min(max({position} + (dims[{{k}}] if {position} < 0 else 0), {lowest}), dims[{{k}}] + lowest[{{k}}])"


def _if_cut(formula: str, otherwise: str = "0") -> list[str]:
    return unrolled(f"{formula} if isCut[{{k}}] else {otherwise}")


def _sum(values: str, count: int) -> str:
    return " + ".join(unrolled(values + "[{k}]", count))


SLICE = Operator(
    "ai.onnx.Slice",
    since_version=13,
    description="Takes a range of each listed axis, out of at most 8. Starts and ends out of range are clamped.",
    inputs={"data": Port(), "starts": HOST_INPUT, "ends": HOST_INPUT, "axes": HOST_INPUT, "steps": HOST_INPUT},
    outputs={"output": Port(shape="outputShape")},
    types={"T": ANYTHING},
    attributes={
        "starts": integers(required=True),
        "ends": integers(required=True),
        "axes": integers(),
        "steps": integers(),
    },
    tunables=TUNABLES,
    derive={
        "rank": "ranks.data",
        "dims": f"shapes.data + fill(1, {MAX_RANK})",
        "count": "attrs.starts | length",
        "axes": "attrs.axes if has(attrs, 'axes') else reversedAxes(count) | reverse",
        "givenSteps": "attrs.steps if has(attrs, 'steps') else fill(1, count)",
        "isCut": unrolled("rank > {k} and hasAxis(axes, {k}, rank)"),
        "step": _if_cut("axisValue(givenSteps, axes, {k}, rank, 1)", "1"),
        "start": _if_cut("axisValue(attrs.starts, axes, {k}, rank, 0)"),
        "end": _if_cut("axisValue(attrs.ends, axes, {k}, rank, dims[{k}])"),
        "lowest": unrolled("-1 if step[{k}] < 0 else 0"),
        "first": _if_cut(_clamped("start[{k}]", lowest="0")),
        "stop": _if_cut(_clamped("end[{k}]", lowest="lowest[{k}]")),
        "lengths": _if_cut("max(0, ceilDiv(stop[{k}] - first[{k}], step[{k}]))", "dims[{k}]"),
        "outputShape": "prefix(lengths, rank)",
        "skips": _if_cut("first[{k}] * inner(dims, {k})"),
    },
    checks=[
        *on_host("starts", "ends", "axes", "steps"),
        at_most_axes("data"),
        Check(
            "attrs.ends | length == count",
            "starts and ends must be equally long, but are `attrs.starts` and `attrs.ends`",
        ),
        Check("count <= rank", "starts may have one value for each axis of `data`, but has `count`"),
        Check(
            "axes | length == count", "starts and axes must be equally long, but are `attrs.starts` and `attrs.axes`"
        ),
        Check(
            "givenSteps | length == count",
            "starts and steps must be equally long, but are `attrs.starts` and `attrs.steps`",
        ),
        Check(
            "isUniqueIntList(axes, -rank, rank, rank)", "axes must name different axes of `data`, but is `attrs.axes`"
        ),
        Check("0 not in givenSteps", "no step may be 0, but steps is `attrs.steps`"),
    ],
    variants=strided_copy(
        "data", "output", View(source_shape="shapes.data", steps="step", offset=_sum("skips", MAX_RANK))
    ),
)

SPLIT = Operator(
    "ai.onnx.Split",
    since_version=18,
    description="One part, counted from 0, of a split into num_outputs parts, or into the up to 32 sizes in split.",
    inputs={"input": Port(), "split": HOST_INPUT},
    outputs={"output": Port(shape="outputShape")},
    types={"T": ANYTHING},
    attributes={"axis": integer(0), "num_outputs": integer(), "split": integers(), "part": integer(0)},
    tunables=TUNABLES,
    derive={
        "rank": "ranks.input",
        "axis": counted_from_start(),
        "length": "shapes.input[axis]",
        "listed": "has(attrs, 'split')",
        "parts": "attrs.split | length if listed else attrs.num_outputs",
        "share": "ceilDiv(length, parts)",
        "all": f"(attrs.split if listed else []) + fill(0, {_MOST_PARTS})",
        "earlier": f"prefix(all, attrs.part) + fill(0, {_MOST_PARTS})",
        "start": f"{_sum('earlier', _MOST_PARTS)} if listed else min(attrs.part * share, length)",
        "partLength": "all[attrs.part] if listed else min(share, length - start)",
        "outputShape": "prefix(shapes.input, axis) + [partLength] + suffix(shapes.input, axis + 1)",
        "before": "outer(shapes.input, axis)",
        "after": "inner(shapes.input, axis)",
    },
    checks=[
        *on_host("split"),
        has_axis("input"),
        Check(
            "listed or has(attrs, 'num_outputs')", "give split, the sizes of the parts, or num_outputs, their number"
        ),
        Check(
            "not has(attrs, 'num_outputs') or attrs.num_outputs == parts",
            "num_outputs is `attrs.num_outputs`, but split has `parts` sizes",
        ),
        Check("parts >= 1", "there must be at least one part, not `parts`"),
        Check("attrs.part >= 0 and attrs.part < parts", "part must be from 0 to `parts - 1`, but is `attrs.part`"),
        Check(f"not listed or parts <= {_MOST_PARTS}", f"split may have at most {_MOST_PARTS} sizes, but has `parts`"),
        Check(f"{smallest_of('all', _MOST_PARTS)} >= 0", "split must have no negative size, but is `attrs.split`"),
        Check(
            f"not listed or {_sum('all', _MOST_PARTS)} == length",
            "split must add up to `length`, the size of axis `axis` of `input`, but is `attrs.split`",
        ),
    ],
    variants=strided_copy(
        "input",
        "output",
        View(source_shape="[before, length, after]", shape="[before, partLength, after]", offset="start * after"),
    ),
)
