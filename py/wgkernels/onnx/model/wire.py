"""Decodes Protocol Buffers' wire format. Bytes stay where they are, and a list of messages is decoded as it is read."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from wgkernels.errors import ModelError

_VARINT, _FIXED_64, _DELIMITED, _FIXED_32 = 0, 1, 2, 5
_FIXED_BYTES = {_FIXED_64: 8, _FIXED_32: 4}
_LONGEST_VARINT = 10


class Kind(NamedTuple):
    """A field's type."""

    wire_type: int
    decode: Callable[[memoryview], Any]
    """Takes a field's payload. Of a packed list of numbers, it gives the list."""


class Field(NamedTuple):
    number: int
    kind: Kind
    is_repeated: bool
    default: Any


class Message:
    """A subclass declares its fields with `optional` and `repeated`. Others are skipped."""

    fields: ClassVar[dict[str, Field]]
    _by_tag: ClassVar[dict[int, tuple[str, Callable[[memoryview], Any], bool, bool]]]

    def __init_subclass__(cls) -> None:
        cls.fields = {name: field for name, field in vars(cls).items() if isinstance(field, Field)}
        cls._by_tag = {}
        for name, (number, (wire_type, decode), is_repeated, default) in cls.fields.items():
            setattr(cls, name, default)
            is_number = wire_type != _DELIMITED
            cls._by_tag[number << 3 | wire_type] = name, decode, is_repeated, is_number
            if is_repeated and is_number:
                cls._by_tag[number << 3 | _DELIMITED] = cls._by_tag[number << 3 | wire_type]

    def __init__(self, data: memoryview) -> None:
        try:
            self._decode(data)
        except (ValueError, IndexError, struct.error) as error:
            cause = "it ends in mid-field" if isinstance(error, IndexError) else error
            raise _damaged(memoryview(data.obj), type(self).__name__, cause) from None

    def _decode(self, data: memoryview) -> None:
        """Most tags and lengths take one byte, and this is where reading a model spends its time."""
        values, by_tag, at, end = self.__dict__, self._by_tag, 0, len(data)
        while at < end:
            tag = data[at]
            tag, at = (tag, at + 1) if tag < 0x80 else _varint(data, at)
            wire_type, start = tag & 7, at
            if wire_type == _DELIMITED:
                length = data[at]
                length, start = (length, at + 1) if length < 0x80 else _varint(data, at)
                at = start + length
            elif wire_type == _VARINT:
                at = at + 1 if data[at] < 0x80 else _varint(data, at)[1]
            elif wire_type in _FIXED_BYTES:
                at += _FIXED_BYTES[wire_type]
            else:
                raise ValueError(f"no field has the tag {tag}")
            if at > end:
                raise ValueError(f"a field of {at - start:,} bytes has only {end - start:,}")
            if tag in by_tag:
                name, decode, is_repeated, is_number = by_tag[tag]
                value = decode(data[start:at])
                if not is_repeated:
                    values[name] = value[0] if is_number else value
                elif name not in values:
                    values[name] = value if is_number else [value]
                elif is_number:
                    values[name] += value
                else:
                    values[name].append(value)
            elif tag < 8:
                raise ValueError(f"no field has the tag {tag}")


M = TypeVar("M", bound=Message)


class Encoded(Generic[M]):
    """A message that is not decoded yet."""

    __slots__ = ("_data", "_type")

    def __init__(self, message_type: type[M], data: memoryview) -> None:
        self._type, self._data = message_type, data

    def decode(self) -> M:
        return self._type(self._data)


def optional(number: int, kind: Kind, default: Any = None) -> Any:
    return Field(number, kind, False, default)


def repeated(number: int, kind: Kind) -> Any:
    return Field(number, kind, True, ())


def message(message_type: type[Message]) -> Kind:
    return Kind(_DELIMITED, message_type)


def encoded(message_type: type[Message]) -> Kind:
    return Kind(_DELIMITED, lambda data: Encoded(message_type, data))


def _varint(data: memoryview, start: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    value = 0
    for index in range(_LONGEST_VARINT):
        byte = data[start + index]
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, start + index + 1
    raise ValueError("a number has more than 64 bits")


def _signed_integers(data: memoryview) -> list[int]:
    if len(data) == 1 and data[0] < 0x80:
        return [data[0]]
    values, at = [], 0
    while at < len(data):
        value, at = _varint(data, at)
        values.append((value + 2**63) % 2**64 - 2**63)
    return values


def _damaged(file: memoryview, message_name: str, cause: object) -> ModelError:
    start = " ".join(str(file[:40], "latin-1").split())
    text = f", and starts with {start!r}" if start.isascii() and start.isprintable() else ""
    return ModelError(
        f"This is not an ONNX model, or it is damaged or cut short: in a {message_name}, {cause}. "
        f"It has {len(file):,} bytes{text}."
    )


INTEGER = Kind(_VARINT, _signed_integers)
FLOAT = Kind(_FIXED_32, lambda data: [value for (value,) in struct.iter_unpack("<f", data)])
STRING = Kind(_DELIMITED, lambda data: data.tobytes().decode())
BYTES = Kind(_DELIMITED, lambda data: data)

# Lists of numbers that may be as long as a weight, left for NumPy to decode: each item is the bytes of one or more.
RAW_VARINTS, RAW_32_BITS, RAW_64_BITS = (Kind(each, lambda data: [data]) for each in (_VARINT, _FIXED_32, _FIXED_64))
