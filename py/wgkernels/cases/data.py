"""The values of a case's tensors: written out, following a pattern, or drawn at random."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from wgkernels.arrays import Array
from wgkernels.package.document import Node
from wgkernels.plan import Spec
from wgkernels.wording import suggestion

STATED_KINDS = ("values", "constant", "cycle", "linspace")

_FIXTURES = "#/fixtureArrays/"


def is_stated(tensor: Node) -> bool:
    """Whether the file settles the values. Other generators' formulas are not published, so ours would differ."""
    if "data" in tensor:
        return tensor["data"]["kind"].text() in STATED_KINDS
    return tensor.get("dist", "").text() == "constant"


def input_array(tensor: Node, spec: Spec, root: Node, default_seed: int) -> Array:
    values = stated_values(tensor, spec, root) if is_stated(tensor) else _random(tensor, spec, default_seed)
    with np.errstate(over="ignore"):
        return values.astype(spec.dtype, copy=False).reshape(spec.shape)


def stated_values(tensor: Node, spec: Spec, root: Node) -> Array:
    """In float64 or int64, whatever the tensor's dtype."""
    if "data" not in tensor:
        return _constant(tensor.get("value", 0), spec)
    data = tensor["data"]
    kind = data["kind"].text()
    if kind == "constant":
        return _constant(data["value"], spec)
    if kind == "linspace":
        ramp = np.linspace(data["start"].number(), data["end"].number(), spec.size)
        return (ramp if _is_float(spec.dtype) else _in_range(data, np.trunc(ramp), spec.dtype)).reshape(spec.shape)
    values = listed_values(data, spec, root)
    if kind == "cycle":
        values = np.resize(values, spec.size)
        if "nanCount" in data and _is_float(spec.dtype):
            start = _count(data.get("nanStart", 0))
            values[start : start + _count(data["nanCount"])] = np.nan
    return values.reshape(spec.shape)


def listed_values(data: Node, spec: Spec, root: Node) -> Array:
    """The list of a `values` or a `cycle`."""
    listed = data["values"]
    if isinstance(listed.value, dict):
        name, fixtures = listed["$ref"].text().removeprefix(_FIXTURES), root.get("fixtureArrays", {})
        if name not in fixtures:
            raise listed.fault(f"there is no {_FIXTURES}{name}. {suggestion(name, fixtures.mapping())}")
        listed = fixtures[name]
    count = len(listed.sequence())
    if count != spec.size and (data["kind"].text() == "values" or count == 0):
        raise data["values"].fault(f"{spec} takes {spec.size} values in one flat list, but there are {count}.")
    return _numbers(listed, listed.sequence(), spec.dtype)


def _constant(value: Node, spec: Spec) -> Array:
    return np.broadcast_to(_numbers(value, [value.value], spec.dtype).reshape(()), spec.shape)


def _numbers(owner: Node, values: list[Any], dtype: str) -> Array:
    convert = float if _is_float(dtype) else _whole
    numbers = []
    for value in values:
        try:
            numbers.append(convert(value))
        except (TypeError, ValueError, OverflowError):
            raise owner.fault(f"{value!r:.40} is not a value of {dtype}.") from None
    return np.array(numbers, np.float64) if _is_float(dtype) else _in_range(owner, np.array(numbers, object), dtype)


def _whole(value: Any) -> int:
    if isinstance(value, float) and not value.is_integer():
        raise ValueError
    return int(value)


def _in_range(owner: Node, values: Array, dtype: str) -> Array:
    low, high = _bounds(dtype)
    outside = values[(values < low) | (values > high)]
    if outside.size:
        raise owner.fault(f"{outside[0]} is not a value of {dtype}.")
    return values.astype(np.int64)


def _random(tensor: Node, spec: Spec, default_seed: int) -> Array:
    dist = tensor.get("dist", "uniform").choice(("normal", "uniform", "empty", "constant"))
    if dist == "empty":
        return np.zeros(spec.shape, spec.dtype)
    generator = np.random.default_rng(_count(tensor.get("seed", default_seed)))
    scale, offset = tensor.get("scale", 1).number(), tensor.get("offset", 0).number()
    if dist == "normal":
        values = generator.standard_normal(spec.size, np.float32) * scale + offset
    else:
        low, high = tensor.get("min", offset - scale).number(), tensor.get("max", offset + scale).number()
        if not _is_float(spec.dtype):  # So that rounding makes both ends as likely as the rest.
            low, high = low - 0.5, high + 0.499
        values = generator.random(spec.size, np.float32) * (high - low) + low
    return values if _is_float(spec.dtype) else np.clip(np.rint(values, dtype=np.float64), *_bounds(spec.dtype))


def _count(node: Node) -> int:
    if not 0 <= node.number() < math.inf or node.number() % 1:
        raise node.fault("expected a whole number that is not negative.")
    return int(node.number())


def _is_float(dtype: str) -> bool:
    return dtype.startswith("float")


def _bounds(dtype: str) -> tuple[int, int]:
    return (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
