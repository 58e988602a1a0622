"""The method on subgroup matrices. See gemm-matrix.wgsl.jinja.

Sizes here count matrices, such as 16 by 16, rather than values.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kernels.compose import Derive, Requires, Rule, Step, Variant, first_match, merged, only_if, workgroups
from kernels.compose.matrices import MATRIX_FEATURES, MATRIX_SUPPORT, best_matrix, matrices_work
from kernels.products.blocks import at_most, count_blocks, split_k
from kernels.products.product import Operands, Product

FLOAT_MATRIX = merged(MATRIX_SUPPORT, {"matrix": best_matrix(("$dtypes.T", "f32"), ("f32", "f32"))})
"""For the operator's derives. Sums are in f32, and where the adapter has those only for f32, f16 is widened."""


@dataclass(frozen=True, kw_only=True)
class MatrixTile:
    block: tuple[int, int]
    """The rows and columns of a workgroup's sums."""
    per_subgroup: tuple[int, int]
    depth: int
    """How much of K is staged in workgroup memory at once."""


_EXTENT: Derive = {"allM": "ceilDiv(plannedM, matrix.M)", "allN": "ceilDiv(plannedN, matrix.N)"}

_NO_EDGE: Derive = {"spanM": "allM", "spanN": "allN", "coveredM": "gemmM", "coveredN": "gemmN"}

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

# A load is the blocks of a size that each core would get, or 0 where that size does not fit.
_LOADS: Derive = {
    "canStage": "sharedBytes >= 32768",
    "largeRows": "products * ceilDiv(spanM, 8) / cores if canStage and min(spanM, spanN) > 4 else 0",
    "mediumRows": "products * ceilDiv(spanM, 4) / cores if canStage and spanM > 2 and spanN > 4 else 0",
    "smallLoad": "products * ceilDiv(spanM, 2) * ceilDiv(spanN, 4) / cores if canStage and spanN > 2 else 0",
    "largeLoad": "largeRows * ceilDiv(spanN, 8)",
    "doubleLoad": "largeRows * ceilDiv(spanN, 16)",
    "mediumLoad": "mediumRows * ceilDiv(spanN, 8)",
}

_LARGE_FILL_CORES = "largeLoad * mostSlices >= 0.75"
_DOUBLE_FITS = "sharedBytes >= 49152 and spanN > 8"
_DOUBLE_HALVES_ROUNDS = "2 * ceil(doubleLoad) <= ceil(largeLoad)"
_SLICED_DOUBLE_FILL_CORES = "doubleLoad < 0.5 and doubleLoad * mostSlices >= 1"

_TILES = [
    Rule(
        when="brief and canStage",
        why="One shader serves all brief products.",
        use=MatrixTile(block=(2, 4), per_subgroup=(1, 2), depth=4),
    ),
    Rule(
        when="spanM == 1 and (mostSlices > 1 or spanN >= 24 * cores) and not bAlongK",
        why="One row of matrices waits on B, which wide blocks read in longer runs.",
        use=MatrixTile(block=(1, 8), per_subgroup=(1, 2), depth=2),
    ),
    Rule(
        when="spanM == 1",
        why="One row of matrices needs narrow blocks to fill the cores.",
        use=MatrixTile(block=(1, 4), per_subgroup=(1, 1), depth=4),
    ),
    Rule(
        when="spanM == 2 and spanN >= 5 * cores and sharedBytes >= 32768 and not bAlongK",
        why="Two rows by a very wide B wait on it too.",
        use=MatrixTile(block=(2, 8), per_subgroup=(1, 2), depth=2),
    ),
    Rule(
        when="spanN == 1",
        why="A wider block would sum columns that are not there.",
        use=MatrixTile(block=(4, 1), per_subgroup=(1, 1), depth=4),
    ),
    Rule(
        when="mediumLoad > 1 and mediumRows * ceilDiv(spanN, 12) <= 1"
        " and 6 * subgroupSize % device.adapterInfo.subgroupMaxSize == 0",
        why="Half as wide again saves a second round. WebGPU wants a workgroup with matrices to be a multiple of the"
        " largest subgroup, whatever size it pins.",
        use=MatrixTile(block=(4, 12), per_subgroup=(2, 4), depth=2),
    ),
    Rule(
        when=f"{_LARGE_FILL_CORES} and {_DOUBLE_FITS} and ({_DOUBLE_HALVES_ROUNDS} or {_SLICED_DOUBLE_FILL_CORES})",
        why="A core runs two large blocks at once, or one that is twice as wide and stages less for its sums.",
        use=MatrixTile(block=(8, 16), per_subgroup=(4, 4), depth=2),
    ),
    Rule(
        when=_LARGE_FILL_CORES,
        why="Large blocks keep most cores busy.",
        use=MatrixTile(block=(8, 8), per_subgroup=(4, 4), depth=2),
    ),
    Rule(
        when="mediumLoad > 0 and smallLoad * mostSlices > 2",
        why="Medium blocks keep most cores busy.",
        use=MatrixTile(block=(4, 8), per_subgroup=(2, 4), depth=2),
    ),
    Rule(
        when="smallLoad > 4 or sharedBytes < 32768",
        why="The largest that fits a narrow product, or the default workgroup memory.",
        use=MatrixTile(block=(4, 4), per_subgroup=(2, 2), depth=2),
    ),
    Rule(
        when="smallLoad * mostSlices >= 0.6",
        why="Small blocks keep most cores busy.",
        use=MatrixTile(block=(2, 4), per_subgroup=(1, 2), depth=4),
    ),
    Rule(
        why="Most cores are idle, so the time is that of one block.",
        use=MatrixTile(block=(2, 2), per_subgroup=(1, 1), depth=4),
    ),
]

