"""Makes a model ready to run: its graph rewritten, and the work that needs only its weights done."""

from __future__ import annotations

import asyncio
import random
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from wgkernels.browser.turns import finish_in_turns, next_turn
from wgkernels.errors import CallError, ModelError
from wgkernels.gpu.device import Device
from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.workspace import Workspace
from wgkernels.kernel.loading import chosen_device
from wgkernels.onnx.loading.external import ExternalData
from wgkernels.onnx.loading.source import ModelFiles
from wgkernels.onnx.loading.weights import take_weights
from wgkernels.onnx.model.graph import Graph, fixed_nodes, is_random
from wgkernels.onnx.nodes.placement import Placement
from wgkernels.onnx.rewriting.counting import cut_to_counts
from wgkernels.onnx.rewriting.preparing import open_graph, optimize
from wgkernels.onnx.running.executor import Executor
from wgkernels.onnx.running.run import Model, Run, Scope

# ONNX holds a seed as a float32.
_SEEDS = 2**24


@asynccontextmanager
async def open_model(files: ModelFiles, device: Device | None) -> AsyncIterator[Model]:
    """Within the block the model may be planned, but not run: its external weights are still on their way.

    Other weights that no work on constants needs are not uploaded yet.
    """
    opening = asyncio.ensure_future(chosen_device(device))
    opening.add_done_callback(lambda task: task.cancelled() or task.exception())  # The model's own error goes first.
    content = await files.read_model()
    runtime = (await opening)._runtime
    graph = await finish_in_turns(open_graph(content, runtime.info))
    del content
    async with ExternalData(graph, files, runtime) as external:
        await external.make_constants_if_small()
        await finish_in_turns(optimize(graph))
        cut_to_counts(graph)
        for node in filter(is_random, graph.all_nodes()):
            node.attrs.setdefault("seed", random.SystemRandom().randrange(_SEEDS))
        try:
            model = await _with_weights(graph, runtime, external)
        except CallError as error:
            raise ModelError(f"The model's weights cannot be prepared. {error}") from error
        yield model


async def _with_weights(graph: Graph, runtime: Runtime, external: ExternalData) -> Model:
    """Runs the nodes that read only constants, and takes them from the graph."""
    placement = Placement(graph)
    fixed = dict.fromkeys(fixed_nodes(graph.nodes, {*graph.constants, *graph.external} - graph.overridable.keys()))
    read_now = placement.host_values.union(*(node.reads() for node in fixed))
    must_wait = not read_now.isdisjoint(graph.external)
    model = Model(runtime, graph, placement, take_weights(graph, placement, runtime, external), Workspace(runtime))
    if must_wait:
        await external.arrival()
    graph.nodes = [node for node in graph.nodes if node not in fixed]
    needed = {name for node in graph.nodes for name in node.reads()}.union(graph.output_names)
    results = [name for node in fixed for name in node.outputs if name in needed]
    await next_turn()
    run, scope = Run(model), Scope()
    runtime.queue.flush()  # This work is never done again, so another call's error must not void its submit.
    await Executor(model, list(fixed), results).run(run, scope)
    runtime.queue.flush()

    weights = model.weights.without({*model.weights.host, *model.weights.gpu} - needed)
    for_host = [name for name in results if name in placement.host_values or name in scope.host]
    weights.host.update(zip(for_host, await run.on_host(scope, for_host), strict=True))
    for name in scope.gpu.keys() & results:
        weights.add(name, scope.gpu[name])
    return replace(model, weights=weights, workspace=Workspace(runtime))
