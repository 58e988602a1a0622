"""An ONNX model, ready to run on a GPU."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from wgkernels.browser.turns import finish_in_turns
from wgkernels.errors import CallError
from wgkernels.gpu.device import Device
from wgkernels.gpu.routine import Pipeline
from wgkernels.lru import LruCache
from wgkernels.net.streaming import Progress
from wgkernels.onnx.loading.source import ModelFiles, Source
from wgkernels.onnx.model.graph import Graph, NodeArg
from wgkernels.onnx.opening import open_model
from wgkernels.onnx.running.executor import Executor
from wgkernels.onnx.running.feeds import Feed, Signature
from wgkernels.onnx.running.results import as_arrays, as_tensors
from wgkernels.onnx.running.run import Model, NotYetKnown, Run, Scope
from wgkernels.onnx.running.timing import NodeTime
from wgkernels.wording import listing

if TYPE_CHECKING:
    from wgkernels.onnx.generation.generator import Generator
    from wgkernels.onnx.running.large_outputs import ByRows

MAX_OUTPUT_SETS = 8


@dataclass
class _Route:
    """How one set of outputs is computed."""

    model: Model
    executor: Executor
    by_rows: ByRows | None = None
    """Once an output has been too large, arrays of any size come this way, so that no plan fails twice."""


class InferenceSession:
    """Made by `await InferenceSession.create(model)`."""

    _graph: Graph
    _signature: Signature
    _model: Model | None
    _routes: LruCache[_Route]
    _generator: Generator | None = None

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
        session = cls.__new__(cls)
        async with open_model(ModelFiles(model, external_data, token, progress), device) as opened:
            session._graph, session._signature = opened.graph, Signature(opened.graph, opened.runtime)
            session._model, session._routes = opened, LruCache(MAX_OUTPUT_SETS)
            if shapes := _likely_shapes(opened.graph):  # Their shaders then compile while the weights go up.
                with suppress(CallError):
                    await session._rehearse(shapes)
        await finish_in_turns(opened.weights.upload())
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
        names = self._signature.checked_names(output_names)
        run, scope, route = self._start(names, self._signature.checked_feeds(input_feed))
        if route.by_rows and not on_device:
            return await route.by_rows.run(run, scope)
        feeds = Scope(scope.host.copy(), scope.gpu.copy())
        try:
            await route.executor.run(run, scope)
        except CallError:  # Unless an output is too large, this second attempt raises it again.
            from wgkernels.onnx.running.large_outputs import ByRows, heads_of  # Few runs need it.

            if on_device or not (heads := heads_of(run.model, names)):
                raise
            by_rows = ByRows(run.model, names, heads)
            results = await by_rows.run(run, feeds)
            route.by_rows = by_rows
            return results
        del feeds
        return as_tensors(run, scope, names) if on_device else await as_arrays(run, scope, names)

    def generate(
        self,
        prompt_ids: Iterable[int],
        max_new_tokens: int,
        *,
        stop: Iterable[int] | int | None = (),
        temperature: float = 0,
        top_k: int | None = None,
        top_p: float | None = None,
        repetition_penalty: float | None = None,
        seed: int | None = None,
        feeds: Mapping[str, Any] | None = None,
    ) -> AsyncGenerator[int]:
        """`async for token in session.generate(...)` gives a decoder's next ids, up to one in `stop`.

        The sampling is as in Hugging Face's transformers, and a temperature of 0 is greedy. `feeds` has the model's
        other inputs, such as an encoder's output. What the prompt shares with the last call is not computed again.
        """
        # Most programs never generate, and should not wait for these imports.
        from wgkernels.onnx.generation.generator import Generator
        from wgkernels.onnx.generation.request import checked_request, checked_sampling

        self._generator = self._generator or Generator(self._open_model())
        sampling = checked_sampling(temperature, top_k, top_p, repetition_penalty, seed)
        request = checked_request(prompt_ids, max_new_tokens, stop, sampling)
        return self._generator.generate(request, {} if feeds is None else feeds)

    async def prepare(self, shapes: Mapping[str, Any], progress: Callable[[int, int], object] | None = None) -> None:
        """Plans and compiles for inputs of these shapes, so that a run on them, or on shapes like them, does not stall.

        A shape is a tuple. An input whose values decide a shape is given as a feed is, and one whose shape follows from
        the others' may be left out. `progress(done, total)` follows the shaders.
        """
        pipelines = await self._rehearse(shapes)
        runtime = self._open_model().runtime
        compiling = [asyncio.ensure_future(pipeline.handle.start()) for pipeline in pipelines]
        for done, compiled in enumerate(asyncio.as_completed(compiling), 1):
            await compiled
            if progress is not None:
                progress(done, len(compiling))
        await runtime.finished()
        for pipeline in pipelines:
            if pipeline.origin.error:
                raise runtime.queue.reported(pipeline.origin.error)

    async def profile(self, input_feed: Mapping[str, Any]) -> list[NodeTime]:
        """Runs the model one node at a time, and gives the time of each that calls a kernel."""
        run, scope, route = self._start(self._signature.checked_names(None), self._signature.checked_feeds(input_feed))
        run.times = []
        await route.executor.run(run, scope)
        return run.times

    def close(self) -> None:
        """Lets go of the GPU's memory now, without waiting for Python to drop the session."""
        if self._generator is not None:
            self._generator.close()
        self._model = self._generator = None
        self._routes.clear()

    def __repr__(self) -> str:
        inputs, outputs = ([arg.name for arg in args] for args in (self._graph.inputs, self._graph.outputs))
        return f"<InferenceSession from {inputs} to {outputs}>"

    def _open_model(self) -> Model:
        if self._model is None:
            raise CallError("Cannot use the session: it is closed.")
        return self._model

    def _start(self, names: tuple[str, ...], feeds: Mapping[str, Feed]) -> tuple[Run, Scope, _Route]:
        """Takes all that it needs of the feeds, so that the caller may reuse them."""
        model = self._open_model()
        overridden = frozenset(feeds.keys() & self._graph.overridable.keys())
        route = self._routes.get((names, overridden))
        if route is None:
            model = replace(model, weights=model.weights.without(overridden))
            route = self._routes.put((names, overridden), _Route(model, Executor(model, self._graph.nodes, names)))
        run, scope = Run(route.model), Scope()
        for name, feed in feeds.items():
            if name in route.executor.reads:
                run.feed(scope, name, feed)
        return run, scope, route

    async def _rehearse(self, shapes: Mapping[str, Any]) -> list[Pipeline]:
        """Plans as far as the first shape that follows from what the GPU computes."""
        run, scope, route = self._start(self._signature.checked_names(None), self._signature.stand_ins(shapes))
        if unknown := [repr(name) for name in scope.gpu if name in run.model.placement.host_values]:
            raise CallError(f"The values of {listing(unknown)} decide a shape. Give an array, as in a run.")
        run.pipelines = []
        with suppress(NotYetKnown):
            await route.executor.run(run, scope)
        return list({id(pipeline): pipeline for pipeline in run.pipelines}.values())


def _likely_shapes(graph: Graph) -> dict[str, tuple[int, ...]] | None:
    """A batch of one, if the model fixes every other size."""
    shapes = {}
    for name, _, dims in graph.inputs:
        shape = [1, *dims[1:]] if dims and len(dims) > 1 and not isinstance(dims[0], int) else dims
        if shape is None or not all(isinstance(size, int) for size in shape):
            return None
        shapes[name] = tuple(int(size or 0) for size in shape)
    return shapes
