"""From scales or sizes to the output's shape, and to the few axes that change."""

from __future__ import annotations

from kernels.compose import Check, Derive
from kernels.compose.axes import unrolled, unrolled_records

MOST_AXES = 5
MOST_CHANGED = 3


def _rounded_to_float32(value: str) -> str:
    """By Veltkamp's splitting, which drops the last 29 bits of a double."""
    spread = f"{value} * {2**29 + 1}"
    return f"{spread} - ({spread} - {value})"


def _floor_as_in_float32(value: str, plus: str) -> str:
    """A size within half a float32 step of the next whole number becomes it, as a float32 product would."""
    return f"floor({value} + min(pow2ceil(ceil({value})) / {2**25}, 0.25) + {plus})"


def _each(formula: str) -> list[str]:
    return unrolled(formula, MOST_AXES)


SIZES: Derive = {
    "rank": "ranks.X",
    "dims": f"shapes.X + fill(1, {MOST_AXES})",
    "axes": "attrs.axes if has(attrs, 'axes') else reversedAxes(rank) | reverse",
    "axisCount": "axes | length",
    "bySizes": "has(attrs, 'sizes')",
    "given": "attrs.sizes if bySizes else attrs.scales or []",
    "listed": _each("rank > {k} and hasAxis(axes, {k}, rank)"),
    "values": _each("axisValue(given, axes, {k}, rank, 1)"),
    "requests": unrolled_records(
        MOST_AXES,
        listed="listed[{k}]",
        scale="values[{k}] / max(dims[{k}], 1) if bySizes else " + _rounded_to_float32("values[{k}]"),
    ),
    "requestedScales": "requests | selectattr('listed') | map(attribute='scale') | sort",
    "stretches": "not bySizes or attrs.keep_aspect_ratio_policy == 'stretch'",
    "commonScale": "requestedScales[0 if attrs.keep_aspect_ratio_policy == 'not_larger' else -1]",
    "scale": _each("(requests[{k}].scale if stretches else commonScale) if listed[{k}] else 1"),
    "exactDims": _each("max(dims[{k}], 1 if bySizes and listed[{k}] else 0) * scale[{k}]"),
    "outDims": _each(_floor_as_in_float32("exactDims[{k}]", plus="(0.5 if bySizes else 0)")),
    "outputShape": "prefix(outDims, rank)",
    "resizes": "not sameShape(outputShape, shapes.X)",
    "crops": "transform == 'tf_crop_and_resize'",
    "roi": "attrs.roi if crops and has(attrs, 'roi') else fill(0, axisCount) + fill(1, axisCount)",
    "start": _each("axisValue(roi, axes, {k}, rank, 0) if rank > {k} else 0"),
    "end": _each("axisValue(suffix(roi, axisCount), axes, {k}, rank, 1) if rank > {k} else 1"),
    "allAxes": unrolled_records(
        MOST_AXES, axis="{k}", changes="(resizes and scale[{k}] != 1) or start[{k}] != 0 or end[{k}] != 1"
    ),
    "changed": "allAxes | selectattr('changes') | map(attribute='axis') or [0]",
    "firstAxis": "changed | first",
    "span": "(changed | last) - firstAxis + 1",
    "planes": "outer(dims, firstAxis)",
    "innerCount": "inner(dims, changed | last)",
}
"""The input is (planes, `span` axes from `firstAxis` on, innerCount)."""

SIZE_CHECKS = [
    Check(f"rank >= 1 and rank <= {MOST_AXES}", f"`X` must have from 1 to {MOST_AXES} axes"),
    Check("has(attrs, 'scales') != bySizes", "give either scales or sizes"),
    Check("isUniqueIntList(axes, -rank, rank, rank)", "axes must name different axes of `X`, but is `axes`"),
    Check(
        "given | length == axisCount", "there must be a scale or size for each of `axisCount` axes of `X`, not `given`"
    ),
    Check(
        "roi | length == 2 * axisCount", "roi must have a start and an end for each of `axisCount` axes, but is `roi`"
    ),
    Check("bySizes or requestedScales[0] > 0", "scales must be positive, but is `given`"),
    Check("numel(shapes.X) > 0 or numel(outputShape) == 0", "`X` is empty, so it cannot give `outputShape`"),
    Check(
        f"numel(outputShape) == 0 or span <= {MOST_CHANGED}",
        f"the axes that change must lie within {MOST_CHANGED} neighbours, but are `changed` of `X`",
    ),
]
