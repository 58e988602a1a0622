"""A call's ports: which outputs exist, their shapes and dtypes, and how each tensor is stored."""

import re

import pytest

from tests.support.toys import ADD, COPY, INCREMENT_IN_PLACE, each, f32, manifest, plan, variant
from wgkernels import CallError, PackageError, Spec


def with_output(port, **keys):
    return manifest(outputs={"y": port}, **keys)


def outputs_of(document, inputs=None, **options):
    return {output.name: output.spec for output in plan(document, inputs, **options).outputs}


@pytest.mark.parametrize(
    "shape, derive, want",
    [
        ("shapes.x", {}, (2, 3)),
        (["dim(shapes.x, -1)", 4, "8 / 2"], {}, (3, 4, 4)),
        ([], {}, ()),
        (["b"], {"a": "numel(shapes.x)", "own": "numel(shapes.y)", "b": "a + 1"}, (7,)),
        (["derive.a"], {"own": "dim(shapes.y, 0)", "a": 9}, (9,)),
    ],
)
def test_a_shape_is_inferred_from_just_the_derives_behind_it(shape, derive, want):
    assert outputs_of(with_output({"shape": shape}, derive=derive)) == {"y": f32(*want)}


TO = {"attributes": {"to": {}}, "attributeConstraints": {"to": {"required": True}}, "domain": "ai.onnx"}


@pytest.mark.parametrize(
    "port, allowed, keys, options, want",
    [
        ({}, ["bool"], {}, {}, "float32"),
        ({"dtype": "int64"}, ["bool"], {}, {}, "int64"),
        ({"dtype": "T"}, ["bool"], {}, {}, "int8"),
        ({"dtype": "U"}, ["int8", "bool"], TO, {"attrs": {"to": 9}}, "bool"),
        ({"dtype": "U"}, ["bool", "int8"], TO | {"domain": "test"}, {"attrs": {"to": 9}}, "int8"),
        ({"dtype": "U"}, ["uint32"], {}, {}, "uint32"),
        ({"dtype": "U"}, ["bool", "int8"], {}, {}, "int8"),
        ({"dtype": "U"}, ["bool", "int32"], {}, {"outputs": {"y": Spec(4, "int32")}}, "int32"),
    ],
)
def test_an_outputs_dtype_is_the_first_that_the_rules_give(port, allowed, keys, options, want):
    document = with_output(port | {"shape": "shapes.x"}, typeConstraints={"T": ["int8"], "U": allowed}, **keys)
    assert outputs_of(document, {"x": Spec(4, "int8")}, **options) == {"y": Spec(4, want)}


OPTIONAL = manifest(
    variant("both", each("", ["y", "extra"]), when=["present.extra"]),
    variant("plain"),
    outputs={"y": {"shape": "shapes.x"}, "extra": {"shape": [1], "optional": True}},
)


def test_an_optional_output_exists_only_when_asked_for():
    assert outputs_of(OPTIONAL) == {"y": f32(2, 3)}
    assert outputs_of(OPTIONAL, outputs={"extra": None}) == {"y": f32(2, 3), "extra": f32(1)}


def test_an_output_updated_in_place_is_like_its_input():
    assert outputs_of(INCREMENT_IN_PLACE) == {"x": f32(2, 3)}
    with pytest.raises(PackageError, match="x is updated in place, but its two ports differ"):
        plan(INCREMENT_IN_PLACE | {"outputs": {"x": {"dtype": "int32"}}})


TOP_K = with_output(
    {"shape": ["attrs.k"]},
    inputs={"x": {}, "k": {"dtype": "int32", "optional": True}},
    attributes={"k": {}},
    attributeConstraints={"k": {"required": True}},
)
K_ON_GPU = {"x": f32(9), "k": Spec((), "int32")}


def test_a_value_decides_a_shape_from_the_host_and_needs_one_from_the_gpu():
    assert outputs_of(TOP_K, attrs={"k": 3}) == {"y": f32(3)}
    assert outputs_of(TOP_K, K_ON_GPU, outputs={"y": (5,)}) == {"y": f32(5)}


