"""Gathers along one axis."""

from __future__ import annotations

from wgkernels.numpy.array_class import ArrayLike, ndarray
from wgkernels.numpy.axes import along, one_axis
from wgkernels.numpy.conversion import as_arrays, asarray
from wgkernels.numpy.elementwise import clip
from wgkernels.numpy.indexing import flat_indices, row_major
from wgkernels.numpy.lazy.elementwise import converted, counted
from wgkernels.numpy.lazy.moving import checked_indices, looked_up
from wgkernels.numpy.shapes import reshape


def take(x: ArrayLike, indices: ArrayLike, /, axis: int | None = None, *, mode: str = "raise") -> ndarray:
    """An index out of range is an `IndexError`, unless `mode` is "wrap" or "clip"."""
    x = asarray(x)
    x, axis = (reshape(x, -1), 0) if axis is None else (x, one_axis(axis, x.ndim))
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip', not {mode!r}.")
    if isinstance(indices, int) and mode == "raise":
        return x[along(axis, indices)].copy()
    if mode == "raise" or not x.shape[axis]:
        return x[along(axis, indices.astype(int) if getattr(indices, "dtype", None) == "bool" else indices)]
    x, indices = as_arrays(x, indices)
    if indices.dtype.kind not in "biu" and indices.size:
        raise TypeError(f"The indices must be integers, not {indices.dtype}.")
    within = indices % x.shape[axis] if mode == "wrap" else clip(indices, 0, x.shape[axis] - 1)
    return x._of(looked_up(x._read(), flat_indices(x._type, {axis: converted(within._read(), "uint32")})))


def take_along_axis(x: ArrayLike, indices: ArrayLike, /, axis: int | None = -1) -> ndarray:
    source, chosen = as_arrays(x, indices)
    source, axis = (reshape(source, -1), 0) if axis is None else (source, one_axis(axis, source.ndim))
    if chosen.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if chosen.ndim != source.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    coordinates = [
        checked_indices(chosen._read(), size, axis)
        if each == axis
        else counted(source._type, (size, *(1,) * (source.ndim - 1 - each)))
        for each, size in enumerate(source.shape)
    ]
    return ndarray._of(looked_up(source._read(), row_major(source._type, coordinates)))
