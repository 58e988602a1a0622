"""If, Loop and SequenceMap. Each run of a subgraph has a scope of its own, and programs that all its runs share."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from wgkernels.arrays import Array
from wgkernels.errors import CallError
from wgkernels.graph.function import cannot_run
from wgkernels.onnx.model.graph import Graph, Node
from wgkernels.onnx.running.containers import Joiner
from wgkernels.onnx.running.run import Model, NotYetKnown, Run, Scope, Stage

MakeExecutor = Callable[[Model, Sequence[Node], Collection[str]], Stage]

_SECONDS_BETWEEN_PAUSES = 0.05
# The second iteration is the first with the shapes of those that follow.
_ITERATIONS_REHEARSED = 2


class _Subgraph:
    def __init__(self, model: Model, graph: Graph, make_executor: MakeExecutor) -> None:
        self.inputs, self.outputs = [arg.name for arg in graph.inputs], graph.output_names
        self._captures = graph.captures
        self._executor = make_executor(model, graph.nodes, self.outputs)

    def scope_in(self, outer: Scope) -> Scope:
        scope = Scope()
        scope.take(outer, self._captures, self._captures)
        return scope

    async def run(self, run: Run, scope: Scope) -> None:
        await self._executor.run(run, scope)
        for name in self.outputs:
            run.fetch_weight(scope, name)


def _sole_item(node: Node, array: Array, what: str) -> Any:
    if array.size != 1:
        raise cannot_run(node.name, node.op_id, [array], CallError(f"Its {what} must have one element."))
    return array.item()


class _If:
    """A branch is planned when it is first taken."""

    def __init__(self, model: Model, node: Node, make_executor: MakeExecutor) -> None:
        self._node = node
        self._branches = [_Subgraph(model, node.graphs[name], make_executor) for name in ("else_branch", "then_branch")]

    async def run(self, run: Run, scope: Scope) -> None:
        (condition,) = await run.on_host(scope, self._node.inputs)
        branch = self._branches[bool(_sole_item(self._node, condition, "condition"))]
        inner = branch.scope_in(scope)
        await branch.run(run, inner)
        scope.take(inner, branch.outputs, self._node.outputs)


class _Pacer:
    """Now and then waits for the GPU, so that a long loop can be cancelled, and its queue does not grow."""

    def __init__(self, run: Run) -> None:
        self._run, self._resumed = run, time.perf_counter()

    async def pause_if_due(self) -> None:
        if time.perf_counter() - self._resumed > _SECONDS_BETWEEN_PAUSES:
            self._run.before_waiting()
            await self._run.model.runtime.finished()
            self._resumed = time.perf_counter()


class _Loop:
    """As in onnxruntime, the body's condition counts even if the node is given none."""

    def __init__(self, model: Model, node: Node, make_executor: MakeExecutor) -> None:
        graph = node.graphs["body"]
        self._node, self._body, self._joiner = node, _Subgraph(model, graph, make_executor), Joiner(model, node)
        self._limit, self._condition, *self._initial = [*node.inputs, "", ""][: max(len(node.inputs), 2)]
        self._ones = [(1,) * len(arg.shape or ()) for arg in graph.inputs[:2]]
        self._host_captures = [name for name in graph.captures if name in model.placement.host_values]
        self._empty = [_stack_of_none(graph, arg.name, arg.shape) for arg in graph.outputs[1 + len(self._initial) :]]

    async def run(self, run: Run, scope: Scope) -> None:
        node, body, count = self._node, self._body, len(self._initial)
        await run.on_host(scope, filter(None, [self._limit, self._condition, *self._host_captures]))
        limit = await self._setting(run, scope, self._limit, "trip count", float("inf"))
        goes_on = await self._setting(run, scope, self._condition, "condition", True)
        for name in self._initial:
            run.fetch_weight(scope, name)
        last, carried, pacer = scope, self._initial, _Pacer(run)
        rows: list[list[Any]] = []
        iteration = 0
        while goes_on and iteration < limit:
            if run.pipelines is not None and iteration == _ITERATIONS_REHEARSED:
                raise NotYetKnown
            inner = body.scope_in(scope)
            inner.host[body.inputs[0]] = np.full(self._ones[0], iteration, np.int64)
            inner.host[body.inputs[1]] = np.ones(self._ones[1], bool)
            inner.take(last, carried, body.inputs[2:])
            last, carried, iteration = inner, body.outputs[1 : 1 + count], iteration + 1
            await body.run(run, inner)
            if self._empty:
                rows.append([run.on_gpu(inner, name) for name in body.outputs[1 + count :]])
            goes_on = iteration < limit and await self._setting(run, inner, body.outputs[0], "condition", True)
            await pacer.pause_if_due()
        scope.take(last, carried, node.outputs[:count])
        await self._stack(run, scope, rows)

    async def _setting(self, run: Run, scope: Scope, name: str, what: str, default: float) -> Any:
        return _sole_item(self._node, (await run.on_host(scope, [name]))[0], what) if name else default

    async def _stack(self, run: Run, scope: Scope, rows: list[list[Any]]) -> None:
        """A loop that was a Scan says along which axis, and in which order."""
        attrs, zeros = self._node.attrs, [0] * len(self._empty)
        axes, directions = attrs.get("scan_output_axes", zeros), attrs.get("scan_output_directions", zeros)
        for index, name in enumerate(self._node.outputs[len(self._initial) :]):
            if name and rows:
                column = [row[index] for row in (rows[::-1] if directions[index] else rows)]
                scope.gpu[name] = await self._joiner.join(run, column, axes[index], on_new_axis=True)
            elif name:
                empty = self._empty[index]
                scope.host[name] = np.moveaxis(empty, 0, axes[index]) if empty.ndim > 1 else empty


def _stack_of_none(graph: Graph, name: str, declared: Sequence[object] | None) -> Array:
    """What is not known of its shape is 0."""
    sizes = graph.shapes.get(name, declared or ())
    return np.empty([0, *(size if isinstance(size, int) else 0 for size in sizes)], graph.dtypes.get(name, "float32"))


class _SequenceMap:
    def __init__(self, model: Model, node: Node, make_executor: MakeExecutor) -> None:
        self._node, self._body = node, _Subgraph(model, node.graphs["body"], make_executor)

    async def run(self, run: Run, scope: Scope) -> None:
        node, body, pacer = self._node, self._body, _Pacer(run)
        inputs = [run.on_gpu(scope, name) for name in node.inputs]
        lengths = {len(each) for each in inputs if isinstance(each, list)}
        if len(lengths) != 1:
            raise CallError(f"Cannot run {node}: it needs sequences of one length, but they have {sorted(lengths)}.")
        results: list[list[Any]] = [[] for _ in body.outputs]
        for index in range(lengths.pop()):
            inner = body.scope_in(scope)
            inner.gpu.update(
                zip(body.inputs, [each[index] if isinstance(each, list) else each for each in inputs], strict=True)
            )
            await body.run(run, inner)
            for result, name in zip(results, body.outputs, strict=True):
                result.append(run.on_gpu(inner, name))
            await pacer.pause_if_due()
        scope.gpu.update(zip(node.outputs, results, strict=False))


BRANCHING_STAGES: dict[str, Callable[[Model, Node, MakeExecutor], Stage]] = {
    "ai.onnx.If": _If,
    "ai.onnx.Loop": _Loop,
    "ai.onnx.SequenceMap": _SequenceMap,
}
