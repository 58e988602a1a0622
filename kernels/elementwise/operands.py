"""Where an operand holds its element for each of the output's."""

from __future__ import annotations

from dataclasses import dataclass

from kernels.compose import Expression, u32

MAX_AXES = 8

SPANS = u32(**{f"span{axes}": f"numel(grid[-{axes}:])" for axes in range(1, MAX_AXES + 1)})
"""`params.span<n>` counts the elements of the output's last n axes."""


@dataclass(frozen=True)
class Operand:
    """Made by the functions below. elementwise.wgsl.jinja says what `whole`, `ones` and `at` mean."""

    port: str
    whole: str = "false"
    ones: Expression = ()
    at: str = "''"
    needs_spans: bool = False


def whole(port: str) -> Operand:
    """It has the output's shape."""
    return Operand(port, whole="true")


def scalar(port: str) -> Operand:
    """It has one element."""
    return Operand(port)


def broadcast(port: str, shape: str | None = None) -> Operand:
    """It is stretched to the output as in NumPy, from its own shape or from `shape`."""
    shape = shape or f"shapes.{port}"
    is_whole = f"numel({shape}) == total"
    ones = ", ".join(f"{shape}[-{axis}] == 1" for axis in range(1, MAX_AXES + 1))
    return Operand(port, is_whole, f"[] if {is_whole} else [{ones}][:{shape} | length]", needs_spans=True)


def indexed(port: str, at: str, *, constant_along_rows: str = "false") -> Operand:
    """The expression `at` gives WGSL for its place, from `index` and `params`, or '' for its first element.

    Along a row of the output, that place either goes up one by one, or stays the same.
    """
    return Operand(port, ones=[constant_along_rows], at=at)
