"""The two ways to resample: doubling, and by a table of taps for each axis."""

from __future__ import annotations

from kernels.compose import Derive, Pass, Scratch, Uniform, Variant, f32, i32, read, threads, u32, write
from kernels.compose.axes import unrolled, unrolled_fields, unrolled_records
from kernels.resize.sizes import MOST_CHANGED

TUNABLES = {
    "ROWS": 2,  # Rows of the input that a thread doubles.
    "PLANES": 4,  # Planes that a thread resamples with the same taps.
}

_BUFFERS = [read("X", "source", element="$loadType"), write("Y", "sink", element="$unit")]
_REPEATS_PIXELS = "(centred and 'round' in rounding) or (transform == 'asymmetric' and 'floor' in rounding)"
_WORD = 2**32

DOUBLED = Variant(
    "doubled",
    priority=10,
    when=[
        "span == 2 and innerCount == 1 and scale[firstAxis] == 2 and scale[firstAxis + 1] == 2",
        "dims[firstAxis + 1] % 2 == 0",
        "isFloat",
        f"({_REPEATS_PIXELS}) if mode == 'nearest' else mode == 'linear' and centred",
    ],
    derive={
        "loadType": "'vec2<' ~ dtypes.T ~ '>'",
        "unit": "'vec4<' ~ dtypes.T ~ '>'",
        "band": "tunables.ROWS",
        "jobs": "planes * ceilDiv(dims[firstAxis], band) * dims[firstAxis + 1] // 2",
    },
    steps=[
        Pass(
            name="double",
            shader="resize/double.wgsl.jinja",
            bindings=[*_BUFFERS, Uniform(u32("jobs", height="dims[firstAxis]", pairs="dims[firstAxis + 1] // 2"))],
            dispatch=threads("jobs", 256),
        )
    ],
)


def _each(formula: str) -> list[str]:
    return unrolled(formula, MOST_CHANGED)


# Along each axis, output x lies at origin + slope x in the input.
_LINES: Derive = {
    "size": "suffix(dims, firstAxis)",
    "outSize": "suffix(outDims, firstAxis) + [1, 1]",
    "factor": "suffix(scale, firstAxis) + [1, 1]",
    "low": "suffix(start, firstAxis) + [0, 0]",
    "high": "suffix(end, firstAxis) + [1, 1]",
    "moves": "suffix(allAxes | map(attribute='changes'), firstAxis)",
    "pinsEnds": "crops or transform == 'align_corners'",
    "slope": _each(
        "(size[{k}] - 1) * (high[{k}] - low[{k}]) / max(outSize[{k}] - 1, 1) if pinsEnds else 1 / factor[{k}]"
    ),
    "originsByTransform": unrolled_records(
        MOST_CHANGED,
        half_pixel="(slope[{k}] - 1) / 2",
        half_pixel_symmetric="(size[{k}] - 1 - (outSize[{k}] - 1) * slope[{k}]) / 2",
        pytorch_half_pixel="(slope[{k}] - 1) / 2 if outSize[{k}] > 1 else 0",
        tf_half_pixel_for_nn="slope[{k}] / 2",
        tf_crop_and_resize="(size[{k}] - 1) * (low[{k}] if outSize[{k}] > 1 else (low[{k}] + high[{k}]) / 2)",
    ),
    "origin": _each("originsByTransform[{k}][transform] or 0 if moves[{k}] else 0"),
    "squeeze": _each("min(factor[{k}], 1) if antialias else 1"),
    "longestAxis": "max(dims[firstAxis], size[1], size[2], outSize[0], outSize[1], outSize[2])",
    "dividesByScale": "not (bySizes or pinsEnds or transform == 'half_pixel_symmetric')",
    "dividesInFloat32": f"mode == 'nearest' and dividesByScale and longestAxis < {2**22}",
    "radius": "2 if mode == 'cubic' else 1",
    "taps": _each("2 * ceil(radius / squeeze[{k}]) if moves[{k}] and mode != 'nearest' else 1"),
}


def _fraction_bits(number: str) -> str:
    """The first 32 bits after the point."""
    return f"(floor({number} * {_WORD}) % {_WORD} + {_WORD}) % {_WORD}"


_LINE = Uniform(
    [
        *i32(size="size[slot]"),
        *u32(outSize="outSize[slot]", step="inner(dims, firstAxis + slot) // lanes", taps="taps[slot]"),
        *i32(slopeWhole="floor(slope[slot])"),
        *u32(slopeFraction=_fraction_bits("slope[slot]")),
        *f32(slopeRest=f"slope[slot] * {_WORD} - floor(slope[slot] * {_WORD})"),
        *i32(originWhole="floor(origin[slot])"),
        *u32(originFraction=_fraction_bits("origin[slot]")),
        *f32(scale="factor[slot] if dividesInFloat32 else 1", squeeze="squeeze[slot]"),
        *f32(cubicA="attrs.cubic_coeff_a or 0"),
    ],
    name="line",
    struct="Line",
)

_TABLES = [
    Scratch(f"table{k}", "uint32", shape)
    for k, shape in enumerate(_each("[taps[{k}], outSize[{k}], 2] if span > {k} else 2"))
]

_RESAMPLING = Uniform(
    [
        *u32("jobs", "planes", sourcePlane="numel(size) // lanes", sinkPlane="perPlane", inner="innerCount // lanes"),
        *unrolled_fields(MOST_CHANGED, u32(outSize="outSize[{k}]")),
        *unrolled_fields(MOST_CHANGED, u32(taps="taps[{k}]")),
        *f32(outside="attrs.extrapolation_value if crops else 0"),
    ]
)

TABLED = Variant(
    "tabled",
    derive={
        **_LINES,
        "fixedTaps": "none if antialias else prefix(taps, span)",
        "lanes": "4 if innerCount % 4 == 0 and logicalDtypes.T != 'int64' else 1",
        "unit": "'vec4<' ~ dtypes.T ~ '>' if lanes > 1 else dtypes.T",
        "loadType": "unit",
        "perPlane": "numel(prefix(outSize, span)) * innerCount // lanes",
        "together": "min(planes, tunables.PLANES) if planes * perPlane >= 4096 else 1",
        "jobs": "ceilDiv(planes, together) * perPlane",
    },
    steps=[
        *(
            Pass(
                name=f"taps of axis {slot}",
                shader="resize/list-taps.wgsl.jinja",
                derive={"slot": slot, "axisMoves": "moves[slot]", "excludesOutside": "attrs.exclude_outside == 1"},
                bindings=[write(table, "table", element="vec2u"), _LINE],
                dispatch=threads("outSize[slot] if span > slot else 0", 64),
            )
            for slot, table in enumerate(_TABLES)
        ),
        Pass(
            name="resample",
            shader="resize/resample.wgsl.jinja",
            derive={"hasInner": "innerCount > lanes"},
            bindings=[*_BUFFERS, *(read(table, element="vec2u") for table in _TABLES), _RESAMPLING],
            dispatch=threads("jobs", 256),
        ),
    ],
)
