"""What each tile of each method costs, for estimates.py. Only the ratios matter.

The figures were fitted to the times of every tile and count of slices, on 60 to 330 shapes for each table, on an NVIDIA
H200. The few-bit tables for dots and matrices are that fit, rounded. For the others, a random search from there
lessened the time of the choices, over that of the best: at the card's own width with a weight of a half, and at half
and twice that width with a quarter each. It also weighed against large single losses, and against missing a must of the
benchmark, whose shapes were among those fitted.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

ADDING_PASS_NS = 3000
ADDING_SUM_NS = 0.15
"""What one core takes over one sum of one slice."""


@dataclass(frozen=True, kw_only=True)
class Cost:
    block_ns: float
    """What each block adds to a core's time, for one value of K."""
    wait_ns: float
    """What a core waits for one value of K, however many blocks it has."""
    blocks_per_core: int
    """K is split until each core has so many."""


@dataclass(frozen=True, kw_only=True)
class Costs:
    start_depth: int
    """Starting and storing a block takes as long as so many values of K."""
    tiles: Mapping[str, Cost]


DENSE = Costs(
    start_depth=10,
    tiles={
        "small": Cost(block_ns=7.9, wait_ns=1.5, blocks_per_core=3),
        "half": Cost(block_ns=13, wait_ns=5.9, blocks_per_core=2),
        "medium": Cost(block_ns=22, wait_ns=18, blocks_per_core=4),
        "large": Cost(block_ns=83, wait_ns=24, blocks_per_core=2),
    },
)

WINDOWS = Costs(
    start_depth=24,
    tiles={
        "small": Cost(block_ns=8.8, wait_ns=3, blocks_per_core=1),
        "half": Cost(block_ns=14, wait_ns=7.4, blocks_per_core=4),
        "medium": Cost(block_ns=23, wait_ns=16, blocks_per_core=4),
        "large": Cost(block_ns=100, wait_ns=11, blocks_per_core=1),
    },
)

FEW_BITS = Costs(
    start_depth=7,
    tiles={
        "small": Cost(block_ns=7.4, wait_ns=2.3, blocks_per_core=3),
        "half": Cost(block_ns=14, wait_ns=3.8, blocks_per_core=4),
        "medium": Cost(block_ns=23, wait_ns=12, blocks_per_core=4),
        "large": Cost(block_ns=91, wait_ns=15, blocks_per_core=4),
    },
)

FEW_BITS_BY_DOTS = Costs(
    start_depth=3,
    tiles={
        "small": Cost(block_ns=3.3, wait_ns=1.4, blocks_per_core=3),
        "medium": Cost(block_ns=11.5, wait_ns=5, blocks_per_core=4),
    },
)

DENSE_ON_MATRICES = Costs(
    start_depth=100,
    tiles={
        "smallest": Cost(block_ns=2.6, wait_ns=1, blocks_per_core=1),
        "small": Cost(block_ns=4.1, wait_ns=0.6, blocks_per_core=1),
        "medium": Cost(block_ns=9.3, wait_ns=2.2, blocks_per_core=2),
        "wide": Cost(block_ns=14, wait_ns=1.4, blocks_per_core=2),
        "large": Cost(block_ns=13, wait_ns=3.8, blocks_per_core=2),
        "double": Cost(block_ns=24, wait_ns=5.8, blocks_per_core=2),
    },
)

WINDOWS_ON_MATRICES = Costs(
    start_depth=160,
    tiles={
        "smallest": Cost(block_ns=2.4, wait_ns=2.2, blocks_per_core=2),
        "small": Cost(block_ns=4.1, wait_ns=3.5, blocks_per_core=2),
        "medium": Cost(block_ns=7.4, wait_ns=8.7, blocks_per_core=1),
        "wide": Cost(block_ns=18, wait_ns=4.5, blocks_per_core=1),
        "large": Cost(block_ns=12, wait_ns=12, blocks_per_core=2),
        "double": Cost(block_ns=32, wait_ns=4.9, blocks_per_core=1),
    },
)

FEW_BITS_ON_MATRICES = Costs(
    start_depth=20,
    tiles={
        "small": Cost(block_ns=2.2, wait_ns=2.1, blocks_per_core=3),
        "medium": Cost(block_ns=6.3, wait_ns=4.5, blocks_per_core=2),
        "tall": Cost(block_ns=10, wait_ns=4.5, blocks_per_core=2),
        "large": Cost(block_ns=16, wait_ns=10, blocks_per_core=2),
    },
)
