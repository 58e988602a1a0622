"""Values as text, and text as numbers, by JavaScript's rules."""

import json
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from wgkernels.jinja.errors import JinjaError
from wgkernels.jinja.limits import MAX_TEXT_LENGTH, STEPS_PER_CALL, check_nesting, reserve_text, spend
from wgkernels.jinja.values import (
    MAX_EXACT,
    NUMBER_TYPES,
    UNDEFINED,
    Namespace,
    Value,
    describe,
    is_nothing,
    weight,
)
from wgkernels.tracing import pinned

WHITESPACE = " \t\n\v\f\r\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))
DECIMAL = re.compile(r"[+-]?(?:Infinity|(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)")
_PREFIXED_INTEGER = re.compile(r"0(?:[xX][0-9a-fA-F]{1,250}|[oO][0-7]{1,250}|[bB][01]{1,250})")
_SORTABLE_KEY = re.compile(r"\w*", re.ASCII)


def join(pieces: Iterable[str], separator: str = "") -> str:
    """`separator.join(pieces)`, refused before it is built if it would be too long."""
    kept = []
    length = -len(separator)
    for piece in pieces:
        kept.append(piece)
        length += len(separator) + len(piece)
        if length > MAX_TEXT_LENGTH:
            break
    reserve_text(max(length, 0))
    spend(len(kept))
    return separator.join(kept)


def number_text(number: float) -> str:
    """JavaScript's `String(number)`."""
    if type(number) is int and -MAX_EXACT <= number <= MAX_EXACT:
        return str(number)
    spend(2 * STEPS_PER_CALL)
    if not math.isfinite(number):
        return json.dumps(number)
    if number == 0:
        return "0"
    shortest = repr(float(number)).removesuffix(".0")
    if "e" not in shortest:
        return shortest
    from decimal import Decimal  # Few numbers need it, so a first result should not wait for it.

    return format(Decimal(shortest), "f" if 1e-6 <= abs(number) < 1e21 else "e")


def parse_number(text: str) -> float:
    """JavaScript's `Number(text)`."""
    spend(STEPS_PER_CALL + len(text))
    text = text.strip(WHITESPACE)
    if _PREFIXED_INTEGER.fullmatch(text):
        return float(int(text, 0))
    if DECIMAL.fullmatch(text):
        return float(text)
    return math.nan if text else 0.0


def printed(value: Value) -> str:
    """What `{{ value }}` writes."""
    kind = type(value := pinned(value))
    if kind is str:
        return str(value)
    if kind is float and value.is_integer() and abs(value) < 1e21:
        spend(STEPS_PER_CALL)
        return f"{value:.1f}"
    if kind in NUMBER_TYPES:
        return number_text(value)
    if kind is bool:
        return "true" if value else "false"
    return "" if is_nothing(value) else JsonStyle(undefined="undefined").write(value)


def coerced(value: Value) -> str:
    """What `~` and `join` make of a value: floats lose their `.0`, and lists their brackets."""
    if type(value) in NUMBER_TYPES:
        return number_text(value)
    if isinstance(value, list):
        spend(weight(value))
        return join(("undefined" if is_nothing(item) else printed(item) for item in value), ",")
    return "[object Map]" if isinstance(value, (dict, Namespace)) else printed(value)


@dataclass(slots=True)
class JsonStyle:
    """One way to write values as JSON."""

    undefined: str = "null"
    indent: int = 0
    comma: str = ", "
    colon: str = ": "
    ensure_ascii: bool = False
    sort_keys: bool = False

    def write(self, value: Value, depth: int = 0) -> str:
        kind = type(value)
        spend(STEPS_PER_CALL)
        if kind in NUMBER_TYPES:
            return number_text(value) if math.isfinite(value) else "null"
        if value is UNDEFINED:
            return self.undefined
        if kind is str:
            reserve_text(len(value))
        if value is None or kind in (bool, str):
            spend(STEPS_PER_CALL)
            return json.dumps(value, ensure_ascii=self.ensure_ascii)
        if kind is list:
            return self._enclose("[]", (self.write(item, depth + 1) for item in value), depth)
        if kind in (dict, Namespace):
            return self._write_mapping(value if kind is dict else value.members, depth)
        raise JinjaError(f"{describe(value)} cannot be written as text")

    def _write_mapping(self, mapping: dict[str, Value], depth: int) -> str:
        if not mapping:
            return "{" + self._line_start(depth) + "}"
        keys = sorted(mapping, key=_alphabetical) if self.sort_keys else mapping
        entries = (self.write(key) + self.colon + self.write(mapping[key], depth + 1) for key in keys)
        return self._enclose("{}", entries, depth)

    def _enclose(self, brackets: str, entries: Iterable[str], depth: int) -> str:
        check_nesting(depth + 1, "values")
        start = self._line_start(depth + 1)
        return join([brackets[0], start, join(entries, self.comma + start), self._line_start(depth), brackets[1]])

    def _line_start(self, depth: int) -> str:
        if not self.indent:
            return ""
        reserve_text(self.indent * depth)
        return "\n" + " " * (self.indent * depth)


def _alphabetical(key: str) -> tuple[str, str]:
    """A dictionary's order: underscores, digits, then letters, with lower case first among equals."""
    spend(STEPS_PER_CALL + weight(key))
    if not _SORTABLE_KEY.fullmatch(key):
        raise JinjaError(f"the place of {describe(key)} among sorted keys depends on the locale")
    return key.lower().replace("_", " "), key.swapcase()
