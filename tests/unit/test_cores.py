"""The width of a GPU: the guess, the measurement, and what is planned for it."""

import asyncio
import math
import random
from dataclasses import replace

import pytest

from wgkernels import Spec
from wgkernels.gpu.cores import correction, measure_cores
from wgkernels.package import load_builtin
from wgkernels.plan import DeviceInfo, Request, make_plan
from wgkernels.plan.profiles import PROFILES


@pytest.mark.parametrize(
    ("vendor", "architecture", "fewest", "most"),
    [
        ("nvidia", "", 128, 128),
        ("nvidia", "turing", 7, 34),
        ("nvidia", "ampere", 16, 84),
        ("apple", "metal-3", 8, 40),
        ("apple", "apple", 8, 40),
        ("intel", "gen-12lp", 3, 8),
        ("intel", "xe-2hpg", 18, 40),
        ("", "", 8, 64),
    ],
)
def test_the_guess_is_among_the_chips_of_that_name(vendor, architecture, fewest, most):
    assert fewest <= DeviceInfo(vendor, architecture).cores <= most


def simulated(cores, step_seconds):
    """A GPU that runs a workgroup on each core in rounds, and whose answers come late by 2 to 4 ms."""
    noise = random.Random(0)

    async def seconds(workgroups, steps):
        busy = math.ceil(workgroups / cores) * steps * step_seconds
        assert busy < 1, "A system resets a GPU that is busy for long."
        return busy + noise.uniform(0.002, 0.004)

    return seconds


@pytest.mark.parametrize("step_seconds", [5e-8, 3e-6])
@pytest.mark.parametrize("cores", [1, 7, 10, 20, 46, 132])
def test_the_measurement_finds_the_cores(cores, step_seconds):
    assert asyncio.run(measure_cores(simulated(cores, step_seconds))) == pytest.approx(cores, rel=0.15)


def test_the_measurement_ends_on_a_lost_device():
    async def no_time(workgroups, steps):
        return 0.0

    assert asyncio.run(measure_cores(no_time)) == 0


@pytest.mark.parametrize(("measured", "corrected"), [(132, None), (108, None), (23.8, 24), (0.4, 1)])
def test_only_a_wrong_guess_is_corrected(measured, corrected):
    assert correction(measured, 128) == corrected


@pytest.mark.parametrize(
    ("op", "inputs"),
    [
        ("com.microsoft.FusedGemm", {"A": Spec((200, 2048), "float32"), "B": Spec((2048, 768), "float32")}),
        ("ai.onnx.MatMulInteger", {"a": Spec((1, 8192), "uint8"), "b": Spec((8192, 2048), "int8")}),
        ("ai.onnx.Conv", {"X": Spec((1, 256, 16, 16), "float32"), "W": Spec((256, 256, 3, 3), "float32")}),
        ("ai.onnx.Attention", dict.fromkeys("QKV", Spec((1, 4, 512, 64), "float32"))),
    ],
)
def test_a_narrow_gpu_gets_fewer_workgroups(op, inputs):
    def dispatches(cores, **tunables):
        info = replace(PROFILES["nvidia"], measured_cores=cores)
        plan = make_plan(load_builtin(op), Request(inputs, tunables=tunables), info)
        return [math.prod(step.dispatch) for step in plan.passes]

    assert sum(dispatches(8)) < sum(dispatches(None))
    assert dispatches(8) == dispatches(None, CORES=8)
