"""Whole models, against desktop onnxruntime."""

import asyncio
from collections import Counter

import numpy as np
import pytest

import wgkernels as wk
from tests.support import onnx_exports, onnx_llama

pytestmark = [pytest.mark.parametrize("gpu", ["full"], indirect=True), pytest.mark.timeout(400)]


@pytest.fixture(scope="module")
def models():
    pytest.importorskip("onnxruntime", reason="desktop onnxruntime gives the expected values")
    from tests.support import onnx_models

    return onnx_models


async def run_each(device, model, all_feeds):
    """The first output for each set of feeds, and how often the first set calls each kernel."""
    session = await wk.InferenceSession.create(model, device=device)
    outputs = [(await session.run(None, feeds))[0] for feeds in all_feeds]
    calls = Counter(node.op_id.rpartition(".")[2] for node in await session.profile(all_feeds[0]))
    session.close()
    return outputs, dict(calls)


def compare(gpu, models, model, all_feeds):
    """Pairs of our output and onnxruntime's, and the count of calls."""
    outputs, calls = gpu.call(run_each, model, all_feeds)
    desktop = models.desktop_session(model)
    return [(got, desktop.run(None, feeds)[0]) for got, feeds in zip(outputs, all_feeds, strict=True)], calls


def test_minilm(gpu, models):
    # The last has the first one's shapes, so it is a replay.
    all_feeds = [models.minilm_feeds(*shape) for shape in [(1, 5), (3, 11), (1, 5)]]
    all_feeds[-1]["input_ids"] //= 2
    pairs, calls = compare(gpu, models, models.minilm().read_bytes(), all_feeds)
    for got, want in pairs:
        np.testing.assert_allclose(got, want, rtol=0, atol=1e-4, strict=True)
    assert (calls["Linear"], calls["FusedAttention"], calls["SkipLayerNormalization"]) == (24, 6, 13)
    assert calls.keys().isdisjoint({"MatMul", "Transpose", "Softmax", "ReduceMean", "Erf", "Gelu", "Concat"})


def test_quantized_minilm(gpu, models):
    all_feeds = [models.minilm_feeds(*shape) for shape in [(1, 5), (2, 9)]]
    pairs, _ = compare(gpu, models, models.minilm("model_quantized.onnx").read_bytes(), all_feeds)
    for got, want in pairs:
        assert got.shape == want.shape
        cosines = np.sum(got * want, -1) / np.linalg.norm(got, axis=-1) / np.linalg.norm(want, axis=-1)
        assert cosines.min() > 0.99


@pytest.mark.parametrize("name, side, batch, convolutions", [("resnet50", 32, 1, 53), ("squeezenet", 48, 2, 26)])
def test_image_classifier(gpu, models, name, side, batch, convolutions):
    model = models.with_seeded_weights(models.classifier_outline(name, side))
    [(got, want)], calls = compare(gpu, models, model, [models.classifier_feeds(batch, side)])
    np.testing.assert_allclose(got, want, rtol=1e-4, strict=True)
    assert calls["FusedConv"] + calls.get("Conv", 0) == convolutions
    assert calls.keys().isdisjoint({"BatchNormalization", "Relu", "Sum"})


async def run_twice(device, model, all_feeds):
    """The second run of each set of feeds is a capture."""
    session = await wk.InferenceSession.create(model, device=device)
    return [await session.run(None, feeds) for feeds in all_feeds * 2]


@pytest.mark.parametrize("opset", [11, 18])
@pytest.mark.parametrize("network", onnx_exports.NETWORKS)
def test_a_network_as_pytorch_exports_it(gpu, models, network, opset):
    model, all_feeds = onnx_exports.NETWORKS[network](opset)
    desktop = models.desktop_session(model.SerializeToString())
    for outputs, feeds in zip(gpu.call(run_twice, model.SerializeToString(), all_feeds), all_feeds * 2, strict=True):
        for got, want in zip(outputs, desktop.run(None, feeds), strict=True):
            np.testing.assert_allclose(got, want, rtol=0, atol=1e-4, strict=True)


async def decode(run, prompt, steps, **options):
    """The logits of each step of greedy decoding, and the last caches."""
    batch, total = prompt.shape
    caches = [np.zeros((batch, onnx_llama.KV_HEADS, 0, onnx_llama.HEAD_SIZE), np.float32)] * len(onnx_llama.CACHES)
    tokens, all_logits = prompt, []
    for step in range(steps):
        feeds = {"input_ids": tokens, "attention_mask": np.ones((batch, total + step), np.int64)}
        feeds |= {f"past_{name}": cache for name, cache in zip(onnx_llama.CACHES, caches, strict=True)}
        logits, *caches = await run(None, feeds, **options)
        all_logits.append(await logits.numpy() if options else logits)
        tokens = all_logits[-1][:, -1:].argmax(-1).astype(np.int64)
    return all_logits, caches


async def decode_on_gpu(device, model, prompt, steps):
    session = await wk.InferenceSession.create(model, device=device)
    rounds = []
    for _ in range(2):  # The second meets each shape again, and so captures it.
        all_logits, caches = await decode(session.run, prompt, steps, on_device=True)
        assert all(isinstance(cache, wk.Tensor) for cache in caches)
        rounds.append(all_logits + [await cache.numpy() for cache in caches])
    return rounds


def test_a_llama_decoder_keeps_its_cache_on_the_gpu(gpu, models):
    model, prompt, steps = onnx_llama.decoder(), np.int64([[3, 14, 15, 92, 65], [35, 89, 79, 32, 38]]), 4
    desktop = models.desktop_session(model)

    async def run_on_desktop(names, feeds):
        return desktop.run(names, feeds)

    all_logits, caches = asyncio.run(decode(run_on_desktop, prompt, steps))
    for arrays in gpu.call(decode_on_gpu, model, prompt, steps):
        for got, want in zip(arrays, all_logits + caches, strict=True):
            np.testing.assert_allclose(got, want, rtol=0, atol=1e-4, strict=True)
