"""Finds or makes a call's launch, and runs it on the call's data."""

from __future__ import annotations

import warnings
from collections.abc import Hashable

from wgkernels.browser.launch import Launch
from wgkernels.browser.runtime import Runtime
from wgkernels.browser.storage import Storage
from wgkernels.browser.tensor import Tensor, stored_as
from wgkernels.errors import CallError
from wgkernels.jinja import step_budget
from wgkernels.kernel.call import Call, Settings, frozen
from wgkernels.plan.planner import Planner

_CALLERS_FRAME = 4


def run_call(runtime: Runtime, call: Call, variant: str | None, tunables: Settings) -> dict[str, Tensor]:
    owner = owner_key(call, tunables)
    key = (owner, variant, call.key())
    launch = runtime.launches.get(key) or runtime.launches.put(key, _new_launch(runtime, call, variant, tunables))

    inputs: dict[str, Storage] = {}
    for name, _, form, _, _ in launch.plan.inputs:
        data = call.data.get(name)
        if isinstance(data, Tensor) and data._form == form and data._storage is not None:
            inputs[name] = data._storage
        elif data is None:
            raise CallError(f"{call.package.op_id}: {name} is a Spec, which has no data. Only explain takes one.")
        else:
            what = f"{call.package.op_id}: {name}"
            inputs[name] = stored_as(data, form, call.package.inputs[name].narrowing, runtime, what)

    operands, sources = launch.plan.outputs, list(inputs.values())
    targets = [inputs.get(name) or _storage_to_write(call, name, form) for name, _, form, _, _ in operands]
    storages = launch.run(sources, targets)
    results = {}
    for (name, spec, form, _, _), storage in zip(operands, storages, strict=True):
        target = call.targets.get(name)
        results[name] = Tensor(runtime, storage, spec, form) if target is None else target
        if target is not None and target._storage is not storage:
            target.write(Tensor(runtime, storage, spec, form))
    runtime.end_call(sources + storages)
    return results


def owner_key(call: Call, tunables: Settings) -> Hashable:
    """A variant that fails to compile with a caller's tunables is not held against other calls."""
    return (call.package.digest, frozen(tunables)) if tunables else call.package.digest


def _storage_to_write(call: Call, name: str, form: str) -> Storage | None:
    """None where the output needs storage of its own, to be converted afterwards if the caller gave a tensor."""
    target = call.targets.get(name)
    if target is None or target._form != form or target._storage is None:
        return None
    if all(output != name for _, output in call.aliases):
        target._storage.origin = target._storage.buffer.origin  # It is replaced, and a failure that it held with it.
    return target._storage


def _new_launch(runtime: Runtime, call: Call, variant: str | None, tunables: Settings) -> Launch:
    package, owner = call.package, owner_key(call, tunables)
    broken = runtime.broken.get(owner) or {}
    with step_budget():
        planner = Planner(package, call.request(variant, tunables), runtime.info, broken)
        plan = planner.plan()
    for skipped in planner.selection.skipped:
        if (owner, skipped) not in runtime.warned:
            runtime.warned.add((owner, skipped))
            message = f"{package.op_id} runs {plan.variant}, because {skipped} is broken here. {broken[skipped]}"
            warnings.warn(message, RuntimeWarning, stacklevel=_CALLERS_FRAME)
    return Launch(runtime, plan, f"{package.op_id} ({plan.variant})", owner)
