"""The inspector opens an operator on a call that it can serve. Planning needs no browser."""

import runpy

import pytest

from wgkernels import list_kernels, resources
from wgkernels.package import load_builtin
from wgkernels.plan import explain
from wgkernels.plan.profiles import PROFILES

MODULE = runpy.run_path(resources.WEB / "demo/python/first_calls.py")


@pytest.mark.parametrize("operator", list_kernels())
def test_the_first_call_runs_on_the_weakest_device(operator):
    assert explain(load_builtin(operator), MODULE["first_call"](operator), PROFILES["default"]).passes


def test_each_listed_operator_exists():
    names = {name for op_id in list_kernels() for name in (op_id, op_id.rpartition(".")[2])}
    assert {name for listed, _, _ in MODULE["CALLS"] for name in listed.split()} <= names
