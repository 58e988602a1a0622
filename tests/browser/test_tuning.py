"""Tuning picks among candidates whose speeds are made to differ by far more than any noise."""

import hashlib
import json
import uuid
from urllib.parse import quote

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgkernels as wk
from tests.browser.mock_hub import MockHub
from tests.browser.probes import js
from tests.support import toys
from tests.support.packages import OP_ID, starter_json, write_sources
from tests.support.toys import each, manifest, variant
from wgkernels.browser.store import Store
from wgkernels.kernel.tuning import is_clearly_faster
from wgkernels.package.pack import pack

X = np.arange(4096, dtype=np.uint32)
SLOW = 4001
AMPLE_SECONDS = 100  # Each search here runs out of candidates long before.
CACHE = "wgkernels-tuning-v1"

# A chain of steps that no compiler can skip, though it changes no value of X.
DAWDLE = "var v = x[i]; for (var n = 0u; n < params.steps; n++) { v = select(v, v * v + n, v > 99999u); }"


def dawdling(name, steps, result="v"):
    return variant(name, each(f"{DAWDLE} y[i] = {result};", fields=[{"name": "steps", "type": "u32", "value": steps}]))


def unique(*variants, **keys):
    """A package of its own, which no other test has tuned."""
    return manifest(*variants, description=uuid.uuid4().hex, **keys)


def slow_then_fast():
    return unique(dawdling("slow", SLOW), dawdling("fast", 1), attributes={"unused": {"default": 0}})


def adapter_key(info):
    limits = dict(sorted(info.limits.items()))
    return json.dumps([info.vendor, info.architecture, info.description, sorted(info.features), limits])


async def variant_after_reload(document, **options):
    device = await wk.request_device(**options)
    try:
        kernel = await toys.kernel(device, document)
        assert_array_equal(await kernel(X).numpy(), X)
        return kernel.explain({"x": X}).variant
    finally:
        device.close()


async def test_the_fastest_right_candidate_serves_later_calls(device):
    wrong, unwritten, broken = dawdling("wrong", 0, "v + 1"), dawdling("unwritten", 0, "y[i]"), dawdling("bad", 0, "?")
    document = unique(dawdling("slow", SLOW), wrong, unwritten, broken, dawdling("fast", "tunables.STEPS"))
    kernel, trials = await toys.kernel(device, document | {"tunables": {"STEPS": 2 * SLOW}}), []
    await kernel(X).numpy()
    space = {"STEPS": np.array([2 * SLOW, 1])}
    tuning = await kernel.tune({"x": X}, space=space, seconds=AMPLE_SECONDS, progress=trials.append)

    assert (tuning.variant, tuning.tunables, list(tuning.trials)) == ("fast", {"STEPS": 1}, trials)
    assert tuning.clock == ("gpu" if "timestamp-query" in device.info.features else "wall")
    rejections = {trial.variant: trial.rejection for trial in trials if trial.seconds is None}
    assert "differs" in rejections["wrong"] and "differs" in rejections["unwritten"]
    assert "did not compile" in rejections["bad"]
    assert len(trials) == 6  # Candidates that come to the same passes are tried once.

    tuned = kernel.explain({"x": wk.Spec(X.shape, X.dtype)})
    assert tuned.passes == kernel.explain({"x": X}, variant="fast", tunables={"STEPS": 1}).passes
    assert kernel.explain({"x": X[1:]}).variant == kernel.explain({"x": X}, tunables={"STEPS": 3}).variant == "slow"
    async with device.profile() as profile:
        assert_array_equal(await kernel(X).numpy(), X)
    assert {row.kernel for row in profile.passes} <= {"test.Toy (fast)"}


async def test_a_winner_is_kept_for_its_adapter_package_and_call():
    document, device = slow_then_fast(), await wk.request_device()
    kernel = await toys.kernel(device, document)
    await kernel.tune({"x": X}, seconds=AMPLE_SECONDS)
    assert kernel.explain({"x": X}, attrs={"unused": 0}, outputs={"y": X.shape}).variant == "fast"
    assert kernel.explain({"x": X}, attrs={"unused": 1}).variant == "slow"
    assert await variant_after_reload(document) == "fast"
    assert await variant_after_reload(document | {"description": "edited"}) == "slow"
    assert await variant_after_reload(document, default_limits=True) == "slow"
    assert await variant_after_reload(document, without=device.info.features) == "slow"

    tuning = await kernel.tune({"x": X}, seconds=0)
    assert (tuning.variant, len(tuning.trials), kernel.explain({"x": X}).variant) == ("slow", 1, "slow")
    assert await variant_after_reload(document) == "slow"
    device.close()


