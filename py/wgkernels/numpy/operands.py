"""Turns what a caller passes into expressions, uploading what is on the host."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from wgkernels.arrays import as_array, from_javascript, is_literal, to_numpy
from wgkernels.dtypes import buffer_bytes, plain_form
from wgkernels.errors import CallError
from wgkernels.gpu.device import Device
from wgkernels.gpu.opening import default_device
from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.tensor import Tensor
from wgkernels.numpy.lazy.chains import require_room, reshaped
from wgkernels.numpy.lazy.elementwise import Operand, Operation, apply, converted, copied, filled
from wgkernels.numpy.lazy.model import Lazy, array_type, leaf
from wgkernels.numpy.lazy.moving import joined
from wgkernels.numpy.lazy.recording import admit_source
from wgkernels.numpy.memory import Memory
from wgkernels.numpy.promotion import DEFAULTS, dtype_name, narrowed, promoted
from wgkernels.numpy.ufunc_table import COMPARISONS, NEGATIVE_POWER, UFUNCS

_DOUBLES = (np.float64, np.complex128)
_POWER = UFUNCS["power"]
_SHORT_POWERS = {2: UFUNCS["square"], 0.5: UFUNCS["sqrt"]}


def runtime_for(device: Device | None, *values: Any) -> Runtime:
    """That of the device if one is given, else of the first value that is on a GPU, else the default."""
    if device is not None:
        if not isinstance(device, Device):
            raise CallError(f"device must be a wgkernels Device, not {device!r:.80}.")
        return device._runtime
    first = next(_on_gpu(values), None)
    if first is None:
        return default_device()._runtime
    return first._type.runtime if isinstance(first, Memory) else first._runtime


def _on_gpu(values: Any) -> Iterator[Memory | Tensor]:
    if not set(map(type, values)) <= DEFAULTS.keys():
        for value in values:
            if isinstance(value, Memory | Tensor):
                yield value
            elif isinstance(value, list | tuple):
                yield from _on_gpu(value)


def lazy_of(value: Any, runtime: Runtime, dtype: str | None = None) -> Lazy:
    """What is on a GPU already stays on its own."""
    if isinstance(value, Tensor):
        value = Memory._over(value, is_shared=True)
    if isinstance(value, Memory):
        lazy = value._lazy or value._read()
        return converted(lazy, dtype) if dtype else lazy
    if isinstance(value, list | tuple) and next(_on_gpu(value), None) is not None:
        return _stacked(value, runtime, dtype)
    if type(value) in DEFAULTS and dtype:
        return filled(array_type((), dtype, runtime), value)
    array = _on_host(from_javascript(value), dtype)
    kind = array_type(array.shape, array.dtype.name, runtime)
    if array.size <= 1:
        return filled(kind, array.item() if array.size else 0)
    require_room(kind)
    admit_source(runtime, buffer_bytes(kind.size, plain_form(kind.dtype)))
    storage = runtime.upload(array, plain_form(kind.dtype), to_write=True)
    runtime.end_call()
    return leaf(kind, storage)


def _on_host(value: Any, dtype: str | None) -> np.ndarray[Any, Any]:
    if dtype is None and is_literal(value) and (given := to_numpy(value, "The array")).dtype.kind in "iu":
        return as_array(given.tolist() if given.dtype.kind == "u" else value, "The array")
    given = np.asarray(value, dtype) if dtype and is_literal(value) and "int" in dtype else to_numpy(value, "The array")
    with np.errstate(all="ignore"):
        array = given.astype(dtype or narrowed(given.dtype), copy=False)
    if array.itemsize < given.itemsize and array.dtype.kind in "fc" and np.isfinite(given[np.isinf(array)]).any():
        raise CallError(f"The array has finite values that {array.dtype} cannot hold. Scale them down.")
    return array


def _stacked(items: Any, runtime: Runtime, dtype: str | None) -> Lazy:
    parts = [operand_of(item, runtime) for item in items]
    dtype = dtype or promoted(each.type.dtype if isinstance(each, Lazy) else type(each) for each in parts)
    rows = [converted(each, dtype) if isinstance(each, Lazy) else lazy_of(each, runtime, dtype) for each in parts]
    first = rows[0].type
    if any(row.type.shape != first.shape for row in rows):
        raise ValueError("The items of a list must all have one shape to make an array.")
    if not first.size:
        return filled(first.with_shape((len(rows), *first.shape)), 0)
    return copied(joined([reshaped(row, (1, *first.shape)) for row in rows], 0))


def operand_of(value: Any, runtime: Runtime, beside: Sequence[Any] = ()) -> Operand:
    """NumPy's scalars of double precision count as Python's numbers, since `x * np.sqrt(2)` asks for no other dtype."""
    if type(value) in DEFAULTS:
        return value  # type: ignore[no-any-return]
    if isinstance(value, _DOUBLES) or (isinstance(value, np.signedinteger) and _gives_way(value, beside)):
        return value.item()
    return lazy_of(value, runtime)


def _gives_way(scalar: np.generic, values: Sequence[Any]) -> bool:
    """Whether an array among the values has a dtype that the scalar's does not widen."""
    dtypes = (each._type.dtype for each in values if isinstance(each, Memory))
    return any(promoted((dtype, dtype_name(scalar.dtype))) == dtype for dtype in dtypes)


def applied(operation: Operation, *values: Any) -> Lazy:
    """An elementwise operation on anything that is like an array."""
    runtime = runtime_for(None, *values)
    promoting = values[-2:]  # Not the condition of `where`.
    operands = [operand_of(value, runtime, promoting) for value in values]
    if not any(isinstance(each, Lazy) for each in operands):
        operands[0] = lazy_of(operands[0], runtime)
    if operation is _POWER and isinstance(base := operands[0], Lazy) and type(exponent := operands[1]) in (int, float):
        if exponent in _SHORT_POWERS and promoted([base.type.dtype, type(exponent)]) == base.type.dtype:
            return apply(_SHORT_POWERS[exponent], base)  # type: ignore[index]
        if type(exponent) is int and exponent < 0 and base.type.dtype.startswith(("int", "bool")):
            raise ValueError(NEGATIVE_POWER)
    try:
        return apply(operation, *operands)
    except OverflowError:
        if operation not in COMPARISONS:
            raise
    return apply(operation, *(lazy_of(each, runtime, "int64") if type(each) is int else each for each in operands))
