"""How a product is cut into work: each workgroup takes one block of the result, over one slice of K."""

from __future__ import annotations

from kernels.compose import Derive, Field, u32

SIZE_TUNABLES = dict.fromkeys(["BLOCK_M", "BLOCK_N", "BLOCK_K", "TILE_M", "TILE_N", "SLICES", "LANES"], 0)
"""0 leaves the choice to the rules. A tile is the part of a block that one thread or subgroup sums."""

WHOLE_K: Derive = {"slices": 1, "sliceK": "gemmK"}


def count_blocks(rows: str = "gemmM", columns: str = "gemmN") -> Derive:
    """Given `blockM` and `blockN`."""
    return {
        "blocksM": f"ceilDiv({rows}, blockM)",
        "blocksN": f"ceilDiv({columns}, blockN)",
        "blocks": "products * blocksM * blocksN",
    }


def at_most(*limits: str) -> str:
    """A number of slices: the caller's, or else as many as all the limits allow."""
    return f"tunables.SLICES or max(1, min({', '.join(limits)}))"


def busy_slices(rows: str = "plannedM", columns: str = "plannedN") -> str:
    """As many slices as give each core the `blocks_per_core` of the `tile`."""
    blocks = f"max(1, products * ceilDiv({rows}, blockM) * ceilDiv({columns}, blockN))"
    return at_most("mostSlices", f"tile.blocks_per_core * cores // {blocks}")


def split_k(wanted: str, *, depth: str = "gemmK", longest: str | None = None) -> Derive:
    """Cuts the depth into about so many slices, each a multiple of `blockK`, and none past the longest."""
    length = f"max(1, ceilDiv({depth}, ({wanted}) * blockK)) * blockK"
    return {
        "sliceK": f"min({longest}, {length})" if longest else length,
        "slices": f"max(1, ceilDiv({depth}, sliceK))",
        "splitK": "slices > 1",
        "raggedK": f"{depth} % blockK != 0",
    }


def block_fields(depth: str = "gemmK") -> list[Field]:
    """What gemm-blocks.wgsl.jinja reads from `params`."""
    return [
        *u32(M="gemmM", N="gemmN", K=depth),
        *u32("blocksM", "blocksN", layers="products * slices"),
        *u32("slices", "sliceK"),
    ]
