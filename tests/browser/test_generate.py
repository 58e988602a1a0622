"""`session.generate`: its tokens against onnxruntime's logits, and each way in which a call can end."""

import asyncio
import gc
from functools import partial
from unittest import mock

import numpy as np
import pytest

import wgkernels as wk
from tests.browser.probes import watched_device
from tests.support.arrays import normal
from tests.support.onnx_decoders import (
    DECODERS,
    POSITIONS,
    WIDTH,
    logits_after,
    shortfalls,
    wide_head,
    with_first_attention,
)
from tests.support.onnx_graphs import make_model

full_device = pytest.mark.parametrize("device", ["full"], indirect=True)

PROMPT = [3, 14, 15, 9, 26, 5, 35]
NEAR_TIE = 1e-3


@pytest.fixture
def llama():
    return DECODERS["llama"]()


@pytest.fixture
def averaging():
    return DECODERS["averaging"]()


@pytest.fixture
def desktop_session():
    pytest.importorskip("onnxruntime", reason="desktop onnxruntime gives the expected values")
    from tests.support.onnx_models import desktop_session

    return desktop_session


async def collect(stream):
    return [token async for token in stream]


async def converse(device, model, all_feeds):
    """Gives each call's prompt, feeds and tokens. The chunks and the cache are small, so that there are several."""
    from wgkernels.onnx.generation import decoder

    session, calls = await wk.InferenceSession.create(model, device=device), []

    async def call(prompt, count, feeds=all_feeds[0], **options):
        calls.append((prompt, feeds, await collect(session.generate(prompt, count, feeds=feeds, **options))))
        return prompt + calls[-1][2]

    with mock.patch.multiple(decoder, CHUNK_TOKENS=5, LEAST_CAPACITY=8):
        chat = await call(PROMPT, 11)
        await call([*chat, 7, 8, 9], 4)
        await call([*chat[:9], 1], 3)
        stopped = await call(PROMPT, 11, stop=[chat[-6]])
        await call([*stopped, 2, 4], 3)
        await call([*stopped, 2, 4], 3, all_feeds[-1])
        await call([4], 3)
    return calls, len(session._generator._cache.buffers)


@pytest.mark.timeout(400)
@pytest.mark.parametrize("gpu", ["full"], indirect=True)
@pytest.mark.parametrize(
    "kind, in_place", [("llama", 4), ("windowed", 2), ("gpt2", 2), ("averaging", 0), ("merged", 2)]
)
def test_greedy_tokens_are_onnxruntimes_as_a_chat_goes_on_and_starts_again(gpu, desktop_session, kind, in_place):
    model = DECODERS[kind]()
    all_feeds = [{"sound": normal(1, 6, WIDTH)} for _ in range(2)] if kind == "merged" else [None]
    reference = desktop_session(model)
    if kind == "windowed":  # Its cache then keeps no more than the window.
        model = with_first_attention(model, sliding_window_cache=1)
    calls, buffers = gpu.call(converse, model, all_feeds)
    assert buffers == in_place
    first = calls[0][2]
    assert [len(tokens) for *_, tokens in calls] == [11, 4, 3, first.index(first[-6]), 3, 3, 3]
    for prompt, feeds, tokens in calls:
        for count, token in enumerate(tokens):
            assert shortfalls(logits_after(reference, prompt + tokens[:count], feeds)[-1:], [token]) < NEAR_TIE


async def first_token(device, model, prompt):
    return await anext((await wk.InferenceSession.create(model, device=device)).generate(prompt, 1))


@pytest.mark.parametrize("gpu", ["baseline"], indirect=True)
def test_only_the_last_token_of_a_long_prompt_gets_logits(gpu, desktop_session):
    model, prompt = wide_head(), PROMPT * 100
    token = gpu.call(first_token, model, prompt)
    assert token == logits_after(desktop_session(model), prompt[-1:]).argmax()


