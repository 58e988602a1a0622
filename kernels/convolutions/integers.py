"""The convolutions of 8-bit integers less their zero points, which are exact in int32."""

from __future__ import annotations

from kernels.compose import Check, Operator, Port, u32
from kernels.convolutions.convolution import Ports, convolution
from kernels.convolutions.geometry import forward
from kernels.convolutions.methods import Sources
from kernels.convolutions.results import SUMS
from kernels.products.quantized.layer import one_value
from kernels.products.requantize import requantize
from kernels.products.weights import BYTES

_PER_FILTER = "One value, or one for each filter."

_SOURCES = Sources(
    image="x",
    filters="w",
    sums="i32",
    further={"x_zero_point": "i32", "w_zero_point": "i32"},
    template="convolutions/integer-operands.wgsl.jinja",
    fields=u32(zeroStride="1 if present.w_zero_point and numel(shapes.w_zero_point) != 1 else 0"),
)


def _one_or_per_filter(port: str) -> Check:
    return Check(
        f"not present.{port} or numel(shapes.{port}) in [1, filters]",
        f"`{port}` must have one value, or one for each of the `filters` filters",
    )


def conv_integer() -> Operator:
    inputs = {
        "x": Port("TX"),
        "w": Port("TW"),
        "x_zero_point": Port("TX", optional=True),
        "w_zero_point": Port("TW", optional=True, description=_PER_FILTER),
    }
    return convolution(
        "ai.onnx.ConvInteger",
        "Conv of x - x_zero_point and w - w_zero_point, exact in int32. Padding adds nothing to a sum.",
        since_version=10,
        ports=Ports(inputs=inputs, output="y", types={"T": ["int32"], "TX": BYTES, "TW": BYTES}),
        geometry=forward("x", "w"),
        sources=_SOURCES,
        results=SUMS,
        checks=[one_value("x_zero_point"), _one_or_per_filter("w_zero_point")],
    )


def qlinear_conv() -> Operator:
    inputs = {
        "x": Port("TX"),
        "x_scale": Port("float32"),
        "x_zero_point": Port("TX"),
        "w": Port("TW"),
        "w_scale": Port("float32", description=_PER_FILTER),
        "w_zero_point": Port("TW"),
        "y_scale": Port("float32"),
        "y_zero_point": Port(),
        "B": Port("int32", optional=True),
    }
    by_filter = "'one' if numel(shapes.w_scale) == 1 else [[filters, 1], [filters, outputs]]"
    scale = requantize(left_scale="x_scale", right_scale="w_scale", stretches=("'one'", by_filter))
    return convolution(
        "ai.onnx.QLinearConv",
        "ConvInteger plus B, times x_scale w_scale / y_scale, rounded with ties to even, plus y_zero_point,"
        " and saturated.",
        since_version=10,
        ports=Ports(inputs=inputs, output="y", types={"T": BYTES, "TX": BYTES, "TW": BYTES}),
        geometry=forward("x", "w"),
        sources=_SOURCES,
        results=SUMS,
        checks=[
            *map(one_value, ["x_scale", "x_zero_point", "y_scale", "y_zero_point"]),
            *map(_one_or_per_filter, ["w_scale", "w_zero_point"]),
        ],
        after=lambda *_: [scale],
    )
