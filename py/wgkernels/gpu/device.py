"""A GPU, as callers see it."""

from __future__ import annotations

import asyncio
import weakref
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from wgkernels.arrays import as_array
from wgkernels.browser.platform import JsObject, script
from wgkernels.dtypes import plain_form
from wgkernels.errors import CallError
from wgkernels.gpu.cores import correction, measure_cores, save_cores
from wgkernels.gpu.lazy_array import as_tensor
from wgkernels.gpu.origin import SOUND
from wgkernels.gpu.pool import STORAGE, Buffer
from wgkernels.gpu.queue import lost_message
from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.storage import Storage
from wgkernels.gpu.tensor import Tensor, storage_of
from wgkernels.gpu.winners import Winners
from wgkernels.plan import DeviceInfo, Spec
from wgkernels.plan.device_info import checked_bytes
from wgkernels.wording import byte_size

if TYPE_CHECKING:  # The methods that need these import them, which keeps them out of the time to a first result.
    from wgkernels.gpu.profile import Profile
    from wgkernels.gpu.replay import Replay


class Memory(NamedTuple):
    """Bytes of GPU buffers."""

    in_use: int
    pooled: int


class Device:
    """Made by `get_device`, `request_device` or `adopt_device`."""

    def __init__(
        self, gpu_device: JsObject, info: DeviceInfo, winners: Winners, lacks_half_casts: bool, *, adopted: bool
    ) -> None:
        self._gpu_device = gpu_device
        self._adopted = adopted
        self._runtime = Runtime(self, gpu_device, info, winners, lacks_half_casts)
        if not adopted:
            self._runtime.queue.bridge.watchForDestroy()
        # Weakly, or the promise would keep a dropped device alive for ever.
        asyncio.ensure_future(gpu_device.lost).add_done_callback(partial(_on_loss, weakref.ref(self._runtime)))

    @property
    def info(self) -> DeviceInfo:
        return self._runtime.info

    @property
    def memory(self) -> Memory:
        return Memory(self._runtime.pool.in_use, self._runtime.pool.pooled)

    @property
    def gpu_device(self) -> JsObject:
        """The `GPUDevice`, for JavaScript that shares buffers with it."""
        return self._gpu_device

    def tensor(self, array: Any, *, constant: bool = False) -> Tensor:
        """Uploads a copy. A constant tensor cannot be written, so kernels repack it once instead of on every call."""
        runtime, array = self._runtime, as_tensor(array)
        if isinstance(array, Tensor):
            storage_of(array, runtime, "the tensor")
            spec, form, nbytes = self._layout(array.shape, array.dtype)
            tensor = Tensor(runtime, runtime.allocate(nbytes), spec, form)
            tensor.write(array)
            constant = constant and runtime.recording is None  # Each replay may copy other values.
        else:
            data = as_array(array, "the array")
            spec, form, _ = self._layout(data.shape, data.dtype)
            tensor = Tensor(runtime, runtime.upload(data, form, to_write=not constant), spec, form)
            runtime.end_call()
        if constant:
            storage_of(tensor, runtime, "the tensor").constant = object()
        return tensor

    def zeros(self, shape: int | Iterable[int], dtype: Any = "float32") -> Tensor:
        runtime, (spec, form, nbytes) = self._runtime, self._layout(shape, dtype)
        storage = runtime.clear(runtime.allocate(nbytes))
        runtime.end_call()
        return Tensor(runtime, storage, spec, form)

    def wrap(self, gpu_buffer: JsObject, shape: int | Iterable[int], dtype: Any) -> Tensor:
        """A tensor over the start of one of this device's `GPUBuffer`s, which stays its owner's to destroy."""
        spec, form, nbytes = self._layout(shape, dtype)
        if self._runtime.recording is not None:
            raise CallError("A captured function cannot wrap a buffer. Wrap it before the capture.")
        if not hasattr(gpu_buffer, "mapAsync"):
            raise CallError(f"wrap takes a GPUBuffer, not {gpu_buffer!r:.80}.")
        if not gpu_buffer.usage & STORAGE:
            raise CallError("The buffer must have been created with GPUBufferUsage.STORAGE.")
        if gpu_buffer.mapState != "unmapped":
            raise CallError("The buffer is mapped, so the GPU cannot use it. Call its unmap() first.")
        if gpu_buffer.size < nbytes:
            raise CallError(f"{spec} takes {byte_size(nbytes)}, but the buffer has {byte_size(gpu_buffer.size)}.")
        if nbytes == 0:
            return self.zeros(spec.shape, spec.dtype)
        buffer = Buffer(gpu_buffer, (gpu_buffer.size, gpu_buffer.usage), SOUND)
        buffer.shared = self._runtime.shares_buffers = True
        return Tensor(self._runtime, Storage(buffer, nbytes, None), spec, form)

    async def synchronize(self) -> None:
        """Waits for all queued work. Raises a failure that no read has reported."""
        await self._runtime.synchronize()

    async def capture(self, function: Callable[..., Any], /, *examples: Any) -> Replay:
        """Calls `function` once, on tensors that hold copies of the examples, and records its GPU work.

        `replay(*inputs)` repeats that work, and none of the Python, on inputs of the same shapes and dtypes.
        """
        from wgkernels.gpu.replay import capture

        return await capture(self._runtime, function, examples)

    def profile(self) -> Profile:
        """`async with device.profile() as p:` times each pass that the block runs. `print(p)` shows a table."""
        from wgkernels.gpu.profile import Profile

        return Profile(self._runtime)

    async def tune(self) -> int:
        """Measures how wide the GPU is, in about two seconds. Kernels are planned for that, also after a reload."""
        runtime = self._runtime
        await runtime.synchronize()
        untuned = replace(runtime.info, measured_cores=None)
        measured = await measure_cores(await script("gpu/cores.js")(self._gpu_device))
        await runtime.synchronize()  # A device that was lost meanwhile gave times that mean nothing.
        runtime.info = replace(untuned, measured_cores=correction(measured, untuned.cores))
        runtime.forget_plans()
        await save_cores(runtime.info)
        return runtime.info.cores

    def close(self) -> None:
        """Releases the GPU. An adopted `GPUDevice` stays open for its page."""
        self._runtime.queue.shut_down("The device is closed. `await get_device()` opens a new one.")
        if not self._adopted:
            self._gpu_device.destroy()

    def __repr__(self) -> str:
        return f"<Device {self.info}{', closed or lost' if self._runtime.queue.fault else ''}>"

    def _layout(self, shape: int | Iterable[int], dtype: Any) -> tuple[Spec, str, int]:
        spec = Spec(shape, dtype)
        form = plain_form(spec.dtype)
        return spec, form, checked_bytes(spec, form, self.info, "the tensor")


def _on_loss(reference: weakref.ref[Runtime], loss: asyncio.Future[JsObject]) -> None:
    if runtime := reference():
        runtime.queue.shut_down(lost_message(f"{loss.result().reason}: {loss.result().message}"))