async def test_the_record_keeps_its_format_and_any_other_is_ignored():
    await js(f"caches.delete('{CACHE}')")
    document, device = slow_then_fast(), await wk.request_device()
    await (await toys.kernel(device, document)).tune({"x": X}, seconds=AMPLE_SECONDS)
    info, digest = device.info, toys.package(document).digest()
    device.close()

    def record(version=1, **entry):
        call = '{"args": {}, "attrs": {"unused": 0}, "ports": {"x": "uint32[4096]", "y": "uint32[4096]"}}'
        return {"version": version, "winners": {digest: {call: {"variant": "fast", "tunables": {}} | entry}}}

    key = adapter_key(info)
    cache = await js(f"caches.open('{CACHE}')")
    (request,) = await cache.keys()
    assert js("(url) => new URL(url).searchParams.get('key')")(request.url) == key
    body = (await (await cache.match(request)).arrayBuffer()).to_bytes()
    assert (body[:32], json.loads(body[32:])) == (hashlib.sha256(body[32:]).digest(), record())

    unusable = [record(2), record(variant="gone"), record(tunables={"GONE": 1}), record(tunables=7), [], {"version": 1}]
    for content in [*(json.dumps(value).encode() for value in unusable), b"\xff{"]:
        await Store("tuning").put(key, content)
        assert await variant_after_reload(document) == "slow"
    await cache.put(request, js("new Response('cut short')"))
    assert await variant_after_reload(document) == "slow"


# These texts are what users of the first release have stored. They must never change.
V1_MANIFEST = {
    "domain": "test",
    "name": "Stored",
    "inputs": {"x": {"dtype": "uint32"}},
    "outputs": {"y": {"dtype": "uint32", "shape": "shapes.x"}},
    "attributes": {"axes": {"default": [1]}, "scale": {"default": 0.5}},
    "tunables": {"MARK": 1},
    "variants": [
        {"id": name, "passes": [{"shader": "mark.wgsl.jinja", "bindings": ["y"], "dispatch": {"x": 1}}]}
        for name in ("first", "second")
    ],
}
V1_TEMPLATE = (
    "{{ env.wgsl.resourceDeclarations }} @compute @workgroup_size(1) fn main() { y[0] = {{ tunables.MARK }}; }"
)
V1_RECORD = rb"""{"version": 1, "winners": {"5e22ece02287f8e9764a79f92e8649649110a6add556edc7708e3f6f021eddac": {
  "{\"args\": {}, \"attrs\": {\"axes\": [1], \"scale\": 0.5}, \"ports\": {\"x\": \"uint32[1]\", \"y\": \"uint32[1]\"}}":
    {"variant": "second", "tunables": {"MARK": 7}}}}}"""


async def test_a_record_of_version_1_opens():
    device = await wk.request_device()
    url = "https://wgkernels.invalid/?key=" + quote(adapter_key(device.info), safe="")
    device.close()
    body = list(hashlib.sha256(V1_RECORD).digest() + V1_RECORD)
    await js(f"caches.open('{CACHE}').then((cache) => cache.put('{url}', new Response(Uint8Array.from({body}))))")

    device = await wk.request_device()
    kernel = await wk.make_kernel(V1_MANIFEST, {"mark.wgsl.jinja": V1_TEMPLATE}, device=device)
    assert kernel.explain({"x": X[:1]}).variant == "second"
    assert (await kernel(X[:1]).numpy(), await kernel(X[:1], scale=2).numpy()) == (7, 1)
    device.close()


async def test_tuning_leaves_the_callers_tensors_alone(device):
    passes = [each(body, ["x"], count="numel(shapes.x)") for body in ("x[i] += 1;", "x[i] = 1 + x[i];")]
    document = unique(variant("a", passes[0]), variant("b", passes[1]), outputs={"x": {"dtype": "T"}})
    kernel, tensor = await toys.kernel(device, document), device.tensor(X)
    tuning = await kernel.tune({"x": tensor}, seconds=AMPLE_SECONDS)
    assert [trial.rejection for trial in tuning.trials] == [None, None]
    assert_array_equal(await tensor.numpy(), X)


async def test_a_default_that_does_not_compile_gives_way(device):
    kernel = await toys.kernel(device, unique(dawdling("bad", 0, "?"), dawdling("good", 1)))
    assert (await kernel.tune({"x": X}, seconds=AMPLE_SECONDS)).variant == "good"
    with pytest.raises(wk.DeviceError, match="did not compile"):
        await (await toys.kernel(device, toys.UNCOMPILABLE)).tune({"x": X})


