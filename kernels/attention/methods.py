"""The ways in which a workgroup can take its block of rows through its slice of the keys."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from kernels.compose import Derive, Expression, Requires, Rule, first_match, merged
from kernels.compose.cores import CORES_FOR_SHARING, ON_SOFTWARE
from kernels.compose.matrices import MATRIX_FEATURES, matrices_work


@dataclass(frozen=True, kw_only=True)
class Method:
    id: str
    description: str
    shader: str
    priority: int = 0
    requires: Requires = field(default_factory=Requires)
    when: Sequence[str] = ()
    slow_when: Sequence[str] = ()
    settings: Derive
    """What only its own shader reads."""
    block_rows: Expression
    tile_keys: str
    most_slices: str
    """Slices of the keys fill a GPU that the `blocks` of rows would leave idle, at the price of a pass to join them."""
    key_element: str
    value_element: str

    def derive(self, *, more_slices: int = 0, must_join: str = "false") -> Derive:
        """A decoding step is joined even from one slice, so that a growing cache keeps its plan and its shaders."""
        most_slices = f"tunables.SLICES or max(1, {self.most_slices})"
        return merged(
            self.settings,
            {
                "blockRows": self.block_rows,
                "tileKeys": f"tunables.TILE_KEYS or ({self.tile_keys})",
                "rowBlocks": "ceilDiv(rowCount, blockRows)",
                "blocks": "max(1, planes * rowBlocks)",
                "tiles": "ceilDiv(keyCount, tileKeys)",
                "slices": f"ceilDiv(tiles, max(1, ceilDiv(tiles, {most_slices}))) + {more_slices}",
                "joined": f"{must_join} or slices > (0 if queries == 1 and blocks <= cores else 1)",
                "joiners": f"1 if joined and planes * rowCount * valueUnits >= 256 * {CORES_FOR_SHARING} else 8",
            },
        )


def _too_small(*, rows: int, work_per_core: int, length: str = "rowCount") -> str:
    """Too few rows, or too little work. As one comparison, it changes only where the choice of method does."""
    return f"min({length} - {rows}, work - {work_per_core} * {CORES_FOR_SHARING}) < 0"


_MUCH_WORK = 262144

ON_MATRICES = Method(
    id="sgmat",
    description="Many rows of float16, on subgroup matrices. Weights are rounded to float16.",
    shader="matrix",
    priority=100,
    requires=Requires(features=MATRIX_FEATURES, limits={"maxComputeWorkgroupStorageSize": 32768}),
    when=[
        *matrices_work("matrix"),
        "widestPiece == 8",
        "headSize % matrix.K == 0 and valueSize % matrix.N == 0 and headSize + valueSize <= 256",
        "subgroupSize in [matrix.M, 2 * matrix.M, 4 * matrix.M]",
    ],
    slow_when=[_too_small(rows=16, work_per_core=131072)],
    settings={"subgroups": "tunables.SUBGROUPS or 4"},
    block_rows="subgroups * matrix.M",
    tile_keys="32",
    most_slices="min(2 * cores // blocks, keyCount // 128)",
    key_element="$widestElement",
    value_element="$widestElement",
)


@dataclass(frozen=True, kw_only=True)
class _RowShare:
    """What one thread of `by_row` takes."""

    rows: int
    units: Expression
    tile_keys: Expression


# A core holds two blocks. Where one round of them would leave a fifth of those places idle, or cannot take them all,
# long keys are sliced for several rounds, of which only the last is uneven. Being arithmetic, this needs no guard.
_LEAVES_CORES_IDLE = "min(1, 2 * cores % blocks * 5 // (2 * cores), keyCount // 1024)"
_SHORT_SLICES = "min(6 * cores // blocks, keyCount // 256)"

BY_ROW = Method(
    id="by_row",
    description="Many rows, each held by a few threads.",
    shader="by-row",
    priority=50,
    when=["unitSize == 4", "max(headSize, valueSize) <= 256 or device.limits.maxComputeWorkgroupStorageSize >= 32768"],
    slow_when=[_too_small(rows=32, work_per_core=_MUCH_WORK)],
    settings={
        "rowUnits": "max(headUnits, valueUnits)",
        "rowShare": first_match(
            Rule(
                when=f"work >= {_MUCH_WORK} * cores",
                why="Each load from the tile serves more arithmetic. Wide heads leave workgroup memory for fewer keys.",
                use=_RowShare(rows=2, units=8, tile_keys="8 if rowUnits <= 32 else 4"),
            ),
            Rule(
                why="Small shares make more threads.",
                use=_RowShare(rows=1, units="max(2, ceilDiv(rowUnits, 16))", tile_keys=4),
            ),
        ),
        "rowsEach": "tunables.ROWS_EACH or rowShare.rows",
        "parts": "ceilDiv(rowUnits, tunables.PART_UNITS or rowShare.units)",
        "partUnits": "ceilDiv(rowUnits, parts)",
        "lanes": "tunables.LANES or min(64, 128 / pow2ceil(parts))",
    },
    block_rows="lanes * rowsEach",
    tile_keys="rowShare.tile_keys",
    most_slices=f"max(min(2 * cores // blocks, keyCount // 64), {_LEAVES_CORES_IDLE} * {_SHORT_SLICES})",
    key_element="$unitWords",
    value_element="$unitWords",
)

_TOO_SMALL_FOR_TILES = _too_small(rows=256, work_per_core=16 * _MUCH_WORK, length="min(rowCount, keyCount)")

BY_TILE = Method(
    id="by_tile",
    description="Much work on heads of up to 64 channels, as two tiled products.",
    shader="by-tile",
    priority=75,
    when=["unitSize == 4 and max(headSize, valueSize) <= 64", "not turnsByToken"],
    # Narrower values give a thread too few sums for what it loads, and a processor pays dearly for each barrier.
    slow_when=[f"valueSize < 64 or {ON_SOFTWARE} or {_TOO_SMALL_FOR_TILES}"],
    settings={},
    block_rows=64,
    tile_keys="64",
    most_slices="min(9 * cores // blocks, ceilDiv(keyCount, 256))",
    key_element="$unitWords",
    value_element="$unitWords",
)

BY_KEY = Method(
    id="by_key",
    description="Four rows at a time, with a thread for each key. It takes any size of head.",
    shader="by-key",
    settings={"loadsAtOnce": "tunables.LOADS or 8"},
    block_rows=4,
    tile_keys="max(128, pow2ceil(valueUnits))",
    most_slices="3 * cores // blocks",
    key_element="$widestElement",
    value_element="$unitWords",
)

METHODS = [ON_MATRICES, BY_TILE, BY_ROW, BY_KEY]
