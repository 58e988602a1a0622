"""A model's downloads: the cache, resuming, and the token. Every URL is a mock's, on loopback."""

import asyncio
import traceback

import numpy as np
import pytest

import wgkernels as wk
from tests.browser.mock_file import EARLIER, LATER, MockFile
from tests.browser.mock_hub import MockHub, reply
from tests.support.onnx_graphs import make_model
from wgkernels.net import file_cache, retries, streaming

pytestmark = pytest.mark.parametrize("gpu", ["full"], indirect=True)

CACHE = "wgkernels-models-v1"
TOKEN = "hf_notARealToken"
PIECE_BYTES = 3001
PROBE = "bytes=0-0"
OLD, NEW = (np.arange(start, start + 2500, dtype=np.float32) for start in (0, 5000))

VALIDATORS = {
    "an ETag": ({}, {"etag": '"2"'}),
    "a date, and all else hidden": ({"modified": EARLIER, "exposed": "None"}, {"modified": LATER}),
    "a weak ETag and a date": ({"etag": 'W/"1"', "modified": EARLIER}, {"etag": 'W/"2"'}),
}
NO_RESUMING = {
    "no validator": {"etag": None},
    "a weak ETag alone": {"etag": 'W/"1"'},
    "a date that is not yet past": {"etag": None, "modified": "Fri, 01 Jan 2100 00:00:00 GMT"},
    "no ranges": {"has_ranges": False},
}


def model_bytes(weights, location=None):
    model = make_model("y = Neg(w)", "", weights={"w": weights})
    if location:
        [tensor] = model.graph.initializer
        tensor.ClearField("raw_data")
        tensor.data_location = tensor.EXTERNAL
        tensor.external_data.add(key="location", value=location)
    return model.SerializeToString()


