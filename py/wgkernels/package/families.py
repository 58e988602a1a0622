"""Expands families, which write many variants as one pattern and a table of cases."""

from __future__ import annotations

import json
import re
from typing import Any

from wgkernels.jinja import normalize
from wgkernels.package.document import Node
from wgkernels.wording import suggestion

MAX_VARIANTS = 2048
MAX_EXPANDED_SIZE = 4 << 20
_COST_OF_A_VALUE = 64
_COST_OF_A_CELL_ENTRY = 16

_PLACEHOLDER = re.compile(r"\{([A-Za-z_][A-Za-z0-9_]*)\}")

Case = dict[str, Any]


def expand_families(variants: Node) -> list[Node]:
    """The manifest's variants in order, with each family replaced by its members."""
    expanded: list[Node] = []
    filler = _Filler()
    for entry in variants.elements():
        if "variants" in entry:
            patterns = entry.only(("cases", "axes", "exclude", "variants"))["variants"].elements()
            if not patterns:
                raise entry["variants"].fault("a family needs at least one variant.")
            expanded += [filler.fill(pattern, case) for case in _cases(entry, filler) for pattern in patterns]
        else:
            expanded.append(entry)
        if len(expanded) > MAX_VARIANTS:
            raise variants.fault(f"there are more variants than the limit of {MAX_VARIANTS}.")
    return expanded


def _cases(family: Node, filler: _Filler) -> list[Case]:
    if "axes" in family:
        return _product_of_axes(family, filler)
    if "exclude" in family:
        raise family.fault("'exclude' needs 'axes'.")
    return [case.mapping() for case in family["cases"].elements()]


def _product_of_axes(family: Node, filler: _Filler) -> list[Case]:
    axes = {
        name: {record["$key"].text(): record.mapping() for record in _labelled(records)}
        for name, records in family["axes"].members()
    }
    if len(axes) != 2:
        raise family["axes"].fault(f"expected exactly two axes, found {len(axes)}.")
    (outer_name, outer), (inner_name, inner) = axes.items()
    if len(outer) * len(inner) > MAX_VARIANTS:
        raise family["axes"].fault(f"there are more variants than the limit of {MAX_VARIANTS}.")
    values = len(inner) * sum(map(len, outer.values())) + len(outer) * sum(map(len, inner.values()))
    filler.spend(family, values * _COST_OF_A_CELL_ENTRY)
    cells = {(first, second): outer[first] | inner[second] for first in outer for second in inner}

    def named_by(selector: Node) -> list[tuple[str, str]]:
        firsts, seconds = (
            [selector[axis].choice(axes[axis])] if axis in selector else list(axes[axis])
            for axis in (outer_name, inner_name)
        )
        filler.spend(family, len(firsts) * len(seconds) * (1 + len(selector.mapping())) * _COST_OF_A_CELL_ENTRY)
        return [(first, second) for first in firsts for second in seconds]

    for extra in family.get("cases", []).elements():
        for cell in named_by(extra):
            cells[cell].update((key, value) for key, value in extra.mapping().items() if key not in axes)
    exclusions = family.get("exclude", []).elements()
    excluded = {cell for selector in exclusions for cell in named_by(selector.only(axes))}
    return [case for cell, case in cells.items() if cell not in excluded]


def _labelled(axis: Node) -> list[Node]:
    records = axis.elements()
    if len({record["$key"].text() for record in records}) < len(records):
        raise axis.fault("two records have the same '$key'.")
    return records


class _Filler:
    """Puts a case's values into a pattern, within one size limit for the whole manifest."""

    def __init__(self) -> None:
        self._room = MAX_EXPANDED_SIZE

    def fill(self, pattern: Node, case: Case) -> Node:
        self._pattern, self._case = pattern, case
        return pattern.replaced(self._value(pattern.value))

    def _value(self, value: Any) -> Any:
        self._spend(_COST_OF_A_VALUE)
        if isinstance(value, str):
            return self._lookup(value[1:-1]) if _is_placeholder(value) else self._text(value)
        if isinstance(value, list):
            return [filled for element in value for filled in self._elements(element)]
        if isinstance(value, dict):
            return self._members(value)
        return value

    def _members(self, pattern: dict[str, Any]) -> dict[str, Any]:
        members = {}
        for written_key, member in pattern.items():
            key, filled = self._text(written_key), self._value(member)
            if filled is None and member is not None:
                continue
            if key in members:
                raise self._pattern.fault(f"two keys of one object become {key!r:.80}.")
            members[key] = filled
        return members

    def _elements(self, element: Any) -> list[Any]:
        filled = self._value(element)
        if _is_placeholder(element) and (filled is None or isinstance(filled, list)):
            return filled or []
        return [filled]

    def _text(self, text: str) -> str:
        self._spend(len(text))
        return _PLACEHOLDER.sub(self._scalar_text, text) if "{" in text else text

    def _scalar_text(self, placeholder: re.Match[str]) -> str:
        value = self._lookup(placeholder[1])
        if value is None or isinstance(value, list | dict):
            raise self._pattern.fault(f"{placeholder[0]} stands inside a string, so it must be a scalar.")
        return value if isinstance(value, str) else json.dumps(normalize(value))

    def _lookup(self, key: str) -> Any:
        if key not in self._case:
            raise self._pattern.fault(f"a case gives no value for {{{key}}}. {suggestion(key, self._case)}")
        value = self._case[key]
        text = value if isinstance(value, str) else json.dumps(value)
        self._spend(len(text) + _COST_OF_A_VALUE * text.count(","))
        if leftover := _PLACEHOLDER.search(text):
            raise self._pattern.fault(f"the value of {{{key}}} holds {leftover[0]}, which nothing fills in.")
        return value

    def _spend(self, size: int) -> None:
        self.spend(self._pattern, size)

    def spend(self, on: Node, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise on.fault(f"the families expand past the limit of {MAX_EXPANDED_SIZE >> 20} MiB.")


def _is_placeholder(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("{") and _PLACEHOLDER.fullmatch(value) is not None
