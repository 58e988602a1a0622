"""Adapters whose subgroups are not as they report, or not as they are here."""

import re

import numpy as np
import pytest

import wgkernels as wk
from tests.browser.disguises import disguised_device
from tests.support.arrays import any_bytes, f64, normal

pytestmark = pytest.mark.parametrize("device", ["full"], indirect=True)

PREFIXED, UNPREFIXED = "chromium-experimental-subgroup-matrix", "subgroup-matrix"


def require(device, *features):
    if not device.info.features.issuperset(features):
        pytest.skip(f"needs {', '.join(features)}")


def subgroup_features(device):
    return {feature for feature in device.info.features if "subgroup" in feature}


async def check_reductions(device):
    rows = normal(6, 1000)
    total = await wk.get_kernel("ReduceSum", device=device)
    await total.check({"data": rows}, attrs={"axes": [1], "keepdims": 0}, want=f64(rows).sum(axis=1))
    product = await wk.get_kernel("Gemm", device=device)
    a, b = normal(1, 32), normal(9, 32)
    await product.check({"A": a, "B": b}, attrs={"transB": 1}, want=f64(a) @ f64(b).T)


async def check_on_matrices(device):
    async def run(op_id, inputs, variant):
        [result] = (await wk.get_kernel(op_id, device=device)).run(inputs, variant=variant).values()
        return await result.numpy()

    a, b = normal(40, 64, dtype=np.float16), normal(64, 48, dtype=np.float16)
    product = await run("com.microsoft.FusedGemm", {"A": a, "B": b}, "notrans_sgmat")
    np.testing.assert_allclose(product, f64(a) @ f64(b), rtol=2e-3, atol=1e-3)

    a, b = any_bytes(np.uint8, 40, 64), any_bytes(np.int8, 64, 48)
    product = await run("MatMulInteger", {"a": a, "b": b}, "sgmat_precast_a0_bnone")
    np.testing.assert_array_equal(product, f64(a) @ f64(b))

    q, k, v = (normal(1, 1, 40, 16, dtype=np.float16) for _ in range(3))
    weights = np.exp(f64(q) @ f64(k).swapaxes(2, 3) / 4)
    attended = await run("Attention", {"Q": q, "K": k, "V": v}, "sgmat")
    np.testing.assert_allclose(attended, weights / weights.sum(3, keepdims=True) @ f64(v), rtol=2e-3, atol=2e-3)


def with_threads_dealt_out(wgsl):
    """Swaps two bits of the thread's index, so that its neighbour is in another subgroup."""
    if "enable subgroups" not in wgsl:
        return wgsl
    swapped = "let thread = placed ^ (((placed ^ (placed >> 5u)) & 1u) * 33u);"
    return re.sub(r"(?s)(\(local_invocation_index\)) thread(.*?\{)", rf"\1 placed\2 {swapped}", wgsl)


def as_proposed(wgsl):
    """A compiler that knows the extension and its diagnostic only by the proposal's names."""
    wgsl = re.sub(r"chromium[._]", "unknown ", wgsl)
    wgsl = wgsl.replace("enable subgroup_matrix", "enable chromium_experimental_subgroup_matrix")
    return wgsl.replace("subgroup_matrix_uniformity", "chromium.subgroup_matrix_uniformity")


@pytest.mark.parametrize("factor", [0.5, 2])
async def test_subgroups_of_another_width_than_reported_are_not_used(device, monkeypatch, factor):
    require(device, "subgroups")
    least, greatest = device.info.subgroup_sizes
    width = int(factor * (least if factor < 1 else greatest))
    async with disguised_device(monkeypatch, info={"subgroupMinSize": width, "subgroupMaxSize": width}) as other:
        await check_reductions(other)
        assert not subgroup_features(other)
        assert other.info.subgroup_sizes is other.info.subgroup_matrices is None


async def test_subgroups_of_threads_that_are_not_consecutive_are_not_used(device, monkeypatch):
    require(device, "subgroups")
    async with disguised_device(monkeypatch, rewrite=with_threads_dealt_out) as other:
        await check_reductions(other)
        assert not subgroup_features(other)


async def test_of_a_wide_range_of_sizes_one_that_works_is_found(device, monkeypatch):
    require(device, "subgroups", "subgroup-size-control")
    async with disguised_device(monkeypatch, info={"subgroupMinSize": 4, "subgroupMaxSize": 128}) as other:
        assert other.info.features == device.info.features
        await check_reductions(other)
        if PREFIXED in device.info.features:
            assert other.info.matrix_subgroup_size == device.info.matrix_subgroup_size
            await check_on_matrices(other)


async def test_a_range_that_cannot_be_pinned_leaves_the_matrices_unused(device, monkeypatch):
    require(device, PREFIXED, "shader-f16")
    info, a = {"subgroupMinSize": 4}, wk.Spec((64, 64), "float16")
    async with disguised_device(monkeypatch, info=info, without=["subgroup-size-control"]) as other:
        assert other.info.matrix_subgroup_size is None
        assert (await wk.get_kernel("Gemm", device=other)).explain({"A": a, "B": a}).variant == "blocks"


async def test_a_configuration_that_does_not_compile_is_left_out(device, monkeypatch):
    require(device, PREFIXED, "shader-f16")
    tempting = {"componentType": "f16", "resultComponentType": "f32", "M": 24, "N": 24, "K": 64}
    configs = [*device.info.subgroup_matrices, tempting]
    async with disguised_device(monkeypatch, info={"subgroupMatrixConfigs": configs}) as other:
        await check_on_matrices(other)
        assert other.info.subgroup_matrices == device.info.subgroup_matrices


async def test_matrices_that_are_spelt_otherwise_are_not_used(device, monkeypatch):
    require(device, PREFIXED)
    async with disguised_device(monkeypatch, rewrite=lambda wgsl: wgsl.replace("col_major", "true")) as other:
        assert other.info.features == device.info.features - {PREFIXED}
        assert other.info.subgroup_matrices is None


@pytest.mark.parametrize("names", [[UNPREFIXED], [PREFIXED, UNPREFIXED]])
async def test_matrices_work_under_the_name_in_the_proposal(device, monkeypatch, names):
    require(device, PREFIXED, "shader-f16")
    async with disguised_device(monkeypatch, renamed={PREFIXED: names}, rewrite=as_proposed) as other:
        assert other.info.features == device.info.features - {PREFIXED} | {UNPREFIXED}
        await check_on_matrices(other)


@pytest.mark.parametrize("offered", [[PREFIXED], [UNPREFIXED], [PREFIXED, UNPREFIXED]])
@pytest.mark.parametrize("name", [PREFIXED, UNPREFIXED, "subgroups"])
async def test_either_name_leaves_the_matrices_out(device, monkeypatch, offered, name):
    async with disguised_device(monkeypatch, renamed={PREFIXED: offered}, without=[name]) as other:
        assert not {PREFIXED, UNPREFIXED} & set(other.gpu_device.features)
        assert ("subgroups" in other.info.features) == (name != "subgroups" and "subgroups" in device.info.features)
