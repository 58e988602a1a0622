"""The method that runs on any device: each thread sums a tile in plain arithmetic. See gemm-tiled.wgsl.jinja."""

from __future__ import annotations

from dataclasses import dataclass

from kernels.compose import Derive, Expression, Rule, Variant, merged
from kernels.compose.cores import ON_SOFTWARE
from kernels.products.blocks import busy_slices, count_blocks, split_k
from kernels.products.costs import Costs
from kernels.products.estimates import Tiling, choose_tile
from kernels.products.product import Operands, Product


@dataclass(frozen=True, kw_only=True)
class Tile(Tiling):
    per_thread: tuple[int, int]
    depth: Expression
    """How much of K is staged in workgroup memory at once."""
    k_teams: int = 1
    """The sets of threads that divide that depth between them."""


_SMALL = Tile(block=(32, 32), per_thread=(4, 4), depth=32, k_teams=2)
_CANDIDATES = {
    "small": _SMALL,
    "half": Tile(block=(32, 64), per_thread=(8, 4), depth=16, k_teams=2),
    "medium": Tile(block=(64, 64), per_thread=(8, 4), depth=16),
    "large": Tile(block=(128, 128), per_thread=(8, 8), depth="16 if sharedBytes >= 32768 else 8"),
}

_SMALLEST = Tile(block=(16, 32), per_thread=(4, 4), depth=64, k_teams=8)
_SMALLEST_AND_SHALLOW = Tile(block=(16, 32), per_thread=(4, 4), depth=32, k_teams=4, blocks_per_core=2)
_TOO_DEEP = "gemmK < 128 or sharedBytes < 32768"
_FEW_ROWS = "plannedM <= 16 and 2 * halfBlocks * mostSlices >= cores"
_IDLE = "smallBlocks * mostSlices <= cores"

_RULES = [
    Rule(
        when=ON_SOFTWARE,
        why="A processor takes threads in turn, so teams only cost it, and the shortest shader compiles soonest.",
        use=Tile(block=(32, 32), per_thread=(4, 4), depth=8, blocks_per_core=3),
    ),
    Rule(when="brief and cores <= 32", why="On a narrow GPU, even brief products fill the cores.", use=_SMALL),
    Rule(when=f"brief and ({_TOO_DEEP})", why="One shader serves all brief products.", use=_SMALLEST_AND_SHALLOW),
    Rule(when="brief", why="The same, where deeper steps fit.", use=_SMALLEST),
    Rule(
        when="plannedM <= 16 and halfBlocks * mostSlices >= 6 * cores",
        why="The time is that of reading B, so blocks are light enough for a core to have nine waiting on memory.",
        use=Tile(block=(16, 64), per_thread=(4, 4), depth=16, blocks_per_core=9),
    ),
    Rule(
        when=f"{_FEW_ROWS} and sharedBytes >= 49152",
        why="B is read once, so stage as much of it as fits.",
        use=Tile(block=(16, 64), per_thread=(4, 4), depth=64, k_teams=4),
    ),
    Rule(
        when=_FEW_ROWS,
        why="The same, in less workgroup memory.",
        use=Tile(block=(16, 64), per_thread=(4, 4), depth=32, k_teams=2, blocks_per_core=2),
    ),
    Rule(
        when="plannedN <= 16 and 2 * mediumBlocks * mostSlices >= cores",
        why="A wider block would mostly sum columns that are not there.",
        use=Tile(block=(64, 16), per_thread=(4, 4), depth=32, k_teams=2, blocks_per_core=2),
    ),
    Rule(
        when="plannedN <= 32 and plannedM > 32 and mediumBlocks >= 2 * cores",
        why="Likewise, with rows enough to fill the cores twice.",
        use=Tile(block=(64, 32), per_thread=(4, 4), depth=16, blocks_per_core=3),
    ),
    Rule(
        when="gemmK <= 32 and halfBlocks >= 4 * cores",
        why="A block has only a few steps, so a core holds many light ones, and some sum while others wait on memory.",
        use=Tile(block=(32, 64), per_thread=(8, 4), depth=8, blocks_per_core=3),
    ),
    Rule(
        when=f"{_IDLE} and ({_TOO_DEEP})",
        why="Cores are idle, but K is too short, or workgroup memory too small, for deeper steps.",
        use=_SMALLEST_AND_SHALLOW,
    ),
    Rule(
        when=f"{_IDLE} and smallBlocks * mostSlices > idleLoad * cores",
        why="Some cores are idle, so more threads share each block's K.",
        use=Tile(block=(32, 32), per_thread=(4, 4), depth=64, k_teams=4),
    ),
    Rule(
        when=_IDLE,
        why="Most cores are idle, so the time is that of one block, which is the smallest and has the most teams.",
        use=_SMALLEST,
    ),
]

TILE_SIZES: Derive = {
    "tileM": "tunables.TILE_M or tile.per_thread[0]",
    "tileN": "tunables.TILE_N or tile.per_thread[1]",
    "blockM": "tunables.BLOCK_M or tile.block[0]",
    "blockN": "tunables.BLOCK_N or tile.block[1]",
    **count_blocks(),
}


def tiled_blocks(costs: Costs) -> Derive:
    depths = {
        "kTeams": "tunables.K_TEAMS or tile.k_teams",
        "blockK": "tunables.BLOCK_K or min(tile.depth, max(pow2ceil(gemmK), 4 * kTeams))",
    }
    return merged(choose_tile(_RULES, _CANDIDATES, costs), TILE_SIZES, depths)


def tiled(id: str, product: Product, operands: Operands, costs: Costs) -> Variant:
    return Variant(
        id,
        description="Tiles in plain arithmetic, within WebGPU's default limits.",
        when=product.when,
        derive=merged({"pieceSize": 4}, operands.derive, tiled_blocks(costs), split_k(busy_slices())),
        steps=product.steps("products/tiled.wgsl.jinja", operands),
    )
