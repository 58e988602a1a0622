"""Functions of numbers that may be traced. Python's own would guard or pin."""

from __future__ import annotations

import math
import struct

from wgkernels.tracing.numbers import Number, are_integers, bounds_of, divide_up, example_of, pinned, record, simplest

_LARGEST_FLOAT32 = 2.0**128 - 2.0**104


def minimum(a: Number, b: Number) -> Number:
    a, b = simplest(a), simplest(b)
    (low, high), (other_low, other_high) = bounds_of(a), bounds_of(b)
    if a is b or high <= other_low or other_high <= low:
        return a if high <= other_low else b
    bounds = min(low, other_low), min(high, other_high)
    return record("min({}, {})", *_alike(a, b, min(example_of(a), example_of(b))), bounds)


def maximum(a: Number, b: Number) -> Number:
    a, b = simplest(a), simplest(b)
    (low, high), (other_low, other_high) = bounds_of(a), bounds_of(b)
    if a is b or high <= other_low or other_high <= low:
        return b if high <= other_low else a
    bounds = max(low, other_low), max(high, other_high)
    return record("max({}, {})", *_alike(a, b, max(example_of(a), example_of(b))), bounds)


def _alike(a: Number, b: Number, example: float) -> tuple[tuple[Number, Number], float]:
    """A step has one type, whichever operand wins."""
    return ((a, b), example) if are_integers(a, b) else ((a * 1.0, b * 1.0), float(example))


def ceil_div(a: Number, b: Number) -> Number:
    """Of two integers."""
    return divide_up(simplest(a), simplest(b))


def bit_length(count: Number) -> Number:
    return record("int.bit_length({})", (simplest(count),), example_of(count).bit_length(), (0, math.inf))


def power_of_two(exponent: Number) -> Number:
    if not 0 <= exponent < 64:
        return 2 ** pinned(exponent)
    return record("1 << {}", (simplest(exponent),), 1 << example_of(exponent), (1, 2**63))


def square_root(number: Number) -> Number:
    return record("sqrt({})", (simplest(number),), math.sqrt(example_of(number))) if number >= 0 else math.nan


def to_float32(number: Number) -> Number:
    """The nearest value that float32 holds."""
    if not -_LARGEST_FLOAT32 <= number <= _LARGEST_FLOAT32:
        return pinned(number) * math.inf
    return record("round_to_float32({})", (simplest(number),), round_to_float32(example_of(number)))


def round_to_float32(number: float) -> float:
    rounded: float = struct.unpack("f", struct.pack("f", number))[0]
    return rounded
