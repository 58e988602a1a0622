"""Runs a decoder on some more tokens of a sequence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wgkernels.gpu.device import Device
from wgkernels.gpu.tensor import Tensor
from wgkernels.kernel.kernel import Kernel
from wgkernels.onnx.generation.cache import Cache, Tensors
from wgkernels.onnx.generation.last_row import with_last_logits
from wgkernels.onnx.generation.ports import CACHE_POSITIONS, HAS_PAST, MASK, POSITIONS, check_token_axes, find_ports
from wgkernels.onnx.generation.rewriting import LAST_KEY, buffer_for, with_branch, with_caches_in_place
from wgkernels.onnx.generation.sizes import empty_shapes, most_positions
from wgkernels.onnx.model.graph import Node, NodeArg, needed_for
from wgkernels.onnx.running.executor import Executor
from wgkernels.onnx.running.run import Model, Run, Scope
from wgkernels.package import load_builtin
from wgkernels.plan import Spec

CHUNK_TOKENS = 512
"""Enough rows for the products to run at full speed, and few enough to bound the memory and the time of one step."""

LEAST_CAPACITY = 256


class _Step:
    """Nodes that give the last token's logits, and some of the cache."""

    def __init__(self, model: Model, nodes: Sequence[Node], logits: str, presents: dict[str, str]) -> None:
        self._model, self._presents = model, presents
        nodes, self._logits = with_last_logits(model, nodes, logits, presents.values())
        self._executor = Executor(model, nodes, [self._logits, *presents.values()])
        self.reads = self._executor.reads

    async def run(self, scope: Scope) -> tuple[Tensor, Tensors]:
        run = Run(self._model)
        await self._executor.run(run, scope)
        pasts = {past: run.on_gpu(scope, present) for past, present in self._presents.items()}
        return run.on_gpu(scope, self._logits), pasts


class Decoder:
    """It shares the session's weights. A merged decoder has one graph for the prompt, and one for each later token."""

    def __init__(self, model: Model) -> None:
        graph, self.ports = model.graph, find_ports(model.graph)
        self.device: Device = model.runtime.device
        self.dtypes = graph.dtypes
        self._pad = Kernel(load_builtin("ai.onnx.Pad"), self.device)
        is_merged = any(arg.name == HAS_PAST for arg in graph.inputs)
        logits = self.ports.logits.name

        nodes = with_branch(graph.nodes, has_past=True)
        changing = _following_from(self.ports.ids.name, nodes)
        presents = {past: name for past, name in self.ports.presents.items() if name in changing or not is_merged}
        pasts = [arg for arg in graph.inputs if arg.name in presents]
        self._empty_shapes = empty_shapes(model, nodes, pasts)
        nodes = needed_for([logits, *presents.values()], nodes)
        self.most_positions = most_positions(model, nodes)
        nodes, self._in_place = with_caches_in_place(nodes, presents)
        self._carried = {past: present for past, present in presents.items() if past not in self._in_place}

        buffers = [self._declared_buffer(past) for past in self._in_place]
        model = replace(model, graph=replace(graph, inputs=[*graph.inputs, *buffers]))
        self._step = _Step(model, nodes, logits, self._carried)
        check_token_axes(graph, self.ports.ids, self._step.reads)
        self._measured = [past for past in self._in_place if past in self._step.reads]
        self._first_step = None
        if is_merged:
            self._first_step = _Step(model, with_branch(graph.nodes, has_past=False), logits, self.ports.presents)
        self._takes_one_token = is_merged or (self.ports.ids.shape or [])[1:] == [1]

    def rewind(self, cache: Cache, prompt: Sequence[int]) -> None:
        """A merged decoder is quicker to take another text whole than to take most of it token by token."""
        held = len(cache.tokens)
        cache.rewind(prompt)
        if self._first_step and cache.length < min(held, len(prompt) - cache.length):
            cache.rewind(prompt[:1])

    def chunk_length(self, cache: Cache, remaining: int) -> int:
        """A graph that is made for later tokens may have no causal mask, and so gets them one by one."""
        if self._first_step and not cache.length:
            return remaining
        return 1 if self._takes_one_token else min(remaining, CHUNK_TOKENS)

    async def advance(self, cache: Cache, ids: Tensor, last_key: Tensor, least_length: int = 0) -> Tensor:
        """Queues a step, and gives the logits of its last token. `last_key` holds that token's place."""
        start, end = cache.length, cache.length + ids.shape[1]
        first_step = None if start else self._first_step
        if not first_step:
            self._make_room(cache, max(end, least_length))
        step = first_step or self._step
        scope = Scope(gpu={self.ports.ids.name: ids, LAST_KEY: last_key, **cache.fixed})
        if not first_step:
            scope.gpu |= cache.buffers | cache.carried | {past: _in_use(cache, past) for past in self._measured}
        if MASK in step.reads:
            scope.host[MASK] = np.ones((1, end), self.dtypes[MASK])
        if POSITIONS in step.reads:
            scope.host[POSITIONS] = np.arange(start, end, dtype=self.dtypes[POSITIONS])[None]
        if CACHE_POSITIONS in step.reads:
            scope.host[CACHE_POSITIONS] = np.arange(start, end, dtype=self.dtypes[CACHE_POSITIONS])
        logits, pasts = await step.run(scope)
        cache.length, cache.carried = end, {past: pasts.pop(past) for past in self._carried}
        if first_step:
            cache.buffers, cache.capacity = {buffer_for(past): pasts.pop(past) for past in self._in_place}, end
            cache.fixed |= pasts
        return logits

    def _make_room(self, cache: Cache, length: int) -> None:
        """The capacity follows from the length alone, so that earlier calls do not change how this one rounds."""
        capacity = max(LEAST_CAPACITY, 1 << (length - 1).bit_length())
        capacity = min(capacity, self.most_positions or capacity)
        if not cache.length:
            cache.carried = {past: self._zeros(past, self._empty_shapes[past]) for past in self._carried}
        if capacity == cache.capacity:
            return
        cache.capacity = 0  # In case only some of the buffers can grow.
        for past in self._in_place:
            name, (batch, heads, _, size) = buffer_for(past), self._empty_shapes[past]
            if cache.length:
                added = capacity - cache.buffers[name].shape[2]
                cache.buffers[name] = self._pad(cache.buffers[name], pads=[0, 0, 0, 0, 0, 0, added, 0])
            else:
                cache.buffers[name] = self._zeros(past, (batch, heads, capacity, size))
        cache.capacity = capacity

    def _zeros(self, past: str, shape: Sequence[int]) -> Tensor:
        return self.device.zeros(shape, self.dtypes[past])

    def _declared_buffer(self, past: str) -> NodeArg:
        """With one name for the capacity of all, equal layers share their plans."""
        batch, heads, _, size = self._empty_shapes[past]
        return NodeArg(buffer_for(past), "", [batch, heads, buffer_for("any"), size])


def _in_use(cache: Cache, past: str) -> Tensor:
    """It has the shape that the past would have, and nothing reads its values."""
    buffer = cache.buffers[buffer_for(past)]
    batch, heads, _, size = buffer.shape
    spec = Spec.trusted((batch, heads, cache.length, size), buffer._spec.dtype)
    return Tensor(buffer._runtime, buffer._storage, spec, buffer._form)


def _following_from(source: str, nodes: Sequence[Node]) -> set[str]:
    following = {source}
    for node in nodes:
        if not following.isdisjoint(node.reads()):
            following.update(node.outputs)
    return following
