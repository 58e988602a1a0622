"""Operators that give one value for each line."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from kernels.compose import (
    FLOATS,
    Attribute,
    Check,
    Operator,
    Port,
    Variant,
    flag,
    integer,
    integers,
    merged,
    only_if,
    quoted,
    read,
    write,
)
from kernels.lines.folds import EXPONENTIALS, MEAN, PRODUCT, Fold, extreme, norm, position, sum_of
from kernels.lines.geometry import Lines, axis_in_range, has_channels, listed_axes, over_axes, rows
from kernels.lines.layout import (
    ANY_LENGTH_TEAM,
    TUNABLES,
    any_length_variant,
    line_pass,
    measure_and_join,
    team_layout,
    uniform,
)

SUMMABLE = (*FLOATS, "int32", "uint32", "int64")
_ORDERED = (*SUMMABLE, "int8", "uint8")


def reduction(
    name: str,
    since: int,
    description: str,
    *,
    lines: Lines,
    fold: Fold,
    result: str,
    output: tuple[str, Port],
    dtypes: Sequence[str] = FLOATS,
    attributes: Mapping[str, Attribute] | None = None,
    checks: Sequence[Check] = (),
) -> Operator:
    """`result` is WGSL in a line's `state`: the arguments that construct an element of the `output`."""
    output_name, port = output
    source = read(lines.port, "input", element="$piece")
    target = write(output_name, "output", element="$outputType")
    settings = {"result": quoted(result), "outputType": "'vec2u'" if port.dtype == "int64" else "dtypes.T"}
    whole = line_pass("whole", "reduce", [source, target, uniform()])
    steps = [only_if("not chunked", whole), only_if("chunked", *measure_and_join([source], target, uniform()))]
    exact = Variant("lines", derive=merged(fold, team_layout("reduce", wide_teams="false"), settings), steps=steps)
    return Operator(
        f"ai.onnx.{name}",
        since_version=since,
        description=description,
        inputs={lines.port: Port()},
        outputs={output_name: port},
        types={"T": dtypes},
        attributes=attributes or {},
        tunables=TUNABLES,
        derive=merged(lines.derive, ANY_LENGTH_TEAM),
        checks=[*lines.checks, *checks],
        variants=[any_length_variant("reduce", merged(fold, settings), steps), exact],
    )


def _reduce(
    name: str, since: int, description: str, fold: Fold, result: str = "state", dtypes: Sequence[str] = SUMMABLE
) -> Operator:
    operator = reduction(
        name,
        since,
        description,
        lines=listed_axes("data"),
        fold=fold,
        result=result,
        output=("reduced", Port(shape="reducedShape")),
        dtypes=dtypes,
        attributes={"axes": integers(), "keepdims": flag(True), "noop_with_empty_axes": flag()},
        checks=[Check("not present.axes", "axes decides a shape, so it must be a list or an array, not a Tensor")],
    )
    return replace(operator, inputs={**operator.inputs, "axes": Port("int64", optional=True)})


def _reduce_to_extreme(name: str, *, smallest: bool) -> Operator:
    description = f"The {'smallest' if smallest else 'largest'} value over the axes, or NaN if there is one."
    return _reduce(name, 20, description, extreme(smallest=smallest), "to_value(state)", (*_ORDERED, "bool"))


def _index_of_extreme(name: str, *, smallest: bool) -> Operator:
    return reduction(
        name,
        13,
        f"The index of the {'smallest' if smallest else 'largest'} value along an axis."
        " A NaN wins, and of equals the first, unless select_last_index.",
        lines=over_axes("data", "[attrs.axis]", checks=[axis_in_range("data")]),
        fold=position(smallest=smallest, last_wins="attrs.select_last_index == 1"),
        result="position(state), 0u",
        output=("reduced", Port("int64", shape="reducedShape")),
        dtypes=(*_ORDERED, "int16"),
        attributes={"axis": integer(0), "keepdims": flag(True), "select_last_index": flag()},
        checks=[Check("dim(shapes.data, attrs.axis) > 0", "`data` must have a value along axis `attrs.axis`")],
    )


def _global_pool(
    name: str,
    description: str,
    fold: Fold,
    result: str,
    attributes: Mapping[str, Attribute] | None = None,
    checks: Sequence[Check] = (),
) -> Operator:
    return reduction(
        name,
        22,
        description,
        lines=rows("X", count="numel(shapes.X[:2])", length="numel(shapes.X[2:])", checks=[has_channels("X")]),
        fold=fold,
        result=result,
        output=("Y", Port(shape="shapes.X[:2] + fill(1, max(ranks.X - 2, 0))")),
        attributes=attributes,
        checks=checks,
    )


_NORM = "state.x * root(state.y)"

REDUCTIONS = [
    _reduce("ReduceSum", 13, "Sums over the axes. Integers wrap.", sum_of()),
    _reduce(
        "ReduceMean",
        18,
        "The mean over the axes. That of integers is exact, and rounded towards zero.",
        MEAN,
        "mean(state, params.length)",
    ),
    _reduce("ReduceProd", 18, "Multiplies over the axes. Integers wrap.", PRODUCT),
    _reduce("ReduceL1", 18, "Sums magnitudes over the axes. Integers wrap.", sum_of("magnitude(x)")),
    _reduce("ReduceSumSquare", 18, "Sums squares over the axes. Integers wrap.", sum_of("multiply(x, x)")),
    _reduce("ReduceL2", 18, "The Euclidean norm over the axes.", norm(2), _NORM, FLOATS),
    _reduce("ReduceLogSum", 28, "The logarithm of the sum over the axes.", sum_of(), "logarithm(state, 0.0)", FLOATS),
    _reduce(
        "ReduceLogSumExp",
        28,
        "The logarithm of the sum of exponentials over the axes.",
        EXPONENTIALS,
        "state.x + log_sum(state)",
        FLOATS,
    ),
    _reduce_to_extreme("ReduceMax", smallest=False),
    _reduce_to_extreme("ReduceMin", smallest=True),
    _index_of_extreme("ArgMax", smallest=False),
    _index_of_extreme("ArgMin", smallest=True),
    _global_pool("GlobalAveragePool", "The mean of each channel's plane.", sum_of(), "state / f32(params.length)"),
    _global_pool(
        "GlobalMaxPool",
        "The largest value of each channel's plane, or NaN if there is one.",
        extreme(),
        "to_value(state)",
    ),
    _global_pool(
        "GlobalLpPool",
        "The p-norm of each channel's plane.",
        norm("attrs.p"),
        _NORM,
        attributes={"p": integer(2)},
        checks=[Check("attrs.p >= 1", "p must be at least 1, but is `attrs.p`")],
    ),
]
