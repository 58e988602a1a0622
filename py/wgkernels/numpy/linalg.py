"""`numpy.linalg` on arrays of this namespace, in single precision."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from numpy.linalg import LinAlgError

from wgkernels.numpy import factoring
from wgkernels.numpy.array_class import ArrayLike, ndarray
from wgkernels.numpy.axes import Axes, some_axes
from wgkernels.numpy.checks import provided
from wgkernels.numpy.conversion import as_arrays, asarray
from wgkernels.numpy.creation import eye, zeros
from wgkernels.numpy.data_types import finfo, result_type
from wgkernels.numpy.elementwise import choose
from wgkernels.numpy.errors import NOT_POSITIVE_DEFINITE, SINGULAR
from wgkernels.numpy.joining import concat
from wgkernels.numpy.shapes import broadcast_shapes, broadcast_to, diagonal, expand_dims, moveaxis
from wgkernels.numpy.sorting import sort
from wgkernels.numpy.ufuncs import log, sign, sqrt

__all__ = ["LinAlgError", "cholesky", "det", "inv", "lstsq", "norm", "qr", "slogdet", "solve", "svdvals"]


class QRResult(NamedTuple):
    Q: ndarray
    R: ndarray


class SlogdetResult(NamedTuple):
    sign: ndarray
    logabsdet: ndarray


def _matrices(a: ArrayLike, *, square: bool = False) -> ndarray:
    a = asarray(a)
    if a.ndim < 2:
        raise LinAlgError(f"{a.ndim}-dimensional array given. Array must be at least two-dimensional")
    if square and a.shape[-1] != a.shape[-2]:
        raise LinAlgError("Last 2 dimensions of the array must be square")
    return asarray(a, result_type(a, "float32"))


def solve(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    matrix, sides = as_arrays(a, b)
    matrix = _matrices(matrix, square=True)
    if sides.ndim == 1:
        return solve(matrix, sides[:, None])[..., 0]
    if sides.shape[-2:-1] != matrix.shape[-1:]:
        raise ValueError(f"solve: the shapes {matrix.shape} and {sides.shape} do not have as many rows.")
    batch = broadcast_shapes(matrix.shape[:-2], sides.shape[:-2])
    solution, pivots = factoring.eliminate(concat([broadcast_to(x, batch + x.shape[-2:]) for x in (matrix, sides)], -1))
    return provided(solution, pivots.all(), SINGULAR)


def inv(a: ArrayLike, /) -> ndarray:
    matrix = _matrices(a, square=True)
    return solve(matrix, eye(matrix.shape[-1], device=matrix.device))


def det(a: ArrayLike, /) -> ndarray:
    return factoring.eliminate(_matrices(a, square=True))[1].prod(-1)


def slogdet(a: ArrayLike, /) -> SlogdetResult:
    _, pivots = factoring.eliminate(_matrices(a, square=True))
    return SlogdetResult(sign(pivots).prod(-1), log(abs(pivots)).sum(-1))


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> ndarray:
    matrix = _matrices(a, square=True)
    if upper:
        return cholesky(matrix.mT).mT
    factor = factoring.lower_factor(matrix)
    return provided(factor, (diagonal(factor, 0, -2, -1).real > 0).all(), NOT_POSITIVE_DEFINITE)


def qr(a: ArrayLike, /, mode: str = "reduced") -> Any:
    """Q and R, or with the mode "r" just R."""
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"mode must be 'reduced', 'complete' or 'r', not {mode!r}.")
    matrix = _matrices(a)
    upper, reflections = factoring.triangulate(matrix, min(matrix.shape[-2:]))
    count = matrix.shape[-2] if mode == "complete" else len(reflections)
    upper = upper[..., :count, :].copy()
    return upper if mode == "r" else QRResult(factoring.orthogonal_factor(matrix, reflections, count), upper)


def svdvals(x: ArrayLike, /) -> ndarray:
    matrix = _matrices(x)
    if not matrix.size:
        return zeros((*matrix.shape[:-2], min(matrix.shape[-2:])), device=matrix.device)
    orthogonal, _ = factoring.orthogonalize(qr(matrix if matrix.shape[-2] >= matrix.shape[-1] else matrix.mT, "r"))
    return sort(factoring.length(orthogonal, -2)[..., 0, :], descending=True)


def lstsq(a: ArrayLike, b: ArrayLike, rcond: float | None = None) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """The shortest best solution, the sums of its squared residuals, the rank, and the singular values."""
    matrix, given = as_arrays(a, b)
    if matrix.ndim != 2 or given.ndim not in (1, 2) or len(matrix) != len(given) or not matrix.size:
        raise LinAlgError(f"lstsq cannot solve a system of the shapes {matrix.shape} and {given.shape}.")
    (rows, columns), matrix, sides = (
        matrix.shape,
        _matrices(matrix),
        given.reshape(len(given), math.prod(given.shape[1:])),
    )
    if rows >= columns:
        reduced = factoring.triangulate(concat([matrix, sides], 1), columns)[0][:columns]
        solution, values, rank = _least_squares(reduced[:, :columns], reduced[:, columns:], rcond)
    else:
        basis, upper = qr(matrix.T.conj())
        solution, values, rank = _least_squares(upper.T.conj(), sides, rcond)
        solution = basis @ solution
    residuals = (abs(sides - matrix @ solution) ** 2).sum(0)[: None if rows > columns else 0]
    return solution.reshape(columns, *given.shape[1:]), residuals, rank, sort(values, descending=True)


def _least_squares(square: ndarray, sides: ndarray, rcond: float | None) -> tuple[ndarray, ndarray, ndarray]:
    scaled, right = factoring.orthogonalize(square)
    values = factoring.length(scaled, -2)[0]
    rounding = 8 * finfo(values).eps * math.sqrt(len(values))
    counts = values > values.max() * (rounding if rcond is None or rcond < 0 else rcond)
    inverses = choose(counts, 1 / values, 0)
    return (right * inverses) @ ((scaled * inverses).T.conj() @ sides), values, counts.sum()


def norm(x: ArrayLike, /, ord: float | str | None = None, axis: Axes = None, keepdims: bool = False) -> ndarray:
    values = asarray(x)
    values, axes = asarray(values, None if values.dtype.kind in "fc" else float), some_axes(axis, values.ndim)
    if values.dtype == "float16":
        return norm(values.astype(float), ord, axis, keepdims).astype(values.dtype)
    if (ord is None and (axis is None or len(axes) <= 2)) or (ord, len(axes)) in ((2, 1), ("fro", 2)):
        squares = values.real**2 + values.imag**2 if values.dtype.kind == "c" else values**2
        return sqrt(squares.sum(axes, keepdims=keepdims))
    if len(axes) == 1 and isinstance(ord, int | float):
        result = _vector_norm(abs(values), ord, axes[0])
    elif len(axes) == 2 and ord in (1, -1, 2, -2, math.inf, -math.inf, "nuc"):
        result = _matrix_norm(moveaxis(values, axes, (-2, -1)), ord)
    else:
        raise ValueError(f"There is no norm of the order {ord!r} over {len(axes)} axes.")
    return expand_dims(result, axes) if keepdims else result


def _vector_norm(sizes: ndarray, order: float, axis: int) -> ndarray:
    if math.isinf(order):
        return sizes.max(axis) if order > 0 else sizes.min(axis)
    if order in (0, 1):
        return (sizes if order else sizes != 0).sum(axis, sizes.dtype)
    return (sizes**order).sum(axis) ** (1 / order)


def _matrix_norm(matrices: ndarray, order: Any) -> ndarray:
    if order == "nuc":
        return svdvals(matrices).sum(-1)
    sizes = svdvals(matrices) if abs(order) == 2 else abs(matrices).sum(-2 if abs(order) == 1 else -1)
    return sizes.max(-1) if order > 0 else sizes.min(-1)
