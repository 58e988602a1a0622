"""NumPy's indexing: slices and integers give views, and arrays of indices give the places of elements."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from wgkernels.gpu.tensor import Tensor
from wgkernels.numpy.lazy.assignment import scattered
from wgkernels.numpy.lazy.chains import require_indexable, reshaped
from wgkernels.numpy.lazy.elementwise import apply, broadcast_shapes, counted, filled, loop
from wgkernels.numpy.lazy.model import ArrayType, Lazy
from wgkernels.numpy.lazy.moving import checked_indices, looked_up
from wgkernels.numpy.lazy.views import Hop, Walk, mapping, stretched
from wgkernels.numpy.memory import Memory
from wgkernels.numpy.operands import lazy_of

_ALL = slice(None)
_BASIC = frozenset({slice, int, type(None), type(...)})
_INVALID = "only integers, slices (`:`), ellipsis (`...`), None and integer or boolean arrays are valid indices"

_ADD_MULTIPLE = loop("a + b * c", ["uint32"] * 3, "uint32")


def is_basic(key: tuple[Any, ...]) -> bool:
    return _BASIC.issuperset(map(type, key))


def with_plain_integers(key: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(int(item) if isinstance(item, np.integer) else item for item in key)


def basic_hop(source: ArrayType, key: tuple[Any, ...]) -> Hop:
    try:
        return _parse(source, key)
    except TypeError:  # A slice cannot be hashed if one of its ends is an array.
        return _parse.__wrapped__(source, key)


@lru_cache(maxsize=512)
def _parse(source: ArrayType, key: tuple[Any, ...]) -> Hop:
    sizes = source.shape
    shape: list[int] = []
    walks: list[Walk] = []
    starts: list[int] = []
    for item in _expanded(key, len(sizes)):
        if item is None:
            shape.append(1)
            continue
        size = sizes[len(walks)]
        if type(item) is slice:
            start, stop, step = item.indices(size)
            walks.append((len(shape), item.start is not None or step < 0, step))
            shape.append(len(range(start, stop, step)))
        elif -size <= item < size:
            start = item % size
            walks.append((None, True, 1))
        else:
            raise IndexError(f"index {item} is out of bounds for axis {len(walks)} with size {size}")
        starts.append(start)
    return Hop(mapping(source, tuple(shape), tuple(walks)), tuple(starts))


def _expanded(key: Sequence[Any], rank: int) -> list[Any]:
    """With a slice for each axis that the key leaves out."""
    ellipses = [place for place, item in enumerate(key) if item is ...]
    used = len(key) - len(ellipses) - sum(item is None for item in key)
    if len(ellipses) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    if used > rank:
        raise IndexError(f"too many indices for array: array is {rank}-dimensional, but {used} were indexed")
    place = ellipses[0] if ellipses else len(key)
    return [*key[:place], *[_ALL] * (rank - used), *key[place + 1 :]]


def as_index(item: Any, array: Memory) -> Any:
    """A basic index, or an array of integers or bools, which stays on the host if it is there."""
    if type(item) in _BASIC:
        return item
    if isinstance(item, Tensor):
        item = array._over(item, is_shared=True)
    elif isinstance(item, list | tuple) and any(isinstance(each, Memory) for each in item):
        item = array._of(lazy_of(item, array._type.runtime))
    elif not isinstance(item, Memory | np.ndarray):
        if hasattr(item, "__index__") and not isinstance(item, bool):
            return operator.index(item)
        item = np.asarray(item)
        item = item if item.size else item.astype(int)
    if item.dtype.kind not in "biu":
        raise IndexError(_INVALID)
    return item


def is_scalar_index(item: Any) -> bool:
    """Whether it would be a basic index in NumPy."""
    if isinstance(item, Memory):
        return item._place is None and not item._type.shape and item._type.dtype != "bool"
    return type(item) in _BASIC


def selection(array: Memory, key: Sequence[Any]) -> tuple[Memory, Lazy]:
    """A view for the key's slices, and the row-major indices in it of what the rest selects. The key is `as_index`."""
    shape, key = array._type.shape, list(key)
    is_mask = [type(item) not in _BASIC and item.dtype.kind == "b" for item in key]
    are_arrays = "".join("a" if type(item) not in _BASIC or type(item) is int else "-" for item in key)
    counts = [
        item.ndim if mask else item is not None and item is not ... for item, mask in zip(key, is_mask, strict=True)
    ]
    _expanded([...] * sum(item is ... for item in key) + [_ALL] * sum(counts), len(shape))
    basic: list[Any] = []
    indices: dict[int, Lazy] = {}
    axis = 0
    for item, mask, count, kind in zip(key, is_mask, counts, are_arrays, strict=True):
        if item is ...:
            count = len(shape) - sum(counts)
        if mask and any(own not in (0, size) for own, size in zip(item.shape, shape[axis:], strict=False)):
            raise IndexError(f"boolean index of shape {item.shape} did not match the axes {shape[axis : axis + count]}")
        if kind == "a":
            parts = (item if count else item.reshape(1)).nonzero() if mask else [item]
            for offset, part in enumerate(parts):
                length = shape[axis + offset] if count else 1
                indices[len(basic) + offset] = _checked(part, length, axis + offset, array._type)
        basic += [item] if kind == "-" and item is not ... else [_ALL] * count if count or item is ... else [None]
        axis += count
    view = array if all(item == _ALL for item in basic) else array._view(basic_hop(array._type, tuple(basic)))
    return view, flat_indices(view._type, indices, goes_first="-" in are_arrays.strip("-"))


