"""What the elementwise family writes into a shader, and what it leaves out."""

import re

import pytest

from wgkernels.package import load_builtin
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
