"""What each dtype is in a buffer, and in a formula."""

from __future__ import annotations

from wgkernels.dtypes import TENSOR_DTYPES

_VALUE_TYPES = {"float16": "f32", "bool": "bool", "int64": "vec2u", "complex64": "vec2f"}
_NARROW_BITS = {"int16": 16, "uint16": 16, "int8": 8, "uint8": 8}

# By bits, since a compiler may drop a conversion to f16 that is undone at once.
ROUND_TO_FLOAT16 = """\
fn round_to_float16(x: f32) -> f32 {
  let size = bitcast<u32>(x) & 0x7fffffff;
  let normal = select((size + 0xfff + ((size >> 13) & 1)) & 0xffffe000u, 0x7f800000u, size >= 0x477ff000);
  let rounded = select(normal, bitcast<u32>(round(abs(x) * 0x1p24f) * 0x1p-24f), size < 0x38800000);
  return select(bitcast<f32>(rounded | (bitcast<u32>(x) & 0x80000000u)), x, size > 0x7f800000);
}"""


def stored_type(dtype: str) -> str:
    return TENSOR_DTYPES[dtype].wgsl


def value_type(dtype: str) -> str:
    return _VALUE_TYPES.get(dtype) or stored_type(dtype)


def has_vectors(dtype: str) -> bool:
    return TENSOR_DTYPES[dtype].gpu_bytes <= 4


def loaded(text: str, dtype: str) -> str:
    return f"{value_type(dtype)}({text})" if dtype in ("float16", "bool") else text


def stored(text: str, dtype: str) -> str:
    return f"{stored_type(dtype)}({text})" if dtype in ("float16", "bool") else text


def from_words(words: list[str], dtype: str) -> str:
    """A float16 comes as the word of a float32."""
    bits = words[0] if len(words) == 1 else f"vec2({', '.join(words)})"
    return f"bool({bits})" if dtype == "bool" else f"bitcast<{value_type(dtype)}>({bits})"


def wrapped(text: str, dtype: str) -> str:
    return f"extractBits({text}, 0, {_NARROW_BITS[dtype]})" if dtype in _NARROW_BITS else text
