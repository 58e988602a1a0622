"""Checks a node against its kernel's manifest, as far as that needs no shape."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from functools import cache

from wgkernels.dtypes import DTYPES
from wgkernels.errors import CallError
from wgkernels.onnx.model.graph import Node
from wgkernels.onnx.nodes.rules import VARIADIC
from wgkernels.package import Package, load_builtin
from wgkernels.package.formula import Formula, FormulaError
from wgkernels.plan.reasons import Message, why_not
from wgkernels.plan.settings import resolve_attributes

_SPLIT = "ai.onnx.Split"
_SETTING = re.compile(r"\b(present|attrs)\.(\w+)")
_OTHER_MEMBER = re.compile(r"\b(shapes|ranks|dtypes|tensorDtypes|logicalDtypes|device|args)\.")


def faults_in_inputs(node: Node, dtypes: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each with the name of the value."""
    package = load_builtin(node.op_id)
    for name, port in zip(node.inputs, package.inputs.values(), strict=False):
        dtype, allowed = dtypes.get(name), package.allowed_dtypes(port) or DTYPES
        if dtype in DTYPES and port.name not in package.attributes and dtype not in allowed:
            yield f"{node.op_id} with {dtype} as its input {port.name}", name
    if node.op_id not in VARIADIC:
        for number, name in enumerate(node.inputs, 1):
            if name and number > len(package.inputs):
                yield f"{node.op_id} with an input number {number}", name


class Forms:
    """Nodes that differ only in their values are checked once."""

    def __init__(self) -> None:
        self._faults: dict[Hashable, list[str]] = {}

    def faults(self, node: Node) -> list[str]:
        form = node.op_id, repr(node.attrs), tuple(map(bool, node.inputs)), tuple(map(bool, node.outputs))
        if form not in self._faults:
            package = load_builtin(node.op_id)
            faults = [*_in_ports(node, package), *_in_attributes(node, package)] or _broken_conditions(node, package)
            self._faults[form] = [f"{node.op_id} {fault}" for fault in faults]
        return self._faults[form]


def _given(node: Node, package: Package) -> set[str]:
    return {port for port, name in zip(package.inputs, node.inputs, strict=False) if name}


def _in_ports(node: Node, package: Package) -> Iterator[str]:
    if any(node.outputs[len(package.outputs) :]) and node.op_id != _SPLIT:
        yield f"with {len(node.outputs)} outputs"
    required = [name for name, port in package.inputs.items() if not port.optional and name not in package.attributes]
    for name in required[: 1 if node.op_id in VARIADIC else None]:
        if name not in _given(node, package):
            yield f"without its input {name}"


def _in_attributes(node: Node, package: Package) -> Iterator[str]:
    for name, value in node.attrs.items():
        if name not in package.attributes:
            yield f"with the attribute {name}"
        elif value is None:
            yield f"with this kind of value as its attribute {name}"
        else:
            try:
                resolve_attributes(package._replace(attributes={name: package.attributes[name]}), {name: value}, ())
            except CallError:
                yield f"with {name} = {value!r:.80}"
    # A session counts the runs of a random operator.
    supplied = {"counter", *node.attrs, *_given(node, package)}
    for name, attribute in package.attributes.items():
        if attribute.required and name not in supplied:
            yield f"without its {'input' if name in package.inputs else 'attribute'} {name}"


def _broken_conditions(node: Node, package: Package) -> Iterator[str]:
    if not (conditions := _conditions_on_settings(node.op_id)):
        return
    given = _given(node, package)
    own = {name: each for name, each in package.attributes.items() if name in node.attrs or not each.required}
    attrs = resolve_attributes(package._replace(attributes=own), node.attrs, ())
    scope = {"attrs": attrs, "present": {name: name in given for name in package.inputs}, "shapes": {}}
    for condition in conditions:
        with suppress(FormulaError):
            if condition.evaluate(scope) is not True and isinstance(
                reason := why_not(condition, scope, package), Message
            ):
                yield f"in a form that it does not take: {reason}"


@cache
def _conditions_on_settings(op_id: str) -> list[Formula]:
    """Those that read only attributes and which tensors are given. The others are left unparsed, as that is slow."""
    package = load_builtin(op_id)
    settled = {("present", name) for name in package.inputs.keys() - package.attributes.keys()}
    settled |= {("attrs", name) for name in package.attributes.keys() - package.inputs.keys()}
    conditions = []
    for condition in package.when if op_id not in VARIADIC and op_id != _SPLIT else ():
        text = str(condition.node.value)
        read = set(_SETTING.findall(text))
        if read and read <= settled and not _OTHER_MEMBER.search(text) and condition.names <= {"present", "attrs"}:
            conditions.append(condition)
    return conditions
