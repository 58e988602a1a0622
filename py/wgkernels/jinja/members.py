"""What `value.name`, `value[key]` and `value[a:b]` give, the methods of strings and mappings included."""

import re
from collections.abc import Callable
from functools import cmp_to_key

from wgkernels.jinja.errors import JinjaError
from wgkernels.jinja.limits import STEPS_PER_CALL, reserve_list, reserve_text, spend
from wgkernels.jinja.text import WHITESPACE
from wgkernels.jinja.values import (
    NUMBER_TYPES,
    UNDEFINED,
    Namespace,
    Value,
    describe,
    is_nothing,
    native,
    require_integer,
    weight,
)

_WORD_START = re.compile(r"\b\w", re.ASCII)
_SPACES = re.compile(f"[{WHITESPACE}]+")


def attribute(owner: Value, name: str) -> Value:
    kind = type(owner)
    if kind is dict and name in owner:
        return owner[name]
    if kind is Namespace:
        return owner.members.get(name, UNDEFINED)
    spend(STEPS_PER_CALL)
    if name == "length" and isinstance(owner, (list, str)):
        return length(owner)
    if name == "size" and kind is frozenset:
        return len(owner)
    method = _METHODS.get(kind, {}).get(name)
    return native(name, method, owner) if method else UNDEFINED


def item(owner: Value, key: Value) -> Value:
    if type(key) is int and type(owner) is list and -len(owner) <= key < len(owner):
        return owner[key]
    if type(key) is str:
        spend(weight(key))
        return attribute(owner, key)
    if not isinstance(owner, (list, str)):
        raise JinjaError(f"cannot index {describe(owner)} with {describe(key)}")
    index = key if type(key) is int else require_integer(key, "an index")
    in_range = -len(owner) <= index < len(owner)
    if isinstance(owner, list):
        return owner[index] if in_range else UNDEFINED
    # JavaScript would answer with the word "undefined", or with half of a character.
    if not in_range or length(owner) != len(owner):
        raise JinjaError(f"cannot index {describe(owner)} with {index}")
    return owner[index]


def sliced(owner: Value, *bounds: Value) -> Value:
    if not isinstance(owner, (list, str)):
        raise JinjaError(f"cannot slice {describe(owner)}")
    start, stop, step = (None if bound is UNDEFINED else require_integer(bound, "a slice's bound") for bound in bounds)
    if step == 0:
        return owner[:0]
    if step is not None and step < 0 and stop == -1:
        stop = None  # Going backwards, -1 is the place before the first item.
    result = owner[start:stop:step]
    spend(2 * STEPS_PER_CALL + weight(result))
    return result


def length(value: Value) -> int:
    """The number of items, or of a string's UTF-16 code units."""
    if type(value) is str and not value.isascii():
        spend(weight(value))
        return len(value.encode("utf-16-le", "surrogatepass")) // 2
    return len(value)


def sort_by(items: list[Value], key: Callable[[Value], Value], reverse: Value, case_sensitive: Value) -> list[Value]:
    if type(reverse) is not bool or type(case_sensitive) is not bool:
        raise ValueError("reverse and case_sensitive must be true or false")

    def compare(first: Value, second: Value) -> int:
        a, b = key(first), key(second)
        spend(weight(a) + weight(b) + STEPS_PER_CALL)
        if is_nothing(a) and a is b:
            return 0
        if type(a) is str and type(b) is str:
            a, b = (a, b) if case_sensitive else (a.lower(), b.lower())
        elif not all(type(side) in (*NUMBER_TYPES, bool) and side == side for side in (a, b)):  # NaN has no place.
            raise ValueError(f"cannot order {describe(a)} and {describe(b)}")
        return int(a > b) - int(a < b)

    return sorted(items, key=cmp_to_key(compare), reverse=reverse)


def _title(text: str, /) -> str:
    spend(len(text))
    return _WORD_START.sub(lambda letter: letter[0].upper(), text)


def _affixes(affix: Value) -> tuple[str, ...]:
    affixes = tuple(affix) if isinstance(affix, list) else (affix,)
    spend(sum(map(weight, affixes)))
    return affixes


def _split(text: str, separator: Value = None, most: Value = -1, /) -> list[str]:
    most = require_integer(most, "the number of splits")
    if most < -1:
        raise ValueError("the number of splits must be -1 or more")
    most = len(text) if most == -1 else min(most, len(text))
    if separator is not None:
        reserve_list(min(text.count(separator), most) + 1)
        return text.split(separator, most)
    spend(len(text))
    text = text.lstrip(WHITESPACE)
    words = _SPACES.split(text, maxsplit=most) if most else [text]
    reserve_list(len(words))
    return [word for word in words if word]


def _replace(text: str, old: Value, new: Value, /, count: Value = None) -> str:
    found = text.count(old)
    if count is not None and require_integer(count, "the count") >= 0:
        found = min(found, int(count))
    reserve_text(len(text) + found * (len(new) - len(old)))
    spend(found // 4)
    return text.replace(old, new, found)


def _get(mapping: dict[str, Value], key: Value, default: Value = None, /) -> Value:
    if type(key) is not str:
        raise ValueError(f"a key must be a string, not {describe(key)}")
    return mapping.get(key, default)


def _items(mapping: dict[str, Value], /) -> list[Value]:
    return [[key, value] for key, value in mapping.items()]


def _dictsort(
    mapping: dict[str, Value], /, case_sensitive: Value = False, by: Value = "key", reverse: Value = False
) -> list[Value]:
    if by not in ("key", "value"):
        raise ValueError('by must be "key" or "value"')
    return sort_by(_items(mapping), lambda pair: pair[by == "value"], reverse, case_sensitive)


def _has(names: frozenset[str], name: Value, /) -> bool:
    return type(name) is str and name in names


STRING_METHODS: dict[str, Callable[..., Value]] = {
    "upper": str.upper,
    "lower": str.lower,
    "title": _title,
    "capitalize": lambda text, /: text[:1].upper() + text[1:],
    "strip": lambda text, /: text.strip(WHITESPACE),
    "lstrip": lambda text, /: text.lstrip(WHITESPACE),
    "rstrip": lambda text, /: text.rstrip(WHITESPACE),
    "startswith": lambda text, prefix, /: text.startswith(_affixes(prefix)),
    "endswith": lambda text, suffix, /: text.endswith(_affixes(suffix)),
    "split": _split,
    "replace": _replace,
}
MAPPING_METHODS: dict[str, Callable[..., Value]] = {
    "get": _get,
    "items": _items,
    "keys": lambda mapping, /: list(mapping),
    "values": lambda mapping, /: list(mapping.values()),
    "dictsort": _dictsort,
}
_METHODS: dict[type, dict[str, Callable[..., Value]]] = {
    str: STRING_METHODS,
    dict: MAPPING_METHODS,
    frozenset: {"has": _has},
}
