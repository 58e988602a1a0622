"""Says how an array's elements lie in another's: as a series of mappings, each by axes or in row-major order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from wgkernels.graph.fusion.chain import Axis, Node
from wgkernels.numpy.lazy.chains import alias, chain_step, require_indexable
from wgkernels.numpy.lazy.model import ArrayType, Lazy, remembered
from wgkernels.numpy.lazy.recording import record
from wgkernels.plan.spec import MAX_RANK, Shape
from wgkernels.tracing import Number

Walk = tuple[int | None, bool, int]
"""For an axis of the source: the view's axis that goes along it, whether it has a start, and the step."""


class Mapping:
    """Without walks, it is a reshape. Its starts, one for each walk, are given apart so that they can vary."""

    def __init__(self, source: ArrayType, shape: Shape, walks: tuple[Walk, ...] | None, wraps: bool = False) -> None:
        if len(shape) > MAX_RANK:
            raise ValueError(f"An array may have at most {MAX_RANK} axes, but this would have {len(shape)}.")
        self.source, self.type, self.walks, self._wraps = source, source.with_shape(shape), walks, wraps
        self.step = chain_step(
            "view", self.type, [source], lambda starts: [self.node(0, source.dtype, starts)], "free",
            numbers=len(walks or ()),
        )  # fmt: skip

    def node(self, source: int, dtype: str, starts: Sequence[Number]) -> Node:
        if self.walks is None:
            require_indexable(self.type.size)
            return Node("reshape", self.type.shape, dtype, (source,))
        axes = tuple(
            Axis(along, start if has_start else None, step, self._wraps and has_start)
            for (along, has_start, step), start in zip(self.walks, starts, strict=True)
        )
        return Node("view", self.type.shape, dtype, (source,), axes)


mapping = remembered(Mapping)


class Hop(NamedTuple):
    mapping: Mapping
    starts: tuple[int, ...] = ()


Route = tuple[Hop, ...]
"""From an array that owns its memory to a view of it. Reshapes and mappings by axes take turns."""


def by_axes(source: ArrayType, shape: Shape, alongs: Sequence[int | None]) -> Hop:
    """For each of the source's axes, `alongs` has the view's. The view repeats its elements along any other."""
    return Hop(mapping(source, shape, tuple([(along, False, 1) for along in alongs])), (0,) * len(alongs))


def follow(lazy: Lazy, route: Route) -> Lazy:
    for each, starts in route:
        lazy = alias(lazy, each.type) if each.walks is None else record(each.step, (lazy,), starts)
    return lazy


def broadcast(source: ArrayType, shape: Shape) -> Hop:
    added = len(shape) - len(source.shape)
    if added < 0 or any(size not in (1, shape[added + axis]) for axis, size in enumerate(source.shape)):
        raise ValueError(f"could not broadcast input array from shape {source.shape} into shape {shape}")
    return by_axes(source, shape, [None if size == 1 else added + axis for axis, size in enumerate(source.shape)])


def stretched(lazy: Lazy, shape: Shape) -> Lazy:
    return lazy if lazy.type.shape == shape else follow(lazy, (broadcast(lazy.type, shape),))


@remembered
def rolling(type: ArrayType, *axes: int) -> Mapping:
    """Each of the axes begins at its start, which is within it, and goes round."""
    return Mapping(type, type.shape, tuple((axis, axis in axes, 1) for axis in range(len(type.shape))), wraps=True)


def extended(route: Route, hop: Hop) -> Route:
    if not route or (route[-1].mapping.walks is None) != (hop.mapping.walks is None):
        return *route, hop
    first, starts = route[-1]
    moved = [
        start if along is None else start + step * hop.starts[along]
        for (along, _, step), start in zip(first.walks or (), starts, strict=True)
    ]
    return *route[:-1], Hop(_composed(first, hop.mapping), tuple(moved))


@remembered
def _composed(first: Mapping, second: Mapping) -> Mapping:
    if first.walks is None or second.walks is None:
        return mapping(first.source, second.type.shape, None)
    walks = []
    for middle, has_start, step in first.walks:
        along, also_has_start, also_step = (None, False, 1) if middle is None else second.walks[middle]
        walks.append((along, has_start or also_has_start, step * also_step))
    return mapping(first.source, second.type.shape, tuple(walks))


def strides_of(route: Route) -> list[int]:
    """Those that NumPy would give the view, in elements."""
    strides: list[int] | None = _dense_strides(route[0].mapping.source.shape)
    for each, _ in route:
        assert strides is not None
        if each.walks is None:
            strides = reshaped_strides(each.source.shape, strides, each.type.shape)
        else:
            moving = {along: step * stride for (along, _, step), stride in zip(each.walks, strides, strict=True)}
            strides = [moving.get(axis, 0) for axis in range(len(each.type.shape))]
    assert strides is not None
    return strides


def reshaped_strides(shape: Shape, strides: Sequence[int], new_shape: Shape) -> list[int] | None:
    """None where NumPy would have to copy: where axes are merged that do not run on from each other."""
    if 0 in shape:
        return _dense_strides(new_shape)
    axes = [(size, stride) for size, stride in zip(shape, strides, strict=True) if size != 1]
    result, left, stride = [], 1, 1
    for size in reversed(new_shape):
        if left == 1 and size > 1:
            left, stride = axes.pop()
        while left % size:
            outer, outer_stride = axes.pop()
            if outer_stride != left * stride:
                return None
            left *= outer
        result.append(stride)
        left, stride = left // size, stride * size
    return result[::-1]


def _dense_strides(shape: Shape) -> list[int]:
    strides = [1]
    for size in reversed(shape):
        strides.append(strides[-1] * size)
    return strides[-2::-1]
