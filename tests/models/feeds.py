"""Inputs for real models. Pyodide imports this too."""

import numpy as np

PIPER_PHONEMES = 130


def decoder_steps(tokens, prompt_length, input_names):
    """The feeds for the prompt and then for each further token, without the cache."""
    ends = range(prompt_length, tokens.shape[1] + 1)
    for start, end in zip([0, *ends], ends, strict=False):
        feeds = {
            "input_ids": tokens[:, start:end],
            "attention_mask": np.ones((1, end), np.int64),
            "position_ids": np.arange(start, end, dtype=np.int64)[None],
        }
        yield {name: array for name, array in feeds.items() if name in input_names}


def cache_ports(input_names):
    """Maps each output that holds a cache to the input that it becomes."""
    return {name.replace("past_key_values", "present"): name for name in input_names if name.startswith("past_")}


def whisper_feeds():
    return {"input_features": np.random.default_rng(0).random((1, 80, 3000), np.float32) * 2 - 1}


def piper_feeds(length, stretch=1):
    """The scales of its two noises are zero, so that the result can be checked."""
    phonemes = np.random.default_rng(0).integers(0, PIPER_PHONEMES, (1, length), np.int64)
    return {"input": phonemes, "input_lengths": np.int64([length]), "scales": np.float32([0, stretch, 0])}


def dinov2_feeds(height, width):
    return {"pixel_values": np.random.default_rng(0).standard_normal((1, 3, height, width), np.float32)}


def kokoro_feeds(voice_file):
    """It says "hello world". A voice has a style for each number of phonemes."""
    phonemes = [50, 83, 54, 156, 57, 135, 16, 65, 156, 87, 158, 54, 46]
    style = np.fromfile(voice_file, np.float32).reshape(-1, 1, 256)[len(phonemes)]
    return {"input_ids": np.int64([[0, *phonemes, 0]]), "style": style, "speed": np.float32([1])}
