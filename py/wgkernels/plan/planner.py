"""The steps from a request to a plan."""

from __future__ import annotations

from collections.abc import Mapping

from wgkernels.errors import CallError, PackageError
from wgkernels.package import Package
from wgkernels.package.formula import FormulaError
from wgkernels.package.model import Port, Variant
from wgkernels.plan import settings
from wgkernels.plan.budget import planning_budget
from wgkernels.plan.device_info import DeviceInfo, checked_bytes
from wgkernels.plan.expansion import Expansion
from wgkernels.plan.model import Operand, Plan, Request
from wgkernels.plan.outputs import infer_outputs
from wgkernels.plan.reasons import blame
from wgkernels.plan.reuse import mark_work_done_once
from wgkernels.plan.scope import Scope, make_scope, with_derives
from wgkernels.plan.selection import Selection
from wgkernels.plan.spec import Spec


def make_plan(package: Package, request: Request, info: DeviceInfo, broken: Mapping[str, str] | None = None) -> Plan:
    """`broken` holds the variants that failed to compile, with the cause."""
    with planning_budget(package):
        return Planner(package, request, info, broken or {}).plan()


def output_specs(package: Package, request: Request) -> dict[str, Spec]:
    """They are the same for every variant and device, so they are known before there is a plan."""
    with planning_budget(package):
        return infer_outputs(package, request, resolve_settings(package, request, {}))


def resolve_settings(package: Package, request: Request, tunables: Scope) -> Scope:
    _check_port_names(package, request)
    return {
        "attrs": settings.resolve_attributes(package, request.attrs, request.inputs),
        "args": settings.resolve_args(package, request.args),
        "tunables": {**package.tunables, **tunables},
    }


class Planner:
    """Checks a request on construction. It must be used within `planning_budget`."""

    def __init__(self, package: Package, request: Request, info: DeviceInfo, broken: Mapping[str, str]) -> None:
        self._package, self._request, self._info = package, request, info
        self._tunables = settings.resolve_tunables(package, request.tunables)
        values = resolve_settings(package, request, self._tunables)
        outputs = infer_outputs(package, request, values)
        self._inputs = self._operands(request.inputs, package.inputs)
        self._outputs = self._operands(outputs, package.outputs)
        for operand in self._inputs:
            if operand.name in outputs and operand not in self._outputs:
                raise PackageError(f"{package.op_id}: {operand.name} is updated in place, but its two ports differ.")

        scope = make_scope(package, {**request.inputs, **outputs}, values, info)
        try:
            self._scope = with_derives(scope, package.derive)
        except FormulaError as error:
            raise blame(package, request.inputs, scope, str(error)) from None
        self.selection = Selection(package, self._scope, info, broken if request.variant is None else {})

    def plan(self) -> Plan:
        variant = self.selection.choose(self._request.variant, self._request.inputs)
        self._check_aliases(variant)
        skipped = tuple(other.id for other in self.selection.skipped if other is not variant)
        plan = Plan(variant.id, self._inputs, self._outputs, (), (), skipped)
        if not any(output.nbytes for output in self._outputs):
            return plan
        scope = self._scope | {"tunables": {**self._package.tunables, **variant.tunables, **self._tunables}}
        plan = Expansion(self._package, variant, plan, self._request.aliases, self._info).run(scope)
        return mark_work_done_once(plan, self._request.constants)

    def _operands(self, specs: Mapping[str, Spec], ports: Mapping[str, Port]) -> tuple[Operand, ...]:
        operands = []
        for name, spec in specs.items():
            form = ports[name].form(spec.dtype)
            nbytes = checked_bytes(spec, form, self._info, f"{self._package.op_id}: {name}")
            operands.append(Operand(name, spec, form, nbytes))
        return tuple(operands)

    def _check_aliases(self, variant: Variant) -> None:
        allowed = {alias for step in variant.body.passes for alias in step.view_aliases}
        for source, target in self._request.aliases:
            if (source, target) not in allowed:
                raise CallError(
                    f"{self._package.op_id}: the output {target} shares its buffer with the input {source}, "
                    "which this kernel does not allow. Give another tensor, or none."
                )


def _check_port_names(package: Package, request: Request) -> None:
    settings.require_known(package, "input", request.inputs, package.inputs)
    settings.require_known(package, "output", request.outputs, package.outputs)
    for name, port in package.inputs.items():
        if not port.optional and name not in request.inputs:
            raise CallError(f"{package.op_id}: the input {name} is required.")
