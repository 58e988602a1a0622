from __future__ import annotations

from kernels.compose import FLOATS, Check, Derive, Form, Operator, Port, Variant, forms, integer, merged, u32
from kernels.products.dense import lines_of
from kernels.products.epilogue import Epilogue, per_column
from kernels.products.few_bits.methods import few_rows, unpacked_on_matrices, unpacked_tiles
from kernels.products.on_matrices import FLOAT_MATRIX
from kernels.products.product import TUNABLES, Product, product_basics, product_parts

_EPILOGUE = Epilogue("sum + bias", terms={"bias": per_column("bias", optional=True)})

_SIZES: Derive = {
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

_CHECKS = [
    Check("ranks.A >= 1 and gemmK == attrs.K", "the last axis of `A` must be K, which is `attrs.K`"),
    Check(
        "scaleSpan >= 16 and scaleSpan == pow2ceil(scaleSpan)",
        "block_size must be a power of two from 16, but is `scaleSpan`",
    ),
    Check(
        "shapes.B[0] == gemmN and numel(shapes.B) == gemmN * scalesAcross * scaleSpan * bits / 8",
        "`B` must be `[gemmN, scalesAcross, scaleSpan * bits // 8]`: N, the blocks along K, and the bytes of a block",
    ),
    Check(
        "numel(shapes.scales) == gemmN * scalesAcross",
        "`scales` must have `gemmN * scalesAcross` values, one for each block of B",
    ),
    Check(
        "not present.zero_points or numel(shapes.zero_points) == gemmN * zerosAcross",
        "`zero_points` must have `gemmN * zerosAcross` values, `zerosAcross` for each column",
    ),
    Check(
        "not present.g_idx or numel(shapes.g_idx) in [gemmK, scalesAcross * scaleSpan]",
        "`g_idx` must name a block for each of the `gemmK` values along K",
    ),
    Check("not present.bias or sameShape(shapes.bias, [gemmN])", "`bias` must be a vector of N values: `gemmN`"),
]


def _variants(form: Form) -> list[Variant]:
    product = Product(
        when=form.when,
        results=_EPILOGUE.bindings(form),
        fields=[
            *u32("aStride", bStride="scalesAcross * scaleSpan / perElement"),
            *u32("scalesAcross", "zerosAcross"),
        ],
    )
    zeros, bias = "_zeros" * ("zero_points" in form), "_bias" * ("bias" in form)
    if "g_idx" in form:
        return [unpacked_tiles(f"reordered{zeros}{bias}", product, form)]
    return [
        few_rows(f"gemv{zeros + bias or '_plain'}", product, form),
        unpacked_on_matrices(f"blocks{zeros}_sgmat{bias}", product, form),
        unpacked_tiles(f"blocks{zeros}{bias}", product, form),
    ]


MATMUL_NBITS = Operator(
    "com.microsoft.MatMulNBits",
    description="Y = A W + bias, with sums in float32."
    " Each column of W is stored in blocks of small integers: W = (B - zero_points) scales.",
    since_version=1,
    inputs={
        "A": Port(),
        "B": Port("uint8", layout="packed", description="(N, blocks, bytes of a block), lowest bits first."),
        "scales": Port(description="(N, blocks)."),
        "zero_points": Port(
            "TZ",
            optional=True,
            description="Floats shaped as scales, or packed as B is, each column from a new byte."
            " By default, the middle of the range.",
        ),
        "g_idx": Port("int32", optional=True, description="The block whose scale each k takes. It is slow."),
        "bias": Port(optional=True),
    },
    outputs={"Y": Port(shape="prefix(shapes.A, ranks.A - 1) + [gemmN]")},
    types={"T": FLOATS, "TZ": ("uint8", *FLOATS)},
    attributes={
        "K": integer(required=True),
        "N": integer(required=True),
        "bits": integer(4, values=[2, 4, 8]),
        "block_size": integer(required=True),
        "accuracy_level": integer(0),  # Allows A to be narrowed, which it never is.
        "weight_prepacked": integer(0, values=[0]),  # The others are layouts of onnxruntime's own for CUDA.
    },
    tunables=TUNABLES,
    derive=merged(_SIZES, product_basics(), lines_of("a"), _EPILOGUE.derive, FLOAT_MATRIX),
    checks=_CHECKS,
    variants=[variant for form in forms("zero_points", "g_idx", "bias") for variant in _variants(form)],
    parts=product_parts(operands="products/few_bits/operands.wgsl.jinja", finish="products/finish.wgsl.jinja"),
)
