"""An ONNX model, ready to run on a GPU."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import copy
from typing import Any, Self

from wgkernels.arrays import Array
from wgkernels.errors import CallError
from wgkernels.gpu.device import Device
from wgkernels.gpu.tensor import Tensor
from wgkernels.kernel.loading import chosen_device
from wgkernels.lru import LruCache
from wgkernels.net.streaming import Progress
from wgkernels.onnx.execution import Execution
from wgkernels.onnx.external import fetch_external_data
from wgkernels.onnx.feeds import checked_feeds, checked_names
from wgkernels.onnx.folding import require_small
from wgkernels.onnx.graph import Graph, NodeArg, needed_for
from wgkernels.onnx.placement import Placement
from wgkernels.onnx.preparing import open_graph, optimize
from wgkernels.onnx.source import ModelFiles, Source
from wgkernels.onnx.steps import finish
from wgkernels.onnx.timing import NodeTime, time_nodes
from wgkernels.onnx.weights import Weights, settle_weights

MAX_CAPTURES = 8
MAX_SHAPES_SEEN = 256


class InferenceSession:
    """Made by `await InferenceSession.create(model)`."""

    _device: Device
    _graph: Graph
    _placement: Placement
    _weights: Weights | None
    _seen: LruCache[bool]
    _replays: LruCache[Callable[..., list[Tensor]]]

    def __init__(self, *_args: object, **_options: object) -> None:
        raise CallError("Opening a model must be awaited. Write `await InferenceSession.create(model)`.")

    @classmethod
    async def create(
        cls,
        model: Source,
        *,
        device: Device | None = None,
        external_data: Mapping[str, Source] | None = None,
        progress: Progress | None = None,
        token: str | None = None,
    ) -> Self:
        """Opens a model from a path, a URL or bytes. A `ModelError` lists all in it that cannot run.

        `external_data` maps the names of its other files to the same; by default they lie beside it.
        `progress(loaded, total)` follows each download, in bytes. `total` is None if the server does not say.
        `token` is sent as a bearer token to the origin of the model's URL, and nowhere else.
        """
        files = ModelFiles(model, external_data, token, progress)
        content, device = await files.read_model(), await chosen_device(device)
        graph = finish(open_graph(content, device.info))
        await fetch_external_data(graph, files)
        finish(optimize(graph))

        session = cls.__new__(cls)
        session._device, session._graph, session._placement = device, graph, Placement(graph)
        session._weights = settle_weights(graph, session._placement, device)
        session._seen, session._replays = LruCache(MAX_SHAPES_SEEN), LruCache(MAX_CAPTURES)
        return session

    def get_inputs(self) -> list[NodeArg]:
        """Each has a `name`, a `type` and a `shape`."""
        return list(self._graph.inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._graph.outputs)

    async def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], *, on_device: bool = False
    ) -> list[Any]:
        """The named outputs, or all for None: arrays or, with `on_device`, Tensors. Feeds may be either."""
        names = checked_names(self._graph, output_names)
        host, gpu = await self._sort_feeds(input_feed)

        def compute(*tensors: Tensor) -> list[Tensor]:
            execution = self._start(host, dict(zip(gpu, tensors, strict=True)))
            execution.run(needed_for(names, self._graph.nodes), names)
            return [execution.on_gpu(name) for name in names]

        key = _key(names, host, gpu)
        replay = self._replays.get(key)
        if replay is None and self._seen.get(key):
            gpu = _copied(gpu)
            replay = await self._device.capture(compute, *gpu.values())
            if self._weights is not None:  # It may have been closed meanwhile.
                self._replays.put(key, replay)
        if replay is not None:
            results = replay(*gpu.values())
        else:
            results = compute(*self._uploaded(gpu).values())
            self._seen.put(key, True)
            if on_device:  # An output may be a view of a feed, of a weight or of another output.
                results = [self._device.tensor(result) for result in results]
        if on_device:
            return results
        return [await readback for readback in [result.numpy() for result in results]]

    async def profile(self, input_feed: Mapping[str, Any]) -> list[NodeTime]:
        """Runs the model one node at a time, and gives the time of each that calls a kernel."""
        host, gpu = await self._sort_feeds(input_feed)
        return await time_nodes(self._start(host, self._uploaded(gpu)), self._graph.nodes, self._device)

    def close(self) -> None:
        """Lets go of the GPU's memory now, without waiting for Python to drop the session."""
        self._weights = None
        self._replays.clear()

    def __repr__(self) -> str:
        inputs, outputs = ([arg.name for arg in args] for args in (self._graph.inputs, self._graph.outputs))
        return f"<InferenceSession from {inputs} to {outputs}>"

    async def _sort_feeds(self, input_feed: Mapping[str, Any]) -> tuple[dict[str, Array], dict[str, Tensor | Array]]:
        """Those whose values decide a shape, and the others."""
        gpu = checked_feeds(self._graph, input_feed, self._device)
        deciding = {name: gpu.pop(name) for name in list(gpu) if name in self._placement.host_values}
        for value in deciding.values():
            require_small(value.shape)
        host = {
            name: value.astype(value.dtype.name) for name, value in deciding.items() if not isinstance(value, Tensor)
        }
        if reads := {name: value.numpy() for name, value in deciding.items() if isinstance(value, Tensor)}:
            gpu = _copied(gpu)
            host |= {name: await read for name, read in reads.items()}
        return {name: host[name] for name in deciding}, gpu

    def _uploaded(self, feeds: Mapping[str, Tensor | Array]) -> dict[str, Tensor]:
        return {
            name: value if isinstance(value, Tensor) else self._device.tensor(value) for name, value in feeds.items()
        }

    def _start(self, host: Mapping[str, Array], gpu: Mapping[str, Tensor]) -> Execution:
        if self._weights is None:
            raise CallError("Cannot use the session: it is closed.")
        return Execution(self._device, self._placement, {**self._weights.host, **host}, {**self._weights.gpu, **gpu})


def _copied(feeds: Mapping[str, Tensor | Array]) -> dict[str, Tensor | Array]:
    """For use after a wait, during which the caller may change or close the originals."""
    return {name: copy(value) for name, value in feeds.items()}


def _key(names: tuple[str, ...], host: Mapping[str, Array], gpu: Mapping[str, Tensor | Array]) -> Hashable:
    """All that decides which kernels run, and on what shapes."""
    return names, *((value.shape, value.tobytes()) for value in host.values()), *(value.shape for value in gpu.values())
