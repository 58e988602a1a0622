"""Operators that read where `indices` says."""

from kernels.compose import ANYTHING, NUMBERS, Check, Operator, Port, integer, merged, read, real, u32
from kernels.compose.axes import HOST_INPUT, counted_from_start, has_axis, on_host
from kernels.index_map.locating import (
    ELEMENT_CHECKS,
    ELEMENT_FIELDS,
    ELEMENTS,
    INDEX_FAULTS,
    INDEX_TYPES,
    RUN_FIELDS,
    SLICE_CHECKS,
    SLICE_FIELDS,
    runs,
    slices,
)
from kernels.index_map.mapping import WHOLE_RUNS, index_map

_INPUTS = {"data": Port(), "indices": Port("Tind")}
_OUTPUTS = {"output": Port(shape="outputShape")}
_TYPES = {"T": ANYTHING, "Tind": INDEX_TYPES}
_OPERANDS = [read("indices"), INDEX_FAULTS]

GATHER = Operator(
    "ai.onnx.Gather",
    since_version=13,
    description="Takes slices along an axis.",
    inputs=_INPUTS,
    outputs=_OUTPUTS,
    types=_TYPES,
    attributes={"axis": integer(0)},
    derive=runs(),
    checks=[has_axis("data")],
    variants=[
        index_map(
            "indexed",
            shader="gather",
            source="data",
            operands=_OPERANDS,
            in_vectors=WHOLE_RUNS,
            fields=RUN_FIELDS,
        )
    ],
)

GATHER_ELEMENTS = Operator(
    "ai.onnx.GatherElements",
    since_version=13,
    description="Takes elements along an axis.",
    inputs=_INPUTS,
    outputs=_OUTPUTS,
    types=_TYPES,
    attributes={"axis": integer(0)},
    derive=merged(ELEMENTS, {"outputShape": "shapes.indices"}),
    checks=ELEMENT_CHECKS,
    variants=[index_map("indexed", shader="gather-elements", source="data", operands=_OPERANDS, fields=ELEMENT_FIELDS)],
)

GATHER_ND = Operator(
    "ai.onnx.GatherND",
    since_version=13,
    description="Takes the slices at tuples of indices.",
    inputs=_INPUTS,
    outputs=_OUTPUTS,
    types=_TYPES,
    attributes={"batch_dims": integer(0)},
    derive=merged(slices(batch_rank="attrs.batch_dims"), {"outputShape": "tuplesShape + sliceShape"}),
    checks=[
        Check(
            "batchRank >= 0 and batchRank < max(ranks.indices, 1)",
            "batch_dims must be from 0 to one less than the rank of `indices`, but is `batchRank`",
        ),
        *SLICE_CHECKS,
        Check("tupleLength >= 1", "the tuples on the last axis of `indices` must not be empty"),
        Check(
            "sameShape(prefix(shapes.data, batchRank), prefix(shapes.indices, batchRank))",
            "`data` and `indices` must agree in their first `batchRank` sizes, as batch_dims says",
        ),
    ],
    variants=[
        index_map(
            "indexed",
            shader="gather-nd",
            source="data",
            operands=_OPERANDS,
            in_vectors=WHOLE_RUNS,
            fields=[*u32(run="run // lanes", perBatch="numel(suffix(tuplesShape, batchRank))"), *SLICE_FIELDS],
        )
    ],
)

ONE_HOT = Operator(
    "ai.onnx.OneHot",
    since_version=11,
    description="Gives values[1] at each index along a new axis, and values[0] elsewhere. "
    "An index out of range marks nothing.",
    inputs={"indices": Port("Tind"), "depth": HOST_INPUT, "values": Port()},
    outputs=_OUTPUTS,
    types={"T": ANYTHING, "Tind": NUMBERS},
    attributes={"depth": real(0), "axis": integer(-1)},
    derive={
        "rank": "ranks.indices + 1",
        "axis": counted_from_start(),
        "depth": "floor(attrs.depth)",
        "outputShape": "prefix(shapes.indices, axis) + [depth] + suffix(shapes.indices, axis)",
    },
    checks=[
        *on_host("depth", kind="a number"),
        Check("depth >= 1", "depth must be at least 1, but is `attrs.depth`"),
        Check(
            "axis >= 0 and axis < rank", "axis must be from `-rank` to `rank - 1` for `indices`, but is `attrs.axis`"
        ),
        Check("numel(shapes.values) == 2", "`values` must hold two values: the one for off, and the one for on"),
    ],
    variants=[
        index_map(
            "indexed",
            shader="one-hot",
            source="values",
            operands=[read("indices")],
            fields=u32("depth", inner="inner(outputShape, axis)"),
        )
    ],
)
