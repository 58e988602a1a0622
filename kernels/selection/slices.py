"""Compress and Unique pick slices along an axis, or else elements of the flattened input."""

from __future__ import annotations

from kernels.compose import Check, Derive, u32
from kernels.compose.axes import counted_from_start, has_axis

SLICE_FIELDS = u32("length", "run")


def slices(port: str, *, candidates: str) -> Derive:
    """The port is (outer, `length`, `run`), and `outputShape` has `candidates` in the place of that length."""
    return {
        "hasAnAxis": "has(attrs, 'axis')",
        "dims": f"shapes.{port} if hasAnAxis else [numel(shapes.{port})]",
        "axis": f"{counted_from_start(rank=f'ranks.{port}')} if hasAnAxis else 0",
        "length": "dims[axis]",
        "run": "inner(dims, axis)",
        "candidates": candidates,
        "outputShape": "prefix(dims, axis) + [candidates] + suffix(dims, axis + 1)",
    }


def has_any_given_axis(port: str) -> Check:
    check = has_axis(port)
    return Check(f"not has(attrs, 'axis') or {check.condition}", check.message)
