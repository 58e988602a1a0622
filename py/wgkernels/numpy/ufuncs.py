"""NumPy's elementwise functions, under its names and those of the array API."""

from __future__ import annotations

from typing import Protocol

from wgkernels.numpy.array_class import ArrayLike, ndarray
from wgkernels.numpy.lazy.elementwise import apply
from wgkernels.numpy.lazy.model import Lazy
from wgkernels.numpy.operands import applied
from wgkernels.numpy.operators import store
from wgkernels.numpy.ufunc_table import UFUNCS


class Unary(Protocol):
    def __call__(self, x: ArrayLike, /, out: ndarray | None = None) -> ndarray: ...


class Binary(Protocol):
    def __call__(self, x1: ArrayLike, x2: ArrayLike, /, out: ndarray | None = None) -> ndarray: ...


def _unary(name: str) -> Unary:
    ufunc = UFUNCS[name]

    def function(x: ArrayLike, /, out: ndarray | None = None) -> ndarray:
        return delivered(apply(ufunc, x._lazy or x._read()) if type(x) is ndarray else applied(ufunc, x), out)

    function.__name__, function.__doc__ = name, f"As `numpy.{name}`."
    return function


def _binary(name: str) -> Binary:
    ufunc = UFUNCS[name]

    def function(x1: ArrayLike, x2: ArrayLike, /, out: ndarray | None = None) -> ndarray:
        return delivered(applied(ufunc, x1, x2), out)

    function.__name__, function.__doc__ = name, f"As `numpy.{name}`."
    return function


def delivered(result: Lazy, out: ndarray | None) -> ndarray:
    if out is None:
        return ndarray._of(result)
    if not isinstance(out, ndarray):
        raise TypeError(f"out must be an array on the GPU, not a {type(out).__name__}.")
    store(out, result)
    return out


absolute = abs = _unary("absolute")
arccos = acos = _unary("arccos")
arccosh = acosh = _unary("arccosh")
arcsin = asin = _unary("arcsin")
arcsinh = asinh = _unary("arcsinh")
arctan = atan = _unary("arctan")
arctanh = atanh = _unary("arctanh")
cbrt = _unary("cbrt")
ceil = _unary("ceil")
conjugate = conj = _unary("conjugate")
cos = _unary("cos")
cosh = _unary("cosh")
deg2rad = radians = _unary("deg2rad")
exp = _unary("exp")
exp2 = _unary("exp2")
expm1 = _unary("expm1")
floor = _unary("floor")
invert = bitwise_invert = bitwise_not = _unary("invert")
isfinite = _unary("isfinite")
isinf = _unary("isinf")
isnan = _unary("isnan")
log = _unary("log")
log10 = _unary("log10")
log1p = _unary("log1p")
log2 = _unary("log2")
logical_not = _unary("logical_not")
negative = _unary("negative")
positive = _unary("positive")
rad2deg = degrees = _unary("rad2deg")
reciprocal = _unary("reciprocal")
rint = _unary("rint")
sign = _unary("sign")
signbit = _unary("signbit")
sin = _unary("sin")
sinh = _unary("sinh")
sqrt = _unary("sqrt")
square = _unary("square")
tan = _unary("tan")
tanh = _unary("tanh")
trunc = _unary("trunc")

add = _binary("add")
arctan2 = atan2 = _binary("arctan2")
bitwise_and = _binary("bitwise_and")
bitwise_or = _binary("bitwise_or")
bitwise_xor = _binary("bitwise_xor")
copysign = _binary("copysign")
divide = true_divide = _binary("divide")
equal = _binary("equal")
floor_divide = _binary("floor_divide")
fmod = _binary("fmod")
greater = _binary("greater")
greater_equal = _binary("greater_equal")
hypot = _binary("hypot")
left_shift = bitwise_left_shift = _binary("left_shift")
less = _binary("less")
less_equal = _binary("less_equal")
logaddexp = _binary("logaddexp")
logical_and = _binary("logical_and")
logical_or = _binary("logical_or")
logical_xor = _binary("logical_xor")
maximum = _binary("maximum")
minimum = _binary("minimum")
multiply = _binary("multiply")
nextafter = _binary("nextafter")
not_equal = _binary("not_equal")
power = pow = _binary("power")
remainder = mod = _binary("remainder")
right_shift = bitwise_right_shift = _binary("right_shift")
subtract = _binary("subtract")
