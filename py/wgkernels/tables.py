"""Figures laid out for people."""

from __future__ import annotations

from collections.abc import Sequence


def duration(seconds: float) -> str:
    """`12.3 µs`."""
    scale, unit = (1, "s") if seconds >= 0.9995 else (1e3, "ms") if seconds >= 0.9995e-3 else (1e6, "µs")
    return f"{figure(seconds * scale)} {unit}"


def figure(value: float) -> str:
    """Three significant digits, or all of the whole ones."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(rows: Sequence[Sequence[object]], *, text_columns: int) -> str:
    """The first `text_columns` are aligned to the left, and the others to the right."""
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    formats = [f"{'<' if index < text_columns else '>'}{width}" for index, width in enumerate(widths)]
    return "\n".join("  ".join(map(format, map(str, row), formats)).rstrip() for row in rows)