@pytest.mark.full_device  # SwiftShader takes a minute over its many steps.
@pytest.mark.parametrize("model", ["llama", "averaging"], indirect=True)
async def test_a_chat_computes_only_its_new_tokens_and_memory_stays_flat(model):
    from wgkernels.onnx.generation.decoder import Decoder

    async with watched_device() as (device, _):
        session = await wk.InferenceSession.create(model, device=device)
        chat = PROMPT + await collect(session.generate(PROMPT, 5))
        with mock.patch.object(Decoder, "advance", autospec=True, side_effect=Decoder.advance) as advance:
            await collect(session.generate([*chat, 1, 2], 2))
            assert [call.args[2].shape for call in advance.call_args_list] == [(1, 3), (1, 1)]
        del advance
        memory = []
        for turn in range(100):
            async for _ in session.generate([turn % 7, *PROMPT], 6, temperature=1):
                if turn % 2:
                    break
            if turn in (19, 99):
                await device.synchronize()
                gc.collect()
                memory.append(device.memory.in_use)
        assert memory[1] <= memory[0]


@full_device
@pytest.mark.parametrize("model", ["merged"], indirect=True)
async def test_a_merged_decoder_takes_another_text_whole_though_it_starts_alike(device, model):
    from wgkernels.onnx.generation.decoder import Decoder

    session, feeds = await wk.InferenceSession.create(model, device=device), {"sound": normal(1, 6, WIDTH)}
    with mock.patch.object(Decoder, "advance", autospec=True, side_effect=Decoder.advance) as advance:
        for prompt in (PROMPT, [PROMPT[0], *PROMPT[:-1]], [PROMPT[0], *PROMPT]):
            await collect(session.generate(prompt, 1, feeds=feeds))
    assert [call.args[2].shape[1] for call in advance.call_args_list] == [7, 7, 1]


@pytest.fixture
def model(request):
    return DECODERS[request.param]()


async def test_a_seed_repeats_and_the_settings_reach_the_sampler(device, averaging):
    session = await wk.InferenceSession.create(averaging, device=device)

    def sample(**options):
        return collect(session.generate(np.array(PROMPT), 20, **options))

    greedy, drawn = await sample(), await sample(temperature=5, seed=1)
    assert {type(token) for token in drawn} == {int}
    assert drawn == await sample(temperature=5, seed=1) != await sample(temperature=5, seed=2)
    assert await sample(temperature=5) != await sample(temperature=5)
    assert greedy == await sample(temperature=5, top_k=1) == await sample(temperature=5, top_p=1e-3)
    varied = PROMPT + await sample(repetition_penalty=1e6)
    assert len(set(PROMPT + greedy)) < len(set(varied)) == len(varied)


@full_device
async def test_calls_that_overlap_or_are_left_or_cancelled_disturb_no_other(device, llama):
    session = await wk.InferenceSession.create(llama, device=device)
    prompts = [PROMPT, PROMPT[:4]]
    want = [await collect(session.generate(prompt, 8)) for prompt in prompts]
    assert await asyncio.gather(*(collect(session.generate(prompt, 8)) for prompt in prompts)) == want

    paused = session.generate(PROMPT, 8)
    head = [await anext(paused), await anext(paused)]
    assert await collect(session.generate(prompts[1], 8)) == want[1]
    assert head + await collect(paused) == want[0]

    async for _ in session.generate(prompts[1], 20):
        break
    task = asyncio.ensure_future(collect(session.generate(PROMPT, 20)))
    await asyncio.sleep(0)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert await collect(session.generate(PROMPT, 8)) == want[0]
    await device.synchronize()


@full_device
@pytest.mark.parametrize("model", ["llama", "gpt2", "averaging", "long_rope"], indirect=True)
async def test_a_full_context_ends_the_stream_with_the_cause(device, model):
    session, tokens = await wk.InferenceSession.create(model, device=device), []
    with pytest.raises(wk.CallError, match=f"context of {POSITIONS} tokens is full, after 3 new"):
        async for token in session.generate([1] * (POSITIONS - 2), 10):
            tokens.append(token)
    assert tokens == await collect(session.generate([1] * (POSITIONS - 2), 3))
    with pytest.raises(wk.CallError, match=f"has {POSITIONS + 1} tokens, but the model's context holds {POSITIONS}"):
        session.generate([1] * (POSITIONS + 1), 1)


