"""Finds or makes a call's launch, and runs it on the call's data."""

from __future__ import annotations

import warnings
from collections.abc import Hashable
from typing import Any

from wgkernels.errors import CallError
from wgkernels.gpu.launch import Launch
from wgkernels.gpu.launching import run_launch
from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.storage import Storage
from wgkernels.gpu.tensor import Tensor, find_layout, stored_as
from wgkernels.kernel.call import Call, Settings
from wgkernels.kernel.choosing import choose, owner_key
from wgkernels.kernel.shortcut import Shortcut
from wgkernels.package import Package
from wgkernels.plan import Plan, make_plan

_CALLERS_FRAME = 4
# A launch weighs 1 in the cache, and 1 more for this many passes.
_PASSES_PER_WEIGHT = 64


def run_call(
    runtime: Runtime, call: Call, variant: str | None, tunables: Settings, shortcut: Shortcut | None = None
) -> dict[str, Tensor]:
    key = shortcut.key if shortcut else (call.key(), variant, owner_key(call.package, tunables))
    launch = runtime.launches.get(key) or _new_launch(runtime, call, variant, tunables, key)
    data: list[Any] = [call.data.get(name) for name in call.specs]
    if shortcut:
        launch.places = shortcut.places
    storages = _input_storages(runtime, call.package, launch, data)
    if call.targets or call.in_place:
        _place_outputs(runtime, call, launch.plan, storages)
    run_launch(runtime, launch, storages)

    results = {name: Tensor(runtime, storages[slot], spec, form) for slot, name, spec, form in launch.outputs}
    for name, target in call.targets.items():
        if target._storage is not results[name]._storage:
            target.write(results[name])
        results[name] = target
    if shortcut and all(type(data[slot]) is Tensor and data[slot]._form == form for slot, _, form in launch.inputs):
        launch.direct = launch.as_direct(*map(find_layout, results.values())) if len(results) == 1 else None
    runtime.end_call()
    return results


def run_again(
    runtime: Runtime, package: Package, launch: Launch, values: tuple[Any, ...]
) -> Tensor | tuple[Tensor, ...]:
    """Runs a launch that a shortcut led to, on the call's arguments."""
    if direct := launch.direct:
        bound = [values[place]._storage for place in launch.places]
        bound.append(result := runtime.allocate(direct.nbytes, direct.kind))
        runtime.dispatch(direct.program, bound)
        runtime.end_call()
        return Tensor(runtime, result, direct.spec, direct.form, direct.layout)
    storages = _input_storages(runtime, package, launch, [values[place] for place in launch.places])
    run_launch(runtime, launch, storages)
    runtime.end_call()
    results = [Tensor(runtime, storages[slot], spec, form) for slot, _, spec, form in launch.outputs]
    return results[0] if len(results) == 1 else tuple(results)


def _input_storages(runtime: Runtime, package: Package, launch: Launch, data: list[Any]) -> dict[int, Storage]:
    storages: dict[int, Storage] = {}
    for slot, name, form in launch.inputs:
        value = data[slot]
        if type(value) is Tensor and value._form == form and value._storage is not None:
            storages[slot] = value._storage
        else:
            storages[slot] = _upload_or_convert(runtime, package, name, value, form)
    return storages


def _upload_or_convert(runtime: Runtime, package: Package, name: str, value: Any, form: str) -> Storage:
    what = f"{package.op_id}: {name}"
    if value is None:
        raise CallError(f"{what} is a Spec, which has no data. Only explain takes one.")
    storage = stored_as(value, form, package.inputs[name].narrowing, runtime, what)
    return runtime.copy(storage) if storage.constant and name in package.outputs else storage


def _place_outputs(runtime: Runtime, call: Call, plan: Plan, storages: dict[int, Storage]) -> None:
    """Adds the outputs that exist already. One whose tensor is in another form is left out, to be converted later."""
    input_slots = {operand.name: slot for slot, operand in enumerate(plan.inputs)}
    sources = {output: source for source, output in call.aliases}
    for slot, output in enumerate(plan.outputs, len(plan.inputs)):
        source, target = input_slots.get(sources.get(output.name, output.name)), call.targets.get(output.name)
        if source is not None and (plan.inputs[source].form, plan.inputs[source].nbytes) == (
            output.form,
            output.nbytes,
        ):
            storages[slot] = storages[source]
        elif source is None and target is not None and target._storage is not None and target._form == output.form:
            storages[slot] = target._storage
            runtime.forget_contents(target._storage)


def _new_launch(runtime: Runtime, call: Call, variant: str | None, tunables: Settings, key: Hashable) -> Launch:
    package = call.package
    plan, owner = choose(runtime, package, call.request(variant, tunables), make_plan)
    broken = runtime.broken.get(owner) or {}
    for skipped in plan.skipped:
        if not runtime.warned.get((owner, skipped)):
            runtime.warned.put((owner, skipped), True)
            message = f"{package.op_id} runs {plan.variant}, because {skipped} is broken here. {broken[skipped]}"
            warnings.warn(message, RuntimeWarning, stacklevel=_CALLERS_FRAME)
    launch = Launch(
        runtime.compiler, runtime.pool, plan, f"{package.op_id} ({plan.variant})", owner, clears=not package.is_builtin
    )
    return runtime.launches.put(key, launch, 1 + len(plan.passes) // _PASSES_PER_WEIGHT)
