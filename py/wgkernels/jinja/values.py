"""The values that expressions work on: plain data, and a few types that exist only during an evaluation."""

import json
import math
import numbers
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any, TypeAlias

from wgkernels.jinja.errors import JinjaError
from wgkernels.jinja.limits import CHARACTERS_PER_STEP, STEPS_PER_CALL, check_nesting, spend, within_limits
from wgkernels.tracing import Traced, example_of, pinned

Value: TypeAlias = Any
Scope: TypeAlias = Mapping[str, Value]
Evaluator: TypeAlias = Callable[[Scope], Value]

MAX_EXACT = 2**53  # Doubles hold every integer up to here.
_DESCRIPTION_LENGTH = 80


class _Undefined(Enum):
    UNDEFINED = "undefined"

    def __bool__(self) -> bool:
        return False

    def __repr__(self) -> str:
        return "undefined"


UNDEFINED = _Undefined.UNDEFINED


class SpecialInteger(float):
    """An integer result that only a double can hold: -0, an infinity or NaN, as from `5 // 0`."""


class Tuple(list[Value]):
    """A list written in round brackets."""


@dataclass(eq=False, slots=True)
class Namespace:
    """The one value that a template can change."""

    members: dict[str, Value]


@dataclass(eq=False, slots=True)
class Function:
    """Something to call, with the caller's scope, positional arguments and keyword arguments."""

    name: str
    call: Callable[[Scope, list[Value], dict[str, Value]], Value]
    holds_values: bool = False  # As a method holds its owner, and `caller` its variables.


INTEGER_TYPES = (int, SpecialInteger)
NUMBER_TYPES = (int, float, SpecialInteger, Traced)
_SIMPLE_TYPES = frozenset({int, float, bool, str, Traced})
_HOLDERS = frozenset({list, Tuple, dict, Namespace, Function})


