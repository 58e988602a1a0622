"""Integers of 4 or 2 bits have no dtype: an int8 or a uint8 holds each, and the attribute `bits` asks for them."""

from __future__ import annotations

from kernels.compose import Check, Derive, integer
from kernels.elementwise.formulas import has_dtype

BITS = {"bits": integer(0, values=[0, 2, 4])}


def holds_bits(port: str) -> Check:
    return Check(
        f"not attrs.bits or {has_dtype(port, 'int8', 'uint8')}",
        f"bits needs an output of int8 or uint8, but it is `tensorDtypes.{port}`",
    )


def integer_range(port: str, bits: str = "0") -> Derive:
    """`least` and `greatest`, of a port of 8-bit or 16-bit integers, or of so many `bits` of them if that is not 0."""
    return {
        "levels": f"pow(2, {bits} or (8 if {has_dtype(port, 'int8', 'uint8')} else 16))",
        "least": f"-levels / 2 if {has_dtype(port, 'int8', 'int16')} else 0",
        "greatest": "least + levels - 1",
    }
