"""Copies a view of a tensor: a small one element by element, a large one in runs or by transposing planes."""

from __future__ import annotations

from dataclasses import dataclass

from kernels.compose import (
    Binding,
    Derive,
    Expression,
    Pass,
    Uniform,
    Variant,
    merged,
    read,
    threads,
    u32,
    workgroups,
    write,
)
from kernels.compose.axes import MAX_RANK, unrolled, unrolled_fields, unrolled_records
from kernels.compose.units import ELEMENT_BITS, IS_LARGE

TUNABLES = {
    "ITEMS": 2,  # Vectors that a thread copies.
    "STRIP": 8,  # Blocks that threads go across before they go down.
}

_MOST_BREAKS = MAX_RANK - 1
_WORD = 2**32


@dataclass(frozen=True, kw_only=True)
class View:
    """Axis k of the view walks along the source's axis `order[k]` in steps of `steps[k]`, from the element `offset`."""

    source_shape: str
    """What the input is read as. An axis of size 1 is repeated."""
    shape: str = "outputShape"
    order: str = "[]"
    """By default, the source's own."""
    steps: str = f"fill(1, {MAX_RANK})"
    offset: Expression = 0


def strided_copy(source: str, sink: str, view: View) -> list[Variant]:
    """Writes `view` of the port `source` to the port `sink`, whose shape is the derive `outputShape`."""
    derive = merged(ELEMENT_BITS, _strides(view))
    return [_by_layout(source, sink, derive), _by_elements(source, sink, derive)]


def _by_elements(source: str, sink: str, derive: Derive) -> Variant:
    """Nothing is chosen by the sizes, so one plan and one shader serve every view."""
    axes = unrolled_fields(MAX_RANK, u32(size="viewSizes[{k}]", stride=_wrapped("viewStrides[{k}]")))
    copy = Pass(
        name="copy elements",
        shader="strided/copy-elements.wgsl.jinja",
        derive={"items": 1, "mostAxes": MAX_RANK},
        bindings=[
            read(source, "source", element="$element"),
            write(sink, "sink", element="$element"),
            Uniform([*u32(units="total", offset="viewOffset"), *axes]),
        ],
        dispatch=threads("total", 256),
    )
    return Variant("elements", derive=derive, steps=[copy])


def _by_layout(source: str, sink: str, derive: Derive) -> Variant:
    buffers: list[Binding] = [
        read(source, "source", element="$sourceUnit"),
        write(sink, "sink", element="$unit"),
        _VIEW,
    ]
    blocks = Pass(
        name="transpose blocks",
        shader="strided/transpose-blocks.wgsl.jinja",
        derive={
            "unit": "'vec4u'",
            "sourceUnit": "unit",
            "strip": "min(tunables.STRIP, pow2ceil(ceilDiv(width, perVector)))",
            "strips": "ceilDiv(width, perVector * strip)",
        },
        bindings=[*buffers, _PLANE],
        dispatch=threads("planes * strips * strip * height // perVector if inBlocks else 0", 256),
    )
    tiles = Pass(
        name="transpose tiles",
        shader="strided/transpose-tiles.wgsl.jinja",
        derive={
            "unit": "element",
            "sourceUnit": "unit",
            "tileWidth": 64,
            "tileHeight": 32,
            "tiles": "ceilDiv(width, tileWidth) * ceilDiv(height, tileHeight)",
        },
        bindings=[*buffers, _PLANE],
        dispatch=workgroups("planes * tiles if inTiles else 0"),
    )
    runs = Pass(
        name="copy runs",
        shader="strided/copy-runs.wgsl.jinja",
        derive={
            "lanes": "perVector if wholeVectors else 1",
            "unit": "'vec4u' if wholeVectors else element",
            "sourceUnit": "unit if aligned and innerStride == 1 and raggedBreaks == 0 else element",
            "items": "tunables.ITEMS if wholeVectors else 4",
        },
        bindings=[*buffers, Uniform(u32(units="total // lanes"))],
        dispatch=workgroups("0 if inBlocks or inTiles else ceilDiv(total // lanes, 256 * items)"),
    )
    return Variant(
        "strided",
        priority=1,
        demote_when=[f"not ({IS_LARGE})"],
        derive=merged(derive, _MOVING_AXES, _BREAKS, _PLANES),
        steps=[blocks, tiles, runs],
    )


