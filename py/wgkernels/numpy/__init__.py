"""NumPy's arrays and functions on the GPU.

>>> import wgkernels.numpy as xp
>>> await wgkernels.get_device()
>>> u = xp.asarray(image)
>>> u[1:-1] += 0.2 * (u[2:] + u[:-2] - 2 * u[1:-1])
>>> await u.numpy()
"""

import importlib
from typing import TYPE_CHECKING, Any

# isort: off
# fmt: off
from numpy import (
    bool, bool_, complex64, float16, float32, int8, int16, int32, int64, uint8, uint16, uint32, e, inf, nan, newaxis,
    pi,
)
from numpy import complex128, float64, uint64  # No array has these, but libraries compare dtypes with them.

from wgkernels.numpy.array_class import API_VERSIONS, ndarray
from wgkernels.numpy.calculus import convolve, correlate, diff, gradient, interp, trapezoid
from wgkernels.numpy.conversion import array, asarray, astype, copy, evaluate, from_dlpack
from wgkernels.numpy.creation import (
    arange, diag, empty, empty_like, eye, fill_diagonal, full, full_like, identity, linspace, logspace, meshgrid, ones,
    ones_like, tril, triu, zeros, zeros_like,
)
from wgkernels.numpy.data_types import __array_namespace_info__, can_cast, finfo, iinfo, isdtype, result_type
from wgkernels.numpy.drawing import draw
from wgkernels.numpy.elementwise import angle, clip, from_parts, imag, isclose, nan_to_num, real, round
from wgkernels.numpy.joining import (
    append, column_stack, concat, concatenate, hstack, pad, roll, stack, tile, vstack,
)
from wgkernels.numpy.own_kernels import kernel
from wgkernels.numpy.products import cross, dot, einsum, inner, matmul, outer, tensordot, vdot, vecdot
from wgkernels.numpy.reductions import (
    all, allclose, amax, amin, any, argmax, argmin, array_equal, count_nonzero, max, mean, min, nanmean, nansum, prod,
    ptp, std, sum, trace, var,
)
from wgkernels.numpy.scans import cumprod, cumsum, cumulative_prod, cumulative_sum
from wgkernels.numpy.searching import argwhere, flatnonzero, nonzero, repeat, searchsorted, unravel_index, where
from wgkernels.numpy.sets import isin, unique, unique_all, unique_counts, unique_inverse, unique_values
from wgkernels.numpy.shapes import (
    array_split, atleast_1d, atleast_2d, broadcast_arrays, broadcast_shapes, broadcast_to, diagonal, expand_dims, flip,
    fliplr, flipud, matrix_transpose, moveaxis, permute_dims, ravel, reshape, split, squeeze, swapaxes, transpose,
    unstack,
)
from wgkernels.numpy.sorting import argsort, sort
from wgkernels.numpy.statistics import average, bincount, corrcoef, cov, histogram, median, percentile, quantile
from wgkernels.numpy.taking import take, take_along_axis
from wgkernels.numpy.ufuncs import (
    abs, absolute, acos, acosh, add, arccos, arccosh, arcsin, arcsinh, arctan, arctan2, arctanh, asin, asinh, atan,
    atan2, atanh, bitwise_and, bitwise_invert, bitwise_left_shift, bitwise_not, bitwise_or, bitwise_right_shift,
    bitwise_xor, cbrt, ceil, conj, conjugate, copysign, cos, cosh, deg2rad, degrees, divide, equal, exp, exp2, expm1,
    floor, floor_divide, fmod, greater, greater_equal, hypot, invert, isfinite, isinf, isnan, left_shift, less,
    less_equal, log, log10, log1p, log2, logaddexp, logical_and, logical_not, logical_or, logical_xor, maximum, minimum,
    mod, multiply, negative, nextafter, not_equal, positive, pow, power, rad2deg, radians, reciprocal, remainder,
    right_shift, rint, sign, signbit, sin, sinh, sqrt, square, subtract, tan, tanh, true_divide, trunc,
)

if TYPE_CHECKING:
    from wgkernels.numpy import fft, linalg, random

__all__ = [
    "__array_namespace_info__", "abs", "absolute", "acos", "acosh", "add", "all", "allclose", "amax", "amin", "angle",
    "any", "append", "arange", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh", "argmax",
    "argmin", "argsort", "argwhere", "array", "array_equal", "array_split", "asarray", "asin", "asinh", "astype",
    "atan", "atan2", "atanh", "atleast_1d", "atleast_2d", "average", "bincount", "bitwise_and", "bitwise_invert",
    "bitwise_left_shift", "bitwise_not", "bitwise_or", "bitwise_right_shift", "bitwise_xor", "bool", "bool_",
    "broadcast_arrays", "broadcast_shapes", "broadcast_to", "can_cast", "cbrt", "ceil", "clip", "column_stack",
    "complex64", "complex128", "concat", "concatenate", "conj", "conjugate", "convolve", "copy", "copysign", "corrcoef",
    "correlate", "cos", "cosh", "count_nonzero", "cov", "cross", "cumprod", "cumsum", "cumulative_prod",
    "cumulative_sum", "deg2rad", "degrees", "diag", "diagonal", "diff", "divide", "dot", "draw", "e", "einsum",
    "empty",
    "empty_like", "equal", "evaluate", "exp", "exp2", "expand_dims", "expm1", "eye", "fft", "fill_diagonal", "finfo",
    "flatnonzero", "flip", "fliplr", "flipud", "float16", "float32", "float64", "floor", "floor_divide", "fmod",
    "from_dlpack", "from_parts", "full", "full_like", "gradient", "greater", "greater_equal", "histogram", "hstack",
    "hypot", "identity", "iinfo", "imag", "inf", "inner", "int8", "int16", "int32", "int64", "interp", "invert",
    "isclose", "isdtype", "isfinite", "isin", "isinf", "isnan", "kernel", "left_shift", "less", "less_equal", "linalg",
    "linspace", "log", "log1p", "log2", "log10", "logaddexp", "logical_and", "logical_not", "logical_or", "logical_xor",
    "logspace", "matmul", "matrix_transpose", "max", "maximum", "mean", "median", "meshgrid", "min", "minimum", "mod",
    "moveaxis", "multiply", "nan", "nan_to_num", "nanmean", "nansum", "ndarray", "negative", "newaxis", "nextafter",
    "nonzero", "not_equal", "ones", "ones_like", "outer", "pad", "percentile", "permute_dims", "pi", "positive", "pow",
    "power", "prod", "ptp", "quantile", "rad2deg", "radians", "random", "ravel", "real", "reciprocal", "remainder",
    "repeat", "reshape", "result_type", "right_shift", "rint", "roll", "round", "searchsorted", "sign", "signbit",
    "sin", "sinh", "sort", "split", "sqrt", "square", "squeeze", "stack", "std", "subtract", "sum", "swapaxes", "take",
    "take_along_axis", "tan", "tanh", "tensordot", "tile", "trace", "transpose", "trapezoid", "tril", "triu",
    "true_divide", "trunc", "uint8", "uint16", "uint32", "uint64", "unique", "unique_all", "unique_counts",
    "unique_inverse", "unique_values", "unravel_index", "unstack", "var", "vdot", "vecdot", "vstack", "where", "zeros",
    "zeros_like",
]
# fmt: on

__array_api_version__ = API_VERSIONS[-1]


def __getattr__(name: str) -> Any:
    if name in ("fft", "linalg", "random"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"{__name__} has no {name!r}. To use NumPy's on the CPU, pass it `await array.numpy()`")
