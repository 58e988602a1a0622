"""The operators. All numbers behave as doubles; small integers take a short cut to the same result."""

import math
import operator
from collections.abc import Callable

from wgkernels.jinja.errors import JinjaError
from wgkernels.jinja.limits import STEPS_PER_CALL, reserve_list, reserve_text, spend
from wgkernels.jinja.text import coerced, parse_number
from wgkernels.jinja.values import (
    MAX_EXACT,
    NUMBER_TYPES,
    UNDEFINED,
    Value,
    describe,
    integer,
    is_nothing,
    truthy,
    weight,
)
from wgkernels.tracing import Traced, example_of, pinned

_NUMBERS_AND_BOOL = (*NUMBER_TYPES, bool)
_PRIMITIVES = (*_NUMBERS_AND_BOOL, str)
_PYTHON_OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
}


def divide_doubles(a: float, b: float) -> float:
    if b:
        return a / b
    return a * math.copysign(math.inf, b)


def power_of_doubles(base: float, exponent: float) -> float:
    if abs(base) == 1 and not math.isfinite(exponent):
        return math.nan
    try:
        return math.pow(base, exponent)
    except (OverflowError, ValueError):
        if base < 0 and not exponent.is_integer():
            return math.nan
        return math.copysign(math.inf, base) if exponent % 2 == 1 else math.inf


def round_double(rounding: Callable[[float], int], double: float) -> float:
    """`math.floor` or `math.ceil`, keeping NaN, infinities and the sign of zero."""
    return math.copysign(rounding(double), double) if math.isfinite(double) else double


def _floor_divide_doubles(a: float, b: float) -> float:
    return round_double(math.floor, divide_doubles(a, b))


def _remainder_of_doubles(a: float, b: float) -> float:
    return math.fmod(a, b) if b and math.isfinite(a) else math.nan


def _unsuitable(symbol: str, a: Value, b: Value) -> JinjaError:
    return JinjaError(f"cannot compute {describe(a)} {symbol} {describe(b)}")


def _arithmetic(symbol: str, compute: Callable[[float, float], float], a: Value, b: Value) -> Value:
    if type(a) not in NUMBER_TYPES or type(b) not in NUMBER_TYPES:
        raise _unsuitable(symbol, a, b)
    spend(STEPS_PER_CALL)
    if type(a) is Traced or type(b) is Traced:
        if (traced := _traced_arithmetic(symbol, a, b)) is not None:
            return traced
        a, b = pinned(a), pinned(b)
    result = compute(float(a), float(b))
    return result if symbol == "/" or float in (type(a), type(b)) else integer(result)


def _traced_arithmetic(symbol: str, a: Value, b: Value) -> Value:
    """None where Python's operator might not give what JavaScript's does."""
    if not (is_traceable(a) and is_traceable(b)) or (symbol in ("/", "//", "%") and not b):
        return None
    if symbol == "//" and float in (type(example_of(a)), type(example_of(b))):
        return math.floor(a / b) * 1.0
    if symbol == "%":
        return a % abs(b) if a >= 0 else -(-a % abs(b))
    result = _PYTHON_OPERATORS[symbol](a, b)
    return result if -MAX_EXACT <= result <= MAX_EXACT else None


def is_traceable(value: Value) -> bool:
    """Whether it is a number that Python and JavaScript agree on."""
    return type(value) in (int, float, Traced) and abs(example_of(value)) <= MAX_EXACT


def add(a: Value, b: Value) -> Value:
    if type(a) is int and type(b) is int and -MAX_EXACT <= (result := a + b) <= MAX_EXACT:
        return result
    if type(a) is float and type(b) is float:
        return a + b
    if type(a) is str or type(b) is str:
        return _concatenate(a, b, "+")
    if isinstance(a, list) and isinstance(b, list):
        reserve_list(len(a) + len(b))
        return a + b
    return _arithmetic("+", operator.add, a, b)


def _subtract(a: Value, b: Value) -> Value:
    if type(a) is int and type(b) is int and -MAX_EXACT <= (result := a - b) <= MAX_EXACT:
        return result
    return _arithmetic("-", operator.sub, a, b)


def multiply(a: Value, b: Value) -> Value:
    if type(a) is int and type(b) is int and a >= 0 and b >= 0 and (result := a * b) <= MAX_EXACT:
        return result
    if type(a) is float and type(b) is float:
        return a * b
    return _arithmetic("*", operator.mul, a, b)


def _divide(a: Value, b: Value) -> Value:
    return _arithmetic("/", divide_doubles, a, b)


