"""Puts a model's constants where its nodes read them, once."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from wgkernels.arrays import Array
from wgkernels.errors import CallError, ModelError
from wgkernels.gpu.device import Device
from wgkernels.gpu.tensor import Tensor, storage_of, stored_as
from wgkernels.onnx.execution import Execution
from wgkernels.onnx.graph import Graph, fixed_nodes
from wgkernels.onnx.operator import kernel_ids
from wgkernels.onnx.placement import Placement
from wgkernels.package import load_builtin
from wgkernels.plan import Spec
from wgkernels.plan.device_info import checked_bytes


class Weights(NamedTuple):
    host: dict[str, Array]
    gpu: dict[str, Tensor]


def settle_weights(graph: Graph, placement: Placement, device: Device) -> Weights:
    """Takes from the graph its constants, and the nodes that read nothing else."""
    fixed = dict.fromkeys(fixed_nodes(graph.nodes, graph.constants))
    try:
        execution = Execution(device, placement, *_upload(graph, placement, device))
        graph.nodes = [node for node in graph.nodes if node not in fixed]
        needed = {name for node in graph.nodes for name in node.reads()}.union(graph.output_names)
        execution.run(list(fixed), needed)
    except CallError as error:
        raise ModelError(f"The model's weights cannot be prepared. {error}") from error
    for tensor in execution.gpu.values():
        storage = storage_of(tensor, device._runtime, "a weight")
        storage.constant = storage.constant or object()
    return Weights(execution.host, execution.gpu)


def _upload(graph: Graph, placement: Placement, device: Device) -> Weights:
    only_packed = dict.fromkeys(graph.output_names, False)
    for name, is_packed in _gpu_reads(graph, placement):
        only_packed[name] = only_packed.get(name, True) and is_packed
    weights = Weights({}, {})
    while graph.constants:
        name, array = graph.constants.popitem()
        if name in placement.host_values:
            weights.host[name] = array.copy()  # A view would keep its whole file in the heap.
        if only_packed.get(name) and array.dtype == "uint8":
            weights.gpu[name] = _packed(array, device, name)
        elif name in only_packed:
            weights.gpu[name] = device.tensor(array, constant=True)
    return weights


def _gpu_reads(graph: Graph, placement: Placement) -> Iterator[tuple[str, bool]]:
    """Each value that a node reads on the GPU, and whether it does so through a packed port."""
    for node in (part for whole in graph.nodes for part in whole.with_parts()):
        ports = load_builtin(node.op_id).inputs.values() if node.op_id in kernel_ids() else ()
        packed = {position for position, port in enumerate(ports) if port.packed}
        on_host = placement.host_positions(node)
        yield from ((name, at in packed) for at, name in enumerate(node.inputs) if at not in on_host)


def _packed(array: Array, device: Device, name: str) -> Tensor:
    """Four bytes to a word from the start, where a plain upload would take a word for each."""
    spec, runtime = Spec(array.shape, array.dtype), device._runtime
    checked_bytes(spec, "uint8", device.info, name)
    return Tensor(runtime, stored_as(array, "uint8", None, runtime, name), spec, "uint8")
