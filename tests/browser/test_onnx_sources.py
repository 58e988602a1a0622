"""Opening a model from bytes, a path or a URL, with its external data. Every URL is a mock's, on loopback."""

import tempfile
from pathlib import Path

import numpy as np
import pytest

import wgkernels as wk
from tests.browser.mock_hub import MockHub, rate_limited
from tests.support.onnx_graphs import make_model

pytestmark = pytest.mark.parametrize("gpu", ["full"], indirect=True)

WEIGHTS = {"a": np.float32([1, 2]), "b": np.float32([10, 20])}
SUM = [11, 22]
DATA = b"??" + WEIGHTS["a"].tobytes() + WEIGHTS["b"].tobytes()


def model_bytes(location=None):
    """With a `location`, the weights are in that file, which holds DATA."""
    model = make_model("y = Add(a, b)", "", weights=WEIGHTS)
    for tensor, offset in zip(model.graph.initializer, (2, 10), strict=True) if location else ():
        tensor.ClearField("raw_data")
        tensor.data_location = tensor.EXTERNAL
        tensor.external_data.add(key="location", value=location)
        tensor.external_data.add(key="offset", value=str(offset))
    return model.SerializeToString()


@pytest.fixture
def server():
    hub = MockHub()
    yield hub
    hub.close()


async def run(device, source, **options):
    session = await wk.InferenceSession.create(source, device=device, **options)
    return (await session.run(None, {}))[0].tolist()


async def run_from_memory(device, content):
    from js import Array, Blob, Uint8Array

    typed = Uint8Array.new(len(content))
    typed.assign(content)
    sources = (content, bytearray(content), typed, typed.buffer, Blob.new(Array.of(typed)))
    return [await run(device, source) for source in sources]


async def run_from_files(device, files):
    """The model is folder/model.onnx."""
    with tempfile.TemporaryDirectory() as root:
        for name, content in files.items():
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(root, name).write_bytes(content)
        return [await run(device, kind(f"{root}/folder/model.onnx")) for kind in (str, Path)]


async def run_with_options(device, source, external_data=None):
    calls = []
    result = await run(device, source, external_data=external_data, progress=lambda *sizes: calls.append(sizes))
    return result, calls


def test_a_model_opens_from_bytes_of_python_or_javascript(gpu):
    assert gpu.call(run_from_memory, model_bytes()) == [SUM] * 5


def test_a_path_finds_its_external_data_beside_it(gpu):
    files = {"folder/model.onnx": model_bytes("data/weights"), "folder/data/weights": DATA}
    assert gpu.call(run_from_files, files) == [SUM] * 2


def test_a_url_does_too_and_reports_each_download(gpu, server):
    model = model_bytes("the weights#1")
    server.files |= {"/folder/model.onnx?download=true": model, "/folder/the%20weights%231": DATA}
    result, calls = gpu.call(run_with_options, f"{server.url}/folder/model.onnx?download=true")
    assert result == SUM
    assert [loaded for loaded, total in calls if loaded == total] == [len(model), len(DATA)]
    assert len(server.log) == 2


def test_external_data_may_be_given(gpu, server):
    server.files["/elsewhere"] = DATA
    for source in (DATA, f"{server.url}/elsewhere"):
        assert gpu.call(run_with_options, model_bytes("../weights"), {"../weights": source})[0] == SUM


@pytest.mark.parametrize("location", ["../weights", "/weights", "data/../../weights", "..\\weights", "file:weights"])
def test_a_model_names_no_file_outside_its_folder(gpu, location):
    with pytest.raises(wk.ModelError, match="lies outside the model's folder"):
        gpu.call(run_from_files, {"folder/model.onnx": model_bytes(location), "weights": DATA})


def test_what_is_missing_or_cut_short_is_named(gpu, server):
    model = model_bytes("weights")
    for arguments, message in [
        ([f"{server.url}/model.onnx"], "model.onnx: the server answered 404"),
        (["no/such/model.onnx"], "Cannot read the file no/such/model.onnx"),
        ([model], "keeps weights in the file 'weights', and has no folder"),
        ([model, {"weights": DATA[:-1]}], "weights is cut short: it has 17 bytes, but 'b' needs 18"),
        ([model[:-9]], "not an ONNX model, or it is damaged"),
    ]:
        with pytest.raises(wk.ModelError, match=message):
            gpu.call(run_with_options, *arguments)
    with pytest.raises(wk.CallError, match="a path, a URL or bytes, not as a dict"):
        gpu.call(run_with_options, {})


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 18\n", "a Git LFS pointer"),
        (b"\n<!DOCTYPE html><title>Sign in</title>", "an HTML page"),
        (b'\xef\xbb\xbf<html lang="en"><title>Not found</title>', "an HTML page"),
    ],
    ids=["pointer", "page", "page without a doctype"],
)
def test_what_stands_in_for_a_file_is_not_read_as_one(gpu, server, content, cause):
    server.files |= {"/model.onnx": model_bytes("weights"), "/weights": content}
    with pytest.raises(wk.ModelError, match=f"weights 'weights' is {cause}"):
        gpu.call(run_with_options, f"{server.url}/model.onnx")
    with pytest.raises(wk.ModelError, match=f"weights 'weights' is {cause}"):
        gpu.call(run_from_files, {"folder/model.onnx": model_bytes("weights"), "folder/weights": content})
    with pytest.raises(wk.ModelError, match=f"The model is {cause}"):
        gpu.call(run_with_options, content)


def test_a_rate_limit_is_waited_for_or_its_wait_is_given(gpu, server):
    server.files["/model.onnx"] = model_bytes()
    server.faults["model.onnx"].extend([rate_limited(200), rate_limited(0)])
    with pytest.raises(wk.ModelError, match="answered 429, and asks to wait 201 seconds"):
        gpu.call(run_with_options, f"{server.url}/model.onnx")
    assert gpu.call(run_with_options, f"{server.url}/model.onnx")[0] == SUM
