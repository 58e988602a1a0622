from __future__ import annotations

from kernels.compose import FLOATS, Check, Form, Operator, Port, Variant, forms, integer, merged
from kernels.products.dense import lines_of
from kernels.products.few_bits import weights
from kernels.products.few_bits.decoding import gated_product, normalized_product
from kernels.products.few_bits.methods import BIASED, PARTS, few_rows, unpacked_on_matrices, unpacked_tiles
from kernels.products.few_bits.narrowed import by_dots
from kernels.products.on_matrices import FLOAT_MATRIX
from kernels.products.product import TUNABLES, Product, product_basics
from kernels.products.weights import DOT_SUPPORT


def _variants(form: Form) -> list[Variant]:
    product = Product(when=form.when, results=BIASED.bindings(form), fields=weights.FIELDS)
    zeros, bias = "_zeros" * ("zero_points" in form), "_bias" * ("bias" in form)
    if "g_idx" in form:
        return [unpacked_tiles(f"reordered{zeros}{bias}", product, form)]
    return [
        few_rows(f"gemv{zeros + bias or '_plain'}", product, form),
        unpacked_on_matrices(f"blocks{zeros}_sgmat{bias}", product, form),
        by_dots(f"dots{zeros}{bias}", product, form),
        unpacked_tiles(f"blocks{zeros}{bias}", product, form),
    ]


_MATMUL_NBITS = Operator(
    "com.microsoft.MatMulNBits",
    description="Y = A W + bias, with sums in float32."
    " Each column of W is stored in blocks of small integers: W = (B - zero_points) scales."
    " With an accuracy_level of 4, A may be narrowed to 8 bits.",
    since_version=1,
    inputs={
        "A": Port(),
        "B": weights.WEIGHTS,
        "scales": weights.SCALES,
        "zero_points": weights.ZERO_POINTS,
        "g_idx": Port("int32", optional=True, description="The block whose scale each k takes. It is slow."),
        "bias": Port(optional=True),
    },
    outputs={"Y": weights.RESULT},
    types={"T": FLOATS, "TZ": ("uint8", *FLOATS)},
    attributes={
        **weights.ATTRIBUTES,
        "accuracy_level": integer(0),  # 4 allows A to be narrowed to 8 bits.
        "weight_prepacked": integer(0, values=[0]),  # The others are layouts of onnxruntime's own for CUDA.
    },
    tunables=TUNABLES,
    derive=merged(weights.SIZES, product_basics(), lines_of("a"), BIASED.derive, FLOAT_MATRIX, DOT_SUPPORT),
    checks=[
        *weights.CHECKS,
        Check(
            "not present.g_idx or numel(shapes.g_idx) in [gemmK, scalesAcross * scaleSpan]",
            "`g_idx` must name a block for each of the `gemmK` values along K",
        ),
    ],
    variants=[variant for form in forms("zero_points", "g_idx", "bias") for variant in _variants(form)],
    parts=PARTS,
)

FEW_BIT_PRODUCTS = [_MATMUL_NBITS, normalized_product(), gated_product()]
