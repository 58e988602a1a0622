"""Col2Im, in which each pixel gathers its entries from the blocks that cover it."""

from kernels.compose import ANYTHING, Check, Operator, Port, integers, u32
from kernels.compose.axes import HOST_INPUT, on_host, unrolled_fields
from kernels.compose.windows import AXES, LISTED_SETTING_CHECKS, LISTED_SETTINGS, each_axis
from kernels.index_map.mapping import index_map

COL2IM = Operator(
    "ai.onnx.Col2Im",
    since_version=18,
    description="Adds columns of blocks up into an image of one to three axes.",
    inputs={"input": Port(), "image_shape": HOST_INPUT, "block_shape": HOST_INPUT},
    outputs={"output": Port(shape="outputShape")},
    types={"T": ANYTHING},
    attributes={
        "image_shape": integers(required=True),
        "block_shape": integers(required=True),
        "dilations": integers(),
        "pads": integers(),
        "strides": integers(),
    },
    derive={
        "size": "attrs.image_shape",
        "window": "attrs.block_shape",
        "axes": "size | length",
        **LISTED_SETTINGS,
        "extent": each_axis("(window[{k}] - 1) * dilations[{k}] + 1 if axes > {k} else 1"),
        "blocks": each_axis(
            "(size[{k}] + pads[{k}] + pads[axes + {k}] - extent[{k}]) // strides[{k}] + 1 if axes > {k} else 1"
        ),
        "outputShape": "[shapes.input[0], shapes.input[1] // numel(window)] + size",
    },
    checks=[
        *on_host("image_shape", "block_shape"),
        Check("ranks.input == 3", "`input` must have 3 axes: batch, the values of a block, and blocks"),
        Check("axes >= 1 and axes <= 3", "image_shape must have one to three sizes, but is `size`"),
        Check(
            "window | length == axes and window | sort | first >= 1",
            "block_shape must have a size of at least 1 for each axis of the image `size`, but is `window`",
        ),
        *LISTED_SETTING_CHECKS,
        Check("blocks | sort | first >= 1", "no block of `window` fits in the image `size` with its padding"),
        Check(
            "shapes.input[1] % numel(window) == 0 and shapes.input[2] == numel(blocks)",
            "`input` must be (batch, a multiple of `numel(window)`, `numel(blocks)`) for these blocks and this image",
        ),
    ],
    variants=[
        index_map(
            "summed",
            shader="col2im",
            source="input",
            derive={"reduction": "'add'"},
            fields=[
                *u32(columns="numel(blocks)"),
                *unrolled_fields(AXES, u32(size="size[{k}] or 1", blocks="blocks[{k}]")),
            ],
        )
    ],
)
