"""The method on subgroup matrices. See gemm-matrix.wgsl.jinja.

Sizes here count matrices, such as 16 by 16, rather than values.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kernels.compose import Derive, Expression, Requires, Rule, Step, Variant, merged, only_if, workgroups
from kernels.compose.matrices import MATRIX_FEATURES, MATRIX_SUPPORT, best_matrix, matrices_work
from kernels.products.blocks import busy_slices, count_blocks, split_k
from kernels.products.costs import Costs
from kernels.products.estimates import Tiling, choose_tile
from kernels.products.product import Operands, Product

FLOAT_MATRIX = merged(MATRIX_SUPPORT, {"matrix": best_matrix(("$dtypes.T", "f32"), ("f32", "f32"))})
"""For the operator's derives. Sums are in f32, and where the adapter has those only for f32, f16 is widened."""


@dataclass(frozen=True, kw_only=True)
class MatrixTile(Tiling):
    per_subgroup: tuple[int, int]
    depth: int
    """How much of K is staged in workgroup memory at once."""


SPAN = ("spanM", "spanN")
"""The extent that the blocks cover."""

_EXTENT: Derive = {"allM": "ceilDiv(plannedM, matrix.M)", "allN": "ceilDiv(plannedN, matrix.N)"}

_NO_EDGE: Derive = {"hasEdge": False, "spanM": "allM", "spanN": "allN", "coveredM": "gemmM", "coveredN": "gemmN"}

# One or two rows or columns past whole large blocks are left to a pass of small ones, where that saves a round.
_EDGE: Derive = {
    "wholeM": "(allM + 5) // 8",
    "wholeN": "(allN + 5) // 8",
    "rounds": "ceilDiv(wholeM * wholeN, cores)",
    "hasEdge": "not batched and rounds > 1 and rounds < ceilDiv(ceilDiv(allM, 8) * ceilDiv(allN, 8), cores)",
    "spanM": "min(allM, 8 * wholeM) if hasEdge else allM",
    "spanN": "min(allN, 8 * wholeN) if hasEdge else allN",
    "coveredM": "min(gemmM, spanM * matrix.M) if hasEdge else gemmM",
    "coveredN": "min(gemmN, spanN * matrix.N) if hasEdge else gemmN",
}

_SQUARE = MatrixTile(block=(4, 4), per_subgroup=(2, 2), depth=2, blocks_per_core=2)
CANNOT_STAGE = Rule(when="sharedBytes < 32768", why="The largest that fits the default workgroup memory.", use=_SQUARE)

_CANDIDATES = {
    "smallest": MatrixTile(block=(2, 2), per_subgroup=(1, 1), depth=4),
    "small": MatrixTile(block=(2, 4), per_subgroup=(1, 2), depth=4),
    "medium": MatrixTile(block=(4, 8), per_subgroup=(2, 4), depth=2),
    "wide": MatrixTile(block=(4, 12), per_subgroup=(2, 4), depth=2),
    "large": MatrixTile(block=(8, 8), per_subgroup=(4, 4), depth=2),
    "double": MatrixTile(block=(8, 16), per_subgroup=(4, 4), depth=2),
}
_NEEDS = {
    # WebGPU wants a workgroup with matrices to be a multiple of the largest subgroup, whatever size it pins.
    "wide": "not hasEdge and 6 * subgroupSize % device.adapterInfo.subgroupMaxSize == 0",
    "double": "sharedBytes >= 49152",
}

