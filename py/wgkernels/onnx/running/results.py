"""Hands a run's outputs to the caller. A sequence is a list, and an empty optional is None."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from wgkernels.gpu.tensor import Tensor
from wgkernels.onnx.model.signatures import carried_from
from wgkernels.onnx.running.run import Run, Scope


def as_tensors(run: Run, scope: Scope, names: Sequence[str]) -> list[Any]:
    """Each is the caller's own, though it may have been a view of a feed, of a weight or of another output."""
    taken = set(run.lent)

    def own(tensor: Tensor) -> Tensor:
        storage = tensor._storage
        is_shared = storage in taken or (storage and storage.constant)
        taken.add(storage)
        return run.model.runtime.device.tensor(tensor) if is_shared else tensor

    return [_for_each_tensor(own, run.on_gpu(scope, name)) for name in names]


async def as_arrays(run: Run, scope: Scope, names: Sequence[str]) -> list[Any]:
    """All come back in one round trip."""
    graph = run.model.graph
    reads = [None if name in scope.host else _for_each_tensor(Tensor.numpy, run.on_gpu(scope, name)) for name in names]
    scope.gpu.clear()
    run.model.runtime.queue.flush_once_compiled()
    carried = {arg.name: dtype for arg in graph.outputs if (dtype := carried_from(arg, graph.dtypes.get(arg.name)))}
    results = []
    for name, read in zip(names, reads, strict=True):
        result = scope.host[name].copy() if name in scope.host else await _arrived(read)
        results.append(result.astype(carried[name]) if name in carried else result)
    return results


def _for_each_tensor(function: Callable[[Tensor], Any], value: Tensor | list[Tensor] | None) -> Any:
    if isinstance(value, list):
        return list(map(function, value))
    return None if value is None else function(value)


async def _arrived(read: Awaitable[Any] | list[Awaitable[Any]] | None) -> Any:
    if isinstance(read, list):
        return [await each for each in read]
    return None if read is None else await read