async def test_the_budget_ends_a_search_that_would_not(device):
    kernel = await toys.kernel(device, unique(dawdling("only", "tunables.A"), tunables=dict.fromkeys("ABCD", 1)))
    tuning = await kernel.tune({"x": X}, space=dict.fromkeys("ABCD", range(100)), seconds=0.5)
    shares = [trial.done for trial in tuning.trials]
    assert shares == sorted(shares) and 0 < shares[0] <= shares[-1] <= 1


@pytest.mark.parametrize(
    "options, message",
    [
        ({"space": {"STEP": [1]}}, "STEPS"),
        ({"space": {"STEPS": 4}}, "a list of values"),
        ({"space": {"STEPS": ["four"]}}, "must be a number"),
        ({"space": ["STEPS"]}, "must be a dict"),
        ({"seconds": float("nan")}, "seconds must be"),
        ({"inputs": {"x": toys.f32(3)}}, "has no data"),
    ],
)
async def test_bad_requests_are_refused(options, message):
    kernel = await toys.kernel(None, manifest(tunables={"STEPS": 1}))
    with pytest.raises(wk.CallError, match=message):
        await kernel.tune(**{"inputs": {"x": X}} | options)


async def tunables_tried(device, name, options, inputs, attrs=None):
    kernel = await wk.get_kernel(name, device=device, **options)
    tuning = await kernel.tune(inputs, attrs=attrs, seconds=AMPLE_SECONDS)
    await kernel.tune(inputs, attrs=attrs, seconds=0)
    return [trial.tunables for trial in tuning.trials if trial.seconds is not None]


@pytest.mark.parametrize("gpu", ["full"], indirect=True)
def test_a_hub_package_suggests_its_own_space(gpu, tmp_path):
    hub, bench = MockHub(), json.dumps(starter_json("bench.json") | {"tunableSpace": {"WORKGROUP_SIZE": [32, 64]}})
    hub.publish(f"webgpu-kernels/{OP_ID}", "c" * 40, pack(write_sources(tmp_path, files={"bench.json": bench})))
    options = {"version": 1, "endpoint": hub.url}
    try:
        tried = gpu.call(tunables_tried, f"webgpu-kernels/{OP_ID}", options, {"x": np.float32(X)})
    finally:
        hub.close()
    assert tried == [{}, {"WORKGROUP_SIZE": 32}, {"WORKGROUP_SIZE": 64}]


@pytest.mark.parametrize("gpu", ["full"], indirect=True)
def test_a_built_in_package_suggests_its_own_space(gpu):
    inputs = {"x": np.float32(X).reshape(1, 4, 32, 32)}
    assert any(gpu.call(tunables_tried, "MaxPool", {}, inputs, {"kernel_shape": [3, 3]}))


@pytest.mark.parametrize(
    "new, old, wins",
    [
        ([5, 5, 5], [10, 11, 12], True),
        ([5, 5, 5, 50], [10, 11, 12, 13], True),
        ([9, 9, 11], [10, 12, 14], False),
        ([9.9, 9.9, 9.9], [10, 10, 10], False),
        ([0, 0, 0], [0, 0, 0], False),
    ],
)
def test_a_winner_must_stand_clear_of_the_noise(new, old, wins):
    assert is_clearly_faster(new, old) == wins


async def test_a_devices_measured_width_outlives_it(monkeypatch):
    async def cores_after_reload():
        device = await wk.request_device(default_limits=True)
        device.close()
        return device.info.cores

    async def twenty(seconds):
        assert await seconds(4, 2000) > 0
        return 20

    monkeypatch.setattr("wgkernels.gpu.device.measure_cores", twenty)
    device = await wk.request_device()
    guess, key = device.info.cores, ["cores", device.info.vendor, device.info.architecture, device.info.description]
    gemm = await wk.get_kernel("com.microsoft.FusedGemm", device=device)
    inputs = {"A": wk.Spec((100, 4096), "float32"), "B": wk.Spec((4096, 64), "float32")}
    try:
        before = gemm.explain(inputs).passes
        assert await device.tune() == 20 == await cores_after_reload()
        assert gemm.explain(inputs).passes != before
        assert json.loads(await Store("tuning").get(json.dumps(key))) == {"version": 1, "cores": 20}
    finally:
        device.close()
        await Store("tuning").put(json.dumps(key), b'{"version": 1, "cores": -3}')
    assert await cores_after_reload() == guess