_RULES = [
    Rule(when="brief and sharedBytes >= 32768", why="One shader serves all brief products.", use=_CANDIDATES["small"]),
    Rule(
        when="spanM == 1 and (mostSlices > 1 or spanN >= 24 * cores) and not bAlongK",
        why="One row of matrices waits on B, which wide blocks read in longer runs.",
        # Two blocks a core gain up to 9% while B stays in the cache, but lose 13% to 39% once it does not.
        use=MatrixTile(block=(1, 8), per_subgroup=(1, 2), depth=2, blocks_per_core=3),
    ),
    Rule(
        when="spanM == 1",
        why="One row of matrices needs narrow blocks to fill the cores.",
        use=MatrixTile(block=(1, 4), per_subgroup=(1, 1), depth=4, blocks_per_core=3),
    ),
    Rule(
        when="spanM == 2 and spanN >= 5 * cores and sharedBytes >= 32768 and not bAlongK",
        why="Two rows by a very wide B wait on it too.",
        use=MatrixTile(block=(2, 8), per_subgroup=(1, 2), depth=2, blocks_per_core=3),
    ),
    Rule(
        when="spanN == 1",
        why="A wider block would sum columns that are not there.",
        use=MatrixTile(block=(4, 1), per_subgroup=(1, 1), depth=4, blocks_per_core=2),
    ),
    CANNOT_STAGE,
    Rule(
        when="(spanM <= 2 or spanN <= 4) and smallBlocks > 4 * cores",
        why="The largest that a narrow product fills.",
        use=_SQUARE,
    ),
]

_SIZES: Derive = {
    "tileM": "tunables.TILE_M or tile.per_subgroup[0] * matrix.M",
    "tileN": "tunables.TILE_N or tile.per_subgroup[1] * matrix.N",
    "blockM": "tunables.BLOCK_M or tile.block[0] * matrix.M",
    "blockN": "tunables.BLOCK_N or tile.block[1] * matrix.N",
    "blockK": "tunables.BLOCK_K or (tile.depth if gemmK > 2 * matrix.K else 2) * matrix.K",
}

_MOST_SLICES = "gemmK // 384 if gemmK >= 2048 and maySplit and not hasEdge else 1"
_BLOCK_COUNTS = count_blocks("coveredM", "coveredN")


def matrix_tile(costs: Costs, most_slices: Expression = _MOST_SLICES) -> Derive:
    """The choice for operands that need no unpacking."""
    return merged({"mostSlices": most_slices}, choose_tile(_RULES, _CANDIDATES, costs, SPAN, _NEEDS))


def matrix_blocks(tile: Derive, *, edge: bool = False, splits_k: bool = True) -> Derive:
    """The blocks and slices of a `tile`. With `edge`, they may leave some rows and columns to a further pass."""
    slices = f"1 if hasEdge else {busy_slices('spanM * matrix.M', 'spanN * matrix.N')}" if splits_k else "1"
    return merged(_EXTENT, _EDGE if edge else _NO_EDGE, tile, _SIZES, _BLOCK_COUNTS, split_k(slices))


# The time is that of writing the result, and plain tiles do that without a detour through workgroup memory.
_SHALLOW = "gemmK <= 24 and products * gemmM * gemmN >= 8192 * cores"


def matrix_variant(
    id: str, *, description: str, when: Sequence[str], demote_when: str, derive: Derive, steps: Sequence[Step]
) -> Variant:
    return Variant(
        id,
        description=description,
        priority=100,
        requires=Requires(features=MATRIX_FEATURES),
        when=[*when, *matrices_work("matrix"), "gemmK > 0"],
        demote_when=[demote_when],
        derive=merged({"pieceSize": "8 if matrix.componentType == 'f16' else 4"}, derive),
        steps=steps,
    )


def on_matrices(id: str, product: Product, operands: Operands, tile: Derive, *, leaves_edge: bool = True) -> Variant:
    """The operands must be whole pieces, or have copies that are."""
    shader = "products/matrix.wgsl.jinja"
    edge = replace(
        product.multiply(shader, operands),
        name="edge",
        derive={
            "onEdge": True,
            "tileM": "matrix.M",
            "tileN": "matrix.N",
            "blockM": "2 * matrix.M",
            "blockN": "2 * matrix.N",
            "blockK": "4 * matrix.K",
            "raggedK": True,
            **_BLOCK_COUNTS,
        },
        dispatch=workgroups("blocksM + blocksN + 1"),
    )
    return matrix_variant(
        id,
        description="Subgroup matrices that sum in f32.",
        when=product.when,
        demote_when=f"gemmK < 8 or gemmM * gemmN < 256 or {_SHALLOW}",
        derive=merged(operands.derive, matrix_blocks(tile, edge=leaves_edge)),
        steps=product.steps(shader, operands, *([only_if("hasEdge", edge)] if leaves_edge else [])),
    )
