"""The `priorities` rows: where we are furthest from what the GPU allows, or closest to a peer."""

from .attention import MULTI_HEAD, Attention
from .cases import Gemm, PackedMatMulInteger
from .goals import Goal, Row
from .products import conv, matmul_nbits

LEVEL_WITH_ORT = {
    "must": Goal("ort", 1.1),
    "aim": Goal("ort", 2),
    "aim_without_matrices": Goal("ort", 2),
}

SQUARE_F16 = Gemm(4096, 4096, 4096, "f16", bias=True, relu=True)
SQUARE_F32 = Gemm(4096, 4096, 4096, "f32", bias=True, relu=True)
SQUARES = [
    Row(SQUARE_F16, Goal("ort", 9), Goal("ort", 16), must_without_matrices=Goal("ort", 1.5)),
    Row(SQUARE_F32, Goal("ort", 1.8), Goal("ort", 4)),
]

# A card of 128 cores stands in for one of 16, by taking eight times the rows.
CORES = 128
NARROWING = 8
NARROW_PRODUCTS = [(128, 768, 768, "f32"), (197, 768, 2304, "f16"), (32, 2048, 1000, "f32"), (384, 3072, 768, "f16")]
GUESSED_CORES = (8, 32)  # The adapter's name says only so much.


def on_a_narrow_gpu(rows, depth, columns, dtype):
    """A product that is planned for a guess at the width, against its plan for the true one."""
    case = Gemm(NARROWING * rows, depth, columns, dtype, bias=True)
    yield Row(case, has_peers=False)
    for guess in GUESSED_CORES:
        yield Row(
            case,
            Goal("baseline", 0.91),
            Goal("baseline", 1),
            baseline=case,
            has_peers=False,
            tunables={"CORES": NARROWING * guess},
            label=f"{CORES // NARROWING} cores taken for {guess}",
        )


PRIORITIES = [
    *(
        Row(matmul_nbits(rows, 4096, 4096, "f16", narrows=narrows), **LEVEL_WITH_ORT)
        for narrows in (False, True)
        for rows in (300, 512)
    ),
    # Each has 250 MB of weights, which no cache holds.
    Row(matmul_nbits(1, 4096, 122880, "f16"), Goal("copy", 0.6), Goal("copy", 0.9), has_peers=False),
    Row(PackedMatMulInteger(1, 4096, 61440, b="u8"), Goal("copy", 0.75), Goal("copy", 0.95), has_peers=False),
    Row(conv((32, 256, 14, 14), 256, 3), Goal("ort", 6), Goal("ort", 9)),
    Row(conv((8, 24, 56, 56), 144, 1, "f16"), **LEVEL_WITH_ORT),
    Row(conv((16, 24, 112, 112), 96, 1, "f16"), **LEVEL_WITH_ORT),
    Row(Attention(MULTI_HEAD, 1, 1500, 12, 64), Goal("ort", 3), Goal("ort", 4)),
    *SQUARES,
    *(row for product in NARROW_PRODUCTS for row in on_a_narrow_gpu(*product)),
]
