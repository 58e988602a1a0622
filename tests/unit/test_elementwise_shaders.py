"""What the elementwise family writes into a shader, and what it leaves out."""

import json
import re

import pytest

from tests.support.example_calls import EXAMPLES
from wgkernels.jinja import Expression
from wgkernels.package import load_builtin
from wgkernels.package.builtin import BuiltinFiles
from wgkernels.plan import Request, Spec, make_plan
from wgkernels.plan.profiles import PROFILES


def shaders(op, *shapes):
    package = load_builtin(op)
    inputs = {name: Spec(shape, "float32") for name, shape in zip(package.inputs, shapes, strict=True)}
    return [step.wgsl for step in make_plan(package, Request(inputs), PROFILES["default"]).passes]


def test_a_new_size_needs_no_new_shader():
    assert shaders("Add", (2, 12, 64, 64), (2, 1, 1, 64)) == shaders("Add", (3, 8, 72, 72), (3, 1, 1, 72))


@pytest.mark.parametrize("count, passes", [(5, 1), (8000, 1), (8001, 2)])
def test_only_what_is_left_over_from_vectors_takes_a_second_pass(count, passes):
    assert len(shaders("Relu", (count,))) == passes


def test_a_shader_holds_just_the_library_functions_that_it_calls():
    (wgsl,) = shaders("Swish", (5,))
    library = wgsl.partition("fn formula")[0]
    assert re.findall(r"fn (\w+)", library) == ["unless_nan", "exponential", "sigmoid", "swish"]


def fusion_entry(op_id):
    manifest = json.loads(BuiltinFiles(op_id)["manifest.json"])
    return manifest.get("onnx", {}).get("elementwise")


@pytest.mark.parametrize("example", [each for each in EXAMPLES if fusion_entry(each.op_id)], ids=lambda each: each.id)
def test_the_formula_for_fusion_is_the_shaders_and_needs_no_shape(example):
    package, (inputs, attrs, _) = load_builtin(example.op_id), example.call()
    specs = {name: Spec(array.shape, array.dtype) for name, array in inputs.items()}
    plan = make_plan(package, Request(specs, attrs), PROFILES["nvidia"])
    scope = {
        "tensorDtypes": {operand.name: operand.spec.dtype for operand in plan.inputs + plan.outputs},
        "attrs": {name: attribute.default for name, attribute in package.attributes.items()} | attrs,
        "present": {name: name in inputs for name in package.inputs},
    }
    formula = Expression(fusion_entry(example.op_id)["formula"]).evaluate(scope)
    assert f"return {formula};" in plan.passes[0].wgsl

    library = plan.passes[0].wgsl.partition("fn formula")[0]
    files = fusion_entry(example.op_id)["libraries"][re.search(r"alias Value = (\w+)", library)[1]]
    listed = "".join(BuiltinFiles(example.op_id)[file] for file in files)
    called = set(re.findall(r"^fn .*", library.rpartition("fn report_fault")[2], re.MULTILINE))
    assert called <= set(listed.splitlines())
