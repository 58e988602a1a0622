"""`numpy.fft` on arrays of this namespace, in single precision."""

from __future__ import annotations

import operator
from typing import Any

from wgkernels.errors import CallError
from wgkernels.gpu.device import Device
from wgkernels.numpy.array_class import ArrayLike, ndarray
from wgkernels.numpy.axes import some_axes
from wgkernels.numpy.conversion import asarray
from wgkernels.numpy.creation import positions, zeros
from wgkernels.numpy.elementwise import as_pairs, choose, from_pairs
from wgkernels.numpy.joining import roll
from wgkernels.numpy.lazy.chains import call_package
from wgkernels.transforms import COMPLEX_FOR_REAL, Axes, Lengths, Norm, one_length, scaling_power, steps_for

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift", "ihfft", "irfft",
    "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

_OPPOSITE: dict[Norm, Norm] = {None: "forward", "backward": "forward", "forward": "backward"}


def fft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = None) -> ndarray:
    return _transform(x, one_length(n), [axis], norm, inverse=False, real=False)


def ifft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = None) -> ndarray:
    return _transform(x, one_length(n), [axis], norm, inverse=True, real=False)


def rfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = None) -> ndarray:
    return _transform(x, one_length(n), [axis], norm, inverse=False, real=True)


def irfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = None) -> ndarray:
    return _transform(x, one_length(n), [axis], norm, inverse=True, real=True)


def fft2(x: ArrayLike, /, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = None) -> ndarray:
    return fftn(x, s, axes, norm)


def ifft2(x: ArrayLike, /, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = None) -> ndarray:
    return ifftn(x, s, axes, norm)


def rfft2(x: ArrayLike, /, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = None) -> ndarray:
    return rfftn(x, s, axes, norm)


def irfft2(x: ArrayLike, /, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = None) -> ndarray:
    return irfftn(x, s, axes, norm)


def fftn(x: ArrayLike, /, s: Lengths = None, axes: Axes = None, norm: Norm = None) -> ndarray:
    return _transform(x, s, axes, norm, inverse=False, real=False)


def ifftn(x: ArrayLike, /, s: Lengths = None, axes: Axes = None, norm: Norm = None) -> ndarray:
    return _transform(x, s, axes, norm, inverse=True, real=False)


def rfftn(x: ArrayLike, /, s: Lengths = None, axes: Axes = None, norm: Norm = None) -> ndarray:
    return _transform(x, s, axes, norm, inverse=False, real=True)


def irfftn(x: ArrayLike, /, s: Lengths = None, axes: Axes = None, norm: Norm = None) -> ndarray:
    return _transform(x, s, axes, norm, inverse=True, real=True)


def hfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = None) -> ndarray:
    return irfft(asarray(x).conj(), n, axis, _OPPOSITE.get(norm, norm))


def ihfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = None) -> ndarray:
    return rfft(x, n, axis, _OPPOSITE.get(norm, norm)).conj()


def _transform(x: ArrayLike, lengths: Lengths, axes: Axes, norm: Norm, *, inverse: bool, real: bool) -> ndarray:
    values, power = asarray(x), scaling_power(norm, inverse)
    if real and not inverse and values.dtype.kind == "c":
        raise CallError(COMPLEX_FOR_REAL)
    steps = steps_for(values.shape, lengths, axes, inverse=inverse, real=real)
    if not steps:
        return values.astype(complex)
    parts = (
        as_pairs(asarray(values, complex)) if inverse or values.dtype.kind == "c" else asarray(values, float)[..., None]
    )
    for step in steps:
        shape = [*parts.shape[:-1], 1 if step.onesided and inverse else 2]
        shape[step.axis] = step.length // 2 + 1 if step.onesided and not inverse else step.length
        if not parts.size:
            parts = zeros(shape, device=parts.device)
            continue
        result, settings = parts._type.with_shape(tuple(shape)), step.attributes(inverse)
        inputs = {"input": parts._read()}
        parts = ndarray._of(
            call_package("ai.onnx.DFT", inputs, "output", result, arg_scale=step.length**power, **settings)
        )
    return parts.reshape(parts.shape[:-1]) if real and inverse else from_pairs(parts)


def fftfreq(n: int, /, d: float = 1.0, *, dtype: Any = None, device: Device | None = None) -> ndarray:
    index = positions(operator.index(n), device)
    return asarray(choose(index < (n + 1) // 2, index, index - n) / float(n * d), dtype)


def rfftfreq(n: int, /, d: float = 1.0, *, dtype: Any = None, device: Device | None = None) -> ndarray:
    return asarray(positions(operator.index(n) // 2 + 1, device) / float(n * d), dtype)


def fftshift(x: ArrayLike, /, axes: int | Axes = None) -> ndarray:
    return _shifted(asarray(x), axes, 1)


def ifftshift(x: ArrayLike, /, axes: int | Axes = None) -> ndarray:
    return _shifted(asarray(x), axes, -1)


def _shifted(x: ndarray, axes: int | Axes, direction: int) -> ndarray:
    chosen = some_axes(axes, x.ndim)
    return roll(x, [direction * (x.shape[axis] // 2) for axis in chosen], chosen)
