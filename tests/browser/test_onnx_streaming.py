"""External weights that go to the GPU as they arrive. Every URL is a mock's, on loopback."""

import asyncio
import tempfile
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import wgkernels as wk
from tests.browser.mock_file import MockFile
from tests.browser.mock_hub import MockHub
from tests.support.onnx_graphs import make_model
from wgkernels.net import retries, streaming
from wgkernels.onnx.loading import external

pytestmark = pytest.mark.parametrize("gpu", ["full"], indirect=True)

RANDOM = np.random.default_rng(0)
ROWS = np.int64([4, 0, 6])
TABLES = {
    dtype: RANDOM.integers(0, 2 if dtype == "bool" else 100, (7, 3)).astype(dtype)
    for dtype in ("float32", "int32", "int64", "int16", "int8", "uint8", "bool")
}


def split(nodes, inputs, outputs, weights, claimed_length=None):
    """The model, and its file of weights. A stray byte before each keeps them off the bounds of words."""
    model, data = make_model(nodes, inputs, outputs, weights=weights), b""
    for tensor in model.graph.initializer:
        data += b"?"
        length = len(tensor.raw_data) if claimed_length is None else claimed_length
        for key, value in {"location": "weights", "offset": len(data), "length": length}.items():
            tensor.external_data.add(key=key, value=str(value))
        tensor.data_location = tensor.EXTERNAL
        data += tensor.raw_data
        tensor.ClearField("raw_data")
    return model.SerializeToString(), data


def lookups(tables, claimed_length=None):
    nodes = "  ".join(f"of_{name} = Gather(table_{name}, rows)" for name in tables)
    outputs = ", ".join(f"of_{name}" for name in tables)
    return split(
        nodes, "int64[3] rows", outputs, {f"table_{name}": table for name, table in tables.items()}, claimed_length
    )


async def open_streaming(device, model, piece_bytes, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(external, "MAX_BYTES_AT_HAND", 0)
        patch.setattr(streaming, "PIECE_BYTES", piece_bytes)
        patch.setattr(retries, "FIRST_PAUSE_SECONDS", 0.01)
        return await wk.InferenceSession.create(model, device=device, **options)


async def run(device, model, data, feeds, piece_bytes=11):
    session = await open_streaming(device, model, piece_bytes, external_data={"weights": data})
    return await session.run(None, feeds)


async def run_from_each_source(device, model, data, url, piece_bytes):
    from js import Array, Blob, Uint8Array

    typed = Uint8Array.new(len(data))
    typed.assign(data)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "weights")).write_bytes(data)
        sources = [data, path, typed, Blob.new(Array.of(typed)), url, url]
        return [await run(device, model, source, {"rows": ROWS}, piece_bytes) for source in sources]


@pytest.fixture
def server():
    hub = MockHub()
    yield hub
    hub.close()


def assert_rows_of(tables, results):
    for table, result in zip(tables.values(), results, strict=True):
        np.testing.assert_array_equal(result, table[ROWS], strict=True)


@pytest.mark.parametrize("piece_bytes", [3, 10, 4096])
def test_every_dtype_arrives_whole_from_every_source(gpu, server, piece_bytes):
    model, data = lookups(TABLES)
    server.files[f"/{piece_bytes}"] = MockFile(data)
    for results in gpu.call(run_from_each_source, model, data, f"{server.url}/{piece_bytes}", piece_bytes):
        assert_rows_of(TABLES, results)


def test_an_odd_count_of_halves_arrives_whole(gpu):
    gpu.require("shader-f16")
    tables = {"halves": TABLES["float32"].astype(np.float16)}
    assert_rows_of(tables, gpu.call(run, *lookups(tables), {"rows": ROWS}))


def test_weights_that_change_at_a_cut_are_all_written_anew(gpu, server):
    newer = {name: table[::-1].copy() for name, table in TABLES.items()}
    model, data = lookups(TABLES)
    file = server.files["/changing"] = MockFile(data)
    file.cuts.append((len(data) - 9, lambda: vars(file).update(content=lookups(newer)[1], etag='"2"')))
    assert_rows_of(newer, gpu.call(run, model, f"{server.url}/changing", {"rows": ROWS}))


