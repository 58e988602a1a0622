"""An array that lives on the GPU."""

from __future__ import annotations

import math
from collections.abc import Coroutine, Iterable
from functools import partial
from typing import Any, NoReturn

import numpy as np

from wgkernels.arrays import Array, as_array, dtype_name, narrow
from wgkernels.browser.platform import JsObject
from wgkernels.dtypes import form_bytes, plain_form
from wgkernels.errors import CallError
from wgkernels.gpu import transfer
from wgkernels.gpu.lazy_array import as_tensor
from wgkernels.gpu.origin import as_exception
from wgkernels.gpu.pending import NotOnHost, Readback
from wgkernels.gpu.pool import COPY_SRC
from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.storage import Storage
from wgkernels.plan import Spec, utility_passes
from wgkernels.plan.device_info import checked_bytes
from wgkernels.plan.spec import reshaped


class Tensor(NotOnHost):
    """Made by a kernel or by a device. Its buffer returns to the device's pool when Python drops it."""

    __slots__ = ("__weakref__", "_form", "_layout", "_runtime", "_spec", "_storage")
    _CURE = "A Tensor's values are on the GPU. Get them with `await tensor.numpy()`."

    def __init__(self, runtime: Runtime, storage: Storage | None, spec: Spec, form: str, layout: Any = None) -> None:
        self._runtime = runtime
        self._storage = storage
        self._spec = spec
        self._form = form
        self._layout = layout
        """What `find_layout` gives, if that is known."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self._spec.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self._spec.dtype)

    @property
    def device(self) -> Any:
        """The `Device` that holds it."""
        return self._runtime.device

    @property
    def buffer(self) -> JsObject:
        """Its `GPUBuffer`, with all queued work submitted. It may be longer than the data, and is never reused."""
        storage = storage_of(self, self._runtime, "the tensor")
        if self._runtime.recording is not None:
            raise CallError("A captured function cannot share a buffer, since a replay repeats no JavaScript.")
        if storage.constant:
            raise CallError("A constant tensor's buffer cannot be shared, since JavaScript could change it.")
        if self._form != plain_form(self._spec.dtype):
            raise CallError(f"This {self._spec} is held as {self._form}. Share a full-width copy: `device.tensor(it)`.")
        if error := self._runtime.queue.fault or storage.origin.error:
            raise as_exception(error)
        storage.buffer.shared = storage.origin.is_shared = self._runtime.shares_buffers = True
        self._runtime.queue.flush()
        return storage.gpu

    def numpy(self) -> Coroutine[Any, Any, Array]:
        """Await this for a new array of the values as they are now."""
        runtime, storage = self._runtime, storage_of(self, self._runtime, "the tensor")
        if runtime.recording is not None:
            raise CallError("A captured function cannot read a tensor back. Return the tensor instead.")
        if storage.buffer.shared and not storage.gpu.usage & COPY_SRC:
            storage = runtime.copy(storage)
        future = transfer.download(runtime.queue, storage, self._spec, self._form)
        if runtime.shares_buffers and self._storage and self._storage.buffer.shared:
            runtime.queue.flush()
        return Readback(future, runtime.queue)

    def write(self, data: Any, *, start: int = 0) -> None:
        """Replaces elements with those of an array or a tensor, from the flat, row-major index `start` on."""
        data = as_tensor(data)
        runtime, target = self._runtime, storage_of(self, self._runtime, "the tensor", to_write=True)
        if not isinstance(data, Tensor):
            data = as_array(data, "the data", [self._spec.dtype])
        spec = Spec(data.shape, data.dtype)
        if spec.dtype != self._spec.dtype:
            raise CallError(f"Cannot write {spec} into {self._spec}: the dtypes must be the same.")
        if not isinstance(start, int | np.integer) or not 0 <= start <= self._spec.size - spec.size:
            raise CallError(f"Cannot write {spec.size} elements at {start!r} into {self._spec}: they do not fit.")
        source = stored_as(data, self._form, "checked", runtime, "the data")
        if source.overlaps(target):
            source = runtime.copy(source)
        if spec.size == self._spec.size:
            runtime.copy(source, target)
        elif spec.size:
            width = form_bytes(self._form)
            sizes = (source.nbytes, target.nbytes, int(start) * width, spec.size * width)
            runtime.run_utility([source, target], utility_passes.splice, *sizes)
        runtime.end_call()

    def reshape(self, *shape: int | Iterable[int]) -> Tensor:
        """The same memory under another shape, in which one dimension may be -1."""
        spec = reshaped(self._spec, shape)
        return Tensor(self._runtime, storage_of(self, self._runtime, "the tensor"), spec, self._form)

    def view(self, dtype: Any) -> Tensor:
        """The same memory as another dtype. As in NumPy, complex64[n] is float32[2n]: the last dimension adapts."""
        name, shape = dtype_name(dtype, "the dtype"), self.shape
        storage = storage_of(self, self._runtime, "the tensor")
        if name == self._spec.dtype:
            return Tensor(self._runtime, storage, self._spec, self._form)
        if self._form != self._spec.dtype or plain_form(name) != name:
            raise CallError(f"Cannot view {self._spec} as {name}: the GPU holds one of them at another width.")
        if form_bytes(name) != form_bytes(self._form):
            last, remainder = divmod(math.prod(shape[-1:]) * form_bytes(self._form), form_bytes(name))
            if remainder:
                raise CallError(f"Cannot view {self._spec} as {name}: its last dimension does not divide evenly.")
            shape = (*shape[:-1], last)
        spec = Spec(shape, name)
        checked_bytes(spec, name, self._runtime.info, "the view")
        return Tensor(self._runtime, storage, spec, name)

    def close(self) -> None:
        """Lets go of the memory now. Views keep their share of it."""
        self._storage = self._layout = None

    def __copy__(self) -> Tensor:
        source = storage_of(self, self._runtime, "the tensor")
        duplicate = self._runtime.copy(source)
        self._runtime.end_call()
        return Tensor(self._runtime, duplicate, self._spec, self._form)

    def __deepcopy__(self, _memo: object) -> Tensor:
        return self.__copy__()

    def __reduce__(self) -> NoReturn:
        raise CallError("A Tensor cannot be pickled, as its values are on the GPU. Pickle `await tensor.numpy()`.")

    def __repr__(self) -> str:
        return f"<Tensor {self._spec} {'on the GPU' if self._storage else 'closed'}>"


def find_layout(tensor: Tensor) -> Any:
    """All that a launch depends on of a tensor. It keeps this, since a key of the same objects is quicker to match.

    So a storage must be made constant, if ever, before `kernel(...)` sees a tensor of it.
    """
    storage = tensor._storage
    tensor._layout = (tensor._runtime, tensor._spec, tensor._form, storage and storage.constant is None)
    return tensor._layout


def storage_of(tensor: Tensor, runtime: Runtime, what: str, *, to_write: bool = False) -> Storage:
    storage = tensor._storage
    if storage is None:
        raise CallError(f"Cannot use {what}: it is closed.")
    if tensor._runtime is not runtime:
        raise CallError(f"Cannot use {what}: it belongs to another device. Move it with `await tensor.numpy()`.")
    if to_write and storage.constant:
        raise CallError(f"Cannot write to {what}: it is constant.")
    if to_write and storage.before_write:
        storage.before_write()
    return storage


def overflow_message(form: str, narrowing: str | None, what: str) -> str | None:
    return None if narrowing == "saturating" else f"{what} holds a value outside the range of {form}."


def stored_as(data: Tensor | Array, form: str, narrowing: str | None, runtime: Runtime, what: str) -> Storage:
    """The data on the GPU in the given form, uploaded or converted if need be."""
    if not isinstance(data, Tensor):
        if data.dtype.itemsize > form_bytes(form):
            data = narrow(data, form, narrowing, what)
        return runtime.upload(data, form)
    storage = storage_of(data, runtime, what)
    if data._form == form:
        return storage
    overflow = overflow_message(form, narrowing, what)
    convert = partial(runtime.convert, storage, data._spec.size, (data._form, form), overflow)
    if storage.constant:
        return runtime.done_once((data._form, form, narrowing), [storage], lambda: [convert()])[0]
    return convert()