@full_device
@pytest.mark.parametrize("model", ["merged"], indirect=True)
async def test_feeds_that_change_in_place_are_not_taken_for_the_cached_ones(device, model):
    session, sounds = await wk.InferenceSession.create(model, device=device), normal(2, 1, 6, WIDTH) * 3

    def transcribe(sound):
        return collect(session.generate(PROMPT, 4, feeds={"sound": sound}))

    want = [await transcribe(sound) for sound in sounds]
    assert want[0] != want[1]
    array, tensor = sounds[0].copy(), device.tensor(sounds[0])
    for feed, write in [(array, partial(np.copyto, array)), (tensor, tensor.write)]:
        started = transcribe(feed)
        write(sounds[1])
        assert [await started, await transcribe(feed)] == want


@full_device
async def test_wrong_arguments_are_refused_at_once(device, llama):
    session = await wk.InferenceSession.create(llama, device=device)
    for options, message in [
        ({"prompt_ids": []}, "prompt_ids is empty"),
        ({"prompt_ids": [1, 100]}, "holds 100, but the model's vocabulary has the ids 0 to 99"),
        ({"prompt_ids": [-1]}, "holds -1"),
        ({"prompt_ids": "Hello"}, "not text"),
        ({"prompt_ids": [1.5]}, "integers"),
        ({"prompt_ids": np.array([PROMPT])}, r"one axis, but has the shape \[1, 7\]"),
        ({"max_new_tokens": -1}, "max_new_tokens must be a whole number"),
        ({"stop": ["</s>"]}, "stop must be"),
        ({"temperature": float("nan")}, "temperature must be a number"),
        ({"top_p": 1.5}, "top_p must be a number from 0 to 1"),
        ({"top_k": 0.5}, "top_k must be"),
        ({"repetition_penalty": 0}, "repetition_penalty must be"),
        ({"feeds": {"attention_mask": [[1]]}}, "leave that out"),
        ({"feeds": {"sound": [1.0]}}, "no input 'sound'"),
    ]:
        with pytest.raises(wk.CallError, match=message):
            session.generate(**{"prompt_ids": PROMPT, "max_new_tokens": 1} | options)
    assert await collect(session.generate(PROMPT, 0, stop=None)) == []


@pytest.fixture
def graph(request):
    return make_model("y = Neg(x)  present = Neg(past)  z = Abs(x)", *request.param).SerializeToString()


@full_device
@pytest.mark.parametrize(
    "graph, message",
    [
        (("float[2] x, float[2] past", "y"), "needs a cache: inputs such as .* but has 'x' and 'past'"),
        (("float[2] x, float[2] past", "y, present"), "an input of integers .* but has 'x'"),
        (("int32[1, 2] x, float[2] past", "y, z, present"), "an output named 'logits'.* but has 'y' and 'z'"),
        (("int32[1, 2] x, float[a, b, c] past", "y, present"), "'past' must fix every size but"),
        (("int32[1, 8] x, float[1, n] past", "y, present"), r"'x' must be \(batch, tokens\), with no size fixed"),
    ],
    indirect=["graph"],
)
async def test_a_model_that_is_no_decoder_is_told_what_it_lacks(device, graph, message):
    session = await wk.InferenceSession.create(graph, device=device)
    with pytest.raises(wk.ModelError, match=message):
        session.generate([1], 1)


async def test_a_closed_session_or_a_lost_device_ends_the_stream_with_the_cause(averaging):
    async with watched_device() as (device, _):
        sessions = [await wk.InferenceSession.create(averaging, device=device) for _ in range(2)]
        streams = [session.generate(PROMPT, 20) for session in sessions]
        assert await anext(streams[0]) == await anext(streams[1])
        sessions[0].close()
        with pytest.raises(wk.CallError, match="the session is closed"):
            await collect(streams[0])
        device.gpu_device.destroy()
        with pytest.raises(wk.DeviceError, match="lost"):
            await collect(streams[1])
        with pytest.raises(wk.DeviceError, match="lost"):
            await collect(sessions[1].generate(PROMPT, 2))
