"""The WGSL of each of NumPy's elementwise functions. NumPy itself says which dtypes each takes and gives."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from wgkernels.graph.fusion.chain import Requirement
from wgkernels.numpy.lazy.elementwise import Given, Loop, loop
from wgkernels.numpy.promotion import DTYPES, narrowed, promoted


@dataclass(frozen=True, eq=False)
class Ufunc:
    name: str
    real: str
    """It also serves bools and integers, unless they have their own."""
    _: KW_ONLY
    integer: str | None = None
    int64: str | None = None
    boolean: str | None = None
    complex: str | None = None
    half: str | None = None

    def resolve(self, given: Sequence[Given]) -> Loop:
        common = "bool" if self.name.startswith("logical") else promoted(given)
        dtypes = getattr(np, self.name).resolve_dtypes((*[DTYPES[common]] * len(given), None))
        # NumPy takes the sine of an int8 in float16, which not every device has.
        *operands, result = ("float32" if each == "float16" != common else narrowed(each) for each in dtypes)
        is_signed_power = self.name == "power" and DTYPES[result].kind == "i"
        requirement = Requirement("!less(b, Value())", "0", "0", NEGATIVE_POWER) if is_signed_power else None
        return loop(self._text(operands[0]), operands, result, requirement)

    def _text(self, dtype: str) -> str:
        special = {"float16": self.half, "bool": self.boolean, "int64": self.int64}.get(dtype)
        general = {"f": self.real, "c": self.complex}.get(DTYPES[dtype].kind, self.integer or self.real)
        if not (text := special or general):
            raise TypeError(f"{self.name} does not take {dtype}.")
        return text


@dataclass(frozen=True, eq=False)
class _Where:
    name = "where"

    def resolve(self, given: Sequence[Given]) -> Loop:
        dtype = promoted(given[1:])
        return loop("select(c, b, a)", ["bool", dtype, dtype], dtype)


NEGATIVE_POWER = "Integers to negative integer powers are not allowed."
WHERE = _Where()


def _comparison(name: str, text: str, boolean: str) -> Ufunc:
    return Ufunc(name, text, boolean=boolean, complex=re.sub("less|equal", r"complex_\g<0>", text))


def _rounding(name: str, function: str, complex: str | None = None) -> Ufunc:
    return Ufunc(name, f"signed_like({function}(a), a)", integer="a", complex=complex)


_TABLE = [
    Ufunc("add", "a + b", int64="add64(a, b)", boolean="a | b", complex="a + b"),
    Ufunc("subtract", "a - b", int64="subtract64(a, b)", complex="a - b"),
    Ufunc("multiply", "a * b", int64="multiply64(a, b)", boolean="a & b", complex="complex_product(a, b)"),
    Ufunc("divide", "divide(a, b)", complex="complex_quotient(a, b)"),
    Ufunc("floor_divide", "floor_quotient(a, b)"),
    Ufunc("remainder", "modulo(a, b)", integer="floor_rest(a, b)"),
    Ufunc("fmod", "remainder(a, b)", integer="truncated_rest(a, b)"),
    Ufunc(
        "power",
        "real_power(a, b)",
        integer="integer_power(a, b)",
        int64="whole_power(a, b)",
        complex="complex_power(a, b)",
    ),
    Ufunc("negative", "negated(a)", integer="0 - a", int64="negate64(a)", complex="vec2(negated(a.x), negated(a.y))"),
    Ufunc("positive", "a", complex="a"),
    Ufunc("absolute", "abs(a)", int64="abs64(a)", boolean="a", complex="hypotenuse(a.x, a.y)"),
    Ufunc(
        "sign",
        "from_bits(select(bitcast<u32>(sign_of(a)), 0, is_zero(a)))",
        integer="sign_of(a)",
        complex="complex_sign(a)",
    ),
    Ufunc("conjugate", "a", complex="conjugate(a)"),
    Ufunc("square", "a * a", int64="multiply64(a, a)", complex="complex_product(a, a)"),
    Ufunc("sqrt", "square_root(a)", complex="complex_root(a)"),
    Ufunc("cbrt", "with_sign(real_power(abs(a), 1.0 / 3), a)"),
    Ufunc(
        "reciprocal",
        "divide(1, a)",
        integer="select(0, a, abs(a) == 1)",
        int64="select(vec2u(), a, equal(abs64(a), vec2(1, 0)))",
        complex="complex_quotient(vec2f(1, 0), a)",
    ),
    Ufunc("hypot", "hypotenuse(a, b)"),
    Ufunc("copysign", "with_sign(a, b)"),
    Ufunc("nextafter", "next_after(a, b)", half="next_half_after(a, b)"),
    _rounding("ceil", "ceil"),
    _rounding("floor", "floor"),
    _rounding("trunc", "trunc"),
    _rounding("rint", "round", complex="round(a)"),
    Ufunc("maximum", "maximum(a, b)", boolean="a | b", complex="select(a, b, complex_less(a, b) | complex_is_nan(b))"),
    Ufunc("minimum", "minimum(a, b)", boolean="a & b", complex="select(a, b, complex_less(b, a) | complex_is_nan(b))"),
    Ufunc("exp", "exponential(a)", complex="complex_exponential(a)"),
    Ufunc("exp2", "unless_nan(exp2(a), a)", complex="complex_exponential(0.693147181 * a)"),
    Ufunc("expm1", "unless_nan(expm1(a), a)", complex="complex_expm1(a)"),
    Ufunc("log", "logarithm(a)", complex="complex_logarithm(a)"),
    Ufunc("log1p", "log1p(a)", complex="complex_log1p(a)"),
    Ufunc("log2", "binary_logarithm(a)", complex="1.442695041 * complex_logarithm(a)"),
    Ufunc("log10", "0.301029996 * binary_logarithm(a)", complex="0.434294482 * complex_logarithm(a)"),
    Ufunc("logaddexp", "log_of_sum(a, b)"),
    Ufunc("sin", "cosine_and_sine(a).y", complex="over_i(complex_sinh(times_i(a)))"),
    Ufunc("cos", "cosine_and_sine(a).x", complex="complex_cosh(times_i(a))"),
    Ufunc("tan", "tangent(a)", complex="over_i(complex_tanh(times_i(a)))"),
    Ufunc("arcsin", "arc_sine(a)", complex="complex_asin(a)"),
    Ufunc("arccos", "arc_cosine(a)", complex="complex_acos(a)"),
    Ufunc("arctan", "arc_tangent(a)", complex="over_i(complex_atanh(times_i(a)))"),
    Ufunc("arctan2", "angle_of_point(b, a)"),
    Ufunc("sinh", "hyperbolic_sine(a)", complex="complex_sinh(a)"),
    Ufunc("cosh", "hyperbolic_cosine(a)", complex="complex_cosh(a)"),
    Ufunc("tanh", "hyperbolic_tangent(a)", complex="complex_tanh(a)"),
    Ufunc("arcsinh", "area_sine(a)", complex="over_i(complex_asin(times_i(a)))"),
    Ufunc("arccosh", "area_cosine(a)", complex="complex_acosh(a)"),
    Ufunc("arctanh", "area_tangent(a)", complex="complex_atanh(a)"),
    Ufunc("deg2rad", "0.0174532925 * a"),
    Ufunc("rad2deg", "57.2957795 * a"),
    Ufunc("isnan", "is_nan(a)", integer="false", complex="complex_is_nan(a)"),
    Ufunc("isinf", "is_infinite(a)", integer="false", complex="is_infinite(a.x) | is_infinite(a.y)"),
    Ufunc("isfinite", "is_finite(a)", integer="true", complex="is_finite(a.x) & is_finite(a.y)"),
    Ufunc("signbit", "has_minus(a)"),
    _comparison("equal", "equal(a, b)", "a == b"),
    _comparison("not_equal", "!equal(a, b)", "a != b"),
    _comparison("less", "less(a, b)", "!a & b"),
    _comparison("greater", "less(b, a)", "a & !b"),
    _comparison("less_equal", "less(a, b) | equal(a, b)", "!a | b"),
    _comparison("greater_equal", "less(b, a) | equal(a, b)", "a | !b"),
    Ufunc("logical_and", "a & b"),
    Ufunc("logical_or", "a | b"),
    Ufunc("logical_xor", "a != b"),
    Ufunc("logical_not", "!a"),
    Ufunc("bitwise_and", "a & b"),
    Ufunc("bitwise_or", "a | b"),
    Ufunc("bitwise_xor", "a ^ b", boolean="a != b"),
    Ufunc("invert", "~a", boolean="!a"),
    Ufunc("left_shift", "shift_left(a, b)"),
    Ufunc("right_shift", "shift_right(a, b)"),
]

UFUNCS = {ufunc.name: ufunc for ufunc in _TABLE}
COMPARISONS = frozenset(UFUNCS[name] for name in UFUNCS if name.startswith(("equal", "not_equal", "less", "greater")))
