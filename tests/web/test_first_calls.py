"""The inspector opens an operator on a call that it can serve. Planning needs no browser."""

import runpy

import pytest

from wgkernels import list_kernels, resources
from wgkernels.package import load_builtin
from wgkernels.plan import explain
from wgkernels.plan.profiles import PROFILES

MODULE = runpy.run_path(resources.WEB / "demo/python/first_calls.py")
LISTED = [name for names, _, _ in MODULE["CALLS"] for name in names.split()]
UNLISTED = ["Add", "And", "ReduceSum", "Softmax", "Where"]


@pytest.mark.parametrize("name", LISTED + UNLISTED)
def test_the_first_call_runs_on_the_weakest_device(name):
    [operator] = [op_id for op_id in list_kernels() if f".{op_id}".endswith(f".{name}")]
    assert explain(load_builtin(operator), MODULE["first_call"](operator), PROFILES["default"]).passes
