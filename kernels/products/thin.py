"""The method for few rows or few columns, whose time is that of reading the other operand once.

A team of `lanes` threads shares the K of a few sums. See gemm-thin.wgsl.jinja. Where B runs along N, a block reads a
strip of it, and narrow strips fill the cores without the pass that adds up slices.
"""

from __future__ import annotations

from kernels.compose import Derive, Rule, Variant, first_match, merged
from kernels.products.blocks import at_most, count_blocks, split_k
from kernels.products.product import Operands, Product

_LARGE_B = "gemmN * gemmK >= 1000000"

_TEAMS: Derive = {
    "tall": "gemmM > 16",
    "readsStrips": "not (bAlongK or tall)",
    "columns": "4 if bAlongK else pieceSize",
    "rowsAtOnce": f"min(pow2ceil(gemmM), 8 if {_LARGE_B} else 2)",
    "allColumns": "products * ceilDiv(gemmM, rowsAtOnce) * gemmN",
    "wideStrips": "readsStrips and gemmK >= 3072 and gemmN >= 16 * cores"
    " and gemmK * gemmN * dtypeBytes(dtypes.T) >= 400000 * cores",
}

_STRIP_WIDTHS = [
    Rule(
        when="wideStrips",
        why="A deep B that no cache holds is worth splitting K for, since wide strips read it in longer runs.",
        use="32 * pieceSize",
    ),
    Rule(why="One strip for each core.", use="min(max(pow2ceil(allColumns / cores), 16), 8 * pieceSize)"),
]

_FEW_DEEP_STRIPS = "gemmK >= 1024 and stripWidth >= 4 * pieceSize and stripLoad <= (2 if rowsAtOnce <= 2 else 1)"
_FITS_512_THREADS = "sharedBytes >= 32768 and device.limits.maxComputeInvocationsPerWorkgroup >= 512"

_THREADS = [
    Rule(when="wideStrips", why="Slices of K already fill the cores.", use=256),
    Rule(
        when=f"{_FEW_DEEP_STRIPS} and {_FITS_512_THREADS}",
        why="A core has only one or two deep strips, so each needs more loads on their way.",
        use=512,
    ),
    Rule(when="stripLoad > 2 and rowsAtOnce > 2", why="Smaller blocks let a core hold more at once.", use=128),
    Rule(why="The most that every device allows.", use=256),
]

_LANES = [
    Rule(when="readsStrips", why="The threads that the strip's width leaves.", use="threads * columns / stripWidth"),
    Rule(
        when="rowsAtOnce > 2 and not tall",
        why="With more than two rows a core holds two blocks, and the most lanes that keep to one round are best.",
        use="max(pow2ceil(floor(cores * 2048 / allColumns) + 1) / 2, 32)",
    ),
    Rule(
        why="Enough threads to keep the memory busy.",
        use="max(pow2ceil(cores * (4096 if pieceSize == 8 else 16384)"
        " / (products * max(gemmM, gemmN) * min(gemmM, gemmN, 4))), 32)",
    ),
]

_BLOCKS = merged(
    _TEAMS,
    {
        "stripWidth": first_match(*_STRIP_WIDTHS),
        "stripLoad": "products * gemmN / (cores * stripWidth)",
        "threads": f"({first_match(*_THREADS)}) if readsStrips else 256",
        "lanes": f"tunables.LANES or min({first_match(*_LANES)}, threads, pow2ceil(gemmK / pieceSize))",
        "blockM": "tunables.BLOCK_M or (threads / lanes if tall else rowsAtOnce)",
        "blockN": "columns if tall else tunables.BLOCK_N or threads / lanes * columns",
        "oneBlockRow": "gemmM <= blockM",
        "unroll": "max(1, min(ceilDiv(gemmK, lanes * pieceSize), 4 if tall else 4 / blockM)) if bAlongK else 1",
        "blockK": "unroll * lanes * pieceSize",
    },
    count_blocks(),
    split_k(
        at_most(
            "mostSlices if bAlongK or wideStrips or gemmK > 4096 else 1",
            "floor((2 if wideStrips else 1) * cores / blocks)",
        )
    ),
)


def thin(
    id: str,
    product: Product,
    operands: Operands,
    *,
    piece_size: str = "4",
    matrices: str = "false",
    most_rows: str = "thinRows",
) -> Variant:
    """Where `matrices` holds, subgroup matrices take over at fewer rows."""
    return Variant(
        id,
        description="Few rows or columns, so that the time is that of reading the other operand once.",
        priority=200,
        when=[*product.when, f"gemmN <= 4 or gemmM <= {most_rows}", "aAlongK"],
        demote_when=[
            "brief and min(gemmM, gemmN) > 4",
            f"{_LARGE_B} and min(gemmM, gemmN) > (4 if {matrices} else 16 if bAlongK else 8)",
        ],
        derive=merged({"pieceSize": piece_size}, operands.derive, _BLOCKS),
        steps=product.steps("products/thin.wgsl.jinja", operands),
    )