def _strides(view: View) -> Derive:
    """`viewSizes` and `viewStrides`, padded with axes of size 1. Along such an axis the stride is 0."""
    return {
        "total": "numel(outputShape)",
        "ones": f"fill(1, {MAX_RANK})",
        "sourceSizes": f"({view.source_shape}) + ones",
        "viewSizes": f"({view.shape}) + ones",
        "viewOrder": f"({view.order}) + {list(range(MAX_RANK))}",
        "viewSteps": view.steps,
        "viewOffset": view.offset,
        "viewRank": f"({view.shape}) | length",
        "sourceStrides": unrolled("inner(sourceSizes, {k}) * min(sourceSizes[{k}] - 1, 1) if viewRank > {k} else 0"),
        "viewStrides": unrolled(
            "min(viewSizes[{k}] - 1, 1) * viewSteps[{k}] * sourceStrides[viewOrder[{k}]] if viewRank > {k} else 0"
        ),
    }


# Those that are longer than 1, from the innermost.
_MOVING_AXES: Derive = {
    "viewAxes": unrolled_records(size="viewSizes[{k}]", stride="viewStrides[{k}]", moves="viewSizes[{k}] > 1"),
    "moving": "viewAxes | selectattr('moves') | reverse",
    "sizes": "(moving | map(attribute='size')) + ones",
    "strides": f"(moving | map(attribute='stride')) + fill(0, {MAX_RANK})",
}

# A break is an axis at which the source does not simply run on from the axes inside it. Only breaks cost work.
_BREAKS: Derive = {
    "jumps": [
        {
            "step": f"outer(sizes, {k})",
            "stride": f"strides[{k}]",
            "jump": f"strides[{k}] - sizes[{k - 1}] * strides[{k - 1}] if sizes[{k}] > 1 else 0",
            "ragged": f"strides[{k}] % perVector != 0",
        }
        for k in range(1, MAX_RANK)
    ],
    "breaks": "jumps | selectattr('jump')",
    "breakCount": "breaks | length",
    "raggedBreaks": "breaks | selectattr('ragged') | length",
    "innerStride": "strides[0]",
    "width": "breaks[0].step or total",
    "wholeVectors": "width % perVector == 0",
    "aligned": "wholeVectors and viewOffset % perVector == 0",
}

# If the source's dense axis is a break, it and the output's innermost run span planes to be transposed.
_PLANES: Derive = {
    "denseBreak": f"pick([{', '.join(unrolled('[breaks[{k}].stride == 1, {k}]', _MOST_BREAKS))}], {_MOST_BREAKS})",
    "rowStep": "breaks[denseBreak].step or total",
    "height": "(breaks[denseBreak + 1].step or total) // rowStep",
    "planes": "total // (width * height)",
    "transposes": "innerStride > 1 and height > 1",
    "wholeBlocks": "aligned and height % perVector == 0 and innerStride % perVector == 0 and raggedBreaks == 1",
    "inBlocks": "transposes and wholeBlocks",
    "inTiles": "transposes and not inBlocks and min(width, height) >= 12",
}


def _wrapped(number: str) -> str:
    """As a u32, in whose arithmetic a negative number works by wrapping round."""
    return f"(({number}) + {2 * _WORD}) % {_WORD}"


_VIEW = Uniform(
    [
        *u32(offset="viewOffset", stride=_wrapped("innerStride")),
        *unrolled_fields(_MOST_BREAKS, u32(step="breaks[{k}].step or 1", jump=_wrapped("breaks[{k}].jump or 0"))),
    ],
    name="view",
    struct="View",
)
_PLANE = Uniform(u32("width", "height", "rowStep", count="planes"), name="plane", struct="Plane")
