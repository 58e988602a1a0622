"""The functions that expressions and templates can call without their being in the scope."""

import math
from collections.abc import Callable
from functools import partial, reduce

from wgkernels.dtypes import DTYPES
from wgkernels.jinja.errors import RaisedError
from wgkernels.jinja.limits import STEPS_PER_CALL, reserve_list, spend
from wgkernels.jinja.members import attribute
from wgkernels.jinja.operators import divide_doubles, is_traceable, power_of_doubles, round_double
from wgkernels.jinja.shapes import SHAPE_FUNCTIONS
from wgkernels.jinja.text import coerced, parse_number
from wgkernels.jinja.values import (
    MAX_EXACT,
    NUMBER_TYPES,
    UNDEFINED,
    Function,
    Namespace,
    Scope,
    Value,
    describe,
    integer,
    is_nothing,
    native,
    normalize,
    truthy,
    weight,
)
from wgkernels.tracing import Traced, bit_length, ceil_div, example_of, maximum, minimum, pinned, power_of_two

_MOST_COUNT = 2**52
_MOST_EXACT_LOGARITHM = 2**47
_ONNX_CODES = {name: dtype.onnx_code for name, dtype in DTYPES.items()}
_STORAGE_BYTES = {key: dtype.gpu_bytes for name, dtype in DTYPES.items() for key in (name, dtype.wgsl)}


def _double(value: Value) -> float:
    if isinstance(value, (int, float, Traced)):
        return float(value)
    if is_nothing(value):
        return math.nan
    if type(value) is str:
        return parse_number(value)
    raise ValueError(f"expected a number, not {describe(value)}")


def _on_doubles(name: str, compute: Callable[..., float]) -> Function:
    def implementation(*arguments: Value) -> Value:
        spend(STEPS_PER_CALL)
        if Traced in map(type, arguments) and (traced := _on_traced(name, arguments)) is not None:
            return traced
        result = compute(*map(_double, arguments))
        return integer(result) if result.is_integer() else result

    return native(name, implementation)


def _on_traced(name: str, arguments: tuple[Value, ...]) -> Value:
    """The same result with no guard on it, or None."""
    if name in ("min", "max"):
        is_ordered = all(type(each) in (int, float, Traced) and not math.isnan(example_of(each)) for each in arguments)
        return normalize(reduce(minimum if name == "min" else maximum, arguments)) if is_ordered else None
    if not all(map(is_traceable, arguments)):
        return None
    are_integers = all(type(example_of(each)) is int for each in arguments)
    match name, arguments:
        case "ceil" | "floor", [number]:
            return math.ceil(number) if name == "ceil" else math.floor(number)
        case "ceilDiv", [a, b] if b:
            return ceil_div(a, b) if are_integers else math.ceil(a / b)
        case "log2ceil" | "pow2ceil", [count] if count <= _MOST_EXACT_LOGARITHM:
            exponent = bit_length(maximum(math.ceil(count) - 1, 0))
            return exponent if name == "log2ceil" else power_of_two(exponent)
    return None