def _floor_divide(a: Value, b: Value) -> Value:
    if type(a) is int and type(b) is int and 0 <= a < MAX_EXACT and b > 0:
        return a // b
    return _arithmetic("//", _floor_divide_doubles, a, b)


def _remainder(a: Value, b: Value) -> Value:
    if type(a) is int and type(b) is int and 0 <= a < MAX_EXACT and b > 0:
        return a % b
    return _arithmetic("%", _remainder_of_doubles, a, b)


def _power(a: Value, b: Value) -> Value:
    if type(a) not in _NUMBERS_AND_BOOL or type(b) not in _NUMBERS_AND_BOOL:
        raise _unsuitable("**", a, b)
    spend(STEPS_PER_CALL)
    a, b = pinned(a), pinned(b)
    result = power_of_doubles(float(a), float(b))
    if not math.isfinite(result):
        raise _unsuitable("**", a, b)
    return result if b < 0 or float in (type(a), type(b)) else integer(result)


def _concatenate(a: Value, b: Value, symbol: str = "~") -> str:
    if a is None or b is None or a is UNDEFINED or b is UNDEFINED:
        raise _unsuitable(symbol, a, b)
    left, right = a if type(a) is str else coerced(a), b if type(b) is str else coerced(b)
    reserve_text(len(left) + len(right))
    return left + right


def _ordering(symbol: str, compare: Callable[[float, float], bool]) -> Callable[[Value, Value], bool]:
    def ordered(a: Value, b: Value) -> bool:
        if type(a) in NUMBER_TYPES and type(b) in NUMBER_TYPES:
            return compare(a, b)
        raise _unsuitable(symbol, a, b)

    return ordered


def identity(value: Value) -> object:
    """A key that two values share when they are the same thing, NaN aside. `true` is not 1, nor `[]` another `[]`."""
    kind = type(value)
    if kind is str:
        spend(weight(value))
        return value
    if kind in NUMBER_TYPES:
        return value
    return None if is_nothing(value) else (id(value),)


def strictly_equal(a: Value, b: Value) -> bool:
    """JavaScript's `===`."""
    return identity(a) == identity(b)


def _equal(a: Value, b: Value) -> bool:
    """JavaScript's `==`."""
    if type(a) in _NUMBERS_AND_BOOL and type(b) in _NUMBERS_AND_BOOL:
        return bool(a == b)
    spend(weight(a) if type(a) is str else 2)
    if type(a) is type(b) is str:
        return a == b
    if is_nothing(a) or is_nothing(b):
        return is_nothing(a) and is_nothing(b)
    if type(a) not in _PRIMITIVES:
        return _equal(coerced(a), b) if type(b) in _PRIMITIVES else a is b
    if type(b) not in _PRIMITIVES:
        return _equal(a, coerced(b))
    return bool(parse_number(a) == b if type(a) is str else a == parse_number(b))


def _contained(item: Value, container: Value) -> bool:
    if container is UNDEFINED:
        return False
    spend(weight(item) + weight(container))
    if isinstance(container, list) and not is_nothing(item) and not isinstance(item, list):
        wanted = identity(item)
        return any(identity(candidate) == wanted for candidate in container)
    if type(item) is str and type(container) in (str, dict):
        return item in container
    raise _unsuitable("in", item, container)


def negate(value: Value) -> Value:
    return multiply(affirm(value), -1)


def affirm(value: Value) -> Value:
    if type(value) not in _NUMBERS_AND_BOOL:
        raise JinjaError(f"a sign needs a number, not {describe(value)}")
    return int(value) if type(value) is bool else value


def logical_not(value: Value) -> bool:
    """JavaScript's `!`, to which an empty list is true, although `if []` is not taken."""
    if type(value) is bool:
        return not value
    return not (isinstance(value, (list, dict)) or truthy(value))


BINARY: dict[str, Callable[[Value, Value], Value]] = {
    "+": add,
    "-": _subtract,
    "*": multiply,
    "/": _divide,
    "//": _floor_divide,
    "%": _remainder,
    "**": _power,
    "~": _concatenate,
    "eq": _equal,
    "ne": lambda a, b: not _equal(a, b),
    "lt": _ordering("<", operator.lt),
    "lteq": _ordering("<=", operator.le),
    "gt": _ordering(">", operator.gt),
    "gteq": _ordering(">=", operator.ge),
    "in": _contained,
    "notin": lambda a, b: not _contained(a, b),
}
UNARY: dict[str, Callable[[Value], Value]] = {"-": negate, "+": affirm, "not": logical_not}
