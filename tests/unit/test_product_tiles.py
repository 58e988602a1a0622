"""The choice of a product's tile, over the many lengths that a model meets."""

from dataclasses import replace

import pytest

from wgkernels import Spec
from wgkernels.package import load_builtin
from wgkernels.plan import Request, make_plan
from wgkernels.plan.profiles import PROFILES
from wgkernels.tracing import Specializations, Trace

WITH_MATRICES = PROFILES["nvidia"]
PLAIN = replace(WITH_MATRICES, subgroup_matrices=None)


def few_bit_plan(rows, info, accuracy_level):
    size = 4096
    inputs = {
        "A": Spec.trusted((rows, size), "float16"),
        "B": Spec((size, size // 32, 16), "uint8"),
        "scales": Spec((size, size // 32), "float16"),
    }
    attrs = {"K": size, "N": size, "block_size": 32, "accuracy_level": accuracy_level}
    return make_plan(load_builtin("com.microsoft.MatMulNBits"), Request(inputs, attrs), info)


@pytest.mark.parametrize("info, accuracy_level", [(WITH_MATRICES, 0), (PLAIN, 0), (PLAIN, 4)])
def test_lengths_that_get_the_same_shaders_share_a_plan(info, accuracy_level):
    lengths, specializations, shaders = range(129, 640), Specializations(1000), []
    for rows in lengths:
        if next(specializations.matches((rows,)), None) is None:
            trace = Trace()
            plan = few_bit_plan(trace.input(rows), info, accuracy_level)
            specializations.add(None, trace, ())
            shaders.append(tuple(step.wgsl for step in plan.passes))
    assert len(shaders) == len(set(shaders))


@pytest.mark.parametrize("rows", [17, 100, 2000])
def test_only_an_accuracy_level_of_4_narrows_a_prompt(rows):
    assert [few_bit_plan(rows, PLAIN, level).variant for level in (0, 3, 4)] == ["blocks", "blocks", "dots"]
