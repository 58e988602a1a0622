"""Loading over the network. Every call names a mock on loopback as its endpoint."""

import hashlib
import json
import threading
import traceback
from urllib.parse import quote

import numpy as np
import pytest

import wgkernels as wk
from tests.browser import mock_hub
from tests.browser.mock_hub import MockHub, rate_limited, reply, retry_after
from tests.support.first_build import FIRST_BUILD
from tests.support.packages import OP_ID, TEMPLATE, write_sources
from wgkernels.net import download, retries
from wgkernels.net import request as requesting
from wgkernels.package.pack import pack

pytestmark = pytest.mark.parametrize("gpu", ["full"], indirect=True)

REPO = f"webgpu-kernels/{OP_ID}"
FIRST, SECOND = "a" * 40, "b" * 40
TOKEN = "hf_notARealToken"
TRUSTED = {"trust_remote_code": True, "expected_op_id": OP_ID}
CACHE = "wgkernels-packages-v1"
METADATA, MANIFEST = "metadata.json", "manifest.json"


async def load_in_browser(device, name, options, limits):
    """Gives what the kernel makes of 1, which is its default factor."""
    with pytest.MonkeyPatch.context() as patch:
        for limit, value in {"FIRST_PAUSE_SECONDS": 0.01, **limits}.items():
            patch.setattr(next(each for each in (download, requesting, retries) if hasattr(each, limit)), limit, value)
        try:
            kernel = await wk.get_kernel(name, device=device, **options)
        except wk.PackageError as error:
            assert TOKEN not in "".join(traceback.format_exception(error))
            raise
    return (await kernel(np.ones(1, np.float32)).numpy()).item()


async def javascript(_device, code):
    from pyodide.code import run_js

    return await run_js(f"(async () => {{ {code} }})()")


@pytest.fixture
def build(tmp_path):
    return lambda factor: pack(write_sources(tmp_path / str(factor), {"attributes/factor/default": factor}))


@pytest.fixture
def hub(gpu, build):
    gpu.call(javascript, f"await caches.delete('{CACHE}')")
    hub = MockHub()
    hub.publish(REPO, FIRST, build(2))
    yield hub
    hub.close()


@pytest.fixture
def elsewhere():
    server = MockHub()
    yield server
    server.close()


@pytest.fixture
def load(gpu, hub):
    def load(name=REPO, limits=None, **options):
        return gpu.call(load_in_browser, name, {"endpoint": hub.url, **options}, limits or {})

    return load


def test_a_version_follows_its_branch_and_a_revision_wins(hub, load, build):
    assert load(version=1) == 2
    hub.publish(REPO, SECOND, build(3))
    hub.publish(REPO, "c" * 40, build(4), branch="refs/pr/1")
    assert [load(version=1), load(version=1, revision=FIRST), load(revision="refs/pr/1")] == [3, 2, 4]
    assert not hub.requests_for("test.json")


def test_all_files_come_from_one_commit_though_the_branch_moves(hub, load, build):
    newer = build(3)

    def move_branch(request):
        hub.publish(REPO, SECOND, newer)
        request.answer()

    hub.faults[MANIFEST].append(move_branch)
    assert load(version=1) == 2
    assert all(FIRST in path for file in (MANIFEST, TEMPLATE) for path in hub.requests_for(file))


def test_files_are_fetched_in_parallel(hub, load):
    both_asked_for = threading.Barrier(2, timeout=5)
    for file in (MANIFEST, TEMPLATE):
        hub.faults[file].append(lambda request: (both_asked_for.wait(), request.answer()))
    assert load(version=1) == 2
    assert not both_asked_for.broken


def test_a_pinned_package_loads_offline_and_a_branch_does_not(gpu, hub, load):
    load(version=1)
    hub.close()
    assert load(revision=FIRST) == 2
    assert gpu.call(javascript, f"return (await (await caches.open('{CACHE}')).keys()).length") == 3
    with pytest.raises(wk.PackageError, match="unreachable"):
        load(version=1)


def test_damaged_entries_are_fetched_again_and_replaced(gpu, hub, load):
    load(revision=FIRST)
    damage = "for (const key of await cache.keys()) await cache.put(key, new Response('{}'.padEnd(99)))"
    gpu.call(javascript, f"const cache = await caches.open('{CACHE}'); {damage}")
    assert load(revision=FIRST) == load(revision=FIRST) == 2
    assert [len(hub.requests_for(file)) for file in (METADATA, MANIFEST, TEMPLATE)] == [2, 2, 2]


