"""The tests that may follow `is`."""

from collections.abc import Callable

from wgkernels.jinja.errors import JinjaError
from wgkernels.jinja.limits import spend
from wgkernels.jinja.operators import strictly_equal
from wgkernels.jinja.values import (
    INTEGER_TYPES,
    NUMBER_TYPES,
    UNDEFINED,
    Function,
    Value,
    describe,
    require_integer,
    weight,
)
from wgkernels.tracing import pinned


def _unchanged_by(change: Callable[[str], str], value: Value) -> bool:
    spend(weight(value))
    return type(value) is str and change(value) == value


_PREDICATES: dict[str, Callable[[Value], bool]] = {
    "defined": lambda value: value is not UNDEFINED,
    "undefined": lambda value: value is UNDEFINED,
    "none": lambda value: value is None,
    "true": lambda value: value is True,
    "false": lambda value: value is False,
    "boolean": lambda value: type(value) is bool,
    "number": lambda value: type(value) in NUMBER_TYPES,
    "integer": lambda value: type(pinned(value)) in INTEGER_TYPES,
    "string": lambda value: type(value) is str,
    "mapping": lambda value: type(value) is dict,
    "iterable": lambda value: type(value) in (list, str),
    "sequence": lambda value: isinstance(value, (list, dict, str)),
    "callable": lambda value: type(value) is Function,
    "odd": lambda value: require_integer(value, "what is tested as odd") % 2 == 1,
    "even": lambda value: require_integer(value, "what is tested as even") % 2 == 0,
    "lower": lambda value: _unchanged_by(str.lower, value),
    "upper": lambda value: _unchanged_by(str.upper, value),
}


def passes(name: str, value: Value, other: Value = UNDEFINED) -> bool:
    """Apply a test. Only `selectattr` and `rejectattr` have a way to give it another value."""
    if name in _PREDICATES:
        return _PREDICATES[name](value)
    if name in ("eq", "equalto") and other is not UNDEFINED:
        return strictly_equal(value, other)
    raise JinjaError(f"there is no test {describe(name)} of one value")