def _checked(index: Any, length: int, axis: int, like: ArrayType) -> Lazy:
    if isinstance(index, Memory):
        return checked_indices(index._read(), length, axis)
    index = np.asarray(index)
    for extreme in (int(index.min()), int(index.max())) if index.size else ():
        if not -length <= extreme < length:
            raise IndexError(f"index {extreme} is out of bounds for axis {axis} with size {length}")
    return lazy_of(index.astype(np.int64) % max(length, 1), like.runtime, "uint32")


def flat_indices(source: ArrayType, indices: dict[int, Lazy], *, goes_first: bool = False) -> Lazy:
    """Some axes have checked indices. The axes of those take the place of the first, and the others stay whole."""
    try:
        common = broadcast_shapes(*(each.type.shape for each in indices.values()))
    except ValueError as error:
        raise IndexError(f"shape mismatch: indexing {error}".replace("operands", "arrays")) from None
    whole = [axis for axis in range(len(source.shape)) if axis not in indices]
    after = [axis for axis in whole if goes_first or axis > min(indices)]
    terms = {axis: reshaped(each, each.type.shape + (1,) * len(after)) for axis, each in indices.items()}
    for place, axis in enumerate(whole):
        later = len(whole) - 1 - place + (0 if axis in after else len(common))
        terms[axis] = counted(source, (source.shape[axis], *(1,) * later))
    return row_major(source, [terms[axis] for axis in range(len(source.shape))])


def row_major(source: ArrayType, coordinates: Sequence[Lazy]) -> Lazy:
    require_indexable(source.size)
    *outer, index = coordinates
    for axis, coordinate in enumerate(outer):
        index = apply(_ADD_MULTIPLE, index, coordinate, math.prod(source.shape[axis + 1 :]))
    return index


def with_values_at(old: Lazy, indices: Lazy, values: Lazy) -> Lazy:
    """Where an index comes more than once, its last value wins."""
    shape, given = indices.type.shape, values.type.shape
    while len(given) > len(shape) and given[0] == 1:
        given = given[1:]
    values = reshaped(values, given)
    every = stretched(values, shape)
    if not indices.type.size:
        return old
    if values.type.size > 1:
        zeros = filled(old.type.with_dtype("uint32"), 0)
        winners = scattered(zeros, indices, counted(old.type, shape), "atomicMax")
        values = looked_up(every, looked_up(winners, indices))
    return scattered(old, indices, values)
