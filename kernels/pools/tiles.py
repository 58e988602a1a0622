"""Small windows, unrolled: a thread computes a tile of outputs in registers."""

from __future__ import annotations

from kernels.compose import Derive, Pass, Rule, Variant, first_match, workgroups
from kernels.compose.windows import each_axis
from kernels.pools.geometry import PARAMS, POOLED, SOURCE, widest_piece

_UNROLLS = "numel(extent) <= 192 and max(extent[0], extent[1]) <= 16 and extent[2] <= 64"

_WIDTH_FOR_SHARING = first_match(
    Rule(when="window[2] >= 16 * stride[2]", why="neighbouring windows share nearly all their taps", use=4),
    Rule(when="window[2] >= 7 * stride[2]", why="they share most", use=2),
    Rule(why="they share too few to pay for the registers", use=1),
)

_TALLEST = first_match(
    Rule(when="stride[1] > extent[1]", why="a taller tile would load the rows between its windows", use=1),
    Rule(when="window[2] > 16", why="each row is much unrolled code", use=2),
    Rule(when="stride[1] == extent[1] and outSize[1] < 16", why="no rows are shared, and there are few", use=2),
    Rule(when="taps * tileWidth <= 9", why="a row takes few registers", use=8),
    Rule(when="axes == 2 and window[1] >= 7 and tileWidth <= 2", why="tall windows share most rows", use=8),
    Rule(why="it balances sharing against registers", use=4),
)

_TILING: Derive = {
    "alignment": widest_piece("imageSize[2]"),
    "strideAlignment": widest_piece("stride[2]", allows_eight="true"),
    "widthForVectors": "min(ceilDiv(alignment, strideAlignment), 4)",
    "widthForSharing": _WIDTH_FOR_SHARING,
    "tileWidth": "1 if stride[2] > 8 else tunables.TILE_WIDTH or max(widthForVectors, widthForSharing)",
    # 64 new bytes a thread keep memory busy. With few taps to share, more threads of 32 do better.
    "fewTaps": "taps <= 9 and not half",
    "threads": "tunables.THREADS or (256 if fewTaps else 128)",
    "bytesPerRow": "numel(stride) * tileWidth * dtypeBytes(dtypes.T)",
    "tallest": _TALLEST,
    "tile": [
        "tunables.TILE_DEPTH or (2 if window[0] > stride[0] else 1)",
        "tunables.TILE_HEIGHT or min(pow2ceil((32 if fewTaps else 64) / bytesPerRow), tallest)",
        "tileWidth",
    ],
    "reach": each_axis("(tile[{k}] - 1) * stride[{k}] + extent[{k}]"),
    "loadWidth": "min(alignment, strideAlignment * tileWidth)",
    "storeWidth": "tileWidth if outSize[2] % tileWidth == 0 else 1",
    "loadType": "pieceTypes[log2ceil(loadWidth)]",
    "storeType": "pieceTypes[log2ceil(storeWidth)]",
    "tilesAcross": "ceilDiv(outSize[2], tileWidth)",
    "padLeft": "pad[2]",
    "lastTileSees": "imageSize[2] - (tilesAcross - 1) * tileWidth * stride[2]",
    "piecesInside": "min(lastTileSees // loadWidth, ceilDiv(reach[2], loadWidth))",
    "jobs": "volumes * ceilDiv(outSize[0], tile[0]) * ceilDiv(outSize[1], tile[1]) * tilesAcross",
}


def tiled(variant_id: str, *when: str, priority: int = 30) -> Variant:
    return Variant(
        variant_id,
        priority=priority,
        when=[*when, _UNROLLS],
        demote_when=["stride[2] > 16"],
        derive=_TILING,
        steps=[
            Pass(
                name="tiles",
                shader="pools/pool-tile.wgsl.jinja",
                bindings=[SOURCE, POOLED, PARAMS],
                dispatch=workgroups("ceilDiv(jobs, threads)"),
            )
        ],
    )
