"""Transpose, and the two operators that transpose blocks of an image."""

from __future__ import annotations

from kernels.compose import ANYTHING, Check, Derive, Operator, Port, integer, integers, merged, text
from kernels.compose.axes import at_most_axes
from kernels.strided.copying import TUNABLES, View, strided_copy

TRANSPOSE = Operator(
    "ai.onnx.Transpose",
    since_version=25,
    description="Permutes the axes, of which there may be 8. Without perm, it reverses them.",
    inputs={"data": Port()},
    outputs={"transposed": Port(shape="outputShape")},
    types={"T": ANYTHING},
    attributes={"perm": integers()},
    tunables=TUNABLES,
    derive={
        "rank": "ranks.data",
        "perm": "attrs.perm if has(attrs, 'perm') else reversedAxes(rank)",
        "outputShape": "permuteShape(shapes.data, perm)",
    },
    checks=[
        at_most_axes("data"),
        Check(
            "perm | length == rank and isUniqueIntList(perm, 0, rank)",
            "perm must name each axis of `data` once, counting from 0, but is `perm`",
        ),
    ],
    variants=strided_copy("data", "transposed", View(source_shape="shapes.data", order="perm")),
)


def _block_transposition(op_id: str, description: str, *, derive: Derive, divides: Check) -> Operator:
    """`derive` gives `outputShape`, the input's `blockedShape` of six axes, and the `perm` of those."""
    sizes = {
        "block": "attrs.blocksize",
        "batch": "shapes.input[0]",
        "channels": "shapes.input[1]",
        "inputHeight": "shapes.input[2]",
        "inputWidth": "shapes.input[3]",
    }
    view = View(source_shape="blockedShape", shape="permuteShape(blockedShape, perm)", order="perm")
    return Operator(
        op_id,
        since_version=28,
        description=description,
        inputs={"input": Port()},
        outputs={"output": Port(shape="outputShape")},
        types={"T": ANYTHING},
        attributes={"blocksize": integer(required=True), "mode": text("DCR", values=["DCR", "CRD"])},
        tunables=TUNABLES,
        derive=merged(sizes, derive),
        checks=[
            Check("ranks.input == 4", "`input` must have 4 axes: batch, channels, height and width"),
            Check("block >= 1", "blocksize must be at least 1, but is `block`"),
            divides,
        ],
        variants=strided_copy("input", "output", view),
    )


DEPTH_TO_SPACE = _block_transposition(
    "ai.onnx.DepthToSpace",
    "Moves blocks of channels into height and width.",
    derive={
        "depth": "channels // (block * block)",
        "outputShape": "[batch, depth, inputHeight * block, inputWidth * block]",
        "channelAxes": "[block, block, depth] if attrs.mode == 'DCR' else [depth, block, block]",
        "blockedShape": "[batch] + channelAxes + [inputHeight, inputWidth]",
        "perm": "[0, 3, 4, 1, 5, 2] if attrs.mode == 'DCR' else [0, 1, 4, 2, 5, 3]",
    },
    divides=Check(
        "channels % (block * block) == 0",
        "the channels of `input` must be a multiple of `block * block`, the square of blocksize",
    ),
)

SPACE_TO_DEPTH = _block_transposition(
    "ai.onnx.SpaceToDepth",
    "Moves blocks of height and width into channels.",
    derive={
        "outputShape": "[batch, channels * block * block, inputHeight // block, inputWidth // block]",
        "blockedShape": "[batch, channels, inputHeight // block, block, inputWidth // block, block]",
        "perm": "[0, 3, 5, 1, 2, 4] if attrs.mode == 'DCR' else [0, 1, 3, 5, 2, 4]",
    },
    divides=Check(
        "inputHeight % block == 0 and inputWidth % block == 0",
        "the height and width of `input` must be multiples of blocksize, which is `block`",
    ),
)
