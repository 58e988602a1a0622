"""Testing and timing packages from Python, and making them in a notebook."""

import numpy as np
import pytest

import wgkernels as wk
from tests.support.packages import TEMPLATE, changed, starter_json, starter_text, write_sources
from wgkernels import cases
from wgkernels.cases import benchmarking
from wgkernels.package.builtin import builtin_folder
from wgkernels.package.pack import pack, write_build

SOURCE = starter_text(TEMPLATE)
X, Y = "cases/0/inputs/x", "cases/0/outputs/y"


def with_second_variant(source):
    """A manifest and templates in which `source` makes a variant that no call prefers."""
    manifest = starter_json()
    second = changed(starter_json()["variants"][0], {"id": "second", "passes/0/shader": "second.wgsl"})
    manifest["variants"].append(second)
    return manifest, {TEMPLATE: SOURCE, "second.wgsl": source}


async def test_an_edited_cell_takes_effect(device):
    for operator, expected in (("*", 6), ("+", 5)):
        source = "\ufeff" + SOURCE.replace("] * params", f"] {operator} params").replace("\n", "\r\n")
        kernel = await wk.make_kernel(starter_json(), {TEMPLATE: source}, device=device)
        assert await kernel([3]).numpy() == [expected]


async def test_sources_and_their_build_load_from_a_folder(device, tmp_path):
    build = write_build(write_sources(tmp_path), pack(tmp_path))
    for folder in (tmp_path, str(build)):
        assert await (await wk.get_local_kernel(folder, device=device))([3]).numpy() == [6]
        assert [result.status for result in (await cases.test(folder, device=device)).results] == ["passed"] * 2


@pytest.mark.parametrize(
    "changes, status, message",
    [
        ({}, "passed", ""),
        ({f"{Y}/data/values/1": -4.5}, "failed", "scalar: y is wrong in 1 of 3 values"),
        ({f"{Y}/data/values/1": -4.5, f"{Y}/relTolerance": 0.2}, "passed", ""),
        ({f"{Y}/data/values/1": -4.0001, f"{Y}/tolerance": 0}, "failed", "y is wrong"),
        ({f"{Y}/shape": [3, 1]}, "failed", "must have the shape (3,)"),
        ({f"{Y}/data": ...}, "unchecked", "no expected values for y"),
        ({"cases/0/outputs": ...}, "unchecked", "no expected values for y"),
        ({f"{X}/data": {"kind": "fillFloat32"}}, "unchecked", "does not settle the values of x"),
        ({"cases/0/skipGpu": {"reason": "Not yet."}}, "skipped", "Not yet."),
        ({"cases/0/attrs": {"facter": 1}}, "failed", "Did you mean 'factor'?"),
    ],
)
async def test_how_a_case_ends(device, changes, status, message):
    kernel = await wk.make_kernel(starter_json(), {TEMPLATE: SOURCE}, device=device)
    seen = []
    report = await cases.test(kernel, changed(starter_json("test.json"), changes), only="default", progress=seen.append)
    [result] = report.results
    assert (result.status, report.ok, seen) == (status, status == "passed", [result])
    assert message in result.message


@pytest.mark.parametrize(
    "mistake, message",
    [
        (("index < params.count", "index + 1 < params.count"), "second: y is wrong in 1 of 3"),
        (("x[index]", "x[indx]"), ":12:18 error: unresolved value 'indx'"),
    ],
)
async def test_a_fault_in_a_variant_that_no_call_prefers_is_found(device, mistake, message):
    kernel = await wk.make_kernel(*with_second_variant(SOURCE.replace(*mistake)), device=device)
    [result] = (await cases.test(kernel, starter_json("test.json"), only="default")).results
    assert result.status == "failed" and result.message.startswith("second: ")
    assert message in result.message


async def test_a_case_beyond_the_device_is_skipped(device):
    manifest = starter_json() | {"requires": {"features": ["subgroups"]}}
    report = await cases.test(
        await wk.make_kernel(manifest, {TEMPLATE: SOURCE}, device=device), starter_json("test.json")
    )
    able = "subgroups" in device.info.features
    assert {result.status for result in report.results} == {"passed" if able else "skipped"}
    assert report.variants_not_run == (() if able else ("scalar",))


async def test_bench_times_each_variant_and_says_by_which_clock(device, monkeypatch):
    monkeypatch.setattr(benchmarking, "SECONDS_PER_CASE", 0)
    kernel = await wk.make_kernel(*with_second_variant(SOURCE), device=device)
    document = starter_json("bench.json")
    report = await cases.bench(kernel, document, preset="smoke", every_variant=True)
    assert [result.variants for result in report.results] == [("scalar",), ("second",)]
    for result in report.results:
        assert result.clock == ("gpu" if "timestamp-query" in device.info.features else "wall")
        assert result.rates["bandwidth"] * result.seconds * 1e9 == pytest.approx(8 << 20)
    assert (await cases.bench(kernel, document, preset="stress")).results == ()


async def test_a_profile_counts_the_passes_of_its_own_block(device):
    kernel = await wk.make_kernel(starter_json(), {TEMPLATE: SOURCE}, device=device)
    x = device.tensor(np.ones(1 << 14, np.float32))
    kernel(x)
    async with device.profile() as outer:
        kernel(x)
        async with device.profile() as inner:
            kernel(kernel(x))
        kernel(x)
    await kernel(x).numpy()

    if "timestamp-query" not in device.info.features:
        assert (outer.gpu_seconds, outer.passes) == (None, [])
        assert "no timestamp-query" in str(outer)
        return
    label = "org.example.Scale (scalar)"
    assert [row[:3] for row in (*outer.passes, *inner.passes)] == [(label, "main", 4), (label, "main", 2)]
    assert 0 < inner.gpu_seconds < outer.gpu_seconds
    assert str(outer).splitlines()[1].startswith(f"{label}  main      4")


async def test_a_profile_ends_with_a_block_that_raises(device):
    with pytest.raises(ZeroDivisionError):
        async with device.profile():
            _ = 1 / 0
    assert not device._runtime.queue.timers


@pytest.mark.parametrize("op_id", [op for op in wk.list_kernels() if (builtin_folder(op) / "test.json").exists()])
@pytest.mark.slow
async def test_a_builtin_package_passes_its_own_cases(device, op_id):
    report = await cases.test(op_id, device=device)
    others = [result for result in report.results if result.status != "passed"]
    assert report.ok and all("lacks shader-f16" in result.message for result in others), report
