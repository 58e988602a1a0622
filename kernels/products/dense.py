"""Operands that lie in memory as matrices. The sides are `a` and `b`, from the ports A and B.

A side's lines are its runs in memory: `aLength` values that go along K if `aAlongK`, and else along the rows.
"""

from __future__ import annotations

from typing import Literal

from kernels.compose import Derive, Pass, Scratch, Storage, Uniform, merged, read, threads, u32, write
from kernels.products.product import WHOLE_PIECE, Operands

Side = Literal["a", "b"]

_EXTENTS = {"a": "gemmM", "b": "gemmN"}


def lines_of(side: Side) -> Derive:
    """For the operator's derives. A `wide` side can be read a piece at a time."""
    return {
        f"{side}Length": f"gemmK if {side}AlongK else {_EXTENTS[side]}",
        f"wide{side.upper()}": f"{side}Length % 4 == 0",
    }


def both(a: Operands, b: Operands) -> Operands:
    return Operands(
        bindings=[*a.bindings, *b.bindings],
        derive=merged({"wholePiece": WHOLE_PIECE}, a.derive, b.derive),
        copies=[*a.copies, *b.copies],
    )


def in_place(side: Side) -> Operands:
    """Read where it lies, a piece at a time if it is wide."""
    return Operands(
        bindings=[read(side.upper(), side, element=f"${side}Element")],
        derive={
            f"{side}Element": f"wholePiece if wide{side.upper()} else dtypes.T",
            f"{side}Stride": f"ceilDiv({side}Length, pieceSize)",
        },
    )


def padded(side: Side) -> Operands:
    """Always read a piece at a time: from a copy, if its lines are not whole pieces."""
    port, length, needed = side.upper(), f"{side}Length", f"pad{side.upper()}"
    lines, quads = f"matrices{port} * {_EXTENTS[side]} * gemmK / {length}", f"{side}Stride * pieceSize / 4"
    copy = Scratch(f"padded_{side}", "uint32", f"{lines} * {quads} * dtypeBytes(dtypes.T) if {needed} else 0")
    whole_cache_lines = f"ceilDiv({length}, 8 * pieceSize) * 8"
    pad = Pass(
        name=f"pad_{side}",
        shader="products/pad-lines.wgsl.jinja",
        bindings=[
            read(port, "source"),
            write(copy, "padded", element="$quad"),
            Uniform(u32(lines=lines, length=length, quadsAcross=quads)),
        ],
        dispatch=threads(f"ceilDiv({lines} * {quads}, 4) if {needed} else 0", 256),
    )
    return Operands(
        bindings=pieces_of(port, side, copy),
        derive={
            needed: f"{length} % pieceSize != 0",
            f"{side}Stride": f"{whole_cache_lines} if {needed} and {length} > 512 else ceilDiv({length}, pieceSize)",
        },
        copies=[pad],
    )


def pieces_of(source: str | Scratch, side: Side, copy: Scratch) -> list[Storage]:
    """A side and its copy, of which matrix.wgsl.jinja reads one."""
    return [read(source, side, element="$wholePiece"), read(copy, element="$wholePiece")]
