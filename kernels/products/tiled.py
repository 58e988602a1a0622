"""The method that runs on any device: each thread sums a tile in plain arithmetic. See gemm-tiled.wgsl.jinja."""

from __future__ import annotations

from dataclasses import dataclass

from kernels.compose import Derive, Expression, Rule, Variant, first_match, merged
from kernels.compose.cores import ON_SOFTWARE
from kernels.products.blocks import PLANNED_BLOCKS, at_most, count_blocks, split_k
from kernels.products.product import Operands, Product


@dataclass(frozen=True, kw_only=True)
class Tile:
    block: tuple[int, int]
    """The rows and columns of a workgroup's sums."""
    per_thread: tuple[int, int]
    depth: Expression
    """How much of K is staged in workgroup memory at once."""
    k_teams: int = 1
    """The sets of threads that divide that depth between them."""


def _load(rows: int, columns: int) -> str:
    """The blocks of that size that each core would get."""
    return f"products * ceilDiv(plannedM, {rows}) * ceilDiv(plannedN, {columns}) / cores"


# Larger blocks work faster, but leave more cores idle. A block's time is relative to a medium one's.
_LOADS: Derive = {
    "largeLoad": _load(128, 128),
    "mediumLoad": _load(64, 64),
    "halfLoad": _load(32, 64),
    "smallLoad": _load(32, 32),
    "largeTime": "3.6 * ceil(largeLoad)",
    "mediumTime": "ceil(mediumLoad)",
    "halfTime": "0.6 * ceil(halfLoad)",
    "smallTime": "0.33 * ceil(smallLoad)",
    "fewRows": "plannedM <= 16 and halfLoad * mostSlices >= 0.5",
    "streamed": "fewRows and halfLoad * mostSlices >= 6",
    "large": "min(plannedM, plannedN) > 64 and largeLoad >= 1.5 and largeTime <= mediumTime",
}

_SMALL = Tile(block=(32, 32), per_thread=(4, 4), depth=32, k_teams=2)
_SMALLEST = Tile(block=(16, 32), per_thread=(4, 4), depth=64, k_teams=8)
_SMALLEST_AND_SHALLOW = Tile(block=(16, 32), per_thread=(4, 4), depth=32, k_teams=4)
_TOO_DEEP = "gemmK < 128 or sharedBytes < 32768"

_TILES = [
    Rule(
        when=ON_SOFTWARE,
        why="A processor takes threads in turn, so teams only cost it, and the shortest shader compiles soonest.",
        use=Tile(block=(32, 32), per_thread=(4, 4), depth=8),
    ),
    Rule(when="brief and cores <= 32", why="On a narrow GPU, even brief products fill the cores.", use=_SMALL),
    Rule(when=f"brief and ({_TOO_DEEP})", why="One shader serves all brief products.", use=_SMALLEST_AND_SHALLOW),
    Rule(when="brief", why="The same, where deeper steps fit.", use=_SMALLEST),
    Rule(
        when="streamed",
        why="The time is that of reading B, so blocks are light enough for a core to have nine waiting on memory.",
        use=Tile(block=(16, 64), per_thread=(4, 4), depth=16),
    ),
    Rule(
        when="fewRows and sharedBytes >= 49152",
        why="B is read once, so stage as much of it as fits.",
        use=Tile(block=(16, 64), per_thread=(4, 4), depth=64, k_teams=4),
    ),
    Rule(
        when="fewRows",
        why="The same, in less workgroup memory.",
        use=Tile(block=(16, 64), per_thread=(4, 4), depth=32, k_teams=2),
    ),
    Rule(
        when="plannedN <= 16 and mediumLoad * mostSlices >= 0.5",
        why="A wider block would mostly sum columns that are not there.",
        use=Tile(block=(64, 16), per_thread=(4, 4), depth=32, k_teams=2),
    ),
    Rule(
        when="plannedN <= 32 and plannedM > 32 and mediumLoad >= 2",
        why="Likewise, with rows enough to fill the cores twice.",
        use=Tile(block=(64, 32), per_thread=(4, 4), depth=16),
    ),
    Rule(
        when="gemmK <= 32 and halfLoad >= 4",
        why="A block has only a few steps, so a core holds many light ones, and some sum while others wait on memory.",
        use=Tile(block=(32, 64), per_thread=(8, 4), depth=8),
    ),
    Rule(
        when="large",
        why="The most sums for each value loaded, where the last round of blocks wastes little.",
        use=Tile(block=(128, 128), per_thread=(8, 8), depth="16 if sharedBytes >= 32768 else 8"),
    ),
    Rule(
        when="min(plannedM, plannedN) > 32 and mediumLoad * mostSlices >= 4.5",
        why="Medium blocks give every core several, if need be by splitting K.",
        use=Tile(block=(64, 64), per_thread=(8, 4), depth=16),
    ),
    Rule(
        when="min(plannedM, plannedN) > 32 and mediumLoad > (1 if gemmK >= 256 else 2)"
        " and mediumTime <= min(halfTime, smallTime)",
        why="Medium blocks fill the cores, and end no later than smaller ones would.",
        use=Tile(block=(64, 64), per_thread=(8, 4), depth=16),
    ),
    Rule(
        when="plannedN > 32 and (halfLoad * (mostSlices - 1) >= 1.4"
        " or halfLoad > 1 and halfTime <= smallTime + (1 if gemmK < 256 else 0))",
        why="Half blocks fill the cores by splitting K, or end no later than small ones would.",
        use=Tile(block=(32, 64), per_thread=(8, 4), depth=16, k_teams=2),
    ),
    Rule(
        when="smallLoad * mostSlices > 1",
        why="Small blocks still give every core one.",
        use=_SMALL,
    ),
    Rule(
        when=_TOO_DEEP,
        why="Cores are idle, but K is too short, or workgroup memory too small, for deeper steps.",
        use=_SMALLEST_AND_SHALLOW,
    ),
    Rule(
        when="smallLoad * mostSlices > idleLoad",
        why="Some cores are idle, so more threads share each block's K.",
        use=Tile(block=(32, 32), per_thread=(4, 4), depth=64, k_teams=4),
    ),
    Rule(
        why="Most cores are idle, so the time is that of one block, which is the smallest and has the most teams.",
        use=_SMALLEST,
    ),
]

TILED_BLOCKS = merged(
    _LOADS,
    {
        "tile": first_match(*_TILES),
        "tileM": "tunables.TILE_M or tile.per_thread[0]",
        "tileN": "tunables.TILE_N or tile.per_thread[1]",
        "blockM": "tunables.BLOCK_M or tile.block[0]",
        "blockN": "tunables.BLOCK_N or tile.block[1]",
        "kTeams": "tunables.K_TEAMS or tile.k_teams",
        "blockK": "tunables.BLOCK_K or min(tile.depth, max(pow2ceil(gemmK), 4 * kTeams))",
        "blocksPerCore": "9 if streamed else 1 if large or blockK > 32 else 2 if blockK > 16 else 3",
    },
    count_blocks(),
)
_SLICES = split_k(at_most("mostSlices", f"floor(blocksPerCore * cores / {PLANNED_BLOCKS})"))


def tiled(id: str, product: Product, operands: Operands) -> Variant:
    return Variant(
        id,
        description="Tiles in plain arithmetic, within WebGPU's default limits.",
        when=product.when,
        derive=merged({"pieceSize": 4}, operands.derive, TILED_BLOCKS, _SLICES),
        steps=product.steps("products/tiled.wgsl.jinja", operands),
    )
