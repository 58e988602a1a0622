"""What a user does with each kind of model. The same program runs on wgkernels and on desktop onnxruntime.

A program takes a session whose `run` is awaited, and gives the arrays to compare, by name.
"""

import numpy as np

from tests.models.feeds import cache_ports, decoder_steps

# "The capital of France is Paris. It", to SmolLM2.
TOKENS = np.int64([[504, 3575, 282, 4649, 314, 7042, 30, 657]])
PROMPT_LENGTH = 6
# The start of an English transcript, then " Hello,".
WHISPER_TOKENS = np.int64([[50258, 50259, 50359, 50363, 2425, 11]])
WHISPER_PROMPT_LENGTH = 4
WHISPER_HEADS, WHISPER_HEAD_SIZE, WHISPER_FRAMES = 6, 64, 1500
CACHE_DTYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}


async def run_named(session, feeds):
    """Feeds that the model has no input for are left out."""
    outputs = await session.run(None, {port.name: feeds[port.name] for port in session.get_inputs()})
    return dict(zip([port.name for port in session.get_outputs()], outputs, strict=True))


def labelled(outputs, step):
    return {f"{name} of run {step}": array for name, array in outputs.items()}


async def run_each(session, all_feeds):
    results = {}
    for step, feeds in enumerate(all_feeds):
        results |= labelled(await run_named(session, feeds), step)
    return results


async def decode(session, heads, head_size):
    """The tokens are fixed, so that rounding cannot lead to another text."""
    types, results = {port.name: port.type for port in session.get_inputs()}, {}
    carried = cache_ports(types)
    cache = {name: np.zeros((1, heads, 0, head_size), CACHE_DTYPES[types[name]]) for name in carried.values()}
    for step, feeds in enumerate(decoder_steps(TOKENS, PROMPT_LENGTH, types)):
        outputs = await run_named(session, feeds | cache)
        cache = {past: outputs[present] for present, past in carried.items()}
        results |= labelled(outputs, step)
    return results


async def transcribe(session, past_length):
    """For each of Whisper's three decoders. One that cannot take an empty cache starts with one of `past_length`."""
    names, random, results = [port.name for port in session.get_inputs()], np.random.default_rng(0), {}

    def seeded_cache(name):
        length = WHISPER_FRAMES if past_length and ".encoder." in name else past_length
        return random.standard_normal((1, WHISPER_HEADS, length, WHISPER_HEAD_SIZE), np.float32)

    carried = cache_ports(names)
    state = {name: seeded_cache(name) for name in carried.values()}
    sound = (1, WHISPER_FRAMES, WHISPER_HEADS * WHISPER_HEAD_SIZE)
    state["encoder_hidden_states"] = random.standard_normal(sound, np.float32)
    for step, feeds in enumerate(decoder_steps(WHISPER_TOKENS, 1 if past_length else WHISPER_PROMPT_LENGTH, names)):
        outputs = await run_named(session, feeds | state | {"use_cache_branch": np.array([step > 0])})
        # After the first run, the merged decoder gives empty stand-ins for the encoder's keys and values.
        state |= {past: outputs[present] for present, past in carried.items() if np.size(outputs.get(present, []))}
        results |= labelled(outputs, step)
    return results


async def chat(session, turns, count, feeds):
    """For wgkernels alone. Gives the whole text: each turn, and the tokens that answer it."""
    text = []
    for turn in turns:
        text += turn
        text += [token async for token in session.generate(text, count, feeds=feeds)]
    return text


async def in_browser(url, default_limits, program):
    import wgkernels as wk

    device = await wk.request_device(default_limits=default_limits)
    return await program(await wk.InferenceSession.create(url, device=device))
