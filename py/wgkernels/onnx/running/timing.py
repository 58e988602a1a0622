"""The time that each node of a model takes."""

from __future__ import annotations

from collections.abc import Generator
from typing import NamedTuple

from wgkernels.gpu.profile import Profile
from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.tensor import Tensor
from wgkernels.graph.model import Call


class NodeTime(NamedTuple):
    name: str
    op_id: str
    """Of the kernel that ran. Fused nodes have one entry, under the name of their first."""
    seconds: float
    """On the GPU or, where the device has no timestamps, by the clock."""


async def time_calls(
    runtime: Runtime, calls: Generator[Call, None, list[Tensor]], times: list[NodeTime]
) -> list[Tensor]:
    """Adds to `times`, and gives the results."""
    while True:
        async with Profile(runtime) as profile:
            try:
                call = next(calls)
            except StopIteration as stop:
                results: list[Tensor] = stop.value
                return results
        seconds = profile.wall_seconds if profile.gpu_seconds is None else profile.gpu_seconds
        if times and times[-1][:2] == (call.name, call.op_id):
            seconds += times.pop().seconds
        times.append(NodeTime(call.name, call.op_id, seconds))
