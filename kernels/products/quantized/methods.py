"""Every method reads the weights where they lie, so a model holds them once."""

from __future__ import annotations

from dataclasses import dataclass

from kernels.compose import (
    Derive,
    Form,
    Pass,
    Scratch,
    Storage,
    Uniform,
    Variant,
    i32,
    merged,
    read,
    u32,
    workgroups,
    write,
)
from kernels.products.blocks import at_most, count_blocks, split_k
from kernels.products.costs import DENSE
from kernels.products.product import WHOLE_PIECE, Operands, Product
from kernels.products.tiled import tiled_blocks

ZERO_STRIDE = u32(zeroStride="1 if present.b_zero_point and numel(shapes.b_zero_point) != 1 else 0")

_ROW_BYTES = Scratch("row_bytes", "uint32", "gemmM * gemmK")
_ROW_TERMS = Scratch("row_terms", "int32", "[gemmM, 2]")
_COLUMN_TERMS = Scratch("column_terms", "int32", "[gemmN, 2]")


@dataclass(frozen=True)
class Left:
    """A and its zero point: ports, or what earlier passes have written."""

    values: str | Scratch = "A"
    zero_point: str | Scratch = "a_zero_point"


def _zero_point(source: str | Scratch, name: str, form: Form) -> list[Storage]:
    return [] if source in form.absent else [read(source, name, element="i32")]


def less_zero_points(left: Left, form: Form) -> Operands:
    """For `thin` and `tiled`: a zero point comes off each value as it is read."""
    return Operands(
        bindings=[
            read(left.values, "a", element="$aElement"),
            read("B", "b", element="$bElement"),
            *_zero_point(left.zero_point, "a_zero_point", form),
            *_zero_point("b_zero_point", "b_zero_point", form),
        ],
        derive={
            "wholePiece": WHOLE_PIECE,
            "aElement": "'vec4i' if wideA else 'i32'",
            "bElement": "'u32' if packedWeights else 'vec4i' if wideB else 'i32'",
        },
    )


def by_strips(id: str, product: Product, operands: Operands) -> Variant:
    """For packed weights. It binds the operands of `less_zero_points`, as other types."""
    strips: Derive = {
        "aElement": "'vec4i'",
        "bElement": "'vec4u'",
        "blockM": 1,
        "blockN": "tunables.BLOCK_N or 128",
        "lanes": "tunables.LANES or 4096 // blockN",
        "depthEach": 8,
        "blockK": "lanes * depthEach",
        "oneBlockRow": True,
    }
    return Variant(
        id,
        description="One row by many weights, which are read 16 at a time.",
        priority=300,
        when=[*product.when, "gemmM == 1 and not batched and aAlongK and wideA and not bAlongK and gemmN % 16 == 0"],
        demote_when=["gemmN * gemmK < 125000 * cores"],
        derive=merged(strips, count_blocks(), split_k(at_most("mostSlices", "4 * cores // max(1, blocks)"))),
        steps=product.steps("products/quantized/strips.wgsl.jinja", operands),
    )


def by_dots(id: str, product: Product, left: Left, form: Form) -> Variant:
    """For packed weights. K counts words of four bytes, and a row of A is padded with zeros to whole pieces."""
    shift = "128 if tensorDtypes.A != 'int8' else 0"
    pack_rows = Pass(
        name="pack_rows",
        shader="products/quantized/pack-rows.wgsl.jinja",
        bindings=[
            read(left.values, "a", element="i32"),
            *_zero_point(left.zero_point, "a_zero_point", form),
            write(_ROW_BYTES),
            write(_ROW_TERMS, element="vec2i"),
            Uniform([*u32("depth", rows="gemmM", words="gemmK"), *i32(shift=shift)]),
        ],
        dispatch=workgroups("gemmM"),
    )
    sum_columns = Pass(
        name="sum_columns",
        shader="products/quantized/sum-columns.wgsl.jinja",
        bindings=[
            read("B", "b", element="u32"),
            *_zero_point("b_zero_point", "b_zero_point", form),
            write(_COLUMN_TERMS, element="vec4i"),
            Uniform([*u32("depth", quads="gemmN / 4"), *ZERO_STRIDE]),
        ],
        dispatch=workgroups("ceilDiv(gemmN, 64)"),
    )
    operands = Operands(
        bindings=[
            read(_ROW_BYTES, element="vec4u"),
            read("B", "b", element="u32"),
            read(_ROW_TERMS, element="vec2i"),
            read(_COLUMN_TERMS, element="vec4i"),
        ]
    )
    in_words: Derive = {"pieceSize": 4, "gemmK": "ceilDiv(depth, 16) * 4", "mostSlices": 1}
    multiply = product.multiply("products/quantized/dots.wgsl.jinja", operands)
    return Variant(
        id,
        description="Packed dot products of four bytes, with the zero points taken off the sums.",
        priority=100,
        when=[*product.when, "hasDots", "not batched and aAlongK and not bAlongK and wideB and gemmK > 0"],
        demote_when=["brief or not fastDots"],
        derive=merged(in_words, tiled_blocks(DENSE), split_k("1")),
        steps=[sum_columns, *product.before, pack_rows, multiply, *product.after],
    )
