"""Functions that give views: the same memory under another shape or order."""

from __future__ import annotations

import math
from collections.abc import Sequence

from wgkernels.numpy.array_class import ArrayLike, ndarray
from wgkernels.numpy.axes import Axes, along, one_axis, some_axes
from wgkernels.numpy.conversion import as_arrays, as_integers, as_shape, asarray
from wgkernels.numpy.lazy import elementwise
from wgkernels.numpy.lazy.views import Hop, broadcast, by_axes, mapping, reshaped_strides, strides_of
from wgkernels.numpy.memory import View


def reshape(x: ArrayLike, /, shape: int | Sequence[int], order: str = "C", *, copy: bool | None = None) -> ndarray:
    """A view where NumPy's would be one, and else a copy."""
    x, sizes = asarray(x), as_integers(shape)
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}.")
    if order == "F":
        return reshape(x.T, sizes[::-1], copy=copy).T
    if sizes.count(-1) == 1 and (known := -math.prod(sizes)) > 0:
        sizes = tuple(x.size // known if size == -1 else size for size in sizes)
    if math.prod(sizes) != x.size or min(sizes, default=0) < 0:
        raise ValueError(f"cannot reshape array of size {x.size} into shape {as_integers(shape)}")
    if copy or (type(x._place) is View and reshaped_strides(x.shape, strides_of(x._place.route), sizes) is None):
        if copy is False:
            raise ValueError("Unable to avoid creating a copy while reshaping.")
        x = ndarray._of(elementwise.copied(x._read()))
    return x._view(Hop(mapping(x._type, sizes, None)))


def ravel(a: ArrayLike) -> ndarray:
    """A view of an array whose elements are dense and in order, and else a copy."""
    a = asarray(a)
    is_dense = type(a._place) is not View or reshaped_strides(a.shape, strides_of(a._place.route), (a.size,)) == [1]
    return reshape(a, -1, copy=None if is_dense else True)


def transpose(x: ArrayLike, /, axes: Sequence[int] | None = None) -> ndarray:
    x = asarray(x)
    order = range(x.ndim)[::-1] if axes is None else some_axes(axes, x.ndim)
    if len(order) != x.ndim:
        raise ValueError("axes don't match array")
    shape = x.shape
    return x._view(by_axes(x._type, tuple([shape[axis] for axis in order]), list(map(order.index, range(x.ndim)))))


permute_dims = transpose


def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> ndarray:
    a = asarray(a)
    first, second = one_axis(axis1, a.ndim), one_axis(axis2, a.ndim)
    return transpose(a, [{first: second, second: first}.get(axis, axis) for axis in range(a.ndim)])


def matrix_transpose(x: ArrayLike, /) -> ndarray:
    if (x := asarray(x)).ndim < 2:
        raise ValueError(f"A matrix has two axes, but the shape is {x.shape}.")
    return swapaxes(x, -1, -2)


def moveaxis(x: ArrayLike, /, source: int | Sequence[int], destination: int | Sequence[int]) -> ndarray:
    x = asarray(x)
    sources, destinations = some_axes(source, x.ndim), some_axes(destination, x.ndim)
    if len(sources) != len(destinations):
        raise ValueError("`source` and `destination` must have the same number of elements")
    moved, others = (
        dict(zip(destinations, sources, strict=True)),
        (axis for axis in range(x.ndim) if axis not in sources),
    )
    return transpose(x, [moved[axis] if axis in moved else next(others) for axis in range(x.ndim)])


def expand_dims(x: ArrayLike, /, axis: int | Sequence[int] = 0) -> ndarray:
    x = asarray(x)
    rank, sizes = x.ndim + len(as_integers(axis)), iter(x.shape)
    added = some_axes(axis, rank)
    return reshape(x, [1 if each in added else next(sizes) for each in range(rank)])


def squeeze(x: ArrayLike, /, axis: Axes = None) -> ndarray:
    x = asarray(x)
    dropped = [each for each in some_axes(axis, x.ndim) if axis is not None or x.shape[each] == 1]
    if any(x.shape[each] != 1 for each in dropped):
        raise ValueError("cannot select an axis to squeeze out which has size not equal to one")
    return reshape(x, [size for each, size in enumerate(x.shape) if each not in dropped])


def atleast_1d(a: ArrayLike, /) -> ndarray:
    return a if (a := asarray(a)).ndim else a[None]


def atleast_2d(a: ArrayLike, /) -> ndarray:
    return a if (a := atleast_1d(a)).ndim > 1 else a[None]


def flip(x: ArrayLike, /, axis: Axes = None) -> ndarray:
    x = asarray(x)
    axes = some_axes(axis, x.ndim)
    return x[*(slice(None, None, -1 if each in axes else 1) for each in range(x.ndim)), ...]


def fliplr(m: ArrayLike) -> ndarray:
    return flip(m, 1)


def flipud(m: ArrayLike) -> ndarray:
    return flip(m, 0)


def broadcast_shapes(*shapes: int | Sequence[int]) -> tuple[int, ...]:
    return elementwise.broadcast_shapes(*map(as_shape, shapes))


def broadcast_to(x: ArrayLike, /, shape: int | Sequence[int]) -> ndarray:
    x = asarray(x)
    return x._view(broadcast(x._type, as_shape(shape)), is_writable=False)


def broadcast_arrays(*arrays: ArrayLike) -> tuple[ndarray, ...]:
    given = as_arrays(*arrays)
    shape = broadcast_shapes(*(each.shape for each in given))
    return tuple(each if each.shape == shape else broadcast_to(each, shape) for each in given)


def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> ndarray:
    return writable_diagonal(asarray(a), offset, axis1, axis2, is_writable=False)


def writable_diagonal(a: ndarray, offset: int, axis1: int, axis2: int, *, is_writable: bool = True) -> ndarray:
    a = moveaxis(a, (axis1, axis2), (-2, -1))[..., max(-offset, 0) :, max(offset, 0) :]
    alongs = [*range(a.ndim - 1), a.ndim - 2]
    return a._view(by_axes(a._type, (*a.shape[:-2], min(a.shape[-2:])), alongs), is_writable=is_writable)


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[ndarray, ...]:
    return tuple(moveaxis(x, axis, 0))


def array_split(ary: ArrayLike, indices_or_sections: int | Sequence[int], axis: int = 0) -> list[ndarray]:
    ary = asarray(ary)
    axis, cuts = one_axis(axis, ary.ndim), as_integers(indices_or_sections)
    if _is_count(indices_or_sections):
        if (count := cuts[0]) <= 0:
            raise ValueError("number sections must be larger than 0.")
        share, extra = divmod(ary.shape[axis], count)
        cuts = tuple(part * share + min(part, extra) for part in range(1, count))
    return [ary[along(axis, slice(*ends))] for ends in zip((0, *cuts), (*cuts, None), strict=True)]


def split(ary: ArrayLike, indices_or_sections: int | Sequence[int], axis: int = 0) -> list[ndarray]:
    parts = array_split(ary, indices_or_sections, axis)
    if _is_count(indices_or_sections) and parts[0].shape != parts[-1].shape:
        raise ValueError("array split does not result in an equal division")
    return parts


def _is_count(value: object) -> bool:
    return isinstance(value, int) or getattr(value, "shape", None) == ()
