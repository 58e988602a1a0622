from dataclasses import replace

from kernels.products.epilogue import ACTIVATIONS, ALL_ACTIVATIONS, Epilogue, broadcast_to_matrix, per_column
from kernels.products.few_bits.operators import FEW_BIT_PRODUCTS
from kernels.products.fused import fused_product
from kernels.products.integer.operators import INTEGER_PRODUCTS
from kernels.products.layouts import TWO_MATRICES, stacked_matrices
from kernels.products.quantized.operators import QUANTIZED_LAYERS
from kernels.products.split.method import SPLIT_HALVES

_GEMM = Epilogue(
    "params.alpha * sum + params.beta * c",
    terms={"c": broadcast_to_matrix("C", is_read="attrs.beta != 0")},
    parameters={"alpha": 1, "beta": 1},
)
_FUSED_GEMM = replace(_GEMM, activations=ACTIVATIONS)
_SCALED = Epilogue("params.alpha * sum", parameters={"alpha": 1})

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
        matrices=SPLIT_HALVES,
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
        epilogue=Epilogue(
            "params.alpha * sum + c",
            terms={"c": per_column("C", optional=True)},
            parameters={"alpha": 1},
            activations=ALL_ACTIVATIONS,
        ),
    ),
    fused_product(
        "com.microsoft.GemmFastGelu",
        "Y = FastGelu(A B + C), where C has a value for each column.",
        layout=stacked_matrices(),
        epilogue=Epilogue("fast_gelu(sum + c)", terms={"c": per_column("C", optional=True)}),
    ),
    *FEW_BIT_PRODUCTS,
    *INTEGER_PRODUCTS,
    *QUANTIZED_LAYERS,
]
