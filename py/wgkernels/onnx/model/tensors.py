"""Turns the tensors that a model stores into arrays."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from wgkernels.arrays import Array
from wgkernels.errors import ModelError
from wgkernels.onnx.model.packing import NARROW, unpacked
from wgkernels.onnx.model.schema import TensorProto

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

# A view keeps its whole file in the heap, and small constants may outlive the upload of the large ones.
_LONGEST_COPY_BYTES = 4096


class ExternalTensor(NamedTuple):
    name: str
    dtype: str
    shape: tuple[int, ...]
    location: str
    offset: int
    length: int | None
    conversion: Conversion | None = None
    """Makes the array, if its bytes are not those in the file."""

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize if self.length is None else self.length

    def from_bytes(self, data: bytearray) -> Array:
        return _from_bytes(memoryview(data), self.dtype, self.shape, self.name)

    def rows(self, start: int, end: int) -> ExternalTensor:
        shape, row_bytes = (end - start, *self.shape[1:]), math.prod(self.shape[1:]) * np.dtype(self.dtype).itemsize
        if self.conversion or self.nbytes != self.shape[0] * row_bytes:
            return self.converted(lambda array: array[start:end].copy(), self.dtype, shape)
        return self._replace(shape=shape, offset=self.offset + start * row_bytes, length=None)

    def converted(self, convert: Callable[[Array], Array], dtype: str, shape: tuple[int, ...]) -> ExternalTensor:
        """`convert` will give an array of this dtype and shape."""
        return self._replace(dtype=dtype, shape=shape, length=self.nbytes, conversion=Conversion(self, convert))


class Conversion(NamedTuple):
    source: ExternalTensor
    convert: Callable[[Array], Array]


def dtype_of(code: object) -> str:
    return _DTYPES[code] if isinstance(code, int) and 0 <= code < len(_DTYPES) else f"the data type {code}"


def code_of(dtype: str) -> int:
    return _DTYPES.index(dtype)


def read_tensor(tensor: TensorProto, name: str) -> Array | ExternalTensor | None:
    """None if no array can hold its dtype. A large array of raw data is a view of the file, and may be unaligned."""
    dtype, shape = dtype_of(tensor.data_type), tuple(tensor.dims)
    if dtype not in _FIELDS and dtype not in NARROW:
        return None
    if min(shape, default=0) < 0:
        raise ModelError(f"The model is damaged: {name!r} has the shape {list(shape)}.")
    if dtype not in NARROW:
        return _read(tensor, name, dtype, shape)
    octets = _read(tensor, name, "uint8", ((math.prod(shape) * NARROW[dtype].bits + 7) // 8,))
    unpack = partial(unpacked, dtype, shape)
    return (
        octets.converted(unpack, NARROW[dtype].held_as, shape) if isinstance(octets, ExternalTensor) else unpack(octets)
    )


def _read(tensor: TensorProto, name: str, dtype: str, shape: tuple[int, ...]) -> Array | ExternalTensor:
    if tensor.data_location == _IN_ANOTHER_FILE:
        return _external(tensor, name, dtype, shape)
    if tensor.raw_data is not None:
        return _from_bytes(tensor.raw_data, dtype, shape, name)
    pieces = getattr(tensor, _FIELDS[dtype])
    data = pieces[0] if len(pieces) == 1 else b"".join(pieces)
    if dtype not in ("float32", "float64"):
        # A float16 is stored as its bits.
        data = _varints(data).astype("uint16" if dtype == "float16" else dtype).tobytes()
    return _from_bytes(data, dtype, shape, name)


def _varints(data: bytes | memoryview) -> Array:
    """Each has seven bits in a byte, lowest first, and ends at a byte whose top bit is clear."""
    octets = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(octets < 0x80)
    lengths = np.diff(ends, prepend=-1)
    values = np.zeros(len(ends), np.uint64)
    for back in range(min(lengths.max(initial=0), 10)):
        has_more = lengths > back
        values[has_more] = values[has_more] << np.uint64(7) | octets[ends[has_more] - back] & 0x7F
    return values


def _external(tensor: TensorProto, name: str, dtype: str, shape: tuple[int, ...]) -> ExternalTensor:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    numbers = {key: entries[key] for key in ("offset", "length") if key in entries}
    if "location" not in entries or not all(text.isdecimal() and len(text) < 20 for text in numbers.values()):
        raise ModelError(f"The model is damaged: the external data of {name!r} is described as {entries!r:.200}.")
    length = int(numbers["length"]) if "length" in numbers else None
    return ExternalTensor(name, dtype, shape, entries["location"], int(numbers.get("offset", 0)), length)


def _from_bytes(data: bytes | memoryview, dtype: str, shape: tuple[int, ...], name: str) -> Array:
    try:
        return np.frombuffer(bytes(data) if len(data) <= _LONGEST_COPY_BYTES else data, dtype).reshape(shape)
    except (ValueError, OverflowError):
        raise ModelError(
            f"The model is damaged: {name!r} is {dtype}{list(shape)}, but has {len(data):,} bytes."
        ) from None
