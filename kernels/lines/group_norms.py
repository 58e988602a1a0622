"""onnxruntime's GroupNorm and SkipGroupNorm, for the images of diffusion models."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from kernels.compose import FLOATS, Attribute, Check, Operator, Port, flag, has_shape, integer, real
from kernels.lines.folds import MOMENTS
from kernels.lines.geometry import over_axes
from kernels.lines.normalizations import STANDARDIZED, divides_channels
from kernels.lines.normalize import Normalization, Residual, by_channel

_GROUP_NORM = Normalization(
    lines=over_axes(
        "X",
        "[1, 3]",
        view="[batch, plane, attrs.groups, groupSize] if attrs.channels_last"
        " else [batch, 1, attrs.groups, groupSize * plane]",
        checks=[
            Check("ranks.X == 4", "`X` must have four axes: batch, height, width and channels"),
            divides_channels("groups"),
        ],
    ),
    fold=MOMENTS,
    result=STANDARDIZED,
    output="Y",
    affine=by_channel("gamma", "beta", groups="attrs.groups", channels_last="attrs.channels_last == 1"),
    settings={"appliesSilu": "attrs.activation == 1"},
    variant_id="channels",
)


def _operator(
    method: Normalization, name: str, description: str, inputs: Mapping[str, Port], checks: Sequence[Check] = ()
) -> Operator:
    return method.operator(
        f"com.microsoft.{name}",
        1,
        f"{description} each group of channels, multiplies by gamma, adds beta and, with activation=1, applies SiLU.",
        inputs={"gamma": Port("M"), "beta": Port("M"), **inputs},
        types={"M": FLOATS},
        attributes={
            "activation": Attribute("flag", required=True),
            "channels_last": flag(True),
            "epsilon": real(1e-5),
            "groups": integer(required=True),
        },
        derive={
            "batch": "dim(shapes.X, 0)",
            "channels": "dim(shapes.X, -1 if attrs.channels_last else 1)",
            "plane": "numel(shapes.X[1:-1] if attrs.channels_last else shapes.X[2:])",
            "groupSize": "channels // max(attrs.groups, 1)",
        },
        checks=[*(has_shape(port, "[channels]", "one value for each channel") for port in ("gamma", "beta")), *checks],
    )


GROUP_NORMS = [
    _operator(_GROUP_NORM, "GroupNorm", "Standardizes", {}),
    _operator(
        replace(
            _GROUP_NORM,
            residual=Residual(skip="skip", bias="bias", sum="S", by_channel="skipRepeats"),
            suffixes={"bias": "bias", "S": "sum"},
        ),
        "SkipGroupNorm",
        "Adds X, skip and bias, standardizes",
        {"skip": Port(), "bias": Port(optional=True)},
        checks=[
            Check(
                "sameShape(shapes.skip, shapes.X) or sameShape(shapes.skip, [batch, channels])"
                " or sameShape(shapes.skip, [batch, 1, 1, channels])",
                "`skip` must have the shape of `X`, or be `[batch, channels]` or `[batch, 1, 1, channels]`",
            ),
            has_shape("bias", "[channels]", "one value for each channel"),
        ],
    ),
]
