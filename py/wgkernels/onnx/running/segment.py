"""A stretch of a model that runs as one program: none of its shapes waits for what the GPU computes within it."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from wgkernels.arrays import Array
from wgkernels.browser.turns import finish_in_turns
from wgkernels.gpu.tensor import Tensor
from wgkernels.graph.builder import Builder
from wgkernels.graph.function import Function
from wgkernels.graph.instance import Instance
from wgkernels.graph.model import Results, Value
from wgkernels.onnx.model.graph import Node, is_random
from wgkernels.onnx.nodes.symbolic import host_array
from wgkernels.onnx.running.lowering import Lowering
from wgkernels.onnx.running.run import Model, Run, Scope
from wgkernels.onnx.running.timing import time_calls
from wgkernels.steps import Steps
from wgkernels.tracing import Number, pinned

# A longer array is no shape, and a program serves only the contents that it was made for.
_MOST_TRACED_ITEMS = 32


class Segment:
    def __init__(self, model: Model, nodes: Sequence[Node], wanted: Collection[str]) -> None:
        """`wanted` has the values that are read after it."""
        self._model, self._nodes = model, nodes
        placement, made = model.placement, {name for node in nodes for name in node.outputs}
        reads = dict.fromkeys(read for node in nodes for read in placement.reads(node))
        outside = [(name, on_host) for name, on_host in reads if name not in made and name not in model.weights]
        self._host_inputs = [name for name, on_host in outside if on_host]
        self._gpu_inputs = [name for name, on_host in outside if not on_host]
        results = [(name, node in placement.on_host) for node in nodes for name in node.outputs if name in wanted]
        self._host_outputs = [name for name, on_host in results if on_host]
        self._gpu_outputs = [name for name, on_host in results if not on_host]
        self._is_random = any(map(is_random, nodes))
        self._function = Function(model.runtime, model.workspace, fails_as_one=True)

    async def run(self, run: Run, scope: Scope) -> None:
        arrays = await run.on_host(scope, self._host_inputs) if self._host_inputs else []
        tensors = [run.on_gpu(scope, name) for name in self._gpu_inputs]
        counter = next(self._model.counter) % 2**32 if self._is_random and run.pipelines is None else 0
        structure, numbers = _split(tensors, arrays, counter)
        instance = self._function.find(structure, numbers)
        if instance is None or self._model.runtime.queue.is_compiling:
            instance = await self._plan(run, structure, numbers)

        storages: list[Any] = [tensor._storage for tensor in tensors]
        if run.pipelines is not None:
            run.pipelines += instance.pipelines
            results = instance.placeholders()
        elif run.times is not None:
            run.before_waiting()
            storages = [tensor._storage for tensor in tensors]
            results = await time_calls(self._model.runtime, instance.run_each_call(storages), run.times)
        else:
            results = instance.run(storages)
        for name, result in zip(self._gpu_outputs, results, strict=True):
            scope.gpu[name] = run.borrow(result) if result._storage in run.lent else result
        for name, (items, shape, dtype) in zip(self._host_outputs, instance.numbers, strict=True):
            scope.host[name] = np.array(items, dtype).reshape(shape)

    async def _plan(self, run: Run, structure: Any, numbers: tuple[float, ...]) -> Instance:
        run.before_waiting()
        queue = self._model.runtime.queue
        instance = await finish_in_turns(self._function.plan(structure, numbers, partial(self._build, *structure)))
        if run.pipelines is None:
            await queue.compiled()
            for pipeline in instance.pipelines:
                if pipeline.origin.error:
                    raise queue.reported(pipeline.origin.error)
        return instance

    def _build(self, tensors: Any, arrays: Any, builder: Builder, numbers: list[Number]) -> Steps[Results]:
        remaining = iter(numbers)
        host, gpu = dict[str, Any](self._model.weights.host), dict[str, Value](self._model.weights.gpu)
        declared = {arg.name: arg.shape for arg in self._model.graph.inputs}
        named: dict[str, Number] = {}
        for name, (rank, dtype, form) in zip(self._gpu_inputs, tensors, strict=True):
            dims = zip(islice(remaining, rank), declared.get(name) or [None] * rank, strict=True)
            gpu[name] = builder.input([_dimension(size, dim, named) for size, dim in dims], dtype, form)
        for name, (shape, dtype, content) in zip(self._host_inputs, arrays, strict=True):
            if content is None:
                host[name] = host_array(list(islice(remaining, int(np.prod(shape)))), shape, dtype)
            else:
                host[name] = np.frombuffer(content, dtype).reshape(shape)
        lowering = Lowering(builder, self._model.placement, host, gpu, counter=next(remaining))
        yield from lowering.lower(self._nodes)
        on_host = [lowering.host[name] for name in self._host_outputs]
        return Results(
            [lowering.gpu[name] for name in self._gpu_outputs],
            tuple((tuple(array.ravel().tolist()), array.shape, array.dtype.name) for array in on_host),
        )


def _split(tensors: list[Tensor], arrays: list[Array], counter: int) -> tuple[Hashable, tuple[float, ...]]:
    """A run's structure and its numbers."""
    numbers: list[float] = []
    layouts = []
    for tensor in tensors:
        shape, dtype = tensor._spec
        layouts.append((len(shape), dtype, tensor._form))
        numbers += shape
    contents = []
    for array in arrays:
        is_traced = array.size <= _MOST_TRACED_ITEMS and array.dtype.kind != "b"
        contents.append((array.shape, array.dtype, None if is_traced else array.tobytes()))
        if is_traced:
            numbers += array.ravel().tolist()
    return (tuple(layouts), tuple(contents)), (*numbers, counter)


def _dimension(size: Number, declared: int | str | None, named: dict[str, Number]) -> Number:
    """Sizes of 0 and 1 take paths of their own nearly everywhere, so they are plain, as fixed sizes are."""
    if isinstance(declared, int) or size < 2:
        return pinned(size)
    if declared is None:
        return size
    first = named.setdefault(declared, size)
    return first if first == size else size
