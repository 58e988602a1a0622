"""Turns the tensors that a model stores into arrays."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from wgkernels.arrays import Array
from wgkernels.errors import ModelError
from wgkernels.onnx.schema import Message

# By ONNX's code.
_DTYPES = (
    *("undefined", "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool", "float16"),
    *("float64", "uint32", "uint64", "complex64", "complex128", "bfloat16", "float8e4m3fn", "float8e4m3fnuz"),
    *("float8e5m2", "float8e5m2fnuz", "uint4", "int4", "float4e2m1", "float8e8m0", "uint2", "int2"),
)

# The dtypes that can be read, and where their values are if not in raw_data.
_FIELDS = {
    **dict.fromkeys(("uint8", "int8", "uint16", "int16", "int32", "bool", "float16"), "int32_data"),
    **dict.fromkeys(("uint32", "uint64"), "uint64_data"),
    "float32": "float_data",
    "float64": "double_data",
    "int64": "int64_data",
}
HOST_DTYPES = _FIELDS.keys()

_IN_ANOTHER_FILE = 1


class ExternalTensor(NamedTuple):
    name: str
    dtype: str
    shape: tuple[int, ...]
    location: str
    offset: int
    length: int | None

    def read(self, file: bytes) -> Array:
        length = math.prod(self.shape) * np.dtype(self.dtype).itemsize if self.length is None else self.length
        end = self.offset + length
        if end > len(file):
            raise ModelError(
                f"{self.location} is cut short: it has {len(file):,} bytes, but {self.name!r} needs {end:,}."
            )
        return _from_bytes(memoryview(file)[self.offset : end], self.dtype, self.shape, self.name)


def dtype_of(code: object) -> str:
    return _DTYPES[code] if isinstance(code, int) and 0 <= code < len(_DTYPES) else f"the data type {code}"


def read_tensor(tensor: Message, name: str) -> Array | ExternalTensor | None:
    """None if NumPy has no such dtype. An array of raw data shares the message's bytes."""
    dtype, shape = dtype_of(tensor.data_type), tuple(tensor.dims)
    if dtype not in _FIELDS:
        return None
    if min(shape, default=0) < 0:
        raise ModelError(f"The model is damaged: {name!r} has the shape {list(shape)}.")
    if tensor.data_location == _IN_ANOTHER_FILE:
        return _external(tensor, name, dtype, shape)
    if tensor.HasField("raw_data"):
        return _from_bytes(tensor.raw_data, dtype, shape, name)
    values = list(getattr(tensor, _FIELDS[dtype]))
    # A float16 is stored as its bits.
    data = np.array(values, None if _FIELDS[dtype] == "int32_data" else dtype)
    return _from_bytes(data.astype("uint16" if dtype == "float16" else dtype).tobytes(), dtype, shape, name)


def _external(tensor: Message, name: str, dtype: str, shape: tuple[int, ...]) -> ExternalTensor:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    numbers = {key: entries[key] for key in ("offset", "length") if key in entries}
    if "location" not in entries or not all(text.isdecimal() and len(text) < 20 for text in numbers.values()):
        raise ModelError(f"The model is damaged: the external data of {name!r} is described as {entries!r:.200}.")
    length = int(numbers["length"]) if "length" in numbers else None
    return ExternalTensor(name, dtype, shape, entries["location"], int(numbers.get("offset", 0)), length)


def _from_bytes(data: bytes | memoryview, dtype: str, shape: tuple[int, ...], name: str) -> Array:
    try:
        return np.frombuffer(data, dtype).reshape(shape)
    except (ValueError, OverflowError):
        raise ModelError(
            f"The model is damaged: {name!r} is {dtype}{list(shape)}, but has {len(data):,} bytes."
        ) from None
