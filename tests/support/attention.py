"""Attention and rotary embedding in NumPy's float64, on arrays of (batch, heads, tokens, channels)."""

import numpy as np

from tests.support.arrays import f64


def by_head(array, heads):
    return array.reshape(*array.shape[:2], heads, -1).swapaxes(1, 2)


def by_token(array):
    return array.swapaxes(1, 2).reshape(array.shape[0], array.shape[2], -1)


def attend(query, key, value, added=0, *, scale=None, softcap=None):
    key, value = (np.repeat(f64(array), query.shape[1] // key.shape[1], axis=1) for array in (key, value))
    scores = f64(query) @ key.swapaxes(2, 3) * (scale or query.shape[3] ** -0.5)
    scores = (softcap * np.tanh(scores / softcap) if softcap else scores) + added
    weights = np.exp(scores - np.maximum(scores.max(axis=3, keepdims=True), np.finfo(np.float64).min))
    totals = weights.sum(axis=3, keepdims=True)
    return weights @ value / np.where(totals == 0, 1, totals)


def caches(positions, pairs, dtype=np.float32):
    angles = np.outer(np.arange(positions), 100.0 ** -(np.arange(pairs) / pairs))
    return {"cos_cache": np.cos(angles).astype(dtype), "sin_cache": np.sin(angles).astype(dtype)}


def rotate(array, cosines, sines, positions, interleaved=False):
    pairs = cosines.shape[-1]
    first = np.arange(pairs) * (2 if interleaved else 1)
    second = first + (1 if interleaved else pairs)
    result = np.array(array, np.float64)
    turned = (result[..., first] + 1j * result[..., second]) * (f64(cosines) + 1j * f64(sines))[positions][:, None]
    result[..., first], result[..., second] = turned.real, turned.imag
    return result
