"""Checks a call's attributes, arguments and tunables, and fills in their defaults."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from wgkernels.errors import CallError
from wgkernels.jinja import Value, describe, normalize
from wgkernels.package import Package
from wgkernels.package.contract import ITEM_KINDS, kind_of
from wgkernels.package.model import Attribute
from wgkernels.tracing import Traced, is_whole, pinned
from wgkernels.wording import listing, suggestion

MAX_SETTING_ITEMS = 65536
SETTING_DEPTH = 4
"""How deep lists and dicts may nest in a setting."""

FLOAT32_OVERFLOW = 2**128 - 2**103

_INTEGER_RANGES = {"u32": range(2**32), "i32": range(-(2**31), 2**31)}
_ARGUMENT_KINDS = {"u32": "number", "i32": "number", "f32": "float", "bool": "bool", "string": "string"}
_WANTED = {
    "int": "a whole number",
    "float": "a number that float32 can hold",
    "number": "a number",
    "flag": "True or False",
    "bool": "True or False",
    "string": "a string",
    "ints": "a list of whole numbers",
    "floats": "a list of numbers that float32 can hold",
    "strings": "a list of strings",
    "list": "a flat list",
    "object": "a dict",
    None: "a number, a string, a flat list of them or a dict",
}


def require_known(package: Package, noun: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise CallError(f"{package.op_id} has no {noun} {name!r}. {suggestion(name, known)}")


def fits_word(value: Value, wgsl_type: str) -> bool:
    valid = _INTEGER_RANGES[wgsl_type]
    return is_whole(value) and valid.start <= value < valid.stop


def resolve_attributes(package: Package, given: Mapping[str, Any], inputs: Collection[str]) -> dict[str, Value]:
    """An attribute that is also an input need not be given if that input is."""
    require_known(package, "attribute", given, package.attributes)
    attrs = {}
    for name, attribute in package.attributes.items():
        what = f"{package.op_id}: {name}" if name in package.inputs else f"{package.op_id}: the attribute {name}"
        if given.get(name) is not None:
            attrs[name] = _one_of(attribute.choices, _converted(given[name], _kind(attribute), what), what)
        elif attribute.default is not None:
            attrs[name] = _one_of(attribute.choices, attribute.default, what)
        elif attribute.required and name not in inputs:
            raise CallError(f"{what} is required.")
    return attrs


def resolve_args(package: Package, given: Mapping[str, Any]) -> dict[str, Value]:
    require_known(package, "argument", given, package.args)
    args = {}
    for name, argument in package.args.items():
        what = f"{package.op_id}: the argument {name}"
        if given.get(name) is None:
            if argument.required:
                raise CallError(f"{what} is required.")
            continue
        value = _converted(given[name], _ARGUMENT_KINDS[argument.kind], what)
        valid = _INTEGER_RANGES.get(argument.kind)
        if valid and not fits_word(value, argument.kind):
            raise CallError(f"{what} must be a whole number from {valid[0]} to {valid[-1]}, but is {describe(value)}.")
        args[name] = _one_of(argument.choices, value, what)
    return args


def resolve_tunables(package: Package, given: Mapping[str, Any]) -> dict[str, Value]:
    """Only the caller's, since a variant's own come between them and the manifest's."""
    if not given:
        return {}
    defaults = {name: value for variant in package.variants for name, value in variant.tunables.items()}
    defaults |= package.tunables
    require_known(package, "tunable", given, defaults)
    return {
        name: _converted(value, kind_of(defaults[name]), f"{package.op_id}: the tunable {name}")
        for name, value in given.items()
    }


def _kind(attribute: Attribute) -> str | None:
    """A choice between 0 and 1, such as MaxPool's storage_order, may be made with a bool."""
    is_switch = attribute.kind == "int" and attribute.choices and all(item in (-1, 0, 1) for item in attribute.choices)
    return "number" if is_switch else attribute.kind


def _converted(given: Any, kind: str | None, what: str) -> Value:
    """What the scope holds for a caller's value. One item is a list of one, and the other way round."""
    try:
        value = _plain(given, what)
        if kind in ITEM_KINDS:
            return [_item(item, ITEM_KINDS[kind]) for item in (value if isinstance(value, list) else [value])]
        if isinstance(value, dict) and kind in ("object", None):
            return value
        if isinstance(value, list) and kind is None:
            return [_item(item, None) for item in value]
        while isinstance(value, list) and len(value) == 1:
            (value,) = value
        return _item(value, kind)
    except TypeError:
        raise CallError(f"{what} must be {_WANTED[kind]}, but is {reprlib.repr(given)}.") from None


def _plain(value: Any, what: str, depth: int = 0) -> Value:
    if isinstance(value, np.ndarray | np.generic) and value.size <= MAX_SETTING_ITEMS:
        value = value.tolist()
    if isinstance(value, bytes):  # As ONNX holds its strings.
        return value.decode(errors="replace")
    if isinstance(value, bool | int | float | str | Traced):
        return normalize(value)
    if depth == SETTING_DEPTH:
        raise TypeError
    if isinstance(value, list | tuple | range | np.ndarray):
        if isinstance(value, np.ndarray) or value[MAX_SETTING_ITEMS:]:
            raise CallError(f"{what} has more items than the limit of {MAX_SETTING_ITEMS:,}.")
        return [_plain(item, what, depth + 1) for item in value]
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {key: _plain(item, what, depth + 1) for key, item in value.items()}
    raise TypeError


def _item(value: Value, kind: str | None) -> Value:
    """ONNX writes flags as 0 and 1, and Python as bools: both pass. As in NumPy, a bool is no axis and no size."""
    if isinstance(value, str):
        fits = kind in ("string", None)
    elif isinstance(value, list | dict):
        fits = False
    elif kind in ("flag", "bool"):
        fits = value in (0, 1)
    elif kind == "int":
        fits = is_whole(value)
    elif kind == "float":
        fits = abs(value) < FLOAT32_OVERFLOW or math.isinf(value)
    else:
        fits = kind in ("number", None)
    if not fits:
        raise TypeError
    return bool(value) if kind == "bool" else int(value) if isinstance(value, bool) else value


def _one_of(choices: list[Value] | None, value: Value, what: str) -> Value:
    if choices is None or _rounded(value) in map(_rounded, choices):
        return value
    raise CallError(f"{what} must be {listing(map(describe, choices), 'or')}, but is {describe(value)}.")


def _rounded(value: Value) -> Value:
    """Models hold attributes in float32, so 0.1 must equal its rounded self."""
    if isinstance(value, list):
        return [_rounded(element) for element in value]
    value = pinned(value)
    return float(np.float32(value)) if type(value) in (int, float) and abs(value) < 1e38 else value