def test_shapes_and_work_on_weights_alone_wait_for_the_file(gpu):
    w, x = TABLES["float32"], np.float32([1, 2, 3, 4, 5, 6])
    nodes = "rows = Reshape(x, shape)  turned = Transpose(w)  halved = Mul(turned, half)  y = MatMul(rows, halved)"
    weights = {"w": w, "half": np.float32(0.5), "shape": np.int64([2, 3])}
    [y] = gpu.call(run, *split(nodes, "float[6] x", "y", weights), {"x": x})
    np.testing.assert_array_equal(y, x.reshape(2, 3) @ w.T / 2)


@pytest.mark.parametrize("kept", [0, 50])
def test_a_file_that_is_cut_short_is_named(gpu, kept):
    model, data = lookups({"floats": TABLES["float32"]})
    with pytest.raises(wk.ModelError, match=f"weights is cut short: it has {kept} bytes"):
        gpu.call(run, model, data[:kept], {"rows": ROWS})


@pytest.mark.parametrize("length", [0, 80])
def test_a_length_that_is_not_the_shapes_is_refused(gpu, length):
    model, data = lookups({"floats": TABLES["float32"]}, length)
    with pytest.raises(wk.ModelError, match=rf"damaged: 'table_floats' is float32\[7, 3\], but has {length} bytes"):
        gpu.call(run, model, data, {"rows": ROWS})


async def bytes_on_the_gpu(device, model, data):
    before = device.memory.in_use
    session = await open_streaming(device, model, 1 << 20, external_data={"weights": data})
    size = device.memory.in_use - before
    session.close()
    return size


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("node", ["Gather(w, rows)", "MatMulInteger(x, w)"])
def test_an_8_bit_weight_takes_its_own_size(gpu, node, dtype):
    model, data = split(f"y = {node}", "int64[n] rows, uint8[n, 256] x", "y", {"w": np.ones((256, 256), dtype)})
    assert gpu.call(bytes_on_the_gpu, model, data) <= 256 * 256


async def heap_peak_and_result(device, model, url):
    await run(device, model, url, {"rows": ROWS}, 1 << 20)  # Imports and plans take room too.
    tracemalloc.start()
    try:
        session = await open_streaming(device, model, 1 << 20, external_data={"weights": f"{url}?again"})
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    return peak, await session.run(None, {"rows": ROWS})


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_the_bytes_never_enter_python(gpu, server, dtype):
    tables = {"large": RANDOM.integers(-99, 99, (1 << 20, 2)).astype(dtype)}
    model, data = lookups(tables)
    server.files |= dict.fromkeys(["/large", "/large?again"], data)
    peak, results = gpu.call(heap_peak_and_result, model, f"{server.url}/large")
    assert_rows_of(tables, results)
    assert peak < 1 << 20


async def open_and_tell_of_a_shader(_device, model, url):
    from js import fetch

    device = await wk.request_device()  # It has compiled nothing yet.
    compile_shader = device._runtime.queue.compile
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            device._runtime.queue, "compile", lambda *each: (fetch(f"{url}/shader"), compile_shader(*each))[1]
        )
        return await asyncio.wait_for(run(device, model, f"{url}/late", {"x": np.ones((1, 7), np.float32)}), 60)


def test_shaders_compile_while_the_weights_are_on_their_way(gpu, server):
    model, data = split("p = MatMul(x, w)  y = Softsign(p)", "float[1, 7] x", "y", {"w": TABLES["float32"]})
    compiling, order = threading.Event(), []
    server.files["/shader"] = lambda request: (compiling.set(), request.respond(200))
    server.files["/late"] = lambda request: (order.append(compiling.wait(8)), request.respond(200, data))
    [y] = gpu.call(open_and_tell_of_a_shader, model, server.url)
    sums = TABLES["float32"].sum(0, keepdims=True)
    np.testing.assert_allclose(y, sums / (1 + sums), rtol=1e-6)
    assert order == [True]
