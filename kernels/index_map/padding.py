"""Pad and Trilu, which keep a region of the input and fill the rest."""

from __future__ import annotations

from kernels.compose import (
    ANYTHING,
    Binding,
    Check,
    Operator,
    Port,
    Variant,
    flag,
    i32,
    integer,
    integers,
    read,
    text,
    u32,
)
from kernels.compose.axes import (
    HOST_INPUT,
    MAX_RANK,
    at_most_axes,
    on_host,
    smallest_of,
    unrolled,
    unrolled_fields,
    unrolled_records,
)
from kernels.compose.units import IS_LARGE
from kernels.index_map.mapping import WHOLE_RUNS, index_map

_AXIS_FIELDS = [
    *u32(step="inner(sizes, padded[{k}]) // lanes", size="sizes[padded[{k}]]", dataSize="dims[padded[{k}]]"),
    *i32(before="before[padded[{k}]]", kept="kept[padded[{k}]]"),
]


def _pad(variant_id: str, when: str, *operands: Binding) -> Variant:
    return index_map(
        variant_id,
        when=[when],
        shader="pad",
        source="data",
        operands=operands,
        in_vectors=f"{IS_LARGE} and {WHOLE_RUNS}",
        fields=unrolled_fields(MAX_RANK, _AXIS_FIELDS),
    )


PAD = Operator(
    "ai.onnx.Pad",
    since_version=25,
    description="Pads any of up to 8 axes. Negative pads crop, before any edge is copied, mirrored or wrapped.",
    inputs={"data": Port(), "pads": HOST_INPUT, "constant_value": Port(optional=True), "axes": HOST_INPUT},
    outputs={"output": Port(shape="outputShape")},
    types={"T": ANYTHING},
    attributes={
        "pads": integers(required=True),
        "axes": integers(),
        "mode": text("constant", values=["constant", "reflect", "edge", "wrap"]),
    },
    derive={
        "rank": "ranks.data",
        "mode": "attrs.mode",
        "dims": f"shapes.data + fill(1, {MAX_RANK})",
        "axes": "attrs.axes if has(attrs, 'axes') else reversedAxes(rank) | reverse",
        "axisCount": "axes | length",
        "endPads": "suffix(attrs.pads, axisCount)",
        "before": unrolled("axisValue(attrs.pads, axes, {k}, rank, 0) if rank > {k} else 0"),
        "after": unrolled("axisValue(endPads, axes, {k}, rank, 0) if rank > {k} else 0"),
        "sizes": unrolled("before[{k}] + dims[{k}] + after[{k}]"),
        "kept": unrolled("min(before[{k}], 0) + dims[{k}] + min(after[{k}], 0)"),
        "outputShape": "prefix(sizes, rank)",
        "allAxes": unrolled_records(axis="{k}", padded="before[{k}] != 0 or after[{k}] != 0"),
        "paddedAxes": "allAxes | selectattr('padded') | map(attribute='axis')",
        "paddedCount": "paddedAxes | length",
        "padded": f"paddedAxes + fill(0, {MAX_RANK})",
        "smallestSize": smallest_of("sizes"),
        "fewestKept": smallest_of("kept"),
        "run": "inner(outputShape, paddedAxes | last) if paddedCount > 0 else numel(outputShape)",
    },
    checks=[
        *on_host("pads", "axes"),
        at_most_axes("data"),
        Check("isUniqueIntList(axes, -rank, rank, rank)", "axes must name different axes of `data`, but is `axes`"),
        Check(
            "attrs.pads | length == 2 * axisCount",
            "pads must have two values for each axis of `data`, but has `attrs.pads | length`",
        ),
        Check("smallestSize >= 0", "the pads `attrs.pads` crop more than `data` holds"),
        Check(
            "mode == 'constant' or fewestKept >= 1 or smallestSize == 0",
            "the mode `mode` needs an edge, but the pads `attrs.pads` keep nothing of an axis of `data`",
        ),
        Check("not present.constant_value or numel(shapes.constant_value) == 1", "`constant_value` must be one value"),
    ],
    variants=[
        _pad("default_value", "not present.constant_value"),
        _pad("given_value", "present.constant_value", read("constant_value", element="$element")),
    ],
)

TRILU = Operator(
    "ai.onnx.Trilu",
    since_version=14,
    description="Keeps each matrix's upper or lower triangle, from the diagonal k on, and zeros the rest.",
    inputs={"input": Port(), "k": HOST_INPUT},
    outputs={"output": Port(shape="outputShape")},
    types={"T": ANYTHING},
    attributes={"k": integer(0), "upper": flag(default=True)},
    derive={"outputShape": "shapes.input", "upper": "attrs.upper == 1"},
    checks=[*on_host("k", kind="a number"), Check("ranks.input >= 2", "`input` must have at least two axes")],
    variants=[
        index_map(
            "masked",
            shader="trilu",
            source="input",
            fields=[
                *u32(height="outputShape[-2]", width="outputShape[-1]"),
                *i32(k="min(max(attrs.k, -outputShape[-2]), outputShape[-1])"),
            ],
        )
    ],
)
