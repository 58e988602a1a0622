"""Makes arrays of what a caller has, and changes their dtypes."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from wgkernels.gpu.device import Device
from wgkernels.gpu.tensor import Tensor
from wgkernels.numpy.array_class import ArrayLike, ndarray
from wgkernels.numpy.lazy.elementwise import copied
from wgkernels.numpy.lazy.model import Lazy
from wgkernels.numpy.operands import lazy_of, runtime_for
from wgkernels.numpy.promotion import dtype_name
from wgkernels.numpy.reading import read_now


def asarray(obj: ArrayLike, /, dtype: Any = None, *, device: Device | None = None, copy: bool | None = None) -> ndarray:
    """Uploads what is on the host, with float64 as float32. An array or a tensor is not copied unless it must be."""
    if type(obj) is ndarray and dtype is device is None and not copy:
        return obj
    name, runtime = None if dtype is None else dtype_name(dtype), runtime_for(device, obj)
    if isinstance(obj, Tensor):
        obj = ndarray._over(obj, is_shared=True, is_callers=True)
    is_here = isinstance(obj, ndarray) and obj._type.runtime is runtime
    if is_here and not copy and name in (None, obj._type.dtype):
        return obj
    if copy is False:
        raise ValueError("Unable to avoid a copy while making this array.")
    if is_here:
        return created(copied(obj._read(), name))
    return created(lazy_of(read_now(obj) if isinstance(obj, ndarray) else obj, runtime, name))


def array(obj: ArrayLike, /, dtype: Any = None, *, copy: bool | None = True, device: Device | None = None) -> ndarray:
    return asarray(obj, dtype, device=device, copy=copy)


def copy(a: ArrayLike) -> ndarray:
    return asarray(a, copy=True)


def astype(x: ArrayLike, dtype: Any, /, *, copy: bool = True, device: Device | None = None) -> ndarray:
    return asarray(x, dtype_name(dtype), device=device, copy=copy or None)


def from_dlpack(x: Any, /, *, device: Device | None = None, copy: bool | None = None) -> ndarray:
    return asarray(x if isinstance(x, ndarray) else np.from_dlpack(x), device=device, copy=copy)


def evaluate(*arrays: ndarray) -> None:
    """Queues the work for these arrays now, and waits for nothing."""
    ndarray._evaluate(arrays)


def created(lazy: Lazy) -> ndarray:
    """Without axes, it is still an array that `+=` changes, and not one of NumPy's scalars."""
    result = ndarray._of(lazy)
    return result if result.shape else result[...]


def as_arrays(*values: ArrayLike) -> list[ndarray]:
    """What is on the host goes to the device of the others."""
    if all(type(value) is ndarray for value in values):
        return list(values)
    device = runtime_for(None, *values).device
    return [value if type(value) is ndarray else asarray(value, device=device) for value in values]


def as_shape(shape: Any) -> tuple[int, ...]:
    sizes = as_integers(shape)
    if min(sizes, default=0) < 0:
        raise ValueError("negative dimensions are not allowed")
    return sizes


def as_integers(values: Any) -> tuple[int, ...]:
    is_one = not isinstance(values, Iterable) or getattr(values, "shape", None) == ()
    return (operator.index(values),) if is_one else tuple(map(operator.index, values))