async def weights_in_browser(device, url, options, backlog, waits_for_writes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(retries, "FIRST_PAUSE_SECONDS", 0.01)
        patch.setattr(streaming, "PIECE_BYTES", PIECE_BYTES)
        patch.setattr(file_cache, "MAX_UNWRITTEN_BYTES", backlog)
        try:
            session = await wk.InferenceSession.create(url, device=device, **options)
        except wk.KernelError as error:
            assert TOKEN not in "".join(traceback.format_exception(error))
            raise
        finally:
            await asyncio.gather(*(file_cache._writes if waits_for_writes else ()))
    return -(await session.run(None, {}))[0]


async def javascript(_device, code):
    from pyodide.code import run_js

    return await run_js(f"(async () => {{ const cache = () => caches.open('{CACHE}'); {code} }})()")


@pytest.fixture
def server(gpu):
    gpu.call(javascript, f"await caches.delete('{CACHE}')")
    hub = MockHub()
    yield hub
    hub.close()


@pytest.fixture
def elsewhere():
    hub = MockHub()
    yield hub
    hub.close()


@pytest.fixture
def loads(gpu, server):
    """Opens the server's model, and says whether it holds these weights."""

    def loads(weights, *, backlog=1 << 20, waits_for_writes=True, **options):
        got = gpu.call(weights_in_browser, f"{server.url}/model.onnx", options, backlog, waits_for_writes)
        return np.array_equal(got, weights)

    return loads


@pytest.fixture(params=["the model", "its weights"])
def host(request, server):
    """Serves OLD in a `MockFile`, and gives that with a function that puts NEW in it."""
    is_external = request.param == "its weights"
    encode = np.ndarray.tobytes if is_external else model_bytes

    def host(**properties):
        file = MockFile(encode(OLD), **properties)
        server.files["/model.onnx"] = MockFile(model_bytes(OLD, "weights"))
        server.files["/weights" if is_external else "/model.onnx"] = file
        return file, lambda **changes: vars(file).update(changes, content=encode(NEW))

    return host


@pytest.mark.parametrize("kind", VALIDATORS)
def test_a_file_is_fetched_once_for_each_version_and_serves_offline(gpu, server, host, loads, kind):
    before, after = VALIDATORS[kind]
    file, update = host(**before)
    assert loads(OLD) and loads(OLD)
    count_entries = "return (await (await cache()).keys()).length"
    entries = gpu.call(javascript, count_entries)
    update(**after)
    assert loads(NEW) and loads(NEW)
    assert file.ranges == [None, PROBE, PROBE, None, PROBE]
    assert gpu.call(javascript, count_entries) == entries
    server.close()
    assert loads(NEW)


def test_a_file_with_no_validator_is_kept_only_for_offline(server, host, loads):
    _, update = host(etag=None)
    assert loads(OLD)
    update()
    assert loads(NEW)
    server.close()
    assert loads(NEW)


def test_the_cache_stands_in_for_a_failing_server_but_not_for_a_refusal(server, loads):
    server.files["/model.onnx"] = MockFile(model_bytes(OLD))
    assert loads(OLD)
    for answer, message in [
        (reply(404), "answered 404"),
        (reply(401), "pass a token"),
        (reply(200, b"<html>"), "HTML"),
    ]:
        server.files["/model.onnx"] = answer
        with pytest.raises(wk.ModelError, match=message):
            loads(OLD)
    server.files["/model.onnx"] = reply(503)
    assert loads(OLD)


def test_a_new_model_never_gets_the_old_weights_offline(server, loads):
    server.files |= {"/model.onnx": MockFile(model_bytes(OLD, "weights")), "/weights": MockFile(OLD.tobytes())}
    assert loads(OLD)
    server.files |= {"/model.onnx": MockFile(model_bytes(NEW, "weights"), etag='"2"'), "/weights": reply(503)}
    with pytest.raises(wk.ModelError, match="weights: the server answered 503"):
        loads(NEW)
    server.close()
    with pytest.raises(wk.ModelError, match="weights: the server is unreachable"):
        loads(NEW)


@pytest.mark.parametrize("kind", VALIDATORS)
def test_a_download_resumes_after_each_cut_while_it_gains(host, loads, kind):
    file, _ = host(**VALIDATORS[kind][0])
    file.cuts += [(2001, None)] * 4
    assert loads(OLD) and loads(OLD)
    assert file.ranges == [None, "bytes=2001-", "bytes=4002-", "bytes=6003-", "bytes=8004-", PROBE]


@pytest.mark.parametrize("kind", VALIDATORS)
def test_a_file_that_changes_at_a_cut_is_fetched_anew(host, loads, kind):
    before, after = VALIDATORS[kind]
    file, update = host(**before)
    file.cuts.append((7001, lambda: update(**after)))
    assert loads(NEW) and loads(NEW)
    assert file.ranges == [None, "bytes=7001-", None, PROBE]


@pytest.mark.parametrize("kind", NO_RESUMING)
def test_a_download_starts_over_where_a_change_would_not_show(host, loads, kind):
    file, update = host(**NO_RESUMING[kind])
    file.cuts.append((7001, update))
    assert loads(NEW)
    assert len(file.ranges) == 2


def test_the_next_load_goes_on_where_a_failed_one_stopped(server, loads):
    file = server.files["/model.onnx"] = MockFile(model_bytes(OLD))
    file.cuts.append((7001, lambda: server.faults["model.onnx"].extend([reply(503)] * 2)))
    with pytest.raises(wk.ModelError, match=r"answered 503 \(3 attempts\)"):
        loads(OLD)
    assert loads(OLD)
    assert file.ranges == [None, PROBE, f"bytes={2 * PIECE_BYTES}-"]


@pytest.mark.parametrize("damage", ["delete(key)", "put(key, new Response('short'))"])
def test_only_what_follows_a_damaged_piece_is_fetched_again(gpu, server, loads, damage):
    file = server.files["/model.onnx"] = MockFile(model_bytes(OLD))
    assert loads(OLD)
    find = f"(await (await cache()).keys()).find(({{ url }}) => url.endsWith('-{PIECE_BYTES}'))"
    gpu.call(javascript, f"const key = {find}; await (await cache()).{damage}")
    assert loads(OLD) and loads(OLD)
    assert file.ranges == [None, PROBE, f"bytes={PIECE_BYTES}-", PROBE]


def test_a_cache_of_the_first_layout_serves_offline(gpu, server, loads):
    server.close()
    gpu.call(
        javascript,
        f"""
        const key = "https://wgkernels.invalid/" + encodeURIComponent("{server.url}/model.onnx");
        const record = {{ etag: '"1"', modified: null, size: null, tag: "abc", owners: [] }};
        await (await cache()).put(key, Response.json(record));
        const content = Uint8Array.from({list(model_bytes(OLD))});
        const headers = {{ "Content-Length": content.length, "Last-Piece": "true" }};
        await (await cache()).put(key + "?abc-0", new Response(content, {{ headers }}));""",
    )
    assert loads(OLD)


@pytest.mark.parametrize(
    "owner, member, descriptor",
    [
        ("Cache.prototype", "put", "value: async () => { throw new DOMException('', 'QuotaExceededError') }"),
        ("globalThis", "caches", "get() { throw new DOMException('', 'SecurityError') }"),
        ("globalThis", "caches", "value: undefined"),
    ],
    ids=["full", "forbidden", "missing"],
)
def test_a_cache_that_keeps_nothing_does_not_fail_the_load(gpu, server, loads, owner, member, descriptor):
    file = server.files["/model.onnx"] = MockFile(model_bytes(OLD))
    replace = f"Object.defineProperty({owner}, '{member}', {{ configurable: true, %s }})"
    gpu.call(javascript, f"globalThis.saved = {owner}.{member}; {replace % descriptor}")
    try:
        assert loads(OLD) and loads(OLD)
    finally:
        gpu.call(javascript, replace % "value: saved")
    assert file.ranges == [None, None]


def test_a_result_waits_for_no_write_and_the_backlog_is_bounded(gpu, server, loads):
    file = server.files["/model.onnx"] = MockFile(model_bytes(OLD))
    hold_writes = """
        const { put } = Cache.prototype, { promise, resolve } = Promise.withResolvers();
        Cache.prototype.put = function (...entry) { return promise.then(() => put.apply(this, entry)) };
        globalThis.release = () => { Cache.prototype.put = put; resolve() };"""
    gpu.call(javascript, hold_writes)
    try:
        assert loads(OLD, backlog=2 * PIECE_BYTES, waits_for_writes=False)
    finally:
        gpu.call(javascript, "release()")
    assert loads(OLD)
    assert file.ranges == [None, PROBE, f"bytes={2 * PIECE_BYTES}-"]


def test_a_model_past_the_limit_is_refused_by_its_header(server, loads):
    server.files["/model.onnx"] = reply(200, b"?", Content_Length=1 << 31)
    with pytest.raises(wk.ModelError, match="larger than the limit"):
        loads(OLD)


@pytest.mark.parametrize("route", ["beside", "given here", "redirected", "given elsewhere"])
def test_a_token_goes_to_the_models_origin_only(server, elsewhere, loads, route):
    weights = elsewhere.files["/weights"] = MockFile(OLD.tobytes())
    weights.cuts.append((2001, None))
    server.files["/model.onnx"] = MockFile(model_bytes(OLD, "weights"))
    server.files["/weights"] = reply(302, Location=f"{elsewhere.url}/weights") if route == "redirected" else weights
    given = {"given here": server, "given elsewhere": elsewhere}.get(route)
    for _ in range(2):
        assert loads(OLD, token=f"{TOKEN}\n", external_data=given and {"weights": f"{given.url}/weights"})
    assert weights.ranges == [None, "bytes=2001-", PROBE]
    assert {sent for _, sent in server.log} == {f"Bearer {TOKEN}"}
    assert [sent for _, sent in elsewhere.log] == [None] * (3 if route in ("redirected", "given elsewhere") else 0)


def test_a_bad_or_refused_token_is_named_and_not_shown(server, elsewhere, loads):
    with pytest.raises(wk.CallError, match="token must be a string of ASCII"):
        loads(OLD, token=f"{TOKEN}\nX: y")
    assert server.log == []
    server.files["/model.onnx"] = elsewhere.files["/weights"] = reply(403)
    with pytest.raises(wk.ModelError, match=r"answered 403\. The token is wrong"):
        loads(OLD, token=TOKEN)
    server.files["/model.onnx"] = model_bytes(OLD, "weights")
    with pytest.raises(wk.ModelError, match="only to the origin of the model's own URL"):
        loads(OLD, token=TOKEN, external_data={"weights": f"{elsewhere.url}/weights"})
