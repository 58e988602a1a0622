"""Integers of 2 and 4 bits, which share bytes, lowest bits first."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from wgkernels.arrays import Array


class Narrow(NamedTuple):
    bits: int
    held_as: str
    """The dtype of an array with one in each element."""


NARROW = {f"{sign}int{bits}": Narrow(bits, f"{sign}int8") for sign in ("", "u") for bits in (2, 4)}


def bits_of(dtype: str) -> int:
    """Of int8, uint8 or a narrower dtype."""
    return NARROW[dtype].bits if dtype in NARROW else 8


def unpacked(dtype: str, shape: tuple[int, ...], octets: Array) -> Array:
    bits, held_as = NARROW[dtype]
    at_the_top = octets[:, None] << np.arange(8 - bits, -1, -bits, dtype=np.uint8)
    values: Array = at_the_top.view(held_as) >> 8 - bits
    return values.ravel()[: np.prod(shape, dtype=int)].reshape(shape)


def as_levels(dtype: str, bits: int, values: Array) -> Array:
    """Counts from the dtype's least value, and packs so many `bits` of each along the last axis."""
    levels: Array = np.add(values.view(np.uint8), dtype.startswith("int") * 2 ** (bits_of(dtype) - 1), order="C")
    if (per_byte := 8 // bits) == 1:
        return levels
    levels = np.pad(levels, [(0, 0)] * (levels.ndim - 1) + [(0, -levels.shape[-1] % per_byte)])
    packed: Array = np.bitwise_or.reduce([levels[..., at::per_byte] << at * bits for at in range(per_byte)])
    return packed
