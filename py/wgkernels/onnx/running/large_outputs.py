"""An output past the device's binding limit, such as a long prompt's logits, is computed some rows at a time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from wgkernels.arrays import Array
from wgkernels.onnx.analysis.shapes import BROADCASTING, UNARY
from wgkernels.onnx.model.graph import ADDED, Node, onnx_ids
from wgkernels.onnx.running.executor import Executor
from wgkernels.onnx.running.results import as_arrays
from wgkernels.onnx.running.run import Model, Run, Scope
from wgkernels.plan.device_info import largest_binding

_MATRIX_PRODUCTS = onnx_ids("Gemm MatMul") | {"com.microsoft.FusedGemm", "wgkernels.Linear"}
_PRODUCTS = _MATRIX_PRODUCTS | {"com.microsoft.MatMulNBits"}
_WHOLE, _STARTS, _ENDS = (ADDED + name for name in ("all rows", "first row", "end of the rows"))
_WIDEST_ELEMENT_BYTES = 8


class Head(NamedTuple):
    """The last product before an output, and what follows it. Each row of the result follows from one of `source`."""

    source: str
    nodes: list[Node]


def heads_of(model: Model, names: Sequence[str]) -> dict[str, Head]:
    return {name: head for name in names if (head := _head(model, name))}


def _head(model: Model, output: str) -> Head | None:
    awaited, nodes = {output}, list[Node]()
    for node in reversed(model.graph.nodes):
        if not awaited.isdisjoint(node.outputs):
            if not _works_by_row(node, model):
                return None
            nodes.append(node)
            awaited = awaited.difference(node.outputs).union(name for name in node.reads() if name not in model.weights)
            if len(awaited) == 1 and any(each.op_id in _PRODUCTS for each in nodes):
                return Head(awaited.pop(), nodes[::-1])
    return None


def _works_by_row(node: Node, model: Model) -> bool:
    weights = model.weights.gpu
    ranks = [len(weights[name].shape) if name in weights else None for name in node.inputs if name]
    if node.op_id in _PRODUCTS:
        is_plain = node.op_id not in _MATRIX_PRODUCTS or (ranks[1] == 2 and ranks[2:] in ([], [0], [1]))
        return ranks[0] is None and None not in ranks[1:] and is_plain and not node.attrs.get("transA")
    is_along_rows = node.attrs.get("axis") == -1 if node.op_id == "ai.onnx.Concat" else node.attrs.get("axes") == [-1]
    if node.op_id in ("ai.onnx.Concat", "ai.onnx.Slice"):
        return is_along_rows and not any(ranks)
    return node.op_id in UNARY | BROADCASTING and all((rank or 0) <= 1 for rank in ranks)


async def by_rows(run: Run, scope: Scope, names: Sequence[str], heads: dict[str, Head]) -> list[Any]:
    """The named outputs as arrays, of which the GPU never holds those with a head whole."""
    others = [name for name in names if name not in heads]
    await Executor(run.model, run.model.graph.nodes, [*others, *(head.source for head in heads.values())]).run(
        run, scope
    )
    sources = {name: run.on_gpu(scope, head.source) for name, head in heads.items()}
    run.before_waiting()
    results = dict(zip(others, await as_arrays(run, scope, others), strict=True))
    for name, head in heads.items():
        results[name] = await _compute(run, head, sources[name], name)
    return [results[name] for name in names]


async def _compute(run: Run, head: Head, source: Any, name: str) -> Array:
    """The first row shows how wide they are."""
    cut = Node("ai.onnx.Slice", [_WHOLE, _STARTS, _ENDS], [head.source], {"axes": [0]}, head.nodes[0].name)
    executor, count = Executor(run.model, [cut, *head.nodes], [name]), math.prod(source.shape[:-1])

    async def rows(start: int, end: int) -> Any:
        bounds = {_STARTS: np.array([start], np.int64), _ENDS: np.array([end], np.int64)}
        scope = Scope(bounds, {_WHOLE: source.reshape(count, *source.shape[-1:])})
        await executor.run(run, scope)
        return (await as_arrays(run, scope, [name]))[0]

    first = await rows(0, 1)
    result = np.empty((count, first.shape[-1]), first.dtype)
    result[:1], step = (
        first,
        max(largest_binding(run.model.runtime.info) // (_WIDEST_ELEMENT_BYTES * first.size or 1), 1),
    )
    for start in range(1, count, step):
        result[start : start + step] = await rows(start, start + step)
    return result.reshape(*source.shape[:-1], first.shape[-1])
