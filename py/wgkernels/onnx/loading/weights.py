"""Puts a model's constants where its nodes read them, once."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial

from wgkernels.arrays import Array, dtype_name
from wgkernels.browser.buffers import Bytes
from wgkernels.dtypes import buffer_bytes, form_bytes, plain_form
from wgkernels.errors import CallError
from wgkernels.gpu.filling import Filling
from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.storage import Storage
from wgkernels.gpu.tensor import Tensor, storage_of
from wgkernels.graph.model import Buffer, Value
from wgkernels.onnx.loading.external import ExternalData
from wgkernels.onnx.model.graph import Graph
from wgkernels.onnx.model.tensors import ExternalTensor
from wgkernels.onnx.nodes.operator import kernel_ids
from wgkernels.onnx.nodes.placement import Placement
from wgkernels.onnx.nodes.views import VIEWS
from wgkernels.package import load_builtin
from wgkernels.plan import Spec
from wgkernels.plan.device_info import checked_bytes
from wgkernels.steps import Steps


@dataclass(frozen=True)
class Weights:
    host: dict[str, Array]
    gpu: dict[str, Value]

    def __contains__(self, name: object) -> bool:
        return name in self.gpu or name in self.host

    def without(self, names: Collection[str]) -> Weights:
        host = {name: array for name, array in self.host.items() if name not in names}
        return Weights(host, {name: value for name, value in self.gpu.items() if name not in names})

    def add(self, name: str, tensor: Tensor) -> None:
        storage = storage_of(tensor, tensor._runtime, "a weight")
        storage.constant = storage.constant or object()
        self.gpu[name] = Value(Buffer(tensor._form, lambda: storage), tensor._spec)

    def upload(self) -> Steps[None]:
        for value in self.gpu.values():
            value.buffer.storage()
            yield


class _Upload:
    """Happens when the weight is first needed, and lets go of the array then."""

    def __init__(self, runtime: Runtime, array: Array, form: str) -> None:
        self._runtime, self._form = runtime, form
        self._data: Array | Storage = array

    def __call__(self) -> Storage:
        if not isinstance(self._data, Storage):
            self._data = self._runtime.upload(self._data, self._form)
            self._data.constant = object()
            self._runtime.end_call()
        return self._data


class _Streamed:
    """Goes to the GPU as its file arrives. It enters Python only if the GPU holds other bytes than the file does."""

    def __init__(self, runtime: Runtime, external: ExternalData, tensor: ExternalTensor, form: str) -> None:
        self._runtime, self._form = runtime, form
        self._count = math.prod(tensor.shape)
        self._filling: Filling | None = None
        self._storage: Storage | None = None
        self._nbytes = tensor.nbytes
        if not tensor.conversion and tensor.dtype == form and 0 < tensor.nbytes == self._count * form_bytes(form):
            external.to_bytes(tensor, self._write)
        else:
            external.to_array(tensor, self._upload)

    def __call__(self) -> Storage:
        if self._storage is None:
            raise CallError("A weight is needed that has not arrived yet.")
        self._storage.constant = self._storage.constant or object()
        return self._storage

    def _write(self, offset: int, data: Bytes) -> None:
        self._filling = self._filling or Filling(self._runtime.queue, buffer_bytes(self._count, self._form))
        self._filling.write(offset, data)
        if offset + len(data) == self._nbytes:
            self._storage = self._filling.storage

    def _upload(self, array: Array) -> None:
        self._storage = self._runtime.upload(array, self._form)
        self._runtime.end_call()


def take_weights(graph: Graph, placement: Placement, runtime: Runtime, external: ExternalData) -> Weights:
    """Takes the graph's constants and external tensors from it. The latter may be read once `external` has arrived."""
    only_packed: dict[str, bool] = {}
    for name, is_packed in _gpu_reads(graph, placement):
        only_packed[name] = only_packed.get(name, True) and is_packed
    weights = Weights({}, {})
    stored: dict[str, Array | ExternalTensor] = {**graph.constants, **graph.external}
    for name, data in stored.items():
        if name in placement.host_values:
            if isinstance(data, ExternalTensor):
                external.to_array(data, partial(weights.host.__setitem__, name))
            else:
                weights.host[name] = data.copy()  # A view would keep its whole file in the heap.
        if name in only_packed:
            spec = Spec.trusted(data.shape, dtype_name(data.dtype, name))
            # Four bytes to a word from the start, where a plain upload would take a word for each.
            form = "uint8" if only_packed[name] and spec.dtype == "uint8" else plain_form(spec.dtype)
            checked_bytes(spec, form, runtime.info, f"The weight {name!r}")
            weights.gpu[name] = Value(Buffer(form, _loader(runtime, external, data, form)), spec)
    graph.constants.clear()
    graph.external.clear()
    external.release()
    return weights


def _loader(runtime: Runtime, external: ExternalData, data: Array | ExternalTensor, form: str) -> Callable[[], Storage]:
    if isinstance(data, ExternalTensor):
        return _Streamed(runtime, external, data, form)
    return _Upload(runtime, data, form)


def _gpu_reads(graph: Graph, placement: Placement) -> Iterator[tuple[str, bool]]:
    """Each value that is read on the GPU, itself or through a view, and whether that is by a packed port."""
    viewed: dict[str, str] = {}
    for node in (part for whole in graph.all_nodes() for part in whole.with_parts()):
        on_host = placement.host_positions(node)
        if node.op_id in VIEWS and 0 not in on_host:
            viewed[node.outputs[0]] = viewed.get(node.inputs[0], node.inputs[0])
            yield node.inputs[0], True
            continue
        ports = load_builtin(node.op_id).inputs.values() if node.op_id in kernel_ids() else ()
        packed = {position for position, port in enumerate(ports) if port.packed}
        yield from ((viewed.get(name, name), at in packed) for at, name in enumerate(node.inputs) if at not in on_host)
    yield from ((viewed.get(name, name), False) for each in graph.with_subgraphs() for name in each.output_names)
