"""Chooses among tiles by an estimate of the time that each would take.

Larger blocks work faster but leave more cores idle, and slices of K fill those at the price of a further pass.

A program is planned again wherever a branch turns or a fraction comes out whole, even if its choice stays. So an
estimate has neither: it counts the time of all cores together, in hundredths of a nanosecond.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from kernels.compose import Derive, Expression, Rule, first_match
from kernels.products.costs import ADDING_PASS_NS, ADDING_SUM_NS, Cost, Costs

# The width is mostly a guess, and with it how full the last round of blocks is. So only part of its rest counts.
_IDLE_SHARE = 0.4


@dataclass(frozen=True, kw_only=True)
class Tiling:
    """What every method's tile says."""

    block: tuple[int, int]
    """The rows and columns of a workgroup's sums."""
    blocks_per_core: int = 1
    """K is split until each core has so many. For a candidate, its cost says."""


def _ticks(nanoseconds: float) -> int:
    return round(100 * nanoseconds)


def _estimate(name: str, tile: Tiling, cost: Cost, start_depth: int, extent: tuple[str, str]) -> Derive:
    blocks, slices = f"{name}Blocks", f"{name}Slices"
    across = " * ".join(f"ceilDiv({size}, {block})" for size, block in zip(extent, tile.block, strict=True))
    waiting = f"{_ticks(cost.wait_ns)} * cores"
    in_whole_rounds = f"{_ticks(_IDLE_SHARE * cost.block_ns)} * cores * ceilDiv({blocks} * {slices}, cores)"
    spread_evenly = f"{_ticks((1 - _IDLE_SHARE) * cost.block_ns)} * {blocks} * {slices}"
    multiplying = f"(gemmK // {slices} + {start_depth}) * ({waiting} + {in_whole_rounds} + {spread_evenly})"
    adding = f"min({slices} - 1, 1) * ({_ticks(ADDING_PASS_NS)} * cores + {slices} * sliceTime)"
    return {
        blocks: f"max(1, products * {across})",
        slices: f"max(1, min(mostSlices, {cost.blocks_per_core} * cores // {blocks}))",
        f"{name}Time": f"{multiplying} + {adding}",
    }


def choose_tile(
    rules: Sequence[Rule[Tiling]],
    candidates: Mapping[str, Tiling],
    costs: Costs,
    extent: tuple[str, str] = ("plannedM", "plannedN"),
    needs: Mapping[str, str] | None = None,
) -> Derive:
    """Derives `tile`: that of the first rule that holds, or else the fastest candidate.

    The `extent` of the result is in the units of the tiles' blocks. `needs` has conditions for any candidates but the
    first. The rules may use each candidate's count of blocks, such as `smallBlocks`.
    """
    derive: dict[str, Expression] = {"sliceTime": f"{_ticks(ADDING_SUM_NS)} * products * plannedM * plannedN"}
    times = [f"{name}Time" for name in candidates]
    fastest = []
    for time, (name, tile) in zip(times, candidates.items(), strict=True):
        cost = costs.tiles[name]
        derive |= _estimate(name, tile, cost, costs.start_depth, extent)
        if needs and name in needs:
            derive[time] = f"{derive[time]} if {needs[name]} else {times[0]} + 1"
        chosen = replace(tile, blocks_per_core=cost.blocks_per_core)
        fastest.append(Rule(when=f"{time} == leastTime", why="It ends first.", use=chosen))
    tile_choice = first_match(*rules, *fastest[:-1], replace(fastest[-1], when="true"))
    return derive | {"leastTime": f"min({', '.join(times)})", "tile": tile_choice}
