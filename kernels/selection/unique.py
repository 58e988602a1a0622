"""Unique. A stable merge sort brings equal slices together, and the first of each group is picked."""

from __future__ import annotations

from kernels.compose import (
    ANYTHING,
    Operator,
    Pass,
    Port,
    Repeat,
    Scratch,
    Step,
    Uniform,
    Variant,
    flag,
    integer,
    merged,
    only_if,
    quoted,
    read,
    threads,
    u32,
    write,
)
from kernels.compose.units import ELEMENT_BITS
from kernels.selection.compaction import COUNT, SECTIONS, compaction, counted, fill
from kernels.selection.slices import SLICE_FIELDS, has_any_given_axis, slices

_LISTS = ("indices", "inverse_indices", "counts")

_ORDER = Scratch("order", "uint32", "[2, length]")
_GROUPS = Scratch("groups", "uint32", "[length, 2]")
_GROUPING = [read(_ORDER), read(_GROUPS, element="vec2u")]
_COMPARED = [*SLICE_FIELDS, *u32(sliceSize="rows(dims, axis)")]

# The rounds go from one half of `order` to the other, and the last ends in the first half.
_HALVES = u32(
    source="(repeat.count - repeat.index) % 2 * length", sink="(repeat.count - repeat.index - 1) % 2 * length"
)

_MERGE = Pass(
    name="merge",
    shader="selection/merge-slices.wgsl.jinja",
    bindings=[read("X", "source"), write(_ORDER), Uniform([*_COMPARED, *_HALVES, *u32(span="pow(2, repeat.index)")])],
    dispatch=threads("length", 256),
)

_GROUP = Pass(
    name="find groups",
    shader="selection/find-groups.wgsl.jinja",
    bindings=[read("X", "source"), read(_ORDER), write(_GROUPS, element="vec2u"), Uniform(_COMPARED)],
    dispatch=threads("length", 256),
)


def _list(port: str) -> Step:
    return only_if(f"present.{port}", fill(port, "unique-lists", _GROUPING, derive={"port": quoted(port)}))


UNIQUE = Operator(
    "ai.onnx.Unique",
    since_version=11,
    description="The distinct slices along axis, or else elements, as the first `count`: "
    "sorted, or as they first occur. All NaNs are one value, the largest.",
    inputs={"X": Port()},
    outputs={
        "Y": Port(shape="outputShape"),
        **dict.fromkeys(_LISTS, Port("int64", optional=True, shape="[length]")),
        **COUNT,
    },
    types={"T": ANYTHING},
    attributes={"axis": integer(), "sorted": flag(default=True)},
    onnx=counted(Y="axis", indices=0, counts=0),
    derive=slices("X", candidates="length"),
    checks=[has_any_given_axis("X")],
    variants=[
        Variant(
            "merge_sort",
            derive=merged(
                ELEMENT_BITS,
                SECTIONS,
                {"value": "'f32' if dtypes.T == 'f16' else dtypes.T", "sorts": "attrs.sorted == 1"},
            ),
            steps=[
                Repeat("max(log2ceil(length), 1)", [_MERGE]),
                _GROUP,
                *compaction("mark-firsts", _GROUPING),
                fill(
                    "Y",
                    "unique-slices",
                    [read("X", "source", element="$unit"), *_GROUPING],
                    SLICE_FIELDS,
                    unit="element",
                ),
                *map(_list, _LISTS),
            ],
        )
    ],
)
