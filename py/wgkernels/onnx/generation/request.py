"""Checks what a caller passes to `generate`."""

from __future__ import annotations

import operator
import random
from collections.abc import Iterable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from wgkernels.errors import CallError

# A manifest's numbers are doubles.
_SEEDS = 2**53
_LARGEST_SETTING = 1e30


class Sampling(NamedTuple):
    """The attributes of wgkernels.NextToken."""

    temperature: float
    top_k: int
    top_p: float
    repetition_penalty: float
    seed: int


class Request(NamedTuple):
    prompt: list[int]
    max_new_tokens: int
    stop: frozenset[int]
    sampling: Sampling


def checked_request(prompt_ids: Any, max_new_tokens: Any, stop: Any, sampling: Sampling) -> Request:
    prompt = _ids(prompt_ids, "prompt_ids")
    if not prompt:
        raise CallError("prompt_ids is empty, but the model needs a token to start from, such as its BOS token.")
    stop = [] if stop is None else _ids(stop if isinstance(stop, Iterable) else [stop], "stop")
    return Request(prompt, _count(max_new_tokens, "max_new_tokens"), frozenset(stop), sampling)


def checked_sampling(temperature: Any, top_k: Any, top_p: Any, repetition_penalty: Any, seed: Any) -> Sampling:
    """None leaves a setting out. A greedy call has no seed, so that all such calls are planned as one."""
    temperature = _real(temperature, "temperature", 0, least=0)
    seed = random.SystemRandom().randrange(_SEEDS) if seed is None else _count(seed, "seed") % _SEEDS
    return Sampling(
        temperature,
        top_k=0 if top_k is None else min(_count(top_k, "top_k"), 2**31 - 1),
        top_p=_real(top_p, "top_p", 1, least=0, most=1),
        repetition_penalty=_real(repetition_penalty, "repetition_penalty", 1, least=1 / _LARGEST_SETTING),
        seed=seed if temperature else 0,
    )


def _ids(given: Any, what: str) -> list[int]:
    if isinstance(given, np.ndarray) and given.ndim != 1:
        raise CallError(f"{what} must be one sequence, with one axis, but has the shape {list(given.shape)}.")
    if isinstance(given, str | bytes):
        raise CallError(f"{what} must be token ids, not text. A tokenizer makes them.")
    try:
        return list(map(operator.index, given))
    except TypeError:
        raise CallError(f"{what} must be a list or an array of integers, not {given!r:.80}.") from None


def _count(given: Any, what: str) -> int:
    if not isinstance(given, int | np.integer) or given < 0:
        raise CallError(f"{what} must be a whole number, 0 or more, not {given!r:.80}.")
    return int(given)


def _real(given: Any, what: str, default: float, *, least: float, most: float = _LARGEST_SETTING) -> float:
    if given is not None and not (isinstance(given, Real) and least <= float(given) <= most):
        raise CallError(f"{what} must be a number from {least:g} to {most:g}, not {given!r:.80}.")
    return float(default if given is None else given)
