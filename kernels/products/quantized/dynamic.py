"""Quantizes floats to uint8 over their own range."""

from __future__ import annotations

from kernels.compose import Derive, Operator, Pass, Port, Scratch, Uniform, Variant, grid, read, u32, write

TUNABLES = {"RANGE_WORKGROUPS": 512, "QUANTIZE_WORKGROUPS": 4096}


def quantize_dynamically(
    source: str, *, values: str | Scratch, scale: str | Scratch, zero_point: str | Scratch
) -> list[Pass]:
    count = f"numel(shapes.{source})"
    units = f"({count} // 4 if {count} % 4 == 0 else {count})"
    range_groups = f"max(1, min(ceilDiv({units}, 1024), tunables.RANGE_WORKGROUPS))"
    derive: Derive = {
        "lanes": f"4 if {count} % 4 == 0 else 1",
        "floatUnit": "'vec4f' if lanes == 4 else 'f32'",
        "wordUnit": "'vec4u' if lanes == 4 else 'u32'",
        "units": units,
        "rangeGroups": range_groups,
        "quantizeGroups": "max(1, min(ceilDiv(units, 256), tunables.QUANTIZE_WORKGROUPS))",
    }
    floats, ranges = read(source, "x", element="$floatUnit"), Scratch("ranges", "uint32", [range_groups, 2])
    params = Uniform(u32("units", "rangeGroups", "quantizeGroups"))
    results = [write(values, "y", element="$wordUnit"), write(scale, "y_scale"), write(zero_point, "y_zero_point")]
    return [
        Pass(
            name="find the range",
            shader="products/quantized/find-range.wgsl.jinja",
            derive=derive,
            bindings=[floats, write(ranges, element="vec2u"), params],
            dispatch=grid("rangeGroups"),
        ),
        Pass(
            name="quantize",
            shader="products/quantized/quantize.wgsl.jinja",
            derive=derive,
            bindings=[floats, read(ranges, element="vec2u"), *results, params],
            dispatch=grid("quantizeGroups"),
        ),
    ]


DYNAMIC_QUANTIZE_LINEAR = Operator(
    "ai.onnx.DynamicQuantizeLinear",
    description="Quantizes x to uint8 over its own range, widened to hold zero."
    " A NaN takes no part in the range, and gives 0.",
    since_version=11,
    inputs={"x": Port("float32")},
    outputs={
        "y": Port("uint8", shape="shapes.x"),
        "y_scale": Port("float32", shape="[]"),
        "y_zero_point": Port("uint8", shape="[]"),
    },
    tunables=TUNABLES,
    variants=[
        Variant("two_passes", steps=quantize_dynamically("x", values="y", scale="y_scale", zero_point="y_zero_point"))
    ],
)
