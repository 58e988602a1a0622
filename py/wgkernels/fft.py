"""`numpy.fft`'s transforms on the GPU, in single precision.

>>> spectrum = await wgkernels.fft.rfft(samples)

An array gives an array. A `Tensor` gives a `Tensor` on its own device, and the work is only queued.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from wgkernels.arrays import to_numpy
from wgkernels.errors import CallError
from wgkernels.gpu.lazy_array import as_tensor
from wgkernels.gpu.opening import default_is_open, get_device
from wgkernels.gpu.tensor import Tensor
from wgkernels.kernel.kernel import Kernel
from wgkernels.kernel.loading import get_kernel
from wgkernels.transforms import COMPLEX_FOR_REAL, Axes, Lengths, Norm, one_length, scaling_power, steps_for

__all__ = ["fft", "fft2", "fftn", "ifft", "ifft2", "ifftn", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftn"]


async def fft(a: Any, n: int | None = None, axis: int = -1, norm: Norm = None) -> Any:
    """The discrete Fourier transform along one axis, which is first cut or padded with zeros to `n` values."""
    return await _transform(a, one_length(n), [axis], norm, inverse=False, real=False)


async def ifft(a: Any, n: int | None = None, axis: int = -1, norm: Norm = None) -> Any:
    """The inverse of `fft`."""
    return await _transform(a, one_length(n), [axis], norm, inverse=True, real=False)


async def rfft(a: Any, n: int | None = None, axis: int = -1, norm: Norm = None) -> Any:
    """The `n // 2 + 1` frequencies from zero upward of a real signal."""
    return await _transform(a, one_length(n), [axis], norm, inverse=False, real=True)


async def irfft(a: Any, n: int | None = None, axis: int = -1, norm: Norm = None) -> Any:
    """The inverse of `rfft`: `n` real values, by default `2 * (m - 1)` from `m` frequencies."""
    return await _transform(a, one_length(n), [axis], norm, inverse=True, real=True)


async def fft2(a: Any, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = None) -> Any:
    """`fftn`, by default over the last two axes."""
    return await fftn(a, s, axes, norm)


async def ifft2(a: Any, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = None) -> Any:
    """The inverse of `fft2`."""
    return await ifftn(a, s, axes, norm)


async def rfft2(a: Any, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = None) -> Any:
    """`rfftn`, by default over the last two axes."""
    return await rfftn(a, s, axes, norm)


async def irfft2(a: Any, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = None) -> Any:
    """The inverse of `rfft2`."""
    return await irfftn(a, s, axes, norm)


async def fftn(a: Any, s: Lengths = None, axes: Axes = None, norm: Norm = None) -> Any:
    """`fft` along each of `axes`, by default all, with the lengths `s`."""
    return await _transform(a, s, axes, norm, inverse=False, real=False)


async def ifftn(a: Any, s: Lengths = None, axes: Axes = None, norm: Norm = None) -> Any:
    """The inverse of `fftn`."""
    return await _transform(a, s, axes, norm, inverse=True, real=False)


async def rfftn(a: Any, s: Lengths = None, axes: Axes = None, norm: Norm = None) -> Any:
    """`rfft` along the last of `axes`, then `fft` along the others."""
    return await _transform(a, s, axes, norm, inverse=False, real=True)


async def irfftn(a: Any, s: Lengths = None, axes: Axes = None, norm: Norm = None) -> Any:
    """The inverse of `rfftn`. `s` is the shape of the result."""
    return await _transform(a, s, axes, norm, inverse=True, real=True)


async def _transform(a: Any, lengths: Lengths, axes: Axes, norm: Norm, *, inverse: bool, real: bool) -> Any:
    a, power = as_tensor(a), scaling_power(norm, inverse)
    data = a if isinstance(a, Tensor) else _single_precision(a)
    if data.dtype not in (np.float32, np.complex64):
        raise CallError(f"A Tensor to transform must be float32 or complex64, but this one is {data.dtype}.")
    if real and not inverse and data.dtype == np.complex64:
        raise CallError(COMPLEX_FOR_REAL)
    steps = steps_for(data.shape, lengths, axes, inverse=inverse, real=real)

    if not isinstance(data, Tensor) and not default_is_open():
        data = data.copy()  # The caller may change it while the device opens.
    tensor = data if isinstance(data, Tensor) else (await get_device()).tensor(data)
    dft = await get_kernel("ai.onnx.DFT", device=tensor.device)
    parts = tensor.reshape(*tensor.shape, 1).view(np.float32)
    if not steps or (inverse and steps[0].onesided and parts.shape[-1] == 1):
        parts = _as_complex(dft, parts)
    for step in steps:
        parts = dft.run({"input": parts}, attrs=step.attributes(inverse), args={"scale": step.length**power})["output"]
    result = parts.view(np.float32 if real and inverse else np.complex64).reshape(parts.shape[:-1])
    return result if isinstance(a, Tensor) else await result.numpy()


def _single_precision(a: Any) -> np.ndarray[Any, Any]:
    array = to_numpy(a, "The data to transform")
    with np.errstate(over="ignore"):
        single = array.astype(np.complex64 if array.dtype.kind == "c" else np.float32, copy=False)
    # NumPy's own test for overflow reads flags that WebAssembly does not have.
    if array.itemsize > single.itemsize and np.isfinite(array[np.isinf(single)]).any():
        raise CallError("The data to transform has values past 3.4e38, which float32 cannot hold. Scale it down.")
    return single


def _as_complex(dft: Kernel, parts: Tensor) -> Tensor:
    """A transform of length 1 changes nothing but the type."""
    *shape, components = parts.shape
    return dft.run({"input": parts.reshape(*shape, 1, components)})["output"].reshape(*shape, 2)
