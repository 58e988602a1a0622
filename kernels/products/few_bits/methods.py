"""Each method unpacks the weights as it reads them, `perElement` at a time."""

from __future__ import annotations

from dataclasses import replace

from kernels.compose import (
    Derive,
    Form,
    Pass,
    Rule,
    Uniform,
    Variant,
    fault_log,
    merged,
    read,
    threads,
    u32,
    write,
)
from kernels.products.blocks import WHOLE_K, count_blocks
from kernels.products.costs import FEW_BITS, FEW_BITS_ON_MATRICES
from kernels.products.dense import both, in_place, padded
from kernels.products.epilogue import Epilogue, per_column
from kernels.products.estimates import choose_tile
from kernels.products.on_matrices import CANNOT_STAGE, SPAN, MatrixTile, on_matrices
from kernels.products.product import Operands, Product, product_parts
from kernels.products.tiled import tiled

BIASED = Epilogue("sum + bias", terms={"bias": per_column("bias", optional=True)})
PARTS = product_parts(operands="products/few_bits/operands.wgsl.jinja", finish="products/finish.wgsl.jinja")

# A block unpacks its part of B anew, so none is wider than it is tall.
_MATRIX_TILES = {
    "small": MatrixTile(block=(2, 2), per_subgroup=(1, 1), depth=4),
    "medium": MatrixTile(block=(4, 4), per_subgroup=(2, 2), depth=4),
    "tall": MatrixTile(block=(8, 4), per_subgroup=(4, 2), depth=2),
    "large": MatrixTile(block=(8, 8), per_subgroup=(4, 4), depth=2),
}
_BRIEF = Rule(when="brief", why="One shader serves all brief products.", use=_MATRIX_TILES["small"])

_TEAMS: Derive = {
    "busyLanes": "tunables.LANES or max(min(cores * 4096 / gemmN, 64), 16)",
    "lanes": "min(pow2ceil(busyLanes), pow2ceil(gemmK / perElement), 256)",
    "blockN": "1024 / lanes",
    "oneBlockRow": "blockM < 4 and gemmM <= blockM",
    "raggedK": "gemmK % perElement != 0",
}


_CHECK_BLOCKS = Pass(
    name="check_blocks",
    shader="products/few_bits/check-blocks.wgsl.jinja",
    bindings=[
        read("g_idx"),
        write(fault_log("g_idx holds $value, but a column has $limit blocks."), element="atomic<i32>"),
        Uniform(u32(K="gemmK", blocks="scalesAcross")),
    ],
    dispatch=threads("gemmK", 256),
)


def _weights(form: Form, per_element: str) -> Operands:
    further = [read(port) for port in ("zero_points", "g_idx") if port in form]
    return Operands(
        bindings=[read("B", "b", element="$bElement"), read("scales"), *further],
        derive={
            "perElement": per_element,
            "bElement": "['u32', 'vec2u', 'vec4u'][log2ceil(perElement * bits / 32)]",
        },
    )


def in_teams(form: Form, *, rows: str) -> Operands:
    """What few-rows.wgsl.jinja needs for blocks of so many rows."""
    operands = both(in_place("a"), _weights(form, "min(128 / bits, scaleSpan)"))
    sizes = {"pieceSize": "8 if dtypes.T == 'f16' and gemmK % 8 == 0 else 4", "blockM": rows}
    return replace(operands, derive=merged(sizes, operands.derive, _TEAMS, count_blocks(), WHOLE_K))


def multiply_in_teams(product: Product, operands: Operands) -> Pass:
    return product.multiply("products/few_bits/few-rows.wgsl.jinja", operands)


def few_rows(id: str, product: Product, form: Form) -> Variant:
    operands = in_teams(form, rows="tunables.BLOCK_M or min(pow2ceil(gemmM), 4)")
    return Variant(
        id,
        description="Few rows, so that the time is that of reading and unpacking B once.",
        priority=200,
        when=[*product.when, "gemmM <= thinRows"],
        demote_when=["matrix is not none and gemmM > 8"],
        derive=operands.derive,
        steps=[multiply_in_teams(product, operands)],
    )


def unpacked_on_matrices(id: str, product: Product, form: Form) -> Variant:
    operands = both(padded("a"), _weights(form, "max(32 / bits, pieceSize)"))
    tile = choose_tile([CANNOT_STAGE, _BRIEF], _MATRIX_TILES, FEW_BITS_ON_MATRICES, SPAN)
    return on_matrices(id, product, operands, tile, leaves_edge=False)


def unpacked_tiles(id: str, product: Product, form: Form) -> Variant:
    if "g_idx" in form:
        product = replace(product, before=[_CHECK_BLOCKS])
    return tiled(id, product, both(in_place("a"), _weights(form, "32 / bits")), FEW_BITS)