def native(name: str, implementation: Callable[..., Value], *bound: Value) -> Function:
    """Offer one of our Python functions."""

    def call(_scope: Scope, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        return call_native(name, implementation, [*bound, *arguments] if bound else arguments, keywords)

    return Function(name, call, holds_values=bool(bound))


def call_native(
    name: str, implementation: Callable[..., Value], arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    """Call one of our Python functions, charging by the size of its arguments."""
    given = [*arguments, *keywords.values()] if keywords else arguments
    steps = STEPS_PER_CALL
    for value in given:
        steps += 2 if type(value) is int else weight(value)
    spend(steps)
    try:
        return implementation(*arguments, **keywords)
    except TypeError:
        raise JinjaError(f"{name} cannot take the arguments {describe(given)}") from None
    except ValueError as error:
        raise JinjaError(f"{name}: {error}") from None


def weight(value: Value) -> int:
    """The steps that one look through a value takes."""
    if type(value) is str:
        return 2 + len(value) // CHARACTERS_PER_STEP
    return 2 + 2 * len(value) if isinstance(value, (list, dict)) else 2


def truthy(value: Value) -> bool:
    if type(value) is bool:
        return value
    if isinstance(value, float):
        return value != 0 and not math.isnan(value)
    return bool(value) or type(value) is frozenset


def is_nothing(value: Value) -> bool:
    return value is None or value is UNDEFINED


def integer(double: float) -> int | SpecialInteger:
    """A whole or non-finite double, as a value of integer kind."""
    if not math.isfinite(double) or (double == 0 and math.copysign(1, double) < 0):
        return SpecialInteger(double)
    return int(double)


def require_integer(value: Value, what: str) -> int:
    """An index or a count, where even a whole float is refused."""
    value = pinned(value)
    if type(value) in INTEGER_TYPES and math.isfinite(value):
        return int(value)
    raise JinjaError(f"{what} must be an integer, not {describe(value)}")


def normalize(value: Value) -> Value:
    """Copy data into the form that a scope holds: whole floats become integers, and tuples lists."""
    kind = type(value)
    if kind is bool or (kind is int and -MAX_EXACT <= value <= MAX_EXACT):
        return value
    return within_limits(_normalize, value, 0)


def _normalize(value: Value, depth: int) -> Value:
    kind = type(value)
    if kind is bool or (kind is int and -MAX_EXACT <= value <= MAX_EXACT) or is_nothing(value):
        return value
    if kind is Traced:
        return _normalize_traced(value)
    spend(STEPS_PER_CALL + weight(value))
    if isinstance(value, str):
        return str(value)
    if isinstance(value, (list, tuple)):
        check_nesting(depth + 1, "values")
        return [_normalize(item, depth + 1) for item in value]
    if isinstance(value, (set, frozenset)):
        return frozenset(value)
    if isinstance(value, Mapping):
        check_nesting(depth + 1, "values")
        return {_normalize(key, depth): _normalize(item, depth + 1) for key, item in value.items()}
    if isinstance(value, numbers.Real):
        return _normalize_number(value)
    raise JinjaError(f"{describe(value)} is not data")


def _normalize_traced(number: Traced) -> Value:
    """A fraction stays a float without a guard, since a whole float computes as an integer does."""
    if type(number.example) is float and number.example.is_integer() and number.is_integer():
        number = math.floor(number)
    return number if abs(example_of(number)) <= MAX_EXACT else _normalize_number(number)


def _normalize_number(number: Value) -> int | float:
    try:
        double = float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf
    return int(double) if double.is_integer() else double


def storable(value: Value, in_namespace: bool = False) -> Value:
    """Check a value that is to be given a name.

    This keeps a template from linking values into a long chain: merely freeing one overflows Pyodide's stack.
    """
    kind = type(value)
    if kind in _SIMPLE_TYPES:
        return value
    if kind in (list, dict) and _SIMPLE_TYPES.issuperset(map(type, value.values() if kind is dict else value)):
        spend(STEPS_PER_CALL + len(value))
        return value
    level = [value]
    depth = 0
    while level := [item for item in level if type(item) in _HOLDERS]:
        depth += 1
        check_nesting(depth, "values")
        level = [member for item in level for member in _stored_members(item, in_namespace)]
    return value


def _stored_members(value: Value, in_namespace: bool) -> Collection[Value]:
    if isinstance(value, Function):
        if value.holds_values:
            raise JinjaError(f"{value.name} can be called, but not stored or passed on")
        return ()
    if isinstance(value, Namespace):
        if in_namespace:
            raise JinjaError("a namespace cannot be stored in a namespace")
        value = value.members
    spend(STEPS_PER_CALL + len(value))
    return value.values() if isinstance(value, dict) else list(value)


def describe(value: Value) -> str:
    """A short, JSON-like text of a value, for error messages."""
    text = ""
    for piece in _description(value):
        text += piece
        if len(text) > _DESCRIPTION_LENGTH:
            return text[: _DESCRIPTION_LENGTH - 3] + "..."
    return text


def _description(value: Value) -> Iterator[str]:
    if isinstance(value, (list, tuple, frozenset)):
        yield "["
        for index, item in enumerate(sorted(value) if isinstance(value, frozenset) else value):
            yield ", " if index else ""
            yield from _description(item)
        yield "]"
    elif isinstance(value, Mapping):
        yield "{"
        for index, (key, item) in enumerate(value.items()):
            yield f"{', ' if index else ''}{describe(key)}: "
            yield from _description(item)
        yield "}"
    elif isinstance(value, str):
        yield json.dumps(value[:_DESCRIPTION_LENGTH], ensure_ascii=False)
    elif value is None or isinstance(value, (int, float, Traced)):
        yield json.dumps(example_of(value))
    elif isinstance(value, Function):
        yield f"the function {value.name}"
    else:
        yield "undefined" if value is UNDEFINED else f"a {type(value).__name__}"
