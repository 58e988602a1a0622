"""The normalizations by a mean, a deviation or a root mean square."""

from __future__ import annotations

from collections.abc import Mapping

from kernels.compose import FLOATS, Check, Derive, Operator, Port, flag, has_shape, integer, integers, real
from kernels.lines.folds import MOMENTS, sum_of
from kernels.lines.geometry import Lines, has_channels, listed_axes, over_axes, rows, trailing_axes
from kernels.lines.normalize import GivenMoments, Normalization, Residual, Statistic, broadcast, by_channel, by_column

_INVERSE_DEVIATION = "inverseSqrt(variance(state) + params.epsilon)"
STANDARDIZED = f"centred(x, state) * {_INVERSE_DEVIATION}"
_INVERSE_RMS = "inverseSqrt(state / f32(params.length) + params.epsilon)"
_OPTIONAL = Port(optional=True)


_MEAN_VARIANCE = Normalization(
    lines=listed_axes("X"),
    fold=MOMENTS,
    result="centred(x, state) / (sqrt(variance(state)) + params.epsilon)",
    output="Y",
).operator(
    "ai.onnx.MeanVarianceNormalization",
    29,
    "Subtracts the mean over the axes, and divides by the deviation plus epsilon.",
    attributes={"axes": integers([0, 2, 3]), "epsilon": real(1e-9)},
)

_LAYER_ATTRIBUTES = {"axis": integer(-1), "epsilon": real(1e-5), "stash_type": integer(1)}
_ONE_FOR_EACH_LAYER = "shapes.X[:attrs.axis] + fill(1, shapes.X[attrs.axis:].length)"

_LAYER = Normalization(
    lines=trailing_axes("X"),
    fold=MOMENTS,
    result=STANDARDIZED,
    output="Y",
    affine=broadcast("X", "Scale", "B"),
    statistics={
        "Mean": Statistic("mean(state)", shape=_ONE_FOR_EACH_LAYER),
        "InvStdDev": Statistic(_INVERSE_DEVIATION, shape=_ONE_FOR_EACH_LAYER),
    },
    variant_id="scale",
    suffixes={"B": "bias"},
).operator(
    "ai.onnx.LayerNormalization",
    17,
    "Standardizes over the axes from `axis` on, multiplies by Scale and adds B. It computes in float32.",
    inputs={"Scale": Port(), "B": _OPTIONAL},
    attributes=_LAYER_ATTRIBUTES,
)


def _root_mean_square(name: str, since: int, description: str, statistics: Mapping[str, Statistic]) -> Operator:
    return Normalization(
        lines=trailing_axes("X"),
        fold=sum_of("x * x"),
        result=f"x * {_INVERSE_RMS}",
        output="Y",
        affine=broadcast("X", "scale"),
        statistics=statistics,
        variant_id="scale",
    ).operator(f"ai.onnx.{name}", since, description, inputs={"scale": Port()}, attributes=_LAYER_ATTRIBUTES)


_RMS = _root_mean_square(
    "RMSNormalization",
    23,
    "Divides by the root mean square over the axes from `axis` on, and multiplies by scale. It computes in float32.",
    statistics={},
)

_SIMPLIFIED_LAYER = _root_mean_square(
    "SimplifiedLayerNormalization",
    1,
    "ONNX Runtime's RMSNormalization, which can also give the inverse of the root mean square.",
    statistics={"inv_std_var": Statistic(_INVERSE_RMS, shape=_ONE_FOR_EACH_LAYER)},
)


def rows_with_skip(source: str, skip: str) -> Lines:
    """The last axis of the input of a normalization that adds a skip connection."""
    checks = [
        Check(
            f"ranks.{source} == 2 or ranks.{source} == 3",
            f"`{source}` must be (batch, sequence, hidden) or (tokens, hidden)",
        ),
        Check(
            f"broadcastable(shapes.{skip}, shapes.{source}) and sameShape(shapes.{skip}[-2:], shapes.{source}[-2:])",
            f"`{skip}` must have the shape of `{source}`, or of one of its batch entries",
        ),
    ]
    return rows(source, count=f"outer(shapes.{source}, -1)", length=f"dim(shapes.{source}, -1)", checks=checks)


