"""The element types that a tensor can have, and how each lies in a GPU buffer."""

from __future__ import annotations

from typing import NamedTuple


class Dtype(NamedTuple):
    """An element type in its plain form, where narrow integers and bools take a whole 32-bit word."""

    wgsl: str
    gpu_bytes: int
    held_as: str
    """The NumPy dtype whose bytes are those in the buffer."""
    onnx_code: int


DTYPES = {
    "float32": Dtype("f32", 4, "float32", 1),
    "float16": Dtype("f16", 2, "float16", 10),
    "int32": Dtype("i32", 4, "int32", 6),
    "int16": Dtype("i32", 4, "int32", 5),
    "int8": Dtype("i32", 4, "int32", 3),
    "uint32": Dtype("u32", 4, "uint32", 12),
    "uint16": Dtype("u32", 4, "uint32", 4),
    "uint8": Dtype("u32", 4, "uint32", 2),
    "bool": Dtype("u32", 4, "uint32", 9),
    "int64": Dtype("vec2<u32>", 8, "int64", 7),
}

# No port takes complex numbers: such a tensor reaches a kernel as a view of float32 pairs.
TENSOR_DTYPES = {**DTYPES, "complex64": Dtype("vec2<f32>", 8, "complex64", 14)}

_GPU_BYTES = {dtype.held_as: dtype.gpu_bytes for dtype in TENSOR_DTYPES.values()} | {"uint8": 1}


def plain_form(dtype: str) -> str:
    """The default *form* of a dtype: the NumPy dtype whose bytes are those in the buffer.

    The other forms are int32 or uint32 for a narrowed int64, and uint8 for a packed uint8.
    """
    return TENSOR_DTYPES[dtype].held_as


def form_bytes(form: str) -> int:
    """The bytes that one element takes on the GPU."""
    return _GPU_BYTES[form]


def buffer_bytes(count: int, form: str) -> int:
    """The bytes that `count` elements take on the GPU, in whole words."""
    width = _GPU_BYTES[form]
    return (count * width + 3) // 4 * 4 if width % 4 else count * width
