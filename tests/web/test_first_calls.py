"""The inspector opens an operator on a call that it can serve. Planning needs no browser."""

import runpy

import pytest

from wgkernels import list_kernels, resources
from wgkernels.package import load_builtin
from wgkernels.plan import Request, explain
from wgkernels.plan.profiles import PROFILES

MODULE = runpy.run_path(resources.WEB / "demo/python/first_calls.py")
LISTED = [name for names, _, _ in MODULE["CALLS"] for name in names.split()]
UNLISTED = ["DFT", "FusedGemm", "MatMulInteger", "MaxPool", "SkipSimplifiedLayerNormalization", "Add", "Softmax"]


@pytest.mark.parametrize("name", LISTED + UNLISTED)
def test_the_first_call_runs_on_the_weakest_device(name):
    [operator] = [op_id for op_id in list_kernels() if f".{op_id}".endswith(f".{name}")]
    call = MODULE["first_call"](operator)
    # The form has fields for inputs and attributes alone.
    assert explain(load_builtin(operator), Request(call.inputs, call.attrs), PROFILES["default"]).passes
