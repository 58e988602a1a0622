"""Where the lines of an input lie."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from kernels.compose import Check, Derive, Expression
from kernels.compose.axes import MAX_RANK


@dataclass(frozen=True)
class Lines:
    port: str
    derive: Derive
    """Gives `lineCount`, `lineLength`, the `stride` between a line's values, and the length of its `unbroken` runs."""
    checks: Sequence[Check] = ()


def rows(port: str, *, count: str, length: str, checks: Sequence[Check] = ()) -> Lines:
    """Each line is one run of memory."""
    return Lines(port, {"lineCount": count, "lineLength": length, "stride": 1, "unbroken": "lineLength"}, checks)


def trailing_axes(port: str) -> Lines:
    """The axes from the attribute `axis` on."""
    count, length = f"outer(shapes.{port}, attrs.axis)", f"numel(shapes.{port}[attrs.axis:])"
    return rows(port, count=count, length=length, checks=[axis_in_range(port)])


def along_axis(port: str) -> Lines:
    """The one that the attribute `axis` names."""
    derive = {
        "trailing": f"inner(shapes.{port}, attrs.axis)",
        "lineCount": f"outer(shapes.{port}, attrs.axis) * trailing",
        "lineLength": f"dim(shapes.{port}, attrs.axis) if ranks.{port} else 0",
        "stride": "trailing if trailing > 1 and lineLength > 1 else 1",
        "unbroken": "lineLength",
    }
    return Lines(port, derive, [axis_in_range(port)])


def over_axes(port: str, axes: str, *, view: Expression | None = None, checks: Sequence[Check] = ()) -> Lines:
    """Any set of axes, of the input or of a `view` that has the same values in the same order.

    It also derives `reducedShape`. Lines are scattered where an axis that is kept lies between two that are folded.
    """
    each_axis = range(MAX_RANK)
    derive: Derive = {
        "view": view or f"shapes.{port}",
        "viewRank": "view.length",
        "axes": axes,
        "folded": [f"viewRank > {axis} and hasAxis(axes, {axis}, viewRank)" for axis in each_axis],
        "foldedAs": "[] if attrs.keepdims == 0 else [1]",
        "reducedShape": " + ".join(f"(foldedAs if folded[{axis}] else view[{axis}:{axis + 1}])" for axis in each_axis),
        "lineCount": "numel(reducedShape)",
        "lineLength": "numel(view) // max(lineCount, 1)",
        "spanned": [[f"folded[{axis}] and view[{axis}] > 1", axis] for axis in each_axis],
        "firstFolded": "pick(spanned, viewRank)",
        "lastFolded": "pick(spanned | reverse, viewRank - 1)",
        "stride": "numel(suffix(view, lastFolded + 1))",
        "scattered": "lineLength > 0 and numel(view[firstFolded:lastFolded + 1]) != lineLength",
        # The first axis, which is usually a batch, stays out of the shader.
        "scatteredView": "[1] + view[1:] if scattered else []",
        "unbroken": "view[lastFolded] if scattered else lineLength",
    }
    fits = Check(f"viewRank <= {MAX_RANK}", f"`{port}` may have at most {MAX_RANK} axes")
    return Lines(port, derive, [fits, *checks])


def listed_axes(port: str) -> Lines:
    """Those in the attribute `axes`. An empty list means all, unless `noop_with_empty_axes`."""
    rank = f"ranks.{port}"
    distinct = Check(
        f"isUniqueIntList(axes, -{rank}, {rank}, {rank})",
        f"axes must be distinct axes of `{port}`, from `-{rank}` to `{rank} - 1`, but is `axes`",
    )
    axes = f"attrs.axes or ([] if attrs.noop_with_empty_axes else reversedAxes({rank}))"
    return over_axes(port, axes, checks=[distinct])


def axis_in_range(port: str) -> Check:
    rank = f"ranks.{port}"
    return Check(
        f"attrs.axis >= -{rank} and attrs.axis < {rank}",
        f"axis must be from `-{rank}` to `{rank} - 1` for `{port}`, but is `attrs.axis`",
    )


def has_channels(port: str) -> Check:
    return Check(f"ranks.{port} >= 2", f"`{port}` must have an axis for the batch and one for the channels")
