"""Softmax and its kin, which give each value as a share of its line."""

from __future__ import annotations

from kernels.compose import Attribute, Check, Operator, Port, f32, integer, quoted, real
from kernels.lines.folds import EXPONENTIALS, Fold, norm, position
from kernels.lines.geometry import along_axis, axis_in_range, over_axes, trailing_axes
from kernels.lines.normalize import Normalization, Residual

_SOFTMAX = "exp(x - state.x) * unless_infinite(1.0 / (state.y + state.z), state)"


def _on_an_axis(name: str, since: int, description: str, fold: Fold, result: str, **attributes: Attribute) -> Operator:
    method = Normalization(lines=along_axis("input"), fold=fold, result=result, output="output", lengths_vary=True)
    return method.operator(f"ai.onnx.{name}", since, description, attributes={"axis": integer(-1), **attributes})


_ON_AN_AXIS = [
    _on_an_axis(
        "Softmax",
        13,
        "Exponentials along an axis, divided by their sum."
        " A line with a NaN or plus infinity, or all of minus infinity, gives NaN.",
        EXPONENTIALS,
        _SOFTMAX,
    ),
    _on_an_axis("LogSoftmax", 13, "The logarithm of Softmax.", EXPONENTIALS, "log_share(x, state)"),
    _on_an_axis(
        "Hardmax",
        13,
        "1 at the first largest value along an axis, and 0 elsewhere. A NaN counts as largest.",
        position(),
        "f32(index == position(state))",
    ),
    _on_an_axis(
        "LpNormalization",
        22,
        "Divides by the 1-norm or 2-norm along an axis. A line of zeros stays so.",
        norm("attrs.p"),
        "x / state.x * select(1.0 / root(state.y), 0.0, state.y == 0.0)",
        p=integer(2, values=(1, 2)),
    ),
]

_BIASED = Normalization(
    lines=trailing_axes("data"),
    fold=EXPONENTIALS,
    result=_SOFTMAX,
    output="output",
    residual=Residual(skip="bias", skip_run="lineCount // max(biasLines, 1) if attrs.is_inner_broadcast else 1"),
    lengths_vary=True,
).operator(
    "com.microsoft.BiasSoftmax",
    1,
    "Softmax of data + bias, over the axes from `axis` on. A bias with fewer lines is repeated as a whole or, with"
    " is_inner_broadcast, line by line.",
    inputs={"bias": Port()},
    attributes={"axis": integer(1), "is_inner_broadcast": Attribute("flag", required=True)},
    derive={"biasLines": "numel(shapes.bias) / max(numel(shapes.data[attrs.axis:]), 1)"},
    checks=[
        Check(
            "numel(shapes.data) == 0"
            " or (biasLines >= 1 and biasLines == floor(biasLines) and lineCount % biasLines == 0)",
            "`bias` must have whole lines of `lineLength` values,"
            " and their number must divide the `lineCount` of `data`",
        )
    ],
)

_QUANTIZATION = {
    "X_scale": real(required=True),
    "x_zero_point": integer(0),
    "y_scale": real(required=True),
    "y_zero_point": integer(0),
}

_QUANTIZED = Normalization(
    lines=over_axes(
        "X",
        "[attrs.axis] if attrs.opset >= 13 else reversedAxes(ranks.X)[:shapes.X[attrs.axis:].length]",
        checks=[axis_in_range("X")],
    ),
    fold={**EXPONENTIALS, "value": "'f32'"},
    result=f"clamp(round({_SOFTMAX} * params.steps) + params.zero, params.least, params.least + 255)",
    output="Y",
    settings={"loadedTimes": quoted("params.X_scale")},
    # As in onnxruntime, a share of 1 is a whole number of steps.
    fields=f32(steps="floor(1 / attrs.y_scale + 0.0001)", zero="attrs.y_zero_point", least="least"),
    lengths_vary=True,
).operator(
    "com.microsoft.QLinearSoftmax",
    1,
    "Softmax as in the given opset, on quantized values. Each scale and zero point is one number.",
    inputs={name: Port("float32" if "scale" in name else "T", optional=True) for name in _QUANTIZATION},
    types={"T": ("uint8", "int8")},
    attributes={"axis": integer(-1), "opset": integer(required=True), **_QUANTIZATION},
    derive={"least": "-128 if logicalDtypes.T == 'int8' else 0"},
    checks=[
        Check(
            f"not ({' or '.join(f'present.{name}' for name in _QUANTIZATION)})",
            "the scales and zero points must be numbers or arrays, not Tensors",
        ),
        Check("attrs.y_scale > 0", "y_scale must be positive, but is `attrs.y_scale`"),
    ],
)

SHARES = [*_ON_AN_AXIS, _BIASED, _QUANTIZED]
