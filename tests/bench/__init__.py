"""The benchmark. These names are what a sweep file needs: see README.md."""

from .cases import Dft, Gemm, MatMulInteger, MaxPool, Port, Rfftn, SkipNorm
from .single import Operator
from .trials import MATRICES, Trial, grid

__all__ = [
    "MATRICES",
    "Dft",
    "Gemm",
    "MatMulInteger",
    "MaxPool",
    "Operator",
    "Port",
    "Rfftn",
    "SkipNorm",
    "Trial",
    "grid",
]
