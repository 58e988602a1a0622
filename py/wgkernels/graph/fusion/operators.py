"""Describes calls of built-in packages as chains, where they can be part of one."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from functools import lru_cache
from typing import Any

from wgkernels.dtypes import plain_form
from wgkernels.errors import KernelError
from wgkernels.graph.fusion.chain import Chain, Formula, Node
from wgkernels.graph.fusion.libraries import library_for
from wgkernels.graph.fusion.movers import MOVERS
from wgkernels.graph.model import Call, KernelCall
from wgkernels.jinja import Expression
from wgkernels.package import Package, load_builtin
from wgkernels.plan.budget import planning_budget
from wgkernels.plan.device_info import DeviceInfo
from wgkernels.plan.scope import Scope, derives_behind, make_scope, with_workable_derives
from wgkernels.plan.settings import resolve_attributes
from wgkernels.tracing import fingerprint, to_float32

_CONVERSIONS = ("ai.onnx.Cast", "ai.onnx.CastLike")

_expression = lru_cache(maxsize=512)(Expression)


class Translator:
    def __init__(self, info: DeviceInfo) -> None:
        self._info = info
        self._chains: dict[Hashable, Chain | None] = {}

    def chain(self, call: Call) -> Chain | None:
        """Its loads have the places of the call's inputs."""
        described = call.description
        if not isinstance(described, KernelCall) or described.aliases or len(call.outputs) != 1:
            return None
        package = load_builtin(described.op_id)
        if package.op_id not in MOVERS and "elementwise" not in package.onnx:
            return None
        if any(value.buffer.form != plain_form(value.spec.dtype) for value in (*call.inputs, *call.outputs)):
            return None
        key = fingerprint(described)
        if key not in self._chains:
            self._chains[key] = self._translate(package, described)
        return self._chains[key]

    def _translate(self, package: Package, call: KernelCall) -> Chain | None:
        """A call that is wrong in any way stays as it is, and planning it says why."""
        specs = dict(call.inputs + call.outputs)
        lacks_halves = "shader-f16" not in self._info.features
        if any(not spec.size or (spec.dtype == "float16" and lacks_halves) for spec in specs.values()):
            return None
        try:
            with planning_budget(package):
                attrs = resolve_attributes(package, dict(call.attrs), dict(call.inputs))
                scope = make_scope(package, specs, {"attrs": attrs, "args": {}, "tunables": {}}, self._info)
                scope = with_workable_derives(scope, package.derive, derives_behind(package, list(package.when)))
                if not all(clause.evaluate(scope) is True for clause in package.when):
                    return None
        except KernelError:
            return None
        if package.op_id in MOVERS:
            return MOVERS[package.op_id]([spec for _, spec in call.inputs], attrs, call.outputs[0][1])
        return _elementwise(package.onnx["elementwise"], call, scope)


def _elementwise(entry: Mapping[str, Any], call: KernelCall, scope: Scope) -> Chain | None:
    if "when" in entry and not _expression(entry["when"]).evaluate(scope):
        return None
    inputs = {port: Node("load", *spec, detail=place) for place, (port, spec) in enumerate(call.inputs)}
    operands = {name: inputs[port] for name, port in entry["operands"].items() if port in inputs}
    value, parameters = inputs[entry["value"]].dtype, entry.get("parameters", {})
    formula = Formula(
        text=_expression(entry["formula"]).evaluate(scope),
        operands="".join(operands),
        value=value,
        library=library_for(value, call.op_id),
        parameters=tuple((name, to_float32(_expression(text).evaluate(scope))) for name, text in parameters.items()),
        rounds=call.op_id in _CONVERSIONS,
    )
    ((_, (shape, dtype)),) = call.outputs
    return *operands.values(), Node("apply", shape, dtype, tuple(range(len(operands))), formula)
