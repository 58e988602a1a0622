"""Operators that fill a tensor from each element's index alone."""

from __future__ import annotations

from kernels.compose import ANYTHING, FLOATS, Check, Field, Operator, Port, f32, i32, integer, integers, real, u32
from kernels.elementwise.broadcasting import has_one_element
from kernels.elementwise.formulas import Chosen, has_dtype
from kernels.elementwise.kernel import TUNABLES, Kernel
from kernels.elementwise.operands import scalar

_ON_THE_GPU = "a Tensor is on the GPU, where it cannot decide a shape"


def _constant_of_shape() -> Operator:
    return Operator(
        "ai.onnx.ConstantOfShape",
        description="A tensor of the shape input, full of the one element of value. Models hold that as an attribute.",
        inputs={"input": Port("int64", optional=True), "value": Port()},
        outputs={"output": Port(shape="attrs.input")},
        types={"T": ANYTHING},
        attributes={"input": integers(required=True)},
        tunables=TUNABLES,
        checks=[Check("not present.input", f"input must be numbers: {_ON_THE_GPU}"), has_one_element("value")],
        variants=[Kernel("a", operands=[scalar("value")], output="output").variant()],
    )


def _eye_like() -> Operator:
    is_on_diagonal = "i32(index % params.width - index / params.width) == params.k"
    kernel = Kernel(
        Chosen({has_dtype("output", "int64"): f"vec2(u32({is_on_diagonal}), 0)"}, f"Result({is_on_diagonal})"),
        operands=[],
        output="output",
        fields=[*u32(width="grid[1]"), *i32(k="max(-total, min(attrs.k, total))")],
    )
    return Operator(
        "ai.onnx.EyeLike",
        description="Ones on the diagonal that lies k columns to the right of the main one, and zeros elsewhere.",
        inputs={"input": Port()},
        outputs={"output": Port("T2", shape="shapes.input")},
        types={"T": ANYTHING, "T2": ANYTHING},
        attributes={"dtype": integer(), "k": integer(0)},
        tunables=TUNABLES,
        checks=[Check("ranks.input == 2", "`input` must have two axes")],
        variants=[kernel.variant()],
    )


def _as_two_words(attribute: str) -> list[Field]:
    """An integer attribute in two's complement."""
    halves = {"Low": f"attrs.{attribute} % word", "High": f"attrs.{attribute} // word"}
    return u32(**{attribute + half: f"0 if isFloat else ({value} + word) % word" for half, value in halves.items()})


_RANGE_CHECKS = [
    Check(
        "not (present.start or present.limit or present.delta)",
        f"start, limit and delta must be numbers: {_ON_THE_GPU}",
    ),
    Check("attrs.delta != 0", "delta must not be 0"),
    Check(
        "largest < 1 / 0",
        "start, limit and delta must be finite, but are `attrs.start`, `attrs.limit` and `attrs.delta`",
    ),
    Check(
        "isFloat or (attrs.start % 1 == 0 and attrs.delta % 1 == 0)",
        "start and delta must be whole numbers for an output of integers, but are `attrs.start` and `attrs.delta`",
    ),
    Check("isFloat or largest < pow(2, 53)", "integers must lie within 2^53 of zero, and start within 2^53 of limit"),
    Check(
        "isFloat or (-bound <= attrs.start and attrs.start < bound"
        " and -bound - 1 <= attrs.limit and attrs.limit <= bound)",
        "the range from `attrs.start` to `attrs.limit` does not fit in `logicalDtypes.T2`",
    ),
]


def _range() -> Operator:
    start, delta = "vec2(params.startLow, params.startHigh)", "vec2(params.deltaLow, params.deltaHigh)"
    formula = Chosen(
        {
            "isFloat": "params.start + f32(index) * params.delta",
            has_dtype("output", "int64"): f"add64({start}, multiply64(vec2(index, 0), {delta}))",
        },
        otherwise="i32(params.startLow + index * params.deltaLow)",
    )
    fields = [*f32(start="attrs.start", delta="attrs.delta"), *_as_two_words("start"), *_as_two_words("delta")]
    return Operator(
        "ai.onnx.Range",
        description="start, start + delta and so on, short of limit, in the dtype whose code is dtype, or else in "
        "theirs. Integers must lie within 2^53.",
        inputs={name: Port("T2", optional=True) for name in ("start", "limit", "delta")},
        outputs={"output": Port("T2", shape=["max(ceil((attrs.limit - attrs.start) / attrs.delta), 0)"])},
        types={"T2": (*FLOATS, "int64", "int32", "int16")},
        attributes={
            "start": real(0),
            "limit": real(required=True),
            "delta": real(1),
            "dtype": integer(1),
            "stash_type": integer(1),
        },
        tunables=TUNABLES,
        derive={
            "isFloat": "dtypes.T2 in ['f32', 'f16']",
            "word": "pow(2, 32)",
            "span": "attrs.limit - attrs.start",
            "largest": "max(attrs.start | abs, attrs.limit | abs, attrs.delta | abs, span | abs)",
            "bound": "{'int16': pow(2, 15), 'int32': pow(2, 31)}[logicalDtypes.T2] or pow(2, 63)",
        },
        checks=_RANGE_CHECKS,
        variants=[Kernel(formula, operands=[], output="output", fields=fields).variant()],
    )


GENERATORS = [_constant_of_shape(), _eye_like(), _range()]
