from dataclasses import replace

from kernels.compose import Check, real, text
from kernels.products.epilogue import Epilogue
from kernels.products.few_bits.operator import MATMUL_NBITS
from kernels.products.fused import fused_product
from kernels.products.integer.operators import INTEGER_PRODUCTS
from kernels.products.layouts import TWO_MATRICES, stacked_matrices
from kernels.products.split.method import HALF_MATRIX, on_split_halves

_FUSED = ["Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid"]
_PARAMETERS = {"activation_alpha": real(), "activation_beta": real()}
_GEMM = Epilogue(
    attributes={"alpha": real(1), "beta": real(1)},
    bias="C",
    adds_bias="present.C and attrs.beta != 0",
    bias_shape="suffix([1, 1] + shapes.C, ranks.C) if present.C else [1, 1]",
    checks=[Check("not present.C or broadcastable(shapes.C, shapes.Y)", "`C` must broadcast to `Y`")],
)
_FUSED_GEMM = replace(_GEMM, attributes={**_GEMM.attributes, "activation": text(values=_FUSED), **_PARAMETERS})
_SCALED = Epilogue(attributes={"alpha": real(1)})
_BIASED = Epilogue(
    bias="C",
    adds_bias="present.C",
    bias_shape="[1, numel(shapes.C) if present.C else 1]",
    checks=[
        Check(
            "not present.C or broadcastable(shapes.C, fill(1, ranks.Y - 1) + [gemmN])",
            "`C` must have one value, or one for each of the `gemmN` columns",
        )
    ],
)

OPERATORS = [
    fused_product(
        "ai.onnx.Gemm",
        "Y = alpha A B + beta C, with sums in float32. A and B may be transposed, and C is broadcast.",
        since_version=13,
        layout=TWO_MATRICES,
        epilogue=_GEMM,
    ),
    fused_product(
        "com.microsoft.FusedGemm",
        "Y = activation(alpha A B + beta C), with sums in float32. A and B may be transposed, and C is broadcast.",
        layout=TWO_MATRICES,
        epilogue=_FUSED_GEMM,
        named_cases={
            "notrans": ["not transA", "not transB"],
            "transA": ["transA", "not transB"],
            "transB": ["not transA", "transB"],
            "transAB": ["transA", "transB"],
        },
    ),
    fused_product(
        "wgkernels.SplitGemm",
        "FusedGemm in float32 that runs a large product on float16 matrices, three products for one. It is less exact.",
        layout=TWO_MATRICES,
        epilogue=_FUSED_GEMM,
        dtypes=["float32"],
        matrix=HALF_MATRIX,
        matrix_method=on_split_halves,
    ),
    fused_product(
        "ai.onnx.MatMul",
        "The matrix product as numpy.matmul has it, with sums in float32.",
        since_version=13,
        layout=stacked_matrices(),
        epilogue=Epilogue(),
    ),
    fused_product(
        "com.microsoft.TransposeMatMul",
        "Y = alpha A B, where the last two axes of A and of B may be swapped.",
        layout=stacked_matrices(transposes=True),
        epilogue=_SCALED,
    ),
    fused_product(
        "com.microsoft.FusedMatMul",
        "Y = alpha A B. transBatch moves an operand's first axis to the last but one; trans then swaps the last two.",
        layout=stacked_matrices(transposes=True, batch_transposes=True),
        epilogue=_SCALED,
    ),
    fused_product(
        "wgkernels.Linear",
        "Y = activation(alpha A B + C): FusedMatMul with a bias for each column, and an activation.",
        layout=stacked_matrices(transposes=True, batch_transposes=True),
        epilogue=replace(
            _BIASED,
            attributes={"alpha": real(1), "activation": text(values=[*_FUSED, "Gelu", "FastGelu"]), **_PARAMETERS},
        ),
    ),
    fused_product(
        "com.microsoft.GemmFastGelu",
        "Y = FastGelu(A B + C), where C has a value for each column.",
        layout=stacked_matrices(),
        epilogue=replace(_BIASED, activation="'FastGelu'"),
    ),
    MATMUL_NBITS,
    *INTEGER_PRODUCTS,
]
