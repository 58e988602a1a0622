"""The ports, attributes and sizes of weights in blocks, which A multiplies along its last axis."""

from __future__ import annotations

from kernels.compose import Check, Derive, Port, integer, u32

RESULT = Port(shape="prefix(shapes.A, ranks.A - 1) + [gemmN]")

WEIGHTS = Port("uint8", layout="packed", description="(N, blocks, bytes of a block), lowest bits first.")
SCALES = Port(description="(N, blocks).")
ZERO_POINTS = Port(
    "TZ",
    optional=True,
    description="Floats shaped as scales, or packed as B is, each column from a new byte."
    " By default, the middle of the range.",
)

ATTRIBUTES = {
    "K": integer(required=True),
    "N": integer(required=True),
    "bits": integer(4, values=[2, 4, 8]),
    "block_size": integer(required=True),
}

SIZES: Derive = {
    "gemmM": "numel(prefix(shapes.A, ranks.A - 1))",
    "gemmK": "dim(shapes.A, -1)",
    "gemmN": "attrs.N",
    "products": 1,
    "matricesA": 1,
    "aAlongK": True,
    "bAlongK": True,
    "bits": "attrs.bits",
    "scaleSpan": "attrs.block_size",
    "scalesAcross": "ceilDiv(gemmK, scaleSpan)",
    "zeros": "'middle' if not present.zero_points else 'packed' if tensorDtypes.zero_points == 'uint8' else 'float'",
    "zerosAcross": "ceilDiv(scalesAcross * bits, 8) if zeros == 'packed' else scalesAcross",
}

FIELDS = u32(
    "aStride", "scalesAcross", "zerosAcross", bStride="scalesAcross * scaleSpan / perElement", wholeExponent=150 << 23
)


def weights_fit(weights: str, scales: str) -> list[Check]:
    return [
        Check(
            f"shapes.{weights}[0] == gemmN and numel(shapes.{weights}) == gemmN * scalesAcross * scaleSpan * bits / 8",
            f"`{weights}` must be `[gemmN, scalesAcross, scaleSpan * bits // 8]`:"
            " N, the blocks along K, and the bytes of a block",
        ),
        Check(
            f"numel(shapes.{scales}) == gemmN * scalesAcross",
            f"`{scales}` must have `gemmN * scalesAcross` values, one for each block of the weights",
        ),
    ]


CHECKS = [
    Check("ranks.A >= 1 and gemmK == attrs.K", "the last axis of `A` must be K, which is `attrs.K`"),
    Check(
        "scaleSpan >= 16 and scaleSpan == pow2ceil(scaleSpan)",
        "block_size must be a power of two from 16, but is `scaleSpan`",
    ),
    *weights_fit("B", "scales"),
    Check(
        "not present.zero_points or numel(shapes.zero_points) == gemmN * zerosAcross",
        "`zero_points` must have `gemmN * zerosAcross` values, `zerosAcross` for each column",
    ),
    Check("not present.bias or sameShape(shapes.bias, [gemmN])", "`bias` must be a vector of N values: `gemmN`"),
]