@pytest.mark.parametrize(
    "owner, member, descriptor",
    [
        ("Cache.prototype", "put", "value: async () => { throw new DOMException('', 'QuotaExceededError') }"),
        ("globalThis", "caches", "get() { throw new DOMException('', 'SecurityError') }"),
        ("globalThis", "caches", "value: undefined"),
    ],
)
def test_a_full_forbidden_or_missing_cache_does_not_fail_the_load(gpu, hub, load, owner, member, descriptor):
    replace = f"Object.defineProperty({owner}, '{member}', {{ configurable: true, %s }})"
    gpu.call(javascript, f"globalThis.saved = {owner}.{member}; {replace % descriptor}")
    try:
        assert load(revision=FIRST) == load(revision=FIRST) == 2
    finally:
        gpu.call(javascript, replace % "value: saved")
    assert len(hub.requests_for(MANIFEST)) == 2


def test_a_cache_of_the_first_release_serves_a_pinned_package(gpu, hub, load):
    digests = json.loads(FIRST_BUILD[METADATA])["digest"]["files"]
    entries = {f"sha256:{digest}": FIRST_BUILD[path] for path, digest in digests.items()}
    entries[f"{hub.url}/kernels/{REPO}/resolve/{FIRST}/build/webgpu/metadata.json"] = FIRST_BUILD[METADATA]
    for key, content in entries.items():
        url, body = "https://wgkernels.invalid/?key=" + quote(key, safe=""), hashlib.sha256(content).digest() + content
        response = f"new Response(Uint8Array.from({list(body)}))"
        gpu.call(javascript, f"await (await caches.open('{CACHE}')).put('{url}', {response})")
    assert load(revision=FIRST) == 7
    assert not hub.requests_for(METADATA)


def test_a_location_loads_and_sees_a_new_build(elsewhere, load, build):
    for factor in (5, 6):
        elsewhere.host("/my%20ops", build(factor))
        assert load(f"{elsewhere.url}/my ops/", **TRUSTED) == factor


def test_a_relative_location_starts_from_the_page(load):
    with pytest.raises(wk.PackageError, match=r"http://127\.0\.0\.1:\d+/absent/build/webgpu/metadata\.json.*404"):
        load("/absent", **TRUSTED)


def test_a_token_goes_to_the_endpoints_origin_only(hub, elsewhere, load, build):
    elsewhere.host("/mirror", build(2))
    hub.faults[TEMPLATE].append(reply(302, Location=f"{elsewhere.url}/mirror/build/webgpu/{TEMPLATE}"))
    assert load(version=1, token=f"{TOKEN}\n") == load(f"{elsewhere.url}/mirror", token=TOKEN, **TRUSTED) == 2
    assert {sent for _, sent in hub.log} == {f"Bearer {TOKEN}"}
    assert [sent for _, sent in elsewhere.log] == [None, None]


def test_a_token_that_a_server_echoes_stays_out_of_the_message(hub, load):
    hub.faults[METADATA].append(reply(200, json.dumps({"backend": TOKEN}).encode()))
    with pytest.raises(wk.PackageError, match="<token>"):
        load(version=1, token=TOKEN)


@pytest.mark.parametrize(
    "name, options, message",
    [
        (REPO, {}, "Say which .* to load"),
        (REPO, {"version": "main"}, "version must be a whole number"),
        (REPO, {"revision": ".."}, "revision must name a branch"),
        (REPO, {"version": 1, "expected_op_id": "a.B"}, "expected_op_id is 'a.B'"),
        (REPO, {"version": 1, "token": f"{TOKEN}\nX: y"}, "token must be a string of ASCII"),
        (f"someone/{OP_ID}", {"version": 1}, "pass trust_remote_code=True"),
        (f"someone/{OP_ID}", {"version": 1, "trust_remote_code": "no"}, "pass trust_remote_code=True"),
        (f"webgpu-kernels/../someone/{OP_ID}", {"version": 1}, "is not a built-in op id"),
        ("{hub}/ops", {"expected_op_id": OP_ID}, "pass trust_remote_code=True"),
        ("{hub}/ops", {"trust_remote_code": True}, "with expected_op_id"),
        ("{hub}/ops?key=" + TOKEN, TRUSTED, "no user name, query or fragment"),
        ("ai.onnx.Absent", {}, "no built-in kernel"),
        ("MaxPool", {"revision": FIRST}, "is built in"),
    ],
)
def test_a_refusal_comes_before_any_request(hub, load, name, options, message):
    with pytest.raises(wk.PackageError, match=message):
        load(name.format(hub=hub.url), **options)
    assert hub.log == []


