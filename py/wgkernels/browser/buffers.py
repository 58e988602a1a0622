"""Bytes that may lie in Python's heap or outside it."""

from __future__ import annotations

from typing import TypeAlias

from wgkernels.browser.platform import JsObject, script

Bytes: TypeAlias = "memoryview | JsObject"
"""A view of bytes, or a Uint8Array."""


def part(data: Bytes, start: int, end: int) -> Bytes:
    """A view, not a copy."""
    return data[start:end] if isinstance(data, memoryview) else data.subarray(start, end)


def copy_into(target: bytearray | memoryview, offset: int, data: Bytes) -> None:
    if isinstance(data, memoryview):
        target[offset : offset + len(data)] = data
    else:
        script("browser/buffers.js").copy(data, target, offset)


def to_bytes(data: Bytes) -> bytearray:
    content = bytearray(len(data))
    copy_into(content, 0, data)
    return content
