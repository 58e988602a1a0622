"""Chooses among tiles by an estimate of the time that each would take.

Larger blocks work faster but leave more cores idle, and slices of K fill those at the price of a further pass.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from kernels.compose import Derive, Expression, Rule, first_match
from kernels.products.costs import ADDING_PASS_NS, ADDING_SUM_NS, Cost, Costs

# The width is mostly a guess, and with it how full the last round of blocks is. So only part of its rest counts.
_IDLE_SHARE = 0.4
_NEVER_NS = 10**15


@dataclass(frozen=True, kw_only=True)
class Blocks:
    """What every method's tile says."""

    block: tuple[int, int]
    """The rows and columns of a workgroup's sums."""
    blocks_per_core: int = 1
    """K is split until each core has so many. For a candidate, its cost says."""


def _estimate(name: str, tile: Blocks, cost: Cost, start_depth: int, extent: tuple[str, str]) -> Derive:
    load, slices = f"{name}Load", f"{name}Slices"
    blocks = " * ".join(f"ceilDiv({size}, {block})" for size, block in zip(extent, tile.block, strict=True))
    rounds = f"{_IDLE_SHARE} * ceil({load} * {slices}) + {1 - _IDLE_SHARE} * {load} * {slices}"
    multiplying = f"(gemmK / {slices} + {start_depth}) * ({cost.wait_ns} + {cost.block_ns} * ({rounds}))"
    # It has no branch, at which a program would be planned again though its choice stays.
    adding = f"min({slices} - 1, 1) * ({ADDING_PASS_NS} + {slices} * sliceTime)"
    return {
        load: f"max(1, products * {blocks}) / cores",
        slices: f"max(1, min(mostSlices, floor({cost.blocks_per_core} / {load})))",
        f"{name}Time": f"{multiplying} + {adding}",
    }


def choose_tile(
    rules: Sequence[Rule[Blocks]],
    candidates: Mapping[str, Blocks],
    costs: Costs,
    extent: tuple[str, str] = ("plannedM", "plannedN"),
    needs: Mapping[str, str] | None = None,
) -> Derive:
    """Derives `tile`: that of the first rule that holds, or else the fastest candidate.

    The `extent` of the result is in the units of the tiles' blocks, and `needs` has the conditions of any candidates.
    The rules may use each candidate's load, such as `smallLoad`: the blocks that a core would get.
    """
    derive: dict[str, Expression] = {"sliceTime": f"{ADDING_SUM_NS} * products * plannedM * plannedN / cores"}
    fastest = []
    for name, tile in candidates.items():
        cost = costs.tiles[name]
        derive |= _estimate(name, tile, cost, costs.start_depth, extent)
        if needs and name in needs:
            derive[f"{name}Time"] = f"{derive[f'{name}Time']} if {needs[name]} else {_NEVER_NS}"
        chosen = replace(tile, blocks_per_core=cost.blocks_per_core)
        fastest.append(Rule(when=f"{name}Time == leastTime", why="It ends first.", use=chosen))
    derive["leastTime"] = f"min({', '.join(f'{name}Time' for name in candidates)})"
    return derive | {"tile": first_match(*rules, *fastest[:-1], replace(fastest[-1], when="true"))}
