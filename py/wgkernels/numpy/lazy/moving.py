"""Steps that gather elements: by computed indices, from several arrays, or with a border."""

from __future__ import annotations

from wgkernels.graph.fusion.chain import Node, Requirement
from wgkernels.graph.fusion.movers import concatenation
from wgkernels.numpy.lazy.chains import chain_step, require_indexable
from wgkernels.numpy.lazy.elementwise import Loop, apply, filled, loop
from wgkernels.numpy.lazy.model import ArrayType, Lazy, Step, remembered
from wgkernels.numpy.lazy.recording import record
from wgkernels.plan.spec import Shape

OUT_OF_BOUNDS = "index $value is out of bounds for axis {} with size $limit"

_MOST_PARTS = 4


def looked_up(source: Lazy, indices: Lazy) -> Lazy:
    """The source's elements at row-major indices, which are uint32 and within it."""
    if not indices.type.size:
        return filled(source.type.with_shape(indices.type.shape), 0)
    return record(_lookup_step(source.type, indices.type), (source, indices))


@remembered
def _lookup_step(source: ArrayType, indices: ArrayType) -> Step:
    require_indexable(source.size)
    node = Node("lookup", indices.shape, source.dtype, (0, 1))
    return chain_step("take", source.with_shape(indices.shape), [source, indices], lambda _: [node], "fusable")


def checked_indices(indices: Lazy, length: int, axis: int) -> Lazy:
    """As uint32, with negative ones counted from the end. One that is out of range fails whatever follows from it."""
    if indices.type.size and not length:
        raise IndexError(f"Every index is out of bounds for axis {axis} with size 0")
    return apply(_index_check(indices.type.dtype, axis), indices, length)


@remembered
def _index_check(dtype: str, axis: int) -> Loop:
    index = {"int64": "saturated(a)", "uint32": "i32(min(a, 0x7fffffff))"}.get(dtype, "i32(a)")
    counted = f"u32({index}) + select(0, b, {index} < 0)"
    requirement = Requirement(f"{counted} < b", index, "b", OUT_OF_BOUNDS.format(axis))
    return loop(f"min({counted}, b - 1)", [dtype, "uint32"], "uint32", requirement)


def joined(parts: list[Lazy], axis: int) -> Lazy:
    """Of one dtype and matching shapes, none of them empty."""
    while len(parts) > 1:
        groups = [tuple(parts[first : first + _MOST_PARTS]) for first in range(0, len(parts), _MOST_PARTS)]
        parts = [record(_join_step(axis, *(each.type for each in group)), group) for group in groups]
    return parts[0]


@remembered
def _join_step(axis: int, *parts: ArrayType) -> Step:
    shape = parts[0].shape
    result = parts[0].with_shape((*shape[:axis], sum(part.shape[axis] for part in parts), *shape[axis + 1 :]))
    nodes = concatenation([part.spec for part in parts], axis, result.spec)[len(parts) :]
    return chain_step("concat", result, parts, lambda _: nodes, "copy" if len(parts) > 2 else "fusable")


def bordered(inner: Lazy, shape: Shape, starts: tuple[int, ...], border: Lazy | None) -> Lazy:
    """Without a border, the edges go on. `inner` is not empty."""
    operands = (inner, border) if border else (inner,)
    return record(_border_step(shape, starts, *(each.type for each in operands)), operands)


@remembered
def _border_step(shape: Shape, starts: tuple[int, ...], *operands: ArrayType) -> Step:
    inner = operands[0]
    corner = tuple(None if old == new else at for at, old, new in zip(starts, inner.shape, shape, strict=True))
    node = Node("place", shape, inner.dtype, tuple(range(len(operands))), corner)
    return chain_step("pad", inner.with_shape(shape), operands, lambda _: [node], "fusable")
