"""The time that each node of a model takes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from wgkernels.gpu.device import Device
from wgkernels.onnx.execution import Execution
from wgkernels.onnx.graph import Node


class NodeTime(NamedTuple):
    name: str
    op_id: str
    """Of the kernel that ran. Fused nodes have one entry, under the name of their first."""
    seconds: float
    """On the GPU or, where the device has no timestamps, by the clock."""


async def time_nodes(execution: Execution, nodes: Sequence[Node], device: Device) -> list[NodeTime]:
    steps, times = execution.steps(nodes, ()), list[NodeTime]()
    while True:
        async with device.profile() as profile:
            node = next(steps, None)
        if node is None:
            return times
        seconds = profile.wall_seconds if profile.gpu_seconds is None else profile.gpu_seconds
        times.append(NodeTime(node.name, node.op_id, seconds))
