"""Factors stacks of matrices. A column's step is a few fused dispatches, and one program serves every column."""

from __future__ import annotations

from wgkernels.numpy.array_class import ndarray
from wgkernels.numpy.conversion import evaluate
from wgkernels.numpy.creation import eye, ones, positions, tril, triu
from wgkernels.numpy.elementwise import choose
from wgkernels.numpy.joining import concat, pad
from wgkernels.numpy.shapes import broadcast_to
from wgkernels.numpy.taking import take_along_axis
from wgkernels.numpy.ufuncs import copysign, hypot, sign, sqrt

_EXTRA_SWEEPS = 6  # Jacobi's method needs about log2(n), and then doubles its digits with each.


def eliminate(table: ndarray) -> tuple[ndarray, ndarray]:
    """Gauss-Jordan elimination with partial pivoting, of a square matrix that has further columns beside it.

    Gives what those become, and the pivots, whose product is the determinant.
    """
    count = table.shape[-2]
    rows = positions(count, table.device)[:, None]
    pivots = ones((*table.shape[:-1], 1), table.dtype, device=table.device)
    for k in range(count):
        table, pivots = _eliminate_column(table, pivots, rows, k)
        evaluate(table, pivots)
    return table[..., count:], pivots[..., 0]


def _eliminate_column(table: ndarray, pivots: ndarray, rows: ndarray, k: int) -> tuple[ndarray, ndarray]:
    best = choose(rows >= k, abs(table[..., k : k + 1]), -1).argmax(-2, keepdims=True)
    chosen = take_along_axis(table, best, -2)
    swapped, pivot = choose(rows == best, table[..., k : k + 1, :], table), chosen[..., k : k + 1]
    # The other rows divide their own entry, so that a row equal to the chosen one cancels exactly.
    quotient = choose(rows == k, chosen, swapped[..., k : k + 1]) / choose(pivot == 0, 1, pivot)
    reduced = choose(rows == k, quotient, swapped - quotient * chosen)
    return reduced, choose(rows == k, choose(best == k, pivot, -pivot), pivots)


def lower_factor(matrix: ndarray) -> ndarray:
    """Cholesky's, from the lower triangle. Where there is none, its diagonal is not all positive."""
    columns = positions(matrix.shape[-1], matrix.device)
    for k in range(matrix.shape[-1]):
        matrix = _factor_column(matrix, columns, k)
        evaluate(matrix)
    return tril(matrix)


def _factor_column(matrix: ndarray, columns: ndarray, k: int) -> ndarray:
    root = sqrt(matrix[..., k : k + 1, k : k + 1].real)
    column = choose(columns[:, None] == k, root, matrix[..., k : k + 1] / root)
    return choose(columns == k, column, choose(columns > k, matrix - column * column.mT.conj(), matrix))


def triangulate(matrix: ndarray, count: int) -> tuple[ndarray, list[tuple[ndarray, ndarray]]]:
    """Reflects the first columns onto the upper triangle, with LAPACK's signs. Also gives each reflection."""
    rows, reflections = positions(matrix.shape[-2], matrix.device)[:, None], []
    for k in range(count):
        vector, factor = _reflection(matrix, rows, k)
        matrix = _reflected(matrix, vector, factor.conj())
        evaluate(vector, factor, matrix)
        reflections.append((vector, factor))
    return triu(matrix), reflections


def _reflection(matrix: ndarray, rows: ndarray, k: int) -> tuple[ndarray, ndarray]:
    head, tail = matrix[..., k : k + 1, k : k + 1], choose(rows > k, matrix[..., k : k + 1], 0)
    rest = length(tail, -2)
    target, is_done = -copysign(hypot(abs(head), rest), head.real), (rest == 0) & (head.imag == 0)
    return choose(rows == k, 1, tail / choose(is_done, 1, head - target)), choose(is_done, 0, (target - head) / target)


def _reflected(matrix: ndarray, vector: ndarray, factor: ndarray) -> ndarray:
    return matrix - vector * (factor * (vector.conj() * matrix).sum(-2, keepdims=True))


def orthogonal_factor(like: ndarray, reflections: list[tuple[ndarray, ndarray]], columns: int) -> ndarray:
    basis = _identities(like, like.shape[-2], columns)
    for vector, factor in reversed(reflections):
        basis = _reflected(basis, vector, factor)
        evaluate(basis)
    return basis


def _identities(like: ndarray, rows: int, columns: int) -> ndarray:
    identity = eye(rows, columns, dtype=like.dtype, device=like.device)
    return broadcast_to(identity, (*like.shape[:-2], rows, columns)).copy()


def length(x: ndarray, axis: int) -> ndarray:
    """It keeps the axis. The squares are scaled, so that they neither overflow nor vanish."""
    sizes = abs(x)
    largest = sizes.max(axis, keepdims=True)
    return largest * sqrt(((sizes / choose(largest == 0, 1, largest)) ** 2).sum(axis, keepdims=True))


def orthogonalize(matrix: ndarray) -> tuple[ndarray, ndarray]:
    """One-sided Jacobi rotations. Gives `matrix @ V`, whose columns are orthogonal, and the unitary V."""
    rows, columns = matrix.shape[-2:]
    largest = abs(matrix).max((-2, -1), keepdims=True)
    scale = choose(largest == 0, 1, largest)
    both = concat([matrix / scale, _identities(matrix, columns, columns)], -2)
    both = pad(both, [(0, 0)] * (both.ndim - 1) + [(0, columns % 2)])
    for _ in range((both.shape[-1] - 1) * (columns.bit_length() + _EXTRA_SWEEPS) if columns > 1 else 0):
        evaluate(both)
        both = _rotate_pairs(both, rows)
    return both[..., :rows, :columns] * scale, both[..., rows:, :columns]


def _rotate_pairs(both: ndarray, rows: int) -> ndarray:
    """Then the columns change partners, as in a round-robin tournament, whose last round restores their order."""
    half = both.shape[-1] // 2
    left, right = both[..., :half], both[..., half:]
    a, b = left[..., :rows, :], right[..., :rows, :]
    overlap = (a.conj() * b).sum(-2, keepdims=True)
    gap, size = (abs(b) ** 2 - abs(a) ** 2).sum(-2, keepdims=True), 2 * abs(overlap)
    tangent = choose(size < 1e-30, 0, sign(overlap) * copysign(size / (abs(gap) + hypot(gap, size)), gap))
    cosine = 1 / hypot(1, abs(tangent))
    left, right = cosine * (left - tangent.conj() * right), cosine * (right + tangent * left)
    if half == 1:
        return concat([left, right], -1)
    return concat([left[..., :1], right[..., :1], left[..., 1:-1], right[..., 1:], left[..., -1:]], -1)
