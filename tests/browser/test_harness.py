"""The harness must never turn a failure into a pass, nor change an array on its way."""

import sys

import numpy as np
import pytest

import wgkernels as wk
from tests.browser.harness.coverage import find_problems
from tests.support.arrays import normal


@pytest.mark.parametrize("function, expected", [(lambda x: x + 1, 4), (lambda x: x * 2, 6)])
async def test_an_async_test_runs_in_pyodide_with_its_parameters(function, expected):
    assert (sys.platform, function(3)) == ("emscripten", expected)


@pytest.mark.xfail(raises=AssertionError, strict=True, reason="shows that a failure in Pyodide reaches pytest")
async def test_a_failure_comes_back():
    assert sys.platform != "emscripten"


async def echo(device, value):
    return value


async def refuse(device):
    raise wk.CallError("not this")


async def describe(device):
    return set(device.info.features) - {"core-features-and-limits"}, device.info.limits["maxBufferSize"]


def test_arrays_cross_unchanged(gpu):
    arrays = [normal(3, 4).T, normal(0, 2), normal(5, dtype=">f2"), np.array(2**62), np.uint64(2**63), np.array([True])]
    for sent, received in zip(arrays, gpu.call(echo, arrays), strict=True):
        np.testing.assert_array_equal(received, sent, strict=True)


def test_an_error_keeps_its_class(gpu):
    with pytest.raises(wk.CallError, match=r"^not this$"):
        gpu.call(refuse)


@pytest.mark.parametrize("gpu", ["baseline"], indirect=True)
def test_the_baseline_device_has_only_webgpus_defaults(gpu):
    assert gpu.call(describe) == (set(), 256 * 2**20)


def test_the_coverage_gate_names_what_did_not_run():
    declared = {("ai.onnx.Add", "ran"), ("ai.onnx.Add", "missed"), ("ai.onnx.Add", "excused")}
    assert find_problems(declared, {("Add", "ran")}, {("ai.onnx.Add", "excused"), ("ai.onnx.Add", "gone")}) == [
        "ai.onnx.Add missed ran on no adapter",
        "ai.onnx.Add gone is in other_hardware.toml but does not exist",
    ]