def test_another_organisation_loads_once_trusted_but_only_the_operator_it_names(hub, load, build):
    for repo in (f"someone/{OP_ID}", "someone/org.example.Other"):
        hub.publish(repo, FIRST, build(7))
    assert load(f"someone/{OP_ID}", version=1, trust_remote_code=True) == 7
    with pytest.raises(wk.PackageError, match=r"describes 'org\.example\.Scale', but 'org\.example\.Other'"):
        load("someone/org.example.Other", version=1, trust_remote_code=True)


PAGE = b"<!doctype html><title>Sign in</title>"
IMPATIENT = {"STALL_SECONDS": 2, "ATTEMPTS": 1}
LASTING_FAULTS = {
    "401": (METADATA, reply(401), {}, 1, "answered 401. The token is wrong"),
    "403": (METADATA, reply(403), {}, 1, "answered 403"),
    "404": (METADATA, reply(404), {}, 1, "answered 404. Check the name and the revision"),
    "404 for a template": (TEMPLATE, reply(404), {}, 1, "answered 404. The package lacks this file"),
    "429": (METADATA, reply(429), {}, 3, r"answered 429 \(3 attempts\). The Hub counts requests over five minutes"),
    "429 from the Hub": (METADATA, rate_limited(54), {}, 1, "asks to wait 55 seconds"),
    "429 with two quotas": (METADATA, reply(429, RateLimit='"a";r=5;t=99, "b";t=19;r=0'), {}, 1, "wait 20 seconds"),
    "429 for long": (METADATA, retry_after(300), {}, 1, "asks to wait 300 seconds"),
    "429 with a date": (METADATA, retry_after("Fri, 01 Jan 2100 00:00:00 GMT"), {}, 1, "asks to wait"),
    "503": (MANIFEST, reply(503), {}, 3, "answered 503"),
    "cut off": (MANIFEST, mock_hub.cut_off, {}, 3, "cut off"),
    "silence": (METADATA, mock_hub.stall_before_headers, IMPATIENT, 1, "stalled"),
    "stall": (METADATA, mock_hub.stall_in_body, IMPATIENT, 1, "stalled"),
    "drip": (METADATA, mock_hub.drip, {"TOTAL_SECONDS": 2}, 1, "had not arrived"),
    "no CORS": (METADATA, reply(200, Access_Control_Allow_Origin="null"), {}, 3, "CORS"),
    "page": (METADATA, reply(200, PAGE), {}, 1, "It is an HTML page"),
    "page for a file": (MANIFEST, reply(200, PAGE), {}, 1, "SHA-256.*It is an HTML page"),
    "tampered": (TEMPLATE, reply(200, b"other code"), {}, 1, "does not match its SHA-256"),
    "huge": (TEMPLATE, reply(200, bytes(5 << 20)), {}, 1, "larger than the limit"),
}


@pytest.mark.parametrize("kind", LASTING_FAULTS)
def test_a_lasting_fault_ends_in_its_url_and_cause_and_spoils_nothing(hub, load, kind):
    file, fault, limits, attempts, cause = LASTING_FAULTS[kind]
    hub.faults[file].extend([fault] * attempts)
    with pytest.raises(wk.PackageError, match=f"{hub.url}/kernels/{REPO}/resolve/.*/{file}.*{cause}"):
        load(revision=FIRST, token=TOKEN, limits=limits)
    assert len(hub.requests_for(file)) == attempts
    assert load(revision=FIRST) == 2


@pytest.mark.parametrize(
    "fault", [retry_after(1), rate_limited(0), reply(500), mock_hub.cut_off, mock_hub.stall_in_body], ids=range(5)
)
def test_a_passing_fault_is_retried(hub, load, fault):
    hub.faults[MANIFEST].append(fault)
    assert load(version=1, limits={"STALL_SECONDS": 2}) == 2


def test_an_answer_from_another_commit_is_refused(hub, load, build):
    hub.faults[METADATA].append(reply(200, build(3)[METADATA], X_Repo_Commit=SECOND))
    with pytest.raises(wk.PackageError, match=f"answered from {SECOND}"):
        load(revision=FIRST)
