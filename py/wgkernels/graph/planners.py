"""The planners of the commonest calls: a built-in kernel, and a change of storage form."""

from __future__ import annotations

from typing import NamedTuple

from wgkernels.dtypes import buffer_bytes
from wgkernels.gpu.launch import Recipe
from wgkernels.gpu.runtime import Runtime
from wgkernels.graph.model import KernelCall
from wgkernels.kernel.recipes import make_recipe
from wgkernels.package import load_builtin
from wgkernels.plan import Plan, Request, Spec, utility_passes
from wgkernels.plan.model import Operand


class Conversion(NamedTuple):
    spec: Spec
    source: str
    target: str
    overflow: str | None
    """The fault for a value that does not fit. With none, it saturates."""


def request_for(call: KernelCall) -> Request:
    named = map(dict, (call.inputs, call.attrs, call.args, call.outputs))
    return Request(*named, aliases=call.aliases, constants=call.constants)  # type: ignore[arg-type, misc]


def plan_kernel(runtime: Runtime, call: KernelCall) -> Recipe:
    return make_recipe(runtime, load_builtin(call.op_id), request_for(call))


def plan_conversion(runtime: Runtime, conversion: Conversion) -> Recipe:
    spec, *forms, overflow = conversion
    source, target = (Operand(form, spec, form, buffer_bytes(spec.size, form)) for form in forms)
    passes = (utility_passes.convert(spec.size, source.form, target.form, overflow),) if spec.size else ()
    return runtime.recipe(Plan("", (source,), (target,), (), passes), "wgkernels")
