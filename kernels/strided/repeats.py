"""Expand and Tile, which read the same elements several times."""

from kernels.compose import ANYTHING, Check, Operator, Port, integers
from kernels.compose.axes import HOST_INPUT, MAX_RANK, at_most_axes, on_host, smallest_of, unrolled
from kernels.strided.copying import TUNABLES, View, strided_copy

EXPAND = Operator(
    "ai.onnx.Expand",
    since_version=13,
    description="Broadcasts the input against a shape of up to 8 axes.",
    inputs={"input": Port(), "shape": HOST_INPUT},
    outputs={"output": Port(shape="outputShape")},
    types={"T": ANYTHING},
    attributes={"shape": integers(required=True)},
    tunables=TUNABLES,
    derive={
        "target": f"attrs.shape + fill(1, {MAX_RANK})",
        "outputShape": "broadcastShape(shapes.input, attrs.shape)",
        "rank": "outputShape | length",
    },
    checks=[
        *on_host("shape"),
        Check(f"{smallest_of('target')} >= 0", "shape must have no negative size, but is `attrs.shape`"),
        Check("outputShape is defined", "`input` cannot be broadcast against the shape `attrs.shape`"),
        Check(f"rank <= {MAX_RANK}", f"the result may have at most {MAX_RANK} axes, but would have `rank`"),
    ],
    variants=strided_copy("input", "output", View(source_shape="fill(1, rank - ranks.input) + shapes.input")),
)

TILE = Operator(
    "ai.onnx.Tile",
    since_version=13,
    description="Repeats the input along each axis. At most 8 of its sizes and repeats together may be above 1.",
    inputs={"input": Port(), "repeats": HOST_INPUT},
    outputs={"output": Port(shape="outputShape")},
    types={"T": ANYTHING},
    attributes={"repeats": integers(required=True)},
    tunables=TUNABLES,
    derive={
        "rank": "ranks.input",
        "dims": f"shapes.input + fill(1, {MAX_RANK})",
        "times": f"attrs.repeats + fill(1, {MAX_RANK})",
        "tiledDims": unrolled("dims[{k}] * times[{k}]"),
        "outputShape": "prefix(tiledDims, rank)",
        # Each axis is two of the view's: the repeats, along which the source stands still, and then its own.
        "factors": [
            {"size": size, "source": source, "moves": f"{size} > 1"}
            for k in range(MAX_RANK)
            for size, source in [(f"times[{k}]", "1"), (f"dims[{k}]", f"dims[{k}]")]
        ],
        "tiledAxes": "factors | selectattr('moves')",
        "factorCount": "tiledAxes | length",
    },
    checks=[
        *on_host("repeats"),
        at_most_axes("input"),
        Check(
            "attrs.repeats | length == rank",
            "repeats must have one value for each axis of `input`, but has `attrs.repeats | length`",
        ),
        Check(f"{smallest_of('times')} >= 0", "repeats must not be negative, but is `attrs.repeats`"),
        Check(
            f"factorCount <= {MAX_RANK}",
            f"at most {MAX_RANK} of the sizes of `input` and the repeats `attrs.repeats` may be above 1, "
            "but `factorCount` are",
        ),
    ],
    variants=strided_copy(
        "input",
        "output",
        View(source_shape="tiledAxes | map(attribute='source')", shape="tiledAxes | map(attribute='size')"),
    ),
)
