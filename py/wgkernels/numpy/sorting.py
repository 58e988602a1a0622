"""Stable sorts, by the merge sort of TopK."""

from __future__ import annotations

from wgkernels.numpy.array_class import ArrayLike, ndarray
from wgkernels.numpy.axes import one_axis
from wgkernels.numpy.conversion import asarray
from wgkernels.numpy.creation import zeros_like
from wgkernels.numpy.lazy.chains import call_package
from wgkernels.numpy.shapes import atleast_1d, reshape
from wgkernels.numpy.taking import take_along_axis


def sort(
    x: ArrayLike, /, axis: int | None = -1, kind: str | None = None, *, descending: bool = False, stable: bool = True
) -> ndarray:
    """NaN counts as the greatest. It is stable whatever `kind` and `stable` say."""
    x, axis = _with_axis(asarray(x), axis)
    if x.dtype.kind == "c":
        return take_along_axis(x, argsort(x, axis, descending=descending), axis)
    return _top(x, axis, descending, "Values").astype(x.dtype, copy=False) if x.size else x.copy()


def argsort(
    x: ArrayLike, /, axis: int | None = -1, kind: str | None = None, *, descending: bool = False, stable: bool = True
) -> ndarray:
    x, axis = _with_axis(atleast_1d(x), axis)
    if x.dtype.kind != "c":
        return _top(x, axis, descending, "Indices").astype(int) if x.size else zeros_like(x, int)
    order = argsort(x.imag, axis, descending=descending)
    return take_along_axis(order, argsort(take_along_axis(x.real, order, axis), axis, descending=descending), axis)


def _with_axis(x: ndarray, axis: int | None) -> tuple[ndarray, int]:
    return (reshape(x, -1), 0) if axis is None else (x, one_axis(axis, x.ndim))


def _top(x: ndarray, axis: int, descending: bool, output: str) -> ndarray:
    keys = x.astype(int) if x.dtype.kind != "f" and x.itemsize < 4 else x
    result = keys._type.with_dtype("int64") if output == "Indices" else keys._type
    settings = {"K": x.shape[axis], "axis": axis, "largest": int(descending)}
    return ndarray._of(call_package("ai.onnx.TopK", {"X": keys._read()}, output, result, **settings))
