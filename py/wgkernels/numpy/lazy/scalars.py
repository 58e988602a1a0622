"""Python's numbers as the words of an element. As words, NaN equals itself and -0.0 differs from 0.0."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from struct import Struct
from typing import Any

import numpy as np

Words = tuple[int, ...]

_pack_float, _unpack_word = Struct("<f").pack, Struct("<I").unpack


def word_count(dtype: str) -> int:
    return 2 if dtype in ("int64", "complex64") else 1


@cache
def encoder(dtype: str) -> Callable[[Any], Words]:
    """It takes a number of the dtype's kind, or of a lower one."""
    if dtype == "bool":
        return lambda value: (1 if value else 0,)
    if dtype == "complex64":
        return lambda value: _float32(value.real) + _float32(value.imag)
    if dtype.startswith("float"):
        return _float32 if dtype == "float32" else _float16
    least, greatest, count = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max), word_count(dtype)

    def encode(value: int) -> Words:
        if not least <= value <= greatest:
            raise OverflowError(f"Python integer {value} out of bounds for {dtype}")
        return (value & 0xFFFFFFFF, value >> 32 & 0xFFFFFFFF)[:count]

    return encode


def _float32(value: float) -> Words:
    try:
        return _unpack_word(_pack_float(value))
    except OverflowError:
        return _unpack_word(_pack_float(math.copysign(math.inf, value)))


def _float16(value: float) -> Words:
    with np.errstate(over="ignore"):
        return _float32(float(np.float16(value)))
