"""Products of matrices and vectors, and sums over named axes."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from wgkernels.numpy.array_class import ArrayLike, ndarray
from wgkernels.numpy.axes import some_axes
from wgkernels.numpy.conversion import as_arrays
from wgkernels.numpy.elementwise import from_parts
from wgkernels.numpy.joining import stack
from wgkernels.numpy.lazy.chains import call_package, reshaped
from wgkernels.numpy.lazy.elementwise import apply, broadcast_shapes, converted
from wgkernels.numpy.lazy.reducing import reduced
from wgkernels.numpy.lazy.views import by_axes
from wgkernels.numpy.promotion import promoted
from wgkernels.numpy.reductions import folding
from wgkernels.numpy.shapes import moveaxis, reshape, transpose
from wgkernels.numpy.ufunc_table import UFUNCS

# Up to these, tiles would be mostly empty, and a fused sum also takes in transpositions and what comes before.
_THIN = 8
_FEW_RESULTS = 256

_EQUATION = re.compile(r"[A-Za-z]*(\.\.\.)?[A-Za-z]*")


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    a, b = as_arrays(x1, x2)
    left, right, dtype = a._type.shape, b._type.shape, promoted((a._type.dtype, b._type.dtype))
    if not left or not right or left[-1] != right[-2 if len(right) > 1 else 0]:
        raise ValueError(f"matmul: the shapes {left} and {right} do not have the same inner size.")
    rows, inner, columns = left[-2] if len(left) > 1 else 1, left[-1], right[-1] if len(right) > 1 else 1
    is_thin = min(rows, columns) == 1 or inner <= _THIN or rows * columns <= _FEW_RESULTS or not a.size * b.size
    if dtype == "complex64" and not is_thin:
        return from_parts(a.real @ b.real - a.imag @ b.imag, a.real @ b.imag + a.imag @ b.real)
    first, second = a._read(), b._read()
    if dtype.startswith("float") and not is_thin:
        result = a._type.with_dtype(dtype).with_shape((*broadcast_shapes(left[:-2], right[:-2]), rows, columns))
        inputs = {"A": converted(first, dtype), "B": converted(second, dtype)}
        return ndarray._of(call_package("ai.onnx.MatMul", inputs, "Y", result))
    if dtype == "float16":
        first = converted(first, "float32")
    if len(right) > 1:
        first = reshaped(first, (*left, 1))
        second = reshaped(second, (*right[:-2], 1, *right[-2:])) if len(left) > 1 and len(right) > 2 else second
    products = apply(UFUNCS["multiply"], first, second)
    axis = len(products.type.shape) - min(len(right), 2)
    return ndarray._of(reduced(products, folding("add", 0, dtype), (axis,), False))


def dot(a: ArrayLike, b: ArrayLike) -> ndarray:
    first, second = as_arrays(a, b)
    if not first.ndim or not second.ndim:
        return first * second
    return matmul(first, second) if second.ndim <= 2 else tensordot(first, second, (-1, -2))


def inner(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    first, second = as_arrays(a, b)
    return tensordot(first, second, (-1, -1))[()] if first.ndim and second.ndim else first * second


def outer(a: ArrayLike, b: ArrayLike) -> ndarray:
    first, second = as_arrays(a, b)
    return reshape(first, (first.size, 1)) * reshape(second, -1)


def vdot(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    return vecdot(*(reshape(each, -1) for each in as_arrays(a, b)))


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> ndarray:
    a, b = (moveaxis(each, axis, -1) for each in as_arrays(x1, x2))
    return matmul((a.conj() if a.dtype.kind == "c" else a)[..., None, :], b[..., None])[..., 0, 0][()]


def cross(a: ArrayLike, b: ArrayLike, *, axis: int = -1) -> ndarray:
    first, second = (moveaxis(each, axis, 0) for each in as_arrays(a, b))
    if len(first) != 3 or len(second) != 3:
        raise ValueError("The vectors of a cross product must have three elements.")
    return stack([first[i] * second[j] - first[j] * second[i] for i, j in ((1, 2), (2, 0), (0, 1))], axis)


def tensordot(x1: ArrayLike, x2: ArrayLike, /, axes: Any = 2) -> ndarray:
    a, b = as_arrays(x1, x2)
    own, other = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    own, other = some_axes(own, a.ndim), some_axes(other, b.ndim)
    if [a.shape[axis] for axis in own] != [b.shape[axis] for axis in other]:
        raise ValueError("shape-mismatch for sum")
    labels = [own[other.index(axis)] if axis in other else a.ndim + axis for axis in range(b.ndim)]
    kept = [label for label in (*range(a.ndim), *labels) if label not in own]
    return _contract(_Term(a, list(range(a.ndim))), _Term(b, list(labels)), kept).in_order(kept)


class _Term(NamedTuple):
    array: ndarray
    labels: list[Hashable]

    def in_order(self, labels: Sequence[Hashable]) -> ndarray:
        return transpose(self.array, [self.labels.index(label) for label in labels])

    def summed(self, kept: Sequence[Hashable]) -> _Term:
        axes = [axis for axis, label in enumerate(self.labels) if label not in kept]
        if not axes:
            return self
        return _Term(self.array.sum(axes, self.array.dtype), [label for label in self.labels if label in kept])


def _contract(a: _Term, b: _Term, kept: Sequence[Hashable]) -> _Term:
    """As one batch of matrix products."""
    a, b = a.summed([*kept, *b.labels]), b.summed([*kept, *a.labels])
    sizes = dict(zip([*a.labels, *b.labels], a.array.shape + b.array.shape, strict=True))
    shared = [label for label in a.labels if label in b.labels]
    batch, summed = [label for label in shared if label in kept], [label for label in shared if label not in kept]
    rows, columns = ([label for label in term.labels if label not in shared] for term in (a, b))

    def matrices(term: _Term, *groups: list[Hashable]) -> ndarray:
        ordered = term.in_order([label for group in groups for label in group])
        return reshape(ordered, [math.prod(map(sizes.__getitem__, group)) for group in groups])

    labels = [*batch, *rows, *columns]
    product = matmul(matrices(a, batch, rows, summed), matrices(b, batch, summed, columns))
    return _Term(reshape(product, [sizes[label] for label in labels]), labels)


def einsum(subscripts: str, /, *operands: ArrayLike, optimize: Any = False) -> ndarray:
    """Contracts the operands in pairs, from left to right, whatever `optimize` says."""
    arrays = as_arrays(*operands)
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    if len(inputs.split(",")) != len(arrays):
        raise ValueError(f"The subscripts {subscripts!r} are not for {len(arrays)} operands.")
    labels = [_labels(text, array.ndim) for text, array in zip(inputs.split(","), arrays, strict=True)]
    counts = Counter(label for each in labels for label in each)
    dots = sum(isinstance(label, int) for label in counts)
    if not arrow:
        output = "..." + "".join(sorted(label for label in counts if isinstance(label, str) and counts[label] == 1))
    kept = _labels(output, len(output.replace("...", "")) + dots)
    if len(set(kept)) < len(kept) or not set(kept) <= counts.keys():
        raise ValueError(f"Each of the output's subscripts must come once, and be an input's: {subscripts!r}.")
    dtype = promoted(array._type.dtype for array in arrays)
    result, *terms = _terms([array.astype(dtype, copy=False) for array in arrays], labels)
    for done, term in enumerate(terms, 1):
        result = _contract(result, term, [*kept, *(label for later in terms[done:] for label in later.labels)])
    return result.summed(kept).in_order(kept)[()]


def _labels(text: str, rank: int) -> list[Hashable]:
    """An ellipsis stands for negative numbers, so that its axes line up from the last."""
    before, dots, after = text.partition("...")
    extra = rank - len(before) - len(after)
    if not _EQUATION.fullmatch(text) or extra < 0 or (extra and not dots):
        raise ValueError(f"The subscripts {text!r} do not suit {rank} axes.")
    return [*before, *range(-extra, 0), *after]


def _terms(arrays: Sequence[ndarray], labels: Sequence[list[Hashable]]) -> list[_Term]:
    """A label that comes twice takes a diagonal, and an axis that is broadcast is dropped."""
    sizes: dict[Hashable, int] = {}
    for array, own in zip(arrays, labels, strict=True):
        for label, size in zip(own, array.shape, strict=True):
            (sizes[label],) = broadcast_shapes((size,), (sizes.get(label, 1),))
    terms = []
    for array, own in zip(arrays, labels, strict=True):
        moving = [label if size == sizes[label] else None for label, size in zip(own, array.shape, strict=True)]
        distinct: list[Hashable] = [label for label in dict.fromkeys(moving) if label is not None]
        alongs = [None if label is None else distinct.index(label) for label in moving]
        hop = by_axes(array._type, tuple(sizes[label] for label in distinct), alongs)
        terms.append(_Term(array._view(hop), distinct))
    return terms
