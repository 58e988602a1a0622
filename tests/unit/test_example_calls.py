"""Tests that go through the whole catalogue rely on the example calls."""

import pytest

from tests.support.example_calls import EXAMPLES
from wgkernels import list_kernels
from wgkernels.package import load_builtin
from wgkernels.plan import DeviceInfo, Request, Spec, make_plan


def test_every_built_in_operator_has_an_example():
    assert {example.op_id for example in EXAMPLES} == set(list_kernels())
    assert len({example.id for example in EXAMPLES}) == len(EXAMPLES)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.id)
def test_an_example_has_work_to_do_on_any_device(example):
    inputs, attrs, outputs = example.call()
    specs = {name: Spec(array.shape, array.dtype) for name, array in inputs.items()}
    plan = make_plan(load_builtin(example.op_id), Request(specs, attrs, outputs=dict.fromkeys(outputs)), DeviceInfo())
    assert plan.passes
    assert [output.name for output in plan.outputs] == outputs