def _on_counts(function: Function, compute: Callable[[int, int], int], least: int) -> Function:
    """A short cut to the same result, for two small whole numbers."""

    def call(scope: Scope, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        if len(arguments) == 2 and not keywords:
            a, b = arguments
            if type(a) is int and type(b) is int and least <= a < _MOST_COUNT and least <= b < _MOST_COUNT:
                return compute(a, b)
        return function.call(scope, arguments, keywords)

    return Function(function.name, call)


def _on_data(name: str, compute: Callable[..., Value]) -> Function:
    def implementation(*arguments: Value) -> Value:
        result = compute(*arguments)
        return None if result is UNDEFINED else normalize(result)

    return native(name, implementation)


def _extreme(choose: Callable[..., float], of_none: float, *doubles: float) -> float:
    if any(map(math.isnan, doubles)):
        return math.nan
    return choose(doubles, default=of_none, key=lambda double: (double, math.copysign(1, double)))


def _log2ceil(x: float) -> float:
    return 0.0 if x <= 1 else round_double(math.ceil, math.log2(x))


def _has(owner: Value, key: Value) -> bool:
    if is_nothing(owner):
        return False
    if type(owner) is not dict:
        raise ValueError(f"expected a mapping, not {describe(owner)}")
    return coerced(key) in owner


def _pick(pairs: Value, default: Value = UNDEFINED) -> Value:
    if not isinstance(pairs, list) or not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
        raise ValueError(f"expected a list of [condition, value] pairs, not {describe(pairs)}")
    return next((value for condition, value in pairs if truthy(condition)), default)


def _look_up_dtype(table: dict[str, int], dtype: Value) -> int:
    if type(dtype) is not str or dtype not in table:
        raise ValueError(f"{describe(dtype)} is not one of {', '.join(table)}")
    return table[dtype]


def _f16_ok(features: Value, dtype: Value, /) -> bool:
    return dtype not in ("f16", "float16") or (not is_nothing(features) and "shader-f16" in features)


def bind_f16_ok(scope: Scope) -> Function:
    """The one function whose answer depends on the scope: it reads `device`."""
    return native("f16Ok", _f16_ok, attribute(scope.get("device"), "features"))


def _range(first: Value, second: Value = UNDEFINED, step: Value = 1, /) -> list[Value]:
    start, stop, step = map(pinned, (0, first, step) if second is UNDEFINED else (first, second, step))
    if type(start) is type(stop) is type(step) is int and 0 <= start <= stop < _MOST_COUNT and step == 1:
        reserve_list(stop - start)
        return list(range(start, stop))
    if not all(type(bound) in NUMBER_TYPES and abs(bound) <= MAX_EXACT for bound in (start, stop, step)) or not step:
        raise ValueError(f"cannot count from {describe(start)} to {describe(stop)} in steps of {describe(step)}")
    count = max((stop - start) / step, 0)
    reserve_list(count)
    if type(start) is type(stop) is type(step) is int:
        return list(range(start, stop, step))
    items = []
    while start < stop if step > 0 else start > stop:
        spend(STEPS_PER_CALL)
        items.append(integer(float(start)) if float(start).is_integer() else float(start))
        start += step
    return items


def _namespace(source: Value = UNDEFINED, /, **members: Value) -> Namespace:
    if isinstance(source, list) and all(isinstance(pair, list) and pair and type(pair[0]) is str for pair in source):
        spend(sum(weight(pair[0]) for pair in source))
        source = dict(source)
    if source is UNDEFINED:
        return Namespace(members)
    if type(source) is not dict:
        raise ValueError(f"expected a mapping or a list of [name, value] pairs, not {describe(source)}")
    return Namespace(source | members)


def _raise_exception(message: Value = "", /) -> None:
    raise RaisedError(coerced(message))


_NUMERIC: dict[str, Callable[..., float]] = {
    "ceil": partial(round_double, math.ceil),
    "floor": partial(round_double, math.floor),
    "pow": power_of_doubles,
    "min": partial(_extreme, min, math.inf),
    "max": partial(_extreme, max, -math.inf),
    "ceilDiv": lambda a, b: round_double(math.ceil, divide_doubles(a, b)),
    "log2ceil": _log2ceil,
    "pow2ceil": lambda x: power_of_doubles(2.0, _log2ceil(x)),
}
_ON_DATA: dict[str, Callable[..., Value]] = {
    **SHAPE_FUNCTIONS,
    "has": _has,
    "pick": _pick,
    "dtypeBytes": partial(_look_up_dtype, _STORAGE_BYTES),
    "onnxDtypeCode": partial(_look_up_dtype, _ONNX_CODES),
}

PURE_FUNCTIONS = {
    **{name: _on_doubles(name, compute) for name, compute in _NUMERIC.items()},
    **{name: _on_data(name, compute) for name, compute in _ON_DATA.items()},
}
PURE_FUNCTIONS |= {
    "min": _on_counts(PURE_FUNCTIONS["min"], lambda a, b: a if a < b else b, least=0),
    "max": _on_counts(PURE_FUNCTIONS["max"], lambda a, b: a if a > b else b, least=0),
    "ceilDiv": _on_counts(PURE_FUNCTIONS["ceilDiv"], lambda a, b: -(-a // b), least=1),
}
TEMPLATE_FUNCTIONS = {
    **PURE_FUNCTIONS,
    "range": native("range", _range),
    "namespace": native("namespace", _namespace),
    "raise_exception": native("raise_exception", _raise_exception),
}
FUNCTION_NAMES = frozenset([*PURE_FUNCTIONS, "f16Ok"])
