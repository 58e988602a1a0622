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


class ByRows:
    """Gives the named outputs as arrays, of which the GPU never holds those with a head whole."""

    def __init__(self, model: Model, names: Sequence[str], heads: dict[str, Head]) -> None:
        self._names, self._others = names, [name for name in names if name not in heads]
        self._body = Executor(model, model.graph.nodes, [*self._others, *(head.source for head in heads.values())])
        self._heads = {name: _HeadByRows(model, head, name) for name, head in heads.items()}

    async def run(self, run: Run, scope: Scope) -> list[Any]:
        await self._body.run(run, scope)
        sources = {name: run.on_gpu(scope, head.source) for name, head in self._heads.items()}
        run.before_waiting()
        results = dict(zip(self._others, await as_arrays(run, scope, self._others), strict=True))
        for name, head in self._heads.items():
            results[name] = await head.compute(run, sources[name])
        return [results[name] for name in self._names]


class _HeadByRows:
    def __init__(self, model: Model, head: Head, name: str) -> None:
        self.source, self._name = head.source, name
        cut = Node("ai.onnx.Slice", [_WHOLE, _STARTS, _ENDS], [head.source], {"axes": [0]}, head.nodes[0].name)
        self._executor = Executor(model, [cut, *head.nodes], [name])
        self._most_elements = largest_binding(model.runtime.info) // _WIDEST_ELEMENT_BYTES
        self._rows_at_once = 1
        """Until a result has shown how wide they are."""

    async def compute(self, run: Run, source: Any) -> Array:
        *leading, depth = source.shape
        matrix = source.reshape(count := math.prod(leading), depth)
        first = await self._rows_from(0, run, matrix)
        width = first.shape[-1]
        self._rows_at_once = max(self._most_elements // max(width, 1), 1)
        result = np.empty((count, width), first.dtype)
        result[: len(first)] = first
        for start in range(len(first), count, self._rows_at_once):
            result[start : start + self._rows_at_once] = await self._rows_from(start, run, matrix)
        return result.reshape(*leading, width)

    async def _rows_from(self, start: int, run: Run, matrix: Any) -> Any:
        bounds = {_STARTS: np.array([start], np.int64), _ENDS: np.array([start + self._rows_at_once], np.int64)}
        scope = Scope(bounds, {_WHOLE: matrix})
        await self._executor.run(run, scope)
        return (await as_arrays(run, scope, [self._name]))[0]
