"""The filters. Each takes certain kinds of value, and `name()` is a different filter from a bare `name`."""

import math
import re
from collections.abc import Callable
from functools import partial

from wgkernels.jinja.errors import JinjaError
from wgkernels.jinja.limits import STEPS_PER_CALL, reserve_text, spend
from wgkernels.jinja.members import MAPPING_METHODS, STRING_METHODS, length, sort_by
from wgkernels.jinja.operators import identity, logical_not, round_double
from wgkernels.jinja.predicates import passes
from wgkernels.jinja.text import DECIMAL, WHITESPACE, JsonStyle, coerced, join, printed
from wgkernels.jinja.values import (
    NUMBER_TYPES,
    UNDEFINED,
    Namespace,
    Tuple,
    Value,
    call_native,
    describe,
    integer,
    require_integer,
    truthy,
    weight,
)
from wgkernels.tracing import Traced

_DIGITS = re.compile(r"[+-]?[0-9]+")
_LISTS = (list, Tuple)
_SCALARS = (*NUMBER_TYPES, bool, str)


def apply_filter(name: str, value: Value, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    if name not in _FILTERS:
        other_form = name.removesuffix("()") if name.endswith("()") else name + "()"
        raise JinjaError(f"there is no filter {name}" + (f"; write {other_form}" if other_form in _FILTERS else ""))
    implementation, kinds = _FILTERS[name]
    if kinds and type(value) not in kinds:
        raise JinjaError(f"the filter {name} cannot take {describe(value)}")
    spend(STEPS_PER_CALL)
    return call_native(name, implementation, [value, *arguments], keywords)


def _int(value: Value, /, default: Value = 0) -> Value:
    if type(value) is Traced:
        return math.floor(value)
    if type(value) is not str:
        return integer(round_double(math.floor, float(value)))
    digits = _DIGITS.match(value.lstrip(WHITESPACE))
    return integer(float(digits[0])) if digits else default


def _float(value: Value, /, default: Value = 0.0) -> Value:
    if type(value) is not str:
        return value * 1.0 if type(value) is Traced else float(value)
    digits = DECIMAL.match(value.lstrip(WHITESPACE))
    return float(digits[0]) if digits else default


def _unless_number(convert: Callable[..., Value], value: Value, /, *arguments: Value, **keywords: Value) -> Value:
    return value if type(value) in NUMBER_TYPES else convert(value, *arguments, **keywords)


def _abs(number: Value) -> Value:
    return abs(number) if type(number) in (float, Traced) else integer(abs(float(number)))


def _default(value: Value, default: Value = "", /, boolean: Value = False) -> Value:
    if type(boolean) is not bool:
        raise ValueError("the second argument must be true or false")
    return default if value is UNDEFINED or (boolean and not truthy(value)) else value


def _end(index: int, items: list[Value]) -> Value:
    if not items:
        raise ValueError("the list is empty")
    return items[index]


def _unique(items: list[Value]) -> list[Value]:
    first_seen: dict[object, Value] = {}
    spend(weight(items))
    for item in items:
        is_nan = isinstance(item, float) and math.isnan(item)
        first_seen.setdefault(math.nan if is_nan else identity(item), item)
    return list(first_seen.values())


def _join(items: Value, /, separator: Value = "") -> str:
    if type(separator) is not str:
        raise ValueError("the separator must be a string")
    spend(3 * len(items))
    return join(map(coerced, items), separator)


def _indent(text: str, /, width: Value = 4, first: Value = False, blank: Value = False) -> str:
    width = _width(width)
    reserve_text(width)
    spend(2 * text.count("\n"))
    margin, skip_first, skip_blank = " " * width, logical_not(first), logical_not(blank)
    lines = (
        line if (skip_first and index == 0) or (skip_blank and not line) else margin + line
        for index, line in enumerate(text.split("\n"))
    )
    return join(lines, "\n")


def _width(value: Value) -> int:
    if require_integer(value, "an indent") < 0:
        raise ValueError("an indent cannot be negative")
    return int(value)


def _tojson(
    value: Value,
    /,
    *,
    indent: Value = None,
    ensure_ascii: Value = False,
    sort_keys: Value = False,
    separators: Value = None,
) -> str:
    indent = 0 if indent is None else _width(indent)
    if separators is None:
        separators = ["," if indent else ", ", ": "]
    if not isinstance(separators, list) or list(map(type, separators)) != [str, str]:
        raise ValueError("separators must be two strings")
    if type(ensure_ascii) is not bool or type(sort_keys) is not bool:
        raise ValueError("ensure_ascii and sort_keys must be true or false")
    spend(sum(map(weight, separators)))
    return JsonStyle("null", indent, separators[0], separators[1], ensure_ascii, sort_keys).write(value)


def _members(item: Value) -> dict[str, Value]:
    members = item.members if type(item) is Namespace else item
    if type(members) is not dict:
        raise ValueError(f"{describe(item)} is not a mapping")
    return members


def _follow(value: Value, path: Value) -> Value:
    """The member at a dotted path such as `size.0`."""
    if type(path) not in (str, int):
        raise ValueError("the attribute must be a string or an integer")
    spend(STEPS_PER_CALL + 2 * len(str(path)))
    for part in str(path).split("."):
        if isinstance(value, list):
            index = _int(part, -1)
            value = value[int(index)] if 0 <= index < len(value) else UNDEFINED
        else:
            value = _members(value).get(part, UNDEFINED) if type(value) in (dict, Namespace) else UNDEFINED
    return value


def _sort(
    items: list[Value], /, reverse: Value = False, case_sensitive: Value = False, attribute: Value = None
) -> list[Value]:
    return sort_by(items, lambda item: item if attribute is None else _follow(item, attribute), reverse, case_sensitive)


def _map(items: list[Value], /, *, attribute: Value, default: Value = UNDEFINED) -> list[Value]:
    return [_default(_follow(_members(item), attribute), default) for item in items]


def _select(wanted: bool, items: list[Value], name: Value, /, *test: Value) -> list[Value]:
    if any(type(argument) is not str for argument in (name, *test)):
        raise ValueError("the arguments must be strings")

    def matches(members: dict[str, Value]) -> bool:
        spend(STEPS_PER_CALL + weight(name))
        if name not in members:
            return False
        return passes(test[0], members[name], *test[1:]) if test else truthy(members[name])

    return [item for item in items if matches(_members(item)) == wanted]


# A filter's implementation, and the kinds of value it takes; with none listed it takes all.
_FILTERS: dict[str, tuple[Callable[..., Value], tuple[type, ...]]] = {
    "safe": (lambda value: value, ()),
    "default()": (_default, ()),
    "tojson": (_tojson, ()),
    "tojson()": (_tojson, ()),
    "string": (printed, (*_SCALARS, list)),
    "length": (length, (*_LISTS, str, dict)),
    "bool": (bool, (bool,)),
    "abs": (_abs, NUMBER_TYPES),
    "int": (_int, _SCALARS),
    "int()": (partial(_unless_number, _int), _SCALARS),
    "float": (_float, _SCALARS),
    "float()": (partial(_unless_number, _float), _SCALARS),
    "list": (lambda items: items, _LISTS),
    "first": (partial(_end, 0), _LISTS),
    "last": (partial(_end, -1), _LISTS),
    "reverse": (lambda items: items[::-1], _LISTS),
    "unique": (_unique, _LISTS),
    "sort": (_sort, _LISTS),
    "sort()": (_sort, _LISTS),
    "map()": (_map, _LISTS),
    "selectattr()": (partial(_select, True), _LISTS),
    "rejectattr()": (partial(_select, False), _LISTS),
    "join": (_join, (*_LISTS, str)),
    "join()": (_join, (*_LISTS, str)),
    "indent": (_indent, (str,)),
    "indent()": (_indent, (str,)),
    "trim": (STRING_METHODS["strip"], (str,)),
    "replace()": (STRING_METHODS["replace"], (str,)),
    **{name: (STRING_METHODS[name], (str,)) for name in ("upper", "lower", "title", "capitalize")},
    **{name + call: (method, (dict,)) for name, method in MAPPING_METHODS.items() for call in ("", "()")},
}