_SKIP_LAYER = Normalization(
    lines=rows_with_skip("input", "skip"),
    fold=MOMENTS,
    result=STANDARDIZED,
    output="output",
    affine=by_column("gamma", "beta"),
    residual=Residual(skip="skip", bias="bias", sum="input_skip_bias_sum"),
    statistics={
        "mean": Statistic("mean(state)", shape="shapes.input[:-1] + [1]"),
        "inv_std_var": Statistic(_INVERSE_DEVIATION, shape="shapes.input[:-1] + [1]"),
    },
    variant_id="gamma",
    suffixes={"beta": "beta", "bias": "bias", "input_skip_bias_sum": "sum"},
).operator(
    "com.microsoft.SkipLayerNormalization",
    1,
    "Adds input, skip and bias, standardizes each row, multiplies by gamma and adds beta."
    " The skip may be one batch entry that serves all.",
    inputs={"skip": Port(), "gamma": Port(), "beta": _OPTIONAL, "bias": _OPTIONAL},
    attributes={"epsilon": real(1e-12)},
    checks=[has_shape("bias", "[lineLength]", "as a row has")],
)


def _planes(port: str) -> Derive:
    return {"channels": f"dim(shapes.{port}, 1) if ranks.{port} >= 2 else 1", "plane": f"numel(shapes.{port}[2:])"}


_INSTANCE = Normalization(
    lines=rows("input", count="numel(shapes.input[:2])", length="plane", checks=[has_channels("input")]),
    fold=MOMENTS,
    result=STANDARDIZED,
    output="output",
    affine=by_channel("scale", "B"),
    lengths_vary=True,
    variant_id="channels",
).operator(
    "ai.onnx.InstanceNormalization",
    22,
    "Standardizes each channel's plane, multiplies by scale and adds B.",
    inputs={"scale": Port(), "B": Port()},
    attributes={"epsilon": real(1e-5)},
    derive=_planes("input"),
)


def divides_channels(attribute: str) -> Check:
    return Check(
        f"attrs.{attribute} >= 1 and channels % attrs.{attribute} == 0",
        f"{attribute} must divide the `channels` channels of `X`, but is `attrs.{attribute}`",
    )


_GROUP = Normalization(
    lines=rows(
        "X",
        count="outer(shapes.X, 1) * attrs.num_groups",
        length="channels // attrs.num_groups * plane",
        checks=[has_channels("X"), divides_channels("num_groups")],
    ),
    fold=MOMENTS,
    result=STANDARDIZED,
    output="Y",
    affine=by_channel("scale", "bias", groups="attrs.num_groups"),
    lengths_vary=True,
    variant_id="channels",
).operator(
    "ai.onnx.GroupNormalization",
    21,
    "Standardizes each group of channels, multiplies by scale and adds bias,"
    " which go by channel or, as in opset 18, by group.",
    inputs={"scale": Port(), "bias": Port()},
    attributes={"epsilon": real(1e-5), "num_groups": integer(required=True), "stash_type": integer(1)},
    derive=_planes("X"),
)


def _running(measured: str, given: str) -> Statistic:
    formula = f"mix({measured}, f32({given}[line]), params.momentum)"
    return Statistic(formula, shape="[channels]", dtype="T2", reads=[given])


_BATCH = Normalization(
    lines=over_axes(
        "X",
        "[0, 2] if attrs.training_mode else [2]",
        view=["numel(shapes.X[:1])", "channels", "plane"],
        checks=[Check("ranks.X >= 1", "`X` must have an axis for the batch")],
    ),
    fold=MOMENTS,
    result=STANDARDIZED,
    output="Y",
    affine=by_channel("scale", "B"),
    given=GivenMoments(mean="input_mean", variance="input_var", when="attrs.training_mode == 0"),
    statistics={
        "running_mean": _running("mean(state)", "input_mean"),
        "running_var": _running("variance(state)", "input_var"),
    },
    variant_id="channels",
).operator(
    "ai.onnx.BatchNormalization",
    15,
    "Standardizes each channel by the given mean and variance or, in training mode, by the batch's;"
    " then multiplies by scale and adds B.",
    inputs={"scale": Port("T1"), "B": Port("T1"), "input_mean": Port("T2"), "input_var": Port("T2")},
    types={"T1": FLOATS, "T2": FLOATS},
    attributes={"epsilon": real(1e-5), "momentum": real(0.9), "training_mode": flag()},
    derive=_planes("X"),
    checks=[
        *(has_shape(port, "[channels]", "one value for each channel") for port in ("input_mean", "input_var")),
        Check(
            "attrs.training_mode == 1 or not (present.running_mean or present.running_var)",
            "running_mean and running_var need training_mode=1",
        ),
    ],
)

NORMALIZATIONS = [_MEAN_VARIANCE, _LAYER, _RMS, _SIMPLIFIED_LAYER, _SKIP_LAYER, _INSTANCE, _GROUP, _BATCH]
