"""The ways in which a workgroup can take its block of rows through its slice of the keys."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from kernels.compose import Derive, Expression, Requires, Rule, first_match, merged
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

    def derive(self) -> Derive:
        return merged(
            self.settings,
            {
                "blockRows": self.block_rows,
                "tileKeys": f"tunables.TILE_KEYS or ({self.tile_keys})",
                "rowBlocks": "ceilDiv(rowCount, blockRows)",
                "blocks": "max(1, planes * rowBlocks)",
                "sliceKeys": f"max(1, ceilDiv(keyCount, max(1, floor({self.most_slices})) * tileKeys)) * tileKeys",
                "slices": "ceilDiv(keyCount, sliceKeys)",
                "sliced": "slices > 1",
            },
        )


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
    slow_when=["rowCount < 16 or work < 131072 * cores"],
    settings={"subgroups": "tunables.SUBGROUPS or 4"},
    block_rows="subgroups * matrix.M",
    tile_keys="32",
    most_slices="min(2 * cores / blocks, keyCount / 128)",
    key_element="$widestElement",
    value_element="$widestElement",
)


@dataclass(frozen=True, kw_only=True)
class _RowShare:
    """What one thread of `by_row` takes."""

    rows: int
    units: Expression
    tile_keys: Expression


BY_ROW = Method(
    id="by_row",
    description="Many rows, each held by a few threads.",
    shader="by-row",
    priority=50,
    when=["unitSize == 4"],
    slow_when=["rowCount < 32 or not muchWork"],
    settings={
        "rowUnits": "max(headUnits, valueUnits)",
        "rowShare": first_match(
            Rule(
                when="muchWork",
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
    most_slices="min(2 * cores / blocks, keyCount / 64)",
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
    most_slices="3 * cores / blocks",
    key_element="$widestElement",
    value_element="$unitWords",
)

METHODS = [ON_MATRICES, BY_ROW, BY_KEY]
