"""NonMaxSuppression. A line is the scores of one batch and class, from which one workgroup chooses boxes in turn."""

from kernels.compose import (
    FLOATS,
    Check,
    Operator,
    Pass,
    Port,
    Repeat,
    Scratch,
    Uniform,
    Variant,
    f32,
    flag,
    integer,
    merged,
    read,
    real,
    u32,
    workgroups,
    write,
)
from kernels.compose.axes import HOST_INPUT, on_host
from kernels.selection.compaction import COUNT, SECTIONS, compaction, counted, fill

_THRESHOLD = Port("float32", optional=True)
_CHOSEN = Scratch("chosen", "uint32", "[lines, mostChosen]", zeroed=True)
_SIZES = u32("classes", "mostChosen")

_CHOOSE = Pass(
    name="choose boxes",
    shader="selection/choose-boxes.wgsl.jinja",
    derive={"value": "'f32'", "centred": "attrs.center_point_box == 1", "filters": "has(attrs, 'score_threshold')"},
    bindings=[
        read("boxes", element="$box"),
        read("scores"),
        write(Scratch("remaining", "uint32", "[lines, boxCount]")),
        write(_CHOSEN),
        Uniform(
            [
                *_SIZES,
                *u32("lines", "boxCount"),
                *u32(firstTurn="repeat.index * turns", endTurn="min((repeat.index + 1) * turns, mostChosen)"),
                *f32(mostOverlap="attrs.iou_threshold", leastScore="attrs.score_threshold if filters else 0"),
            ]
        ),
    ],
    dispatch=workgroups("lines"),
)

NON_MAX_SUPPRESSION = Operator(
    "ai.onnx.NonMaxSuppression",
    since_version=11,
    description="Takes the boxes of each batch and class by falling score, except those that overlap an earlier one by "
    "more than iou_threshold. Of equal scores, the lower index leads. "
    "The first `count` rows hold batch, class and box.",
    inputs={
        "boxes": Port(),
        "scores": Port(),
        "max_output_boxes_per_class": HOST_INPUT,
        "iou_threshold": _THRESHOLD,
        "score_threshold": _THRESHOLD,
    },
    outputs={"selected_indices": Port("int64", shape="[candidates, 3]"), **COUNT},
    types={"T": FLOATS},
    attributes={
        "max_output_boxes_per_class": integer(0),
        "iou_threshold": real(0),
        "score_threshold": real(),
        "center_point_box": flag(),
    },
    onnx=counted(selected_indices=0),
    derive={
        "classes": "shapes.scores[1]",
        "boxCount": "shapes.scores[2]",
        "lines": "shapes.scores[0] * classes",
        "mostChosen": "max(min(attrs.max_output_boxes_per_class, boxCount), 0)",
        "candidates": "lines * mostChosen",
    },
    checks=[
        *on_host("max_output_boxes_per_class", "iou_threshold", "score_threshold", kind="a number"),
        Check("ranks.scores == 3", "`scores` must have 3 axes: batch, classes and boxes"),
        Check(
            "sameShape(shapes.boxes, [shapes.scores[0], boxCount, 4])",
            "`boxes` must have the shape `[shapes.scores[0], boxCount, 4]`: 4 numbers for each box of `scores`",
        ),
        Check(
            "attrs.iou_threshold >= 0 and attrs.iou_threshold <= 1",
            "iou_threshold must be from 0 to 1, but is `attrs.iou_threshold`",
        ),
    ],
    variants=[
        Variant(
            "greedy",
            derive=merged(
                SECTIONS,
                {
                    "box": "'vec4<' ~ dtypes.T ~ '>'",
                    "tested": "'u32'",
                    # Drivers stop a dispatch that runs for long, so a thread tests only about 2^15 boxes in one.
                    "turns": f"ceilDiv({2**15}, ceilDiv(boxCount, 256) + 16)",
                },
            ),
            steps=[
                Repeat("ceilDiv(mostChosen, turns)", [_CHOOSE]),
                *compaction("mark-nonzero", [read(_CHOSEN, "source")]),
                fill("selected_indices", "list-boxes", [read(_CHOSEN)], _SIZES),
            ],
        )
    ],
)
