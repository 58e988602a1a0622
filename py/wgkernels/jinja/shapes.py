"""The helper functions that work on shapes and axes. A ValueError's message gains the function's name later."""

import math
from collections.abc import Callable
from functools import reduce
from itertools import zip_longest

from wgkernels.jinja.limits import reserve_list
from wgkernels.jinja.operators import multiply
from wgkernels.jinja.values import NUMBER_TYPES, Value, describe, is_nothing, normalize
from wgkernels.tracing import Traced


def _is_whole(value: Value) -> bool:
    return type(value) is int or (isinstance(value, float | Traced) and value.is_integer())


def _whole(value: Value) -> int:
    if not _is_whole(value):
        raise ValueError(f"expected an integer, not {describe(value)}")
    return int(value)


def _list(value: Value) -> list[Value]:
    if not isinstance(value, list):
        raise ValueError(f"expected a list, not {describe(value)}")
    return value


def _shape(value: Value) -> list[Value]:
    for size in _list(value):
        if type(size) not in NUMBER_TYPES:
            raise ValueError(f"expected a list of numbers, not {describe(value)}")
    return _list(value)


def _wrap(axis: Value, rank: int) -> int:
    return _whole(axis) % rank if rank > 0 else _whole(axis)


def _checked_axis(axis: Value, rank: int) -> int:
    if not -rank <= _whole(axis) < rank:
        raise ValueError(f"axis {describe(axis)} is out of range for rank {rank}")
    return _wrap(axis, rank)


def _numel(shape: Value, /) -> Value:
    return reduce(multiply, _shape(shape), 1)


def _dim(shape: Value, axis: Value, /) -> Value:
    return shape[_wrap(axis, len(shape))] if _list(shape) else None


def _outer(shape: Value, axis: Value, /) -> Value:
    return _numel(_list(shape)[: _wrap(axis, len(shape))])


def _inner(shape: Value, axis: Value, /) -> Value:
    return _numel(_list(shape)[_wrap(axis, len(shape)) + 1 :])


def _fill(value: Value, count: Value, /) -> list[Value]:
    count = max(_whole(count), 0)
    reserve_list(count)
    return [value] * _whole(count)


def _reversed_axes(rank: Value, /) -> list[int]:
    rank = max(_whole(rank), 0)
    reserve_list(rank)
    return list(reversed(range(rank)))


def _move_axis(shape: Value, source: Value, destination: Value, /) -> list[Value]:
    moved = list(_list(shape))
    size = moved.pop(_checked_axis(source, len(shape)))
    moved.insert(_checked_axis(destination, len(shape)), size)
    return moved


def _permute_shape(shape: Value, permutation: Value, /) -> list[Value]:
    rank = len(_list(shape))
    axes = [_checked_axis(axis, rank) for axis in _list(permutation)]
    if len(axes) != rank or len(set(axes)) != rank:
        raise ValueError(f"{describe(permutation)} is not a permutation of {rank} axes")
    return [shape[axis] for axis in axes]


def broadcast_size(x: Value, y: Value) -> Value:
    """None if they do not broadcast. A plain 1 is looked for first, which leaves a traced size unguarded."""
    if type(x) is not Traced and x == 1:
        return y
    if (type(y) is not Traced and y == 1) or x == y or y == 1:
        return x
    return y if x == 1 else None


def _broadcast_shape(a: Value, b: Value, /) -> list[Value]:
    pairs = list(zip_longest(reversed(_shape(a)), reversed(_shape(b)), fillvalue=1))
    sizes = [broadcast_size(x, y) for x, y in reversed(pairs)]
    if any(size is None for size in sizes):
        raise ValueError(f"{describe(a)} and {describe(b)} do not broadcast")
    return sizes


def _matmul_shape(a: Value, b: Value, /) -> list[Value]:
    if not _shape(a) or not _shape(b) or a[-1] != b[-2 if len(b) > 1 else 0]:
        raise ValueError(f"{describe(a)} and {describe(b)} cannot be multiplied")
    columns = b[-1:] if len(b) > 1 else []
    return [*_broadcast_shape(a[:-2], b[:-2]), *a[-2:-1], *columns]


def _broadcastable(a: Value, b: Value, /) -> bool:
    if is_nothing(a) or is_nothing(b) or len(_shape(a)) > len(_shape(b)):
        return False
    return all(
        (type(x) is not Traced and x == 1) or x in (y, 1) for x, y in zip(reversed(a), reversed(b), strict=False)
    )


def _same_shape(a: Value, b: Value, /) -> bool:
    return not is_nothing(a) and not is_nothing(b) and normalize(_list(a)) == normalize(_list(b))


def _find_axis(axes: Value, axis: Value, rank: Value) -> int | None:
    rank = _whole(rank)
    wrapped = [] if is_nothing(axes) else [_wrap(entry, rank) for entry in _list(axes)]
    wanted = _wrap(axis, rank)
    return wrapped.index(wanted) if wanted in wrapped else None


def _axis_value(values: Value, axes: Value, axis: Value, rank: Value, default: Value, /) -> Value:
    index = _find_axis(axes, axis, rank)
    if index is None or is_nothing(values) or index >= len(_list(values)) or is_nothing(values[index]):
        return default
    return values[index]


def _is_unique_int_list(values: Value, low: Value, high: Value, modulus: Value = 0, /) -> bool:
    if not isinstance(values, list) or not _is_whole(modulus):
        return False
    if any(type(bound) not in NUMBER_TYPES or math.isnan(bound) for bound in (low, high)):
        return False
    if not all(_is_whole(value) and low <= value < high for value in values):
        return False
    return len({_wrap(value, int(modulus)) for value in values}) == len(values)


SHAPE_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "numel": _numel,
    "dim": _dim,
    "outer": _outer,
    "inner": _inner,
    "rows": lambda shape, axis, /: multiply(_outer(shape, axis), _inner(shape, axis)),
    "prefix": lambda shape, count, /: _list(shape)[: max(_whole(count), 0)],
    "suffix": lambda shape, start, /: _list(shape)[max(_whole(start), 0) :],
    "fill": _fill,
    "reversedAxes": _reversed_axes,
    "moveAxis": _move_axis,
    "permuteShape": _permute_shape,
    "broadcastShape": _broadcast_shape,
    "matmulShape": _matmul_shape,
    "broadcastable": _broadcastable,
    "sameShape": _same_shape,
    "hasAxis": lambda axes, axis, rank, /: _find_axis(axes, axis, rank) is not None,
    "axisValue": _axis_value,
    "isUniqueIntList": _is_unique_int_list,
}
