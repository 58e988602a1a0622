"""What the kernels on subgroup matrices ask of adapters that we do not have."""

import re
from dataclasses import replace

import pytest

from wgkernels.gpu.subgroups import matrix_probe
from wgkernels.package import load_builtin
from wgkernels.plan import Request, Spec, make_plan
from wgkernels.plan.device_info import MATRIX_FEATURES
from wgkernels.plan.profiles import PROFILES

PREFIXED, UNPREFIXED = MATRIX_FEATURES
INTEL = PROFILES["intel"]
WIDE_RANGE = replace(INTEL, subgroup_sizes=(8, 128))
AS_PROPOSED = replace(INTEL, features=INTEL.features - {PREFIXED} | {UNPREFIXED})

HALVES, BYTES, HEADS = Spec((1024, 1024), "float16"), Spec((1024, 1024), "uint8"), Spec((1, 8, 1024, 64), "float16")
CALLS = {
    "com.microsoft.FusedGemm": {"A": HALVES, "B": HALVES},
    "wgkernels.SplitGemm": dict.fromkeys("AB", Spec((1024, 1024), "float32")),
    "ai.onnx.Conv": {"X": Spec((1, 64, 56, 56), "float16"), "W": Spec((64, 64, 3, 3), "float16")},
    "ai.onnx.MatMulInteger": {"a": BYTES, "b": BYTES},
    "ai.onnx.Attention": dict.fromkeys("QKV", HEADS),
}


def matrix_shaders(op_id, inputs, info):
    passes = make_plan(load_builtin(op_id), Request(inputs), info).passes
    return [step.wgsl for step in passes if "subgroupMatrixLoad" in step.wgsl]


def directives(wgsl):
    return set(re.findall(r"(?m)^(?:enable|diagnostic)\b.*;", wgsl))


@pytest.mark.parametrize("op_id", CALLS)
@pytest.mark.parametrize(
    "info, size",
    [
        (replace(WIDE_RANGE, matrix_subgroup_size=16), 16),
        (WIDE_RANGE, 32),
        (replace(INTEL, subgroup_sizes=(8, 16)), 16),
    ],
)
def test_the_size_that_was_found_is_pinned_or_else_the_nearest_to_32(op_id, info, size):
    [wgsl] = matrix_shaders(op_id, CALLS[op_id], info)
    assert f"@subgroup_size({size})" in wgsl


@pytest.mark.parametrize("op_id", CALLS)
@pytest.mark.parametrize("info", [PROFILES["nvidia"], INTEL, AS_PROPOSED])
def test_the_probe_has_the_directives_of_the_kernels(op_id, info):
    [wgsl] = matrix_shaders(op_id, CALLS[op_id], info)
    assert directives(wgsl) | {"enable f16;"} == directives(matrix_probe(info, 32, info.subgroup_matrices))
    assert ("chromium" in wgsl) == (PREFIXED in info.features)


@pytest.mark.parametrize("op_id", CALLS)
def test_configurations_are_of_no_use_without_the_feature(op_id):
    assert not matrix_shaders(op_id, CALLS[op_id], replace(INTEL, features=INTEL.features - {PREFIXED}))


@pytest.mark.parametrize("greatest, threads", [(32, 192), (64, 192), (128, 128)])
def test_a_workgroup_is_a_multiple_of_the_largest_subgroup(greatest, threads):
    inputs = {"A": Spec((384, 768), "float16"), "B": Spec((768, 3072), "float16")}
    info = replace(PROFILES["nvidia"], features=INTEL.features, subgroup_sizes=(32, greatest))
    [wgsl] = matrix_shaders("com.microsoft.FusedGemm", inputs, info)
    assert f"@workgroup_size({threads})" in wgsl
