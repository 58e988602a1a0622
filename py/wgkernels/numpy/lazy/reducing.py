"""Records reductions, which take in the elementwise chain before them."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from wgkernels.graph.fusion.chain import Formula, Node, Reduction
from wgkernels.graph.fusion.reducing import SHORT_LINE
from wgkernels.numpy.lazy.chains import chain_step, require_indexable, require_room
from wgkernels.numpy.lazy.elementwise import Loop, Operation, apply, converting, filled
from wgkernels.numpy.lazy.formulas import formula
from wgkernels.numpy.lazy.model import ArrayType, Lazy, Step, remembered
from wgkernels.numpy.lazy.recording import record
from wgkernels.numpy.lazy.scalars import encoder


class Fold(NamedTuple):
    operation: Operation
    identity: Any
    dtype: str
    """What the elements are converted to, and combined as."""
    result: str
    finish: str = "a"
    """WGSL of the total `a` and the count `b`."""


def reduced(lazy: Lazy, fold: Fold, axes: tuple[int, ...], keepdims: bool) -> Lazy:
    step = _reduction_step(lazy.type, fold, axes, keepdims)
    if lazy.type.size:
        return record(step, (lazy,))
    finish = Loop(formula(fold.finish, 2, fold.dtype), (fold.dtype, "uint32"), fold.result)
    return apply(finish, filled(step.type.with_dtype(fold.dtype), fold.identity), 0)


@remembered
def _reduction_step(source: ArrayType, fold: Fold, axes: tuple[int, ...], keepdims: bool) -> Step:
    kept = tuple(1 if axis in axes else size for axis, size in enumerate(source.shape))
    shape = kept if keepdims else tuple(size for axis, size in enumerate(source.shape) if axis not in axes)
    result, length = source.with_shape(shape).with_dtype(fold.result), math.prod(source.shape[axis] for axis in axes)
    require_indexable(length)
    if length > SHORT_LINE:
        require_room(result)
    combine = fold.operation.resolve([fold.dtype, fold.dtype]).formula
    finish: Formula | None = formula(fold.finish, 2, fold.dtype)
    if fold.finish == "a" and fold.dtype == fold.result:
        finish = None
    nodes = converting(0, source, fold.dtype, 1)
    reduction = Reduction(axes, encoder(fold.dtype)(fold.identity), combine, finish)
    nodes.append(Node("reduce", kept, fold.result, (len(nodes),), reduction))
    name = getattr(fold.operation, "name", "reduce")
    return chain_step(
        f"{name}.reduce", result, [source], lambda _: nodes, "stored" if length > SHORT_LINE else "fusable"
    )
