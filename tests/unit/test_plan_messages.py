"""A clause that gives a sentence rejects the call in those words."""

import pytest

from tests.support.toys import PLAIN_DEVICE, f32, manifest, package, plan, variant
from wgkernels import CallError, Spec
from wgkernels.package import load_builtin
from wgkernels.plan import Request, explain, make_plan
from wgkernels.plan.profiles import PROFILES

FLAT = "(ranks.x == 1) or '`x` must have one axis, but has `ranks.x`'"
NOT_FLAT = "x float32[2, 3] must have one axis, but has 2"
NO_SHAPE = {"outputs": {"y": {"dtype": "T", "shape": "matmulShape(shapes.x, shapes.x)"}}}


def refusal(*arguments, planner=plan, **options):
    with pytest.raises(CallError) as caught:
        planner(*arguments, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    "document",
    [
        manifest(when=[FLAT]),
        manifest(when=["flat"], derive={"flat": FLAT}),
        manifest(variant("a", when=[FLAT]), variant("b", when=[FLAT])),
        manifest(when=[FLAT], derive={"fails": "broadcastShape(shapes.x, [5])"}),
        manifest(when=[FLAT], **NO_SHAPE),
        manifest(when=[FLAT], outputs={"y": {"dtype": "T"}}),
        manifest(when=["(shapes.y is defined) or 'not known yet'", FLAT], **NO_SHAPE),
        manifest(when=["known or 'not known yet'", FLAT], derive={"known": "ranks.y is defined"}, **NO_SHAPE),
        manifest(when=["(tensorDtypes.y == 'float32') or 'known already'", FLAT], **NO_SHAPE),
        manifest(when=["f16Ok('float16') or 'the device is not known yet'", FLAT], **NO_SHAPE),
    ],
)
def test_the_sentence_is_the_error(document):
    assert refusal(document, info=PROFILES["nvidia"]) == f"test.Toy: {NOT_FLAT}."


def test_a_variants_sentence_follows_its_id():
    document = manifest(variant("a", when=[FLAT]), variant("b", when=["present.x"]))
    assert plan(document, {"x": f32(3)}).variant == "a"
    rejected = explain(package(document), Request({"x": f32(2, 3)}), PLAIN_DEVICE).rejected
    assert rejected == {"a": f"cannot run: {NOT_FLAT}"}
    assert refusal(document, variant="a") == f"test.Toy: the variant a cannot run: {NOT_FLAT}."
    document["variants"][1]["when"] = ["ranks.x == 3"]
    assert refusal(document).endswith(f"b needs ranks.x == 3, but ranks.x is 2.\n  a cannot run: {NOT_FLAT}.")


@pytest.mark.parametrize(
    "written, shown",
    [
        ("`index`", "index int64[]"),
        ("`bias`", "bias"),
        ("`shapes.x[1:] + [ranks.x]`", "[3, 2]"),
        ("`attrs.absent`", "attrs.absent"),
        ("`1 +`", "1 +"),
        ("`fill(0, 99999999)`", "fill(0, 99999999)"),
        ("a ` alone", "a ` alone"),
    ],
)
def test_what_stands_in_backticks_is_filled_in_if_it_can_be(written, shown):
    index = {"dtype": "int64", "storage": "int32", "narrowing": "checked"}
    ports = {"x": {"dtype": "T"}, "index": index, "bias": {"optional": True}}
    document = manifest(inputs=ports, when=[f"false or 'see {written}'"])
    assert refusal(document, {"x": f32(2, 3), "index": Spec((), "int64")}) == f"test.Toy: see {shown}."


def test_one_word_is_no_message():
    document = manifest(attributes={"mode": {"default": "fast"}}, when=["attrs.mode"])
    assert refusal(document).endswith('All need attrs.mode to be true, but it is "fast".')


@pytest.mark.parametrize(
    "op, attrs, message",
    [
        ("Transpose", {"perm": [0, 0]}, "perm must name each axis of data float32[4, 3] once, counting from 0, but"),
        ("Expand", {"shape": [5]}, "input float32[4, 3] cannot be broadcast against the shape [5]."),
        ("Expand", {"shape": [-1, 4, 3]}, "shape must have no negative size, but is [-1, 4, 3]."),
        ("Tile", {"repeats": [2]}, "repeats must have one value for each axis of input float32[4, 3], but has 1."),
        ("Tile", {"repeats": [2, -1]}, "repeats must not be negative, but is [2, -1]."),
        ("Slice", {"starts": [0], "ends": [1, 1]}, "starts and ends must be equally long, but are [0] and [1, 1]."),
        ("Slice", {"starts": [0] * 3, "ends": [1] * 3}, "starts may have one value for each axis of data float32"),
        ("Slice", {"starts": [0], "ends": [1], "axes": [2]}, "axes must name different axes of data float32[4, 3]"),
        ("Slice", {"starts": [0], "ends": [1], "steps": [0]}, "no step may be 0, but steps is [0]."),
        ("Split", {}, "give split, the sizes of the parts, or num_outputs, their number."),
        ("Split", {"num_outputs": 0}, "there must be at least one part, not 0."),
        ("Split", {"num_outputs": 2, "axis": 2}, "input float32[4, 3] has no axis 2."),
        ("Split", {"num_outputs": 2, "part": 2}, "part must be from 0 to 1, but is 2."),
        ("Split", {"split": [1, 2]}, "split must add up to 4, the size of axis 0 of input float32[4, 3], but is"),
        ("DepthToSpace", {"blocksize": 2}, "input float32[4, 3] must have 4 axes"),
        ("SpaceToDepth", {"blocksize": 2}, "input float32[4, 3] must have 4 axes"),
    ],
)
def test_a_built_in_operator_speaks_in_the_callers_terms(op, attrs, message):
    builtin = load_builtin(op)
    request = Request({next(iter(builtin.inputs)): f32(4, 3)}, attrs)
    assert refusal(builtin, request, PLAIN_DEVICE, planner=make_plan).startswith(f"ai.onnx.{op}: {message}")


def test_no_shape_is_asked_for_where_it_would_not_help():
    request = Request({"input": f32(4, 3), "repeats": Spec(2, "int64")})
    assert "repeats must be a list or an array" in refusal(
        load_builtin("Tile"), request, PLAIN_DEVICE, planner=make_plan
    )
