"""Checks a call's attributes, arguments and tunables, and fills in their defaults."""

from __future__ import annotations

import reprlib
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from wgkernels.errors import CallError
from wgkernels.jinja import Value, describe, normalize
from wgkernels.package import Package
from wgkernels.wording import listing, suggestion

MAX_SETTING_ITEMS = 65536

INTEGER_RANGES = {"u32": range(2**32), "i32": range(-(2**31), 2**31)}


def require_known(package: Package, noun: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise CallError(f"{package.op_id} has no {noun} {name!r}. {suggestion(name, known)}")


def resolve_attributes(package: Package, given: Mapping[str, Any], inputs: Collection[str]) -> dict[str, Value]:
    """An attribute that is also an input need not be given if that input is."""
    require_known(package, "attribute", given, package.attributes)
    attrs = {}
    for name, attribute in package.attributes.items():
        what = f"{package.op_id}: the attribute {name}"
        value = attribute.default if given.get(name) is None else _plain(given[name], what)
        if value is None:
            if attribute.required and name not in inputs:
                raise CallError(f"{what} is required.")
            continue
        if attribute.default is not None:
            value = _like(attribute.default, value, what)
        elif value in (0, 1):
            value = bool(value) if any(isinstance(choice, bool) for choice in attribute.choices or ()) else int(value)
        attrs[name] = _one_of(attribute.choices, value, what)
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
        value = _like({"bool": False, "string": ""}.get(argument.kind, 0), _plain(given[name], what), what)
        valid = INTEGER_RANGES.get(argument.kind)
        if valid and not (isinstance(value, int) and value in valid):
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
    tunables = {}
    for name, value in given.items():
        what = f"{package.op_id}: the tunable {name}"
        tunables[name] = _like(defaults[name], _plain(value, what), what)
    return tunables


def _plain(value: Any, what: str) -> Value:
    if isinstance(value, np.ndarray | np.generic) and value.size <= MAX_SETTING_ITEMS:
        value = value.tolist()
    if not isinstance(value, list | tuple | range | np.ndarray):
        return _scalar(value, what)
    if isinstance(value, np.ndarray) or value[MAX_SETTING_ITEMS:]:
        raise CallError(f"{what} has more items than the limit of {MAX_SETTING_ITEMS:,}.")
    # ONNX has no lists of bools, and Python takes [True] for [1].
    return [int(item) if isinstance(item, bool | np.bool_) else _scalar(item, what) for item in value]


def _scalar(value: Any, what: str) -> Value:
    if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bytes):  # As ONNX holds its strings.
        return value.decode(errors="replace")
    if isinstance(value, bool | int | float | str):
        return normalize(value)
    raise CallError(f"{what} must be a number, a string or a flat list of them, not {reprlib.repr(value)}.")


def _like(example: Value, value: Value, what: str) -> Value:
    """`value`, if it is of the example's kind. ONNX writes flags as 0 and 1, and Python as bools: both pass."""
    if _kind(example) == "True or False" and value in (0, 1):
        return bool(value)
    if _kind(example) == "a number" and isinstance(value, bool):
        return int(value)
    if _kind(value) != _kind(example):
        raise CallError(f"{what} must be {_kind(example)}, but is {describe(value)}.")
    return value


def _kind(value: Value) -> str:
    return {bool: "True or False", str: "a string", list: "a list"}.get(type(value), "a number")


def _one_of(choices: list[Value] | None, value: Value, what: str) -> Value:
    if choices is None or _rounded(value) in map(_rounded, choices):
        return value
    raise CallError(f"{what} must be {listing(map(describe, choices), 'or')}, but is {describe(value)}.")


def _rounded(value: Value) -> Value:
    """Models hold attributes in float32, so 0.1 must equal its rounded self."""
    if isinstance(value, list):
        return [_rounded(element) for element in value]
    return float(np.float32(value)) if type(value) in (int, float) and abs(value) < 1e38 else value
