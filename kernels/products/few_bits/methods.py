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
    workgroups,
    write,
)
from kernels.products.blocks import WHOLE_K, count_blocks
from kernels.products.dense import both, in_place, padded
from kernels.products.on_matrices import on_matrices
from kernels.products.product import Operands, Product
from kernels.products.tiled import tiled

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
    "blockM": "tunables.BLOCK_M or min(pow2ceil(gemmM), 4)",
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


def few_rows(id: str, product: Product, form: Form) -> Variant:
    operands = both(in_place("a"), _weights(form, "min(128 / bits, scaleSpan)"))
    piece_size = "8 if dtypes.T == 'f16' and gemmK % 8 == 0 else 4"
    return Variant(
        id,
        description="Few rows, so that the time is that of reading and unpacking B once.",
        priority=200,
        when=[*product.when, "gemmM <= 16"],
        demote_when=["gemmM > (4 if brief else 16 if matrix is none else 8)"],
        derive=merged({"pieceSize": piece_size}, operands.derive, _TEAMS, count_blocks(), WHOLE_K),
        steps=[
            Pass(
                name="multiply",
                shader="products/few_bits/few-rows.wgsl.jinja",
                bindings=[*operands.bindings, *product.results, product.params],
                dispatch=workgroups("blocks"),
            )
        ],
    )


def unpacked_on_matrices(id: str, product: Product, form: Form) -> Variant:
    operands = both(padded("a"), _weights(form, "max(32 / bits, pieceSize)"))
    return on_matrices(id, product, operands, sizes=_TALL_BLOCKS)


def unpacked_tiles(id: str, product: Product, form: Form) -> Variant:
    if "g_idx" in form:
        product = replace(product, before=[_CHECK_BLOCKS])
    return tiled(id, product, both(in_place("a"), _weights(form, "32 / bits")))
