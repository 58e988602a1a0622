"""Each method unpacks the weights as it reads them, `perElement` at a time."""

from __future__ import annotations

from dataclasses import replace

from kernels.compose import (
    Derive,
    Form,
    Pass,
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
from kernels.products.dense import both, in_place, padded
from kernels.products.epilogue import Epilogue, per_column
from kernels.products.on_matrices import on_matrices
from kernels.products.product import Operands, Product, product_parts
from kernels.products.tiled import tiled

BIASED = Epilogue("sum + bias", terms={"bias": per_column("bias", optional=True)})
PARTS = product_parts(operands="products/few_bits/operands.wgsl.jinja", finish="products/finish.wgsl.jinja")

# A block unpacks its part of B anew, so blocks are tall.
_TALL_BLOCKS: Derive = {
    "tall": "plannedM > 4 * matrix.M and sharedBytes >= 32768",
    "tileM": "tunables.TILE_M or (4 if tall else 2 if plannedM > matrix.M else 1) * matrix.M",
    "tileN": "tunables.TILE_N or 2 * matrix.N",
    "blockM": "tunables.BLOCK_M or (2 if plannedM > tileM else 1) * tileM",
    "blockN": "tunables.BLOCK_N or (2 if blockM > tileM else 4) * tileN",
    "blockK": "tunables.BLOCK_K or (4 if sharedBytes >= 32768 and not tall else 2) * matrix.K",
}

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
    return on_matrices(id, product, operands, sizes=_TALL_BLOCKS)


def unpacked_tiles(id: str, product: Product, form: Form) -> Variant:
    if "g_idx" in form:
        product = replace(product, before=[_CHECK_BLOCKS])
    return tiled(id, product, both(in_place("a"), _weights(form, "32 / bits")))
