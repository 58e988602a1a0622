"""What one run of a model works with."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from wgkernels.arrays import Array
from wgkernels.gpu.routine import Pipeline
from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.storage import Storage
from wgkernels.gpu.tensor import Tensor
from wgkernels.gpu.workspace import Workspace
from wgkernels.onnx.loading.weights import Weights
from wgkernels.onnx.model.graph import Graph
from wgkernels.onnx.nodes.folding import require_small
from wgkernels.onnx.nodes.placement import Placement
from wgkernels.onnx.running.feeds import Feed
from wgkernels.onnx.running.timing import NodeTime


@dataclass(frozen=True)
class Model:
    """What all runs share."""

    runtime: Runtime
    graph: Graph
    placement: Placement
    weights: Weights
    workspace: Workspace
    counter: Iterator[int] = field(default_factory=itertools.count)
    """For the random operators."""


class NotYetKnown(Exception):
    """A rehearsal has come to a value that only a real run can give."""


@dataclass
class Scope:
    """The values of a graph, by name, besides the weights. One that both sides read is in `host` and in `gpu`."""

    host: dict[str, Array] = field(default_factory=dict)
    gpu: dict[str, Any] = field(default_factory=dict)

    def take(self, source: Scope, names: Iterable[str], new_names: Iterable[str]) -> None:
        """Each value comes over on the sides that it is on."""
        for name, new_name in zip(names, new_names, strict=False):
            if name in source.host:
                self.host[new_name] = source.host[name]
            if name in source.gpu:
                self.gpu[new_name] = source.gpu[name]

    def drop(self, names: Iterable[str]) -> None:
        for name in names:
            self.host.pop(name, None)
            self.gpu.pop(name, None)


class Run:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.lent: dict[Storage | None, list[Tensor]] = {}
        """The caller's storages, and our tensors of each."""
        self.times: list[NodeTime] | None = None
        """If it is a profile."""
        self.pipelines: list[Pipeline] | None = None
        """If it is a rehearsal, which has closed tensors, and only plans."""

    def feed(self, scope: Scope, name: str, feed: Feed) -> None:
        """Takes all that it needs of it, so that the caller may reuse it."""
        if isinstance(feed, list):
            scope.gpu[name] = list(map(self._as_a_tensor, feed))
        elif feed is None:
            scope.gpu[name] = None
        elif name in self.model.placement.host_values and not isinstance(feed, Tensor):
            require_small(feed.shape)
            scope.host[name] = feed.astype(feed.dtype.name)
        else:
            scope.gpu[name] = self._as_a_tensor(feed)

    def _as_a_tensor(self, feed: Tensor | Array) -> Tensor:
        tensor: Tensor = self.borrow(feed) if isinstance(feed, Tensor) else self.model.runtime.device.tensor(feed)
        return tensor

    def borrow(self, tensor: Tensor) -> Tensor:
        own = Tensor(tensor._runtime, tensor._storage, tensor._spec, tensor._form)
        self.lent.setdefault(tensor._storage, []).append(own)
        return own

    def before_waiting(self) -> None:
        """The caller may change its tensors meanwhile, so the run goes on with copies."""
        for storage, tensors in self.lent.items():
            if storage is not None and not storage.constant:
                copy = self.model.runtime.copy(storage)
                for tensor in tensors:
                    tensor._storage = copy
        self.lent.clear()

    def on_gpu(self, scope: Scope, name: str) -> Any:
        if name not in scope.gpu:
            self.fetch_weight(scope, name)
        if name not in scope.gpu:
            scope.gpu[name] = self.model.runtime.device.tensor(scope.host[name])
        return scope.gpu[name]

    def fetch_weight(self, scope: Scope, name: str) -> None:
        """Puts it in the scope, if it is a weight, so that it can go on under another name."""
        weights = self.model.weights
        if name in weights.host:
            scope.host[name] = weights.host[name]
        if name in weights.gpu and name not in scope.gpu:
            weight = weights.gpu[name]
            scope.gpu[name] = Tensor(self.model.runtime, weight.buffer.storage(), weight.spec, weight.buffer.form)

    async def on_host(self, scope: Scope, names: Iterable[str]) -> list[Array]:
        """Those that only the GPU has come back together, in one round trip."""
        names, weights = list(names), self.model.weights.host
        missing = {name: self.on_gpu(scope, name) for name in names if name not in scope.host and name not in weights}
        if missing:
            if self.pipelines is not None:
                raise NotYetKnown
            for tensor in missing.values():
                require_small(tensor.shape)
            reads = {name: tensor.numpy() for name, tensor in missing.items()}
            self.before_waiting()
            scope.host |= {name: await read for name, read in reads.items()}
        return [scope.host[name] if name in scope.host else weights[name] for name in names]


class Stage(Protocol):
    async def run(self, run: Run, scope: Scope) -> None: ...
