"""The ports `a` and `b` as a batch of products. A line is a row of `a` or a column of `b`."""

from __future__ import annotations

from kernels.compose import Check, Derive, merged
from kernels.compose.cores import CORES
from kernels.compose.matrices import MATRIX_SUPPORT, best_matrix
from kernels.products.layouts import stacks_fit
from kernels.products.weights import DOT_SUPPORT

RESULT_SHAPE = "batchShape + rowAxis + columnAxis"

# Where b is one matrix, the matrices of a are stacked into one.
_SIZES: Derive = {
    "aBatch": "prefix(shapes.a, ranks.a - 2)",
    "bBatch": "prefix(shapes.b, ranks.b - 2)",
    "batchShape": "broadcastShape(aBatch, bBatch)",
    "rowAxis": "[dim(shapes.a, -2)] if ranks.a > 1 else []",
    "columnAxis": "[dim(shapes.b, -1)] if ranks.b > 1 else []",
    "batched": "numel(bBatch) != 1",
    "products": "numel(batchShape) if batched else 1",
    "aMatrices": "numel(aBatch) if batched else 1",
    "bMatrices": "numel(bBatch)",
    "aStretch": "'one' if aMatrices == 1 else 'all' if aMatrices == products else [aBatch, batchShape]",
    "bStretch": "'one' if bMatrices == 1 else 'all' if bMatrices == products else [bBatch, batchShape]",
    "gemmM": "numel(rowAxis if batched else aBatch + rowAxis)",
    "gemmN": "numel(columnAxis)",
    "gemmK": "dim(shapes.a, -1)",
    "depthOfB": "dim(shapes.b, -2)",
    "cores": CORES,
}

_ZERO_POINTS: Derive = {
    "aZeroShape": "shapes.a_zero_point + ([1] if ranks.a_zero_point == 1 else []) if present.a_zero_point else []",
    "bZeroShape": "shapes.b_zero_point if present.b_zero_point else []",
    "onePerRow": "aBatch + rowAxis + [1]",
    "onePerColumn": "bBatch + [1, gemmN]",
    "aZeroKind": "'none' if not present.a_zero_point else 'scalar' if numel(aZeroShape) == 1 else 'rows'",
    "bZeroKind": "'none' if not present.b_zero_point else 'scalar' if numel(bZeroShape) == 1 else 'columns'",
}


def _zero_stretch(side: str, one_per_line: str) -> str:
    shape = f"{side}ZeroShape"
    by_line = f"'all' if numel({shape}) == numel({one_per_line}) else [{shape}, {one_per_line}]"
    return f"present.{side}_zero_point and ('one' if {side}ZeroKind == 'scalar' else {by_line})"


# What source.wgsl.jinja needs to read a side.
_SIDES: Derive = {
    "aSide": {
        "port": "'a'",
        "alongK": True,
        "wide": "ranks.a > 0 and gemmK > 0 and gemmK % 4 == 0",
        "zeroStretch": _zero_stretch("a", "onePerRow"),
    },
    "bSide": {
        "port": "'b'",
        "alongK": "gemmN == 1",
        "wide": "aSide.wide if gemmN == 1 else numel(shapes.b) > 0 and gemmN % 4 == 0",
        "zeroStretch": _zero_stretch("b", "onePerColumn"),
    },
    "aElement": "'vec4<i32>' if aSide.wide else 'i32'",
    "bElement": "'vec4<i32>' if bSide.wide else 'i32'",
}

# Float matrices are exact for bytes, as long as a slice of K is short enough.
_DEVICE: Derive = {
    "narrowestFloat": "'f16' if f16Ok('f16') else 'f32'",
    "exactMatrix": best_matrix(("$narrowestFloat", "f32"), ("f32", "f32")),
    "bestMatrix": f"({best_matrix(('i8', 'i32'))}) or exactMatrix",
}

DERIVE = merged(_SIZES, _ZERO_POINTS, _SIDES, MATRIX_SUPPORT, _DEVICE, DOT_SUPPORT)

CHECKS = [
    *stacks_fit("a", "b"),
    Check(
        "aZeroKind != 'rows' or broadcastable(aZeroShape, onePerRow)",
        "`a_zero_point` must have one value, or one for each row of `a`",
    ),
    Check(
        "bZeroKind != 'columns' or broadcastable(bZeroShape, onePerColumn)",
        "`b_zero_point` must have one value, or one for each column of `b`",
    ),
]
