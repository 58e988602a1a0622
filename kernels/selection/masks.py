"""NonZero and Compress, which pick what is not zero."""

from kernels.compose import ANYTHING, Check, Operator, Port, Variant, integer, merged, read, u32
from kernels.compose.axes import MAX_RANK, at_most_axes, unrolled_fields
from kernels.compose.units import ELEMENT_BITS
from kernels.selection.compaction import COUNT, SECTIONS, compaction, counted, fill
from kernels.selection.slices import SLICE_FIELDS, has_any_given_axis, slices

_AXIS_FIELDS = unrolled_fields(MAX_RANK, u32(step="inner(dims, {k})", size="dims[{k}]"))

NON_ZERO = Operator(
    "ai.onnx.NonZero",
    since_version=13,
    description="The coordinates of the elements that are not zero, in the first `count` columns. "
    "A scalar is taken as a list of one.",
    inputs={"X": Port()},
    outputs={"Y": Port("int64", shape="[max(ranks.X, 1), candidates]"), **COUNT},
    types={"T": ANYTHING},
    onnx=counted(Y=1),
    derive={"candidates": "numel(shapes.X)"},
    checks=[at_most_axes("X")],
    variants=[
        Variant(
            "compacted",
            derive=merged(SECTIONS, {"tested": "dtypes.T", "dims": f"shapes.X + fill(1, {MAX_RANK})"}),
            steps=[
                *compaction("mark-nonzero", [read("X", "source")]),
                fill("Y", "coordinates", fields=_AXIS_FIELDS, derive={"mostAxes": MAX_RANK}),
            ],
        )
    ],
)

COMPRESS = Operator(
    "ai.onnx.Compress",
    since_version=11,
    description="The slices along axis, or else the elements, for which condition holds, as the first `count`. "
    "What lies past the end of either input is left out.",
    inputs={"input": Port(), "condition": Port("bool")},
    outputs={"output": Port(shape="outputShape"), **COUNT},
    types={"T": ANYTHING},
    attributes={"axis": integer()},
    onnx=counted(output="axis"),
    derive=slices("input", candidates="min(length, numel(shapes.condition))"),
    checks=[has_any_given_axis("input"), Check("ranks.condition == 1", "`condition` must have one axis")],
    variants=[
        Variant(
            "compacted",
            derive=merged(ELEMENT_BITS, SECTIONS, {"tested": "'u32'"}),
            steps=[
                *compaction("mark-nonzero", [read("condition", "source")]),
                fill("output", "compress", [read("input", "source", element="$unit")], SLICE_FIELDS, unit="element"),
            ],
        )
    ],
)