@pytest.mark.parametrize(
    "port, dtype, form, nbytes",
    [
        ({}, "bool", "uint32", 20),
        ({}, "int16", "int32", 20),
        ({}, "int64", "int64", 40),
        ({"storage": "uint32", "narrowing": "saturating"}, "int64", "uint32", 20),
        ({"layout": "packed"}, "uint8", "uint8", 8),
    ],
)
def test_a_port_decides_how_its_tensor_is_stored(port, dtype, form, nbytes):
    (operand,) = plan(manifest(inputs={"x": port | {"dtype": dtype}}), {"x": Spec(5, dtype)}).inputs
    assert (operand.form, operand.nbytes) == (form, nbytes)


UNSETTLED = with_output({"dtype": "U", "shape": [1]}, typeConstraints={"T": ["float32"], "U": ["bool", "int8"]})
MATMUL = with_output({"shape": "matmulShape(shapes.x, shapes.x)"})
SQUARE = {"derive": {"rows_": "shapes.x[0]", "columns": "shapes.x[1]"}, "when": ["rows_ == columns"]}


@pytest.mark.parametrize(
    "document, inputs, options, message",
    [
        (COPY, {}, {}, "test.Toy: the input x is required."),
        (COPY, {"X": f32(1)}, {}, "test.Toy has no input 'X'. Did you mean 'x'?"),
        (COPY, None, {"outputs": {"out": None}}, "has no output 'out'. The choices are: y."),
        (ADD, {"x": f32(1), "z": Spec(1, "int32")}, {}, "x is float32 and z is int32, but they must have the same"),
        (UNSETTLED, {"x": Spec(1, "int8")}, {}, "x is int8, but must be float32. Convert it first."),
        (COPY, {"x": Spec(1, "complex64")}, {}, "Pass its float32 pairs, from .view(np.float32)."),
        (COPY, {"x": Spec(1, "float16")}, {}, "x is float16, but this device lacks shader-f16. Convert it"),
        (UNSETTLED, None, {}, "nothing settles the dtype of y"),
        (UNSETTLED | TO, None, {"attrs": {"to": 1}}, "the attribute to must be 9 (bool) or 3 (int8), but is 1."),
        (COPY, None, {"outputs": {"y": (6,)}}, "y must have the shape (2, 3), not (6,)."),
        (COPY, None, {"outputs": {"y": Spec((2, 3), "int32")}}, "must have the same dtype"),
        (with_output({}), None, {}, "give the shape of y, as outputs={'y': shape}: the manifest has no rule."),
        (TOP_K, K_ON_GPU, {}, "k is on the GPU, where it cannot decide a shape"),
        (with_output({"shape": ["0 - 1"]}), None, {}, "the shape of y must be a list of whole numbers, none negative"),
        (with_output({"shape": ["9 / 2"]}), None, {}, "but is [4.5]"),
        (with_output({"shape": "fill(1, 33)"}), None, {}, "has 33 dimensions; the limit is 32."),
        (MATMUL, None, {}, "outputs.y.shape: matmulShape"),
        (MATMUL | SQUARE, None, {}, "All need rows_ == columns, but rows_ is 2 and columns is 3."),
        (COPY, {"x": f32(2**25 + 1)}, {}, "134,217,732 bytes (128 MiB), but this device binds at most 134,217,728"),
        (COPY, {"x": f32(2**16, 2**15)}, {}, "too large for 32-bit indices: the limit is 2,147,483,647 elements"),
        (COPY, {"x": f32(0, 2**32)}, {}, "too large for 32-bit indices"),
        (with_output({"shape": "fill(pow(10, 300), 32)"}), None, {}, "too large for 32-bit indices"),
        (OPTIONAL, None, {"outputs": {"extra": None}, "variant": "plain"}, "the variant plain never writes extra."),
    ],
)
def test_a_bad_call_names_the_port_and_the_cause(document, inputs, options, message):
    with pytest.raises(CallError, match=re.escape(message)):
        plan(document, inputs, **options)


@pytest.mark.parametrize("shape, dtype", [((-1,), "float32"), ("", "float32"), ((True,), "float32"), (1, "float64")])
def test_a_spec_is_checked(shape, dtype):
    with pytest.raises(CallError):
        Spec(shape, dtype)