_SIZES: Derive = {
    "tileM": "tunables.TILE_M or tile.per_subgroup[0] * matrix.M",
    "tileN": "tunables.TILE_N or tile.per_subgroup[1] * matrix.N",
    "blockM": "tunables.BLOCK_M or tile.block[0] * matrix.M",
    "blockN": "tunables.BLOCK_N or tile.block[1] * matrix.N",
    "blockK": "tunables.BLOCK_K or (tile.depth if gemmK > 2 * matrix.K else 2) * matrix.K",
}

_BUSY_SLICES = [
    Rule(
        when="plannedBlocks < 0.6 * cores",
        why="Slices fill one round, in which a core runs two blocks unless they are twice as wide.",
        use="floor(cores / plannedBlocks) * "
        "(2 if tile.block[1] < 16 and 2 * floor(cores / plannedBlocks) <= mostSlices else 1)",
    ),
    Rule(
        when="spanM == 1 or sameShape(tile.block, [2, 8])",
        why="One or two rows of matrices wait on memory, so each core gets three blocks to wait for.",
        use="floor(3 * cores / plannedBlocks)",
    ),
    Rule(why="The blocks fill the cores.", use="1"),
]

_MOST_SLICES = "floor(gemmK / 384) if gemmK >= 2048 and maySplit else 1"
_SLICES = at_most("mostSlices", first_match(*_BUSY_SLICES))
_BLOCK_COUNTS = count_blocks("coveredM", "coveredN")


def matrix_blocks(*, edge: bool = False, splits_k: bool = True, sizes: Derive = _SIZES) -> Derive:
    """Chooses the blocks and the slices. With `edge`, they may leave some rows and columns to a further pass."""
    slices = "1" if not splits_k else f"1 if hasEdge else {_SLICES}" if edge else _SLICES
    return merged(
        _EXTENT,
        _EDGE if edge else _NO_EDGE,
        {"mostSlices": _MOST_SLICES if splits_k else 1},
        _LOADS,
        {"tile": first_match(*_TILES)},
        sizes,
        _BLOCK_COUNTS,
        {"plannedBlocks": "products * ceilDiv(spanM * matrix.M, blockM) * ceilDiv(spanN * matrix.N, blockN)"},
        split_k(slices),
    )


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


def on_matrices(id: str, product: Product, operands: Operands, *, sizes: Derive | None = None) -> Variant:
    """The operands must be whole pieces, or have copies that are. `sizes` replaces the rules' tiles and blocks."""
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
        derive=merged(operands.derive, matrix_blocks(sizes=sizes) if sizes else matrix_blocks(edge=True)),
        steps=product.steps(shader, operands, *([] if sizes else [only_if("hasEdge", edge)])),
    )
