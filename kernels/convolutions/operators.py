from kernels.compose import FLOATS, Check, Port, reals, text, u32
from kernels.convolutions.convolution import convolution
from kernels.convolutions.geometry import forward
from kernels.convolutions.transpose import conv_transpose
from kernels.products.integer.operators import BYTES
from kernels.products.requantize import requantize

_FLOAT_INPUTS = {
    "X": Port(description="(batch, channels), then one to three axes."),
    "W": Port(description="(filters, channels / group), then the window."),
    "B": Port(optional=True, description="A bias for each filter."),
}
_PER_FILTER = "One value, or one for each filter."
_ZERO_STRIDE = u32(zeroStride="1 if present.w_zero_point and numel(shapes.w_zero_point) != 1 else 0")


def _one_value(port: str) -> Check:
    return Check(f"not present.{port} or numel(shapes.{port}) == 1", f"`{port}` must have one value")


def _one_or_per_filter(port: str) -> Check:
    return Check(
        f"not present.{port} or numel(shapes.{port}) in [1, filters]",
        f"`{port}` must have one value, or one for each of the `filters` filters",
    )


_REQUANTIZE = requantize(
    left_scale="x_scale",
    right_scale="w_scale",
    stretches=("'one'", "'one' if numel(shapes.w_scale) == 1 else [[filters, 1], [filters, outputs]]"),
)

OPERATORS = [
    convolution(
        "ai.onnx.Conv",
        "Convolution in one to three dimensions, with sums in float32.",
        since_version=22,
        inputs=_FLOAT_INPUTS,
        types={"T": FLOATS},
        geometry=forward("X", "W"),
    ),
    convolution(
        "com.microsoft.FusedConv",
        "Y = activation(Conv(X, W, B) + Z)."
        " activation_params are LeakyRelu's alpha, HardSigmoid's alpha and beta, or Clip's bounds.",
        since_version=1,
        inputs={**_FLOAT_INPUTS, "Z": Port(optional=True, description="Shaped as Y.")},
        types={"T": FLOATS},
        geometry=forward("X", "W"),
        attributes={
            "activation": text(values=["Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid", "Clip"]),
            "activation_params": reals(),
        },
        derive={"paramsNeeded": "{'LeakyRelu': 1, 'HardSigmoid': 2, 'Clip': 2}[activation] or 0"},
        checks=[
            Check("not present.Z or sameShape(shapes.Z, shapes.Y)", "`Z` must have the shape of `Y`"),
            Check(
                "activationParams | length >= paramsNeeded",
                "activation_params must have `paramsNeeded` values for `activation`, but is `activationParams`",
            ),
        ],
    ),
    conv_transpose(),
    convolution(
        "ai.onnx.ConvInteger",
        "Conv of x - x_zero_point and w - w_zero_point, exact in int32. Padding adds nothing to a sum.",
        since_version=10,
        inputs={
            "x": Port("TX"),
            "w": Port("TW"),
            "x_zero_point": Port("TX", optional=True),
            "w_zero_point": Port("TW", optional=True, description=_PER_FILTER),
        },
        types={"T": ["int32"], "TX": BYTES, "TW": BYTES},
        geometry=forward("x", "w"),
        image="x",
        filters="w",
        output="y",
        sums="i32",
        checks=[_one_value("x_zero_point"), _one_or_per_filter("w_zero_point")],
        fields=_ZERO_STRIDE,
    ),
    convolution(
        "ai.onnx.QLinearConv",
        "ConvInteger plus B, times x_scale w_scale / y_scale, rounded with ties to even, plus y_zero_point,"
        " and saturated.",
        since_version=10,
        inputs={
            "x": Port("TX"),
            "x_scale": Port("float32"),
            "x_zero_point": Port("TX"),
            "w": Port("TW"),
            "w_scale": Port("float32", description=_PER_FILTER),
            "w_zero_point": Port("TW"),
            "y_scale": Port("float32"),
            "y_zero_point": Port(),
            "B": Port("int32", optional=True),
        },
        types={"T": BYTES, "TX": BYTES, "TW": BYTES},
        geometry=forward("x", "w"),
        image="x",
        filters="w",
        output="y",
        sums="i32",
        checks=[
            *map(_one_value, ["x_scale", "x_zero_point", "y_scale", "y_zero_point"]),
            *map(_one_or_per_filter, ["w_scale", "w_zero_point"]),
        ],
        fields=_ZERO_STRIDE,
        after=lambda *_: [_REQUANTIZE],
    ),
]
