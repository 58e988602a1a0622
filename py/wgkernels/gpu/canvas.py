"""Shows a tensor's pixels on a canvas, with no readback."""

from __future__ import annotations

from wgkernels.browser.platform import JsObject, script
from wgkernels.errors import CallError
from wgkernels.gpu.origin import as_exception
from wgkernels.gpu.tensor import Tensor, storage_of

ROW_ALIGNMENT = 64
"""In pixels. WebGPU copies rows that start at multiples of 256 bytes."""


def show(pixels: Tensor, canvas: JsObject, width: int) -> None:
    """`pixels` has a word of premultiplied RGBA for each, in aligned rows of which `width` pixels are shown."""
    runtime, (height, stride) = pixels._runtime, pixels.shape
    storage, gpu_device = storage_of(pixels, runtime, "the picture"), runtime.device.gpu_device
    if not hasattr(canvas, "getContext"):
        raise CallError(f"Draw on a <canvas> or an OffscreenCanvas, not on {canvas!r:.80}.")
    if runtime.recording is not None:
        raise CallError("A captured function cannot draw, since a replay repeats no JavaScript. Draw its result.")
    if max(width, height) > (most := gpu_device.limits.maxTextureDimension2D):
        raise CallError(f"A canvas on this GPU has at most {most} pixels a side, but this is {width} × {height}.")
    if error := runtime.queue.fault or storage.origin.error:
        raise as_exception(error)
    # The copy is submitted before any work that could reuse the buffer, so that may go back to the pool.
    storage.origin.is_shared = True
    runtime.queue.flush()
    if not script("gpu/canvas.js")(gpu_device, canvas, storage.gpu, width, height, 4 * stride):
        raise CallError("This canvas already has another kind of context, such as 2d. Draw on a new one.")
