"""Expands the chosen variant into the passes that a call runs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from wgkernels.dtypes import plain_form
from wgkernels.errors import CallError, PackageError
from wgkernels.jinja.limits import spend
from wgkernels.package import Package
from wgkernels.package.model import FAULT_LOG, Pass, Repeat, StorageBinding, UniformBinding, Variant
from wgkernels.plan.budget import STEPS_PER_BINDING, STEPS_PER_PASS, allow_for, spend_on_copy
from wgkernels.plan.device_info import DeviceInfo, checked_bytes, dispatch_limit
from wgkernels.plan.dispatch import count_workgroups, whole_number
from wgkernels.plan.model import EMPTY_BINDING_BYTES, BoundBuffer, FaultLog, Operand, Plan, PlannedPass, Uniform
from wgkernels.plan.scope import Scope, with_derives
from wgkernels.plan.shader import element_type, render, template_scope
from wgkernels.plan.spec import Spec, as_shape
from wgkernels.plan.uniforms import filled_uniform
from wgkernels.plan.workgroup_size import require_workgroup_size

MAX_REPEATS = 65535


class Expansion:
    """Adds passes and intermediates to a plan that so far has only its inputs and outputs."""

    def __init__(
        self, package: Package, variant: Variant, plan: Plan, aliases: Iterable[tuple[str, str]], info: DeviceInfo
    ) -> None:
        self._package = package
        self._variant = variant
        self._plan = plan
        self._info = info
        self._aliases = set(aliases)
        self._operands = list(plan.operands)
        self._port_slots = {operand.name: slot for slot, operand in enumerate(self._operands)}
        self._scratch_slots: dict[str, int] = {}
        self._viewed: set[str] = set()
        """Outputs whose pass was skipped, because they already are their input."""

    def run(self, scope: Scope) -> Plan:
        self._variant_scope = with_derives(scope, self._variant.body.derive)
        # Unrolled first, so that too many passes are refused before any is rendered.
        unrolled = list(self._unroll(self._variant.body.steps, {}))
        if not unrolled:
            raise CallError(f"{self._package.op_id}: every repeat group of {self._variant.id} has a count of 0.")
        allow_for(len(unrolled))
        passes = tuple(filter(None, (self._plan_pass(step, repeat) for step, repeat in unrolled)))
        scratch = tuple(self._operands[len(self._plan.operands) :])
        return self._plan._replace(outputs=self._outputs_after(passes), scratch=scratch, passes=passes)

    def _unroll(self, steps: Iterable[Pass | Repeat], repeat: Scope) -> Iterator[tuple[Pass, Scope]]:
        for step in steps:
            spend(STEPS_PER_PASS)
            if isinstance(step, Pass):
                yield step, repeat
                continue
            spend_on_copy(len(self._variant_scope))
            count = int(whole_number(step.times, self._variant_scope | {"repeat": repeat}, 0, MAX_REPEATS))
            for index in range(count):
                named = {step.index_name: index, f"{step.index_name}_count": count} if step.index_name else {}
                yield from self._unroll(step.steps, repeat | named | {"index": index, "count": count})

    def _outputs_after(self, passes: tuple[PlannedPass, ...]) -> tuple[Operand, ...]:
        """An output whose every pass had nothing to do is zeros, as an empty sum is, and never a buffer's leavings."""
        written = {buffer.slot for step in passes for buffer in step.buffers if buffer.writable}
        bindings = (binding for step in self._variant.body.passes for binding in step.bindings)
        bound = {b.target for b in bindings if isinstance(b, StorageBinding) and b.writable and not b.scratch}
        given = self._viewed.union(operand.name for operand in self._plan.inputs)
        outputs = []
        for slot in range(len(self._plan.inputs), len(self._plan.operands)):
            output = self._operands[slot]
            if output.nbytes and slot not in written and output.name not in given:
                if output.name not in bound:
                    raise CallError(
                        f"{self._package.op_id}: the variant {self._variant.id} never writes {output.name}."
                    )
                output = output._replace(zeroed=True)
            outputs.append(output)
        return tuple(outputs)

    def _plan_pass(self, step: Pass, repeat: Scope) -> PlannedPass | None:
        spend(STEPS_PER_BINDING * (len(step.bindings) + len(step.view_aliases)))
        if step.view_aliases and all(map(self._is_one_view, step.view_aliases)):
            self._viewed.update(output for _, output in step.view_aliases)
            return None
        spend_on_copy(len(self._variant_scope))
        scope = with_derives({**self._variant_scope["dtypes"], **self._variant_scope, "repeat": repeat}, step.derive)
        dispatch = count_workgroups(step.dispatch, scope, dispatch_limit(self._info))
        if 0 in dispatch:
            return None

        self._check_hazards(step, [binding for binding in step.bindings if isinstance(binding, StorageBinding)])
        bindings = tuple(self._bound(binding, scope) for binding in step.bindings)
        forms = {
            binding.name: self._operands[bound.slot].form if isinstance(bound, BoundBuffer) else "int32"
            for binding, bound in zip(step.bindings, bindings, strict=True)
        }
        # A manifest without its templates can still say what it would dispatch.
        has_template = step.shader in self._package.templates
        wgsl = render(self._package, step, template_scope(step, scope, forms)) if has_template else ""
        if step.dispatch.workgroup_size:
            wgsl = require_workgroup_size(wgsl, step.dispatch.workgroup_size, scope)
        return PlannedPass(step.name, wgsl, dispatch, bindings, step.submit_after)

    def _bound(self, binding: StorageBinding | UniformBinding, scope: Scope) -> BoundBuffer | FaultLog | Uniform:
        op_id = self._package.op_id
        if isinstance(binding, UniformBinding):
            return filled_uniform(binding, scope, op_id)
        if binding.scratch and binding.target == FAULT_LOG:
            return FaultLog(tuple(f"{op_id}: {line}" for line in self._variant.body.intermediates[FAULT_LOG].faults))
        slot = self._slot(binding)
        if "atomic" in str(element_type(binding, scope)):
            self._operands[slot] = self._operands[slot]._replace(is_atomic=True)
        return BoundBuffer(slot, self._operands[slot].nbytes or EMPTY_BINDING_BYTES, binding.writable)

    def _is_one_view(self, ports: tuple[str, str]) -> bool:
        if ports not in self._aliases:
            return False
        source, target = (self._operands[self._port_slots[port]] for port in ports)
        return (source.spec.size, source.spec.dtype, source.form) == (target.spec.size, target.spec.dtype, target.form)

    def _check_hazards(self, step: Pass, storage: list[StorageBinding]) -> None:
        targets = [(binding.target, binding.scratch) for binding in storage]
        for binding in storage:
            if binding.writable and targets.count((binding.target, binding.scratch)) > 1:
                raise PackageError(f"{step.where}: {binding.target} is written, so the pass may bind it only once.")
        for source, target in self._aliases:
            if (source, False) in targets and (target, False) in targets:
                raise CallError(f"{self._package.op_id}: {source} and {target} share a buffer, but must be distinct.")

    def _slot(self, binding: StorageBinding) -> int:
        name = binding.target
        if not binding.scratch:
            if name not in self._port_slots:
                raise CallError(f"{self._package.op_id}: the variant {self._variant.id} needs {name}, which is absent.")
            return self._port_slots[name]
        if name not in self._scratch_slots:  # An intermediate that no pass binds is never allocated.
            declared = self._variant.body.intermediates[name]
            what = f"{self._package.op_id}: the intermediate {name} of {self._variant.id}"
            spec = Spec(as_shape(declared.shape.evaluate(self._variant_scope), what), declared.dtype)
            form = plain_form(spec.dtype)
            self._scratch_slots[name] = len(self._operands)
            self._operands.append(
                Operand(name, spec, form, checked_bytes(spec, form, self._info, what), declared.zeroed)
            )
        return self._scratch_slots[name]
