"""Signs, rounding, the four operations, powers and bounds."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from kernels.compose import FLOATS, NUMBERS, SIGNED, Attribute, Check, Operator, Port, f32, forms, real
from kernels.elementwise.broadcasting import broadcast_shape, elementwise, has_one_element, within_max_axes
from kernels.elementwise.formulas import Chosen, Formula, has_dtype, is_float
from kernels.elementwise.kernel import TUNABLES, Kernel, Requirement
from kernels.elementwise.operands import broadcast, scalar, whole

_binary = partial(elementwise, inputs=("A", "B"), output="C", types=NUMBERS)
_variadic = partial(elementwise, inputs=("data_0", "data_1"))
_ANY_COUNT = "A model's node may have any number of inputs."
_NO_ZERO_DIVISOR = Requirement("any(b != Value())", "B holds 0, and integers cannot be divided by zero.")
_NO_RECIPROCAL_OF_ZERO = Requirement(
    Chosen({has_dtype("Y", "int64"): "any(a != Value()) | !negative64(b)"}, otherwise="any(a != Value()) | !(b < 0)"),
    "X holds 0 where Y is negative, and integers cannot be divided by zero.",
)


def _checked_for_integers(
    op_id: str,
    description: str,
    formula: Formula,
    requirement: Requirement,
    *,
    inputs: Mapping[str, str] = {"A": "T", "B": "T"},
    output: str = "C",
    types: Mapping[str, Sequence[str]] = {"T": NUMBERS},
    attributes: Mapping[str, Attribute] = {},
) -> Operator:
    """Where floats give an infinity or NaN, integers have no result, and report a fault."""
    kernel = Kernel(formula, operands=[broadcast(port) for port in inputs], output=output)
    return Operator(
        op_id,
        description=description,
        inputs={port: Port(dtype) for port, dtype in inputs.items()},
        outputs={output: Port(shape=broadcast_shape(*inputs))},
        types=types,
        attributes=attributes,
        tunables=TUNABLES,
        checks=[within_max_axes(output)],
        variants=[
            kernel.variant("floats", when=[is_float(output)]),
            kernel.variant("integers", when=[f"not {is_float(output)}"], requirement=requirement),
        ],
        onnx=kernel.for_fusion(when=is_float(output)),
    )


def _power() -> Formula:
    """`float_power` is also told whether the exponent is odd. An integer base is widened to int64."""

    def integer_power(base: str, narrowed: Callable[[str], str]) -> Formula:
        return Chosen(
            {
                is_float("Y"): narrowed(f"truncated_power({base}, b)"),
                has_dtype("Y", "int64"): narrowed(f"whole_power({base}, b)"),
                has_dtype("Y", *SIGNED): narrowed(f"whole_power({base}, widen64(b))"),
            },
            otherwise=narrowed(f"whole_power({base}, vec2(b, 0))"),
        )

    return Chosen(
        {
            has_dtype("X", "int64"): integer_power("a", str),
            has_dtype("X", "int32"): integer_power("widen64(a)", "i32({}.x)".format),
            is_float("Y"): "float_power(a, b, abs(b) % 2 == 1)",
            has_dtype("Y", "int64"): "float_power(a, float_from64(b), (b.x & 1) == 1)",
        },
        otherwise="float_power(a, f32(b), (b & 1) == 1)",
    )


def _clip() -> Operator:
    formula = Chosen(
        {
            "present.min and present.max": "minimum(maximum(a, b), c)",
            "present.min": "maximum(a, b)",
            "present.max": "minimum(a, c)",
        },
        otherwise="a",
    )
    kernel = Kernel(formula, operands=[whole("input"), scalar("min"), scalar("max")], output="output")
    return Operator(
        "ai.onnx.Clip",
        description="Raises the input to min, then lowers it to max. A NaN among the three gives NaN.",
        inputs={"input": Port(), "min": Port(optional=True), "max": Port(optional=True)},
        outputs={"output": Port(shape="shapes.input")},
        types={"T": NUMBERS},
        tunables=TUNABLES,
        checks=[has_one_element("min"), has_one_element("max")],
        variants=[kernel.variant("_".join(form.present) or "unbounded", form=form) for form in forms("min", "max")],
        onnx=kernel.for_fusion(),
    )


def _complex_product(op_id: str, description: str, formula: str) -> Operator:
    operands = [broadcast(port, f"shapes.{port}[:-1]") for port in "AB"]
    are_pairs = [
        Check(f"shapes.{port}[-1] == 2", f"the last axis of `{port}` must hold a real and an imaginary part")
        for port in "AB"
    ]
    return Operator(
        op_id,
        description=f"{description}, where the last axis holds the real and the imaginary part.",
        inputs={"A": Port(), "B": Port()},
        outputs={"C": Port(shape=broadcast_shape("A", "B"))},
        types={"T": FLOATS},
        tunables=TUNABLES,
        checks=[within_max_axes("C"), *are_pairs],
        variants=[Kernel(formula, operands=operands, output="C", is_complex=True).variant()],
    )


ARITHMETIC = [
    elementwise(
        "ai.onnx.Abs",
        "The absolute value. The least integer stays as it is.",
        "abs(a)",
        int64="abs64(a)",
        types=NUMBERS,
    ),
    elementwise(
        "ai.onnx.Neg", "-X. The least integer stays as it is.", "-a", int64="negate64(a)", types=(*FLOATS, *SIGNED)
    ),
    elementwise(
        "ai.onnx.Sign", "-1, 0 or 1. NaN gives NaN.", "sign_of(a)", inputs=["input"], output="output", types=NUMBERS
    ),
    elementwise("ai.onnx.Ceil", "Rounds up.", "ceil(a)"),
    elementwise("ai.onnx.Floor", "Rounds down.", "floor(a)"),
    elementwise("ai.onnx.Round", "Rounds to the nearest whole number, and a tie to the even one.", "round(a)"),
    elementwise("ai.onnx.Reciprocal", "1 / X.", "divide(1, a)"),
    elementwise("ai.onnx.Sqrt", "The square root. A negative number gives NaN.", "select(sqrt(a), nan(), a < 0)"),
    _binary("ai.onnx.Add", "A + B. Integers wrap round.", "a + b", int64="add64(a, b)"),
    _binary("ai.onnx.Sub", "A - B. Integers wrap round.", "a - b", int64="subtract64(a, b)"),
    _binary("ai.onnx.Mul", "A B. Integers wrap round.", "a * b", int64="multiply64(a, b)"),
    _checked_for_integers("ai.onnx.Div", "A / B. Integers round towards zero.", "divide(a, b)", _NO_ZERO_DIVISOR),
    _checked_for_integers(
        "ai.onnx.Mod",
        "The remainder of A / B, with the sign of B, or with fmod that of A. Where B is 0, floats give NaN.",
        Chosen({"attrs.fmod": "remainder(a, b)"}, otherwise="modulo(a, b)"),
        _NO_ZERO_DIVISOR,
        attributes={"fmod": Attribute("flag", 0, values=[0, 1])},
    ),
    _checked_for_integers(
        "ai.onnx.Pow",
        "X to the power of Y, as C's pow. An integer result is rounded towards zero, and wraps round.",
        _power(),
        _NO_RECIPROCAL_OF_ZERO,
        inputs={"X": "T", "Y": "T1"},
        output="Z",
        types={"T": (*FLOATS, "int64", "int32"), "T1": NUMBERS},
    ),
    _variadic(
        "ai.onnx.Max",
        f"The greater of two values, or NaN if either is. {_ANY_COUNT}",
        "maximum(a, b)",
        output="max",
        types=NUMBERS,
    ),
    _variadic(
        "ai.onnx.Min",
        f"The lesser of two values, or NaN if either is. {_ANY_COUNT}",
        "minimum(a, b)",
        output="min",
        types=NUMBERS,
    ),
    _variadic("ai.onnx.Sum", f"The sum of two values. {_ANY_COUNT}", "a + b", output="sum"),
    _variadic(
        "ai.onnx.Mean",
        f"The mean of two values, of which the first counts weight times. {_ANY_COUNT}",
        "params.first * a + params.second * b",
        output="mean",
        attributes={"weight": real(1)},
        fields=f32(first="attrs.weight / (attrs.weight + 1)", second="1 / (attrs.weight + 1)"),
    ),
    _clip(),
    _complex_product("com.microsoft.ComplexMul", "A B", "a.x * b + a.y * vec2(-b.y, b.x)"),
    _complex_product("com.microsoft.ComplexMulConj", "A times the conjugate of B", "b.x * a + b.y * vec2(a.y, -a.x)"),
]
