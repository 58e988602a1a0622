"""Finds or makes a call's launch, and runs it on the call's data."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from wgkernels.errors import CallError
from wgkernels.gpu.compiler import PASSES_PER_WEIGHT
from wgkernels.gpu.family import Family
from wgkernels.gpu.launch import Launch
from wgkernels.gpu.launching import run_launch
from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.storage import Storage
from wgkernels.gpu.tensor import Tensor, stored_as
from wgkernels.kernel.call import Call, Settings
from wgkernels.kernel.choosing import owner_key
from wgkernels.kernel.recipes import make_recipe
from wgkernels.kernel.shortcut import Shortcut
from wgkernels.kernel.varying import split, with_numbers
from wgkernels.package import Package
from wgkernels.tracing import Variation


def run_call(
    runtime: Runtime, call: Call, variant: str | None, tunables: Settings, shortcut: Shortcut | None = None
) -> dict[str, Tensor]:
    key = shortcut.key if shortcut else (call.key(), variant, owner_key(call.package, tunables))
    launch = runtime.launches.get(key) or _new_launch(runtime, call, variant, tunables, shortcut, key)
    storages = _input_storages(runtime, call.package, launch, [call.data.get(name) for name in call.specs])
    if call.targets or call.in_place:
        _place_outputs(runtime, call, launch, storages)
    run_launch(runtime, launch, storages)

    outputs = zip(launch.recipe.outputs, launch.specs, strict=True)
    results = {name: Tensor(runtime, storages[slot], spec, form) for (slot, name, form), spec in outputs}
    for name, target in call.targets.items():
        if target._storage is not results[name]._storage:
            target.write(results[name])
        results[name] = target
    runtime.end_call()
    return results


def find_relative(runtime: Runtime, key: tuple[Any, ...] | None, values: tuple[Any, ...]) -> Launch | None:
    """The launch for a shortcut's arguments, if a recipe that was made for other numbers serves them."""
    if key is None:
        return None
    form, numbers = split(values)
    family = runtime.families.get((key[:2], form))
    launch = family and family.find(numbers)
    return _keep(runtime, key, launch, family) if family and launch else None


def run_again(
    runtime: Runtime, package: Package, launch: Launch, values: tuple[Any, ...]
) -> Tensor | tuple[Tensor, ...]:
    """Runs a launch that a shortcut led to, on the call's arguments."""
    if launch.direct:
        nbytes, kind, spec, form, layout = launch.direct
        bound = [values[place]._storage for place in launch.places]
        bound.append(result := runtime.allocate(nbytes, kind))
        runtime.dispatch(launch.recipe.routine, bound, launch.numbers, launch.load)
        runtime.end_call()
        return Tensor(runtime, result, spec, form, layout)
    storages = _input_storages(runtime, package, launch, [values[place] for place in launch.places])
    run_launch(runtime, launch, storages)
    runtime.end_call()
    outputs = zip(launch.recipe.outputs, launch.specs, strict=True)
    results = [Tensor(runtime, storages[slot], spec, form) for (slot, _, form), spec in outputs]
    return results[0] if len(results) == 1 else tuple(results)


def _new_launch(
    runtime: Runtime, call: Call, variant: str | None, tunables: Settings, shortcut: Shortcut | None, key: Hashable
) -> Launch:
    package = call.package
    if shortcut and shortcut.arguments:
        arguments, name = shortcut.arguments, shortcut.key[:2]
    else:
        arguments = call.arguments()
        names = tuple([argument[:2] for argument in arguments])
        name = (owner_key(package, tunables), variant, names, call.aliases, call.constants)
    form, numbers = split([argument.value for argument in arguments])
    family = runtime.families.get((name, form)) or runtime.families.put((name, form), Family(Variation()))
    launch = family.find(numbers) or family.learn(
        numbers,
        lambda traced: make_recipe(runtime, package, with_numbers(call.request(variant, tunables), arguments, traced)),
    )
    if shortcut:
        data = [(call.data[name], form) for _, name, form in launch.recipe.inputs]
        family.places = shortcut.places
        family.takes_tensors_as_they_are = all(type(value) is Tensor and value._form == form for value, form in data)
    return _keep(runtime, key, launch, family)


def _keep(runtime: Runtime, key: Hashable, launch: Launch, family: Family) -> Launch:
    recipe, launch.places = launch.recipe, family.places
    if recipe.is_direct and family.takes_tensors_as_they_are:
        ((slot, _, form),), (spec,) = recipe.outputs, launch.specs
        nbytes = launch.sizes[slot]
        launch.direct = (nbytes, runtime.pool.kind_for(nbytes), spec, form, (runtime, spec, form, True))
    return runtime.launches.put(key, launch, 1 + len(recipe.routine.passes) // PASSES_PER_WEIGHT)


def _input_storages(runtime: Runtime, package: Package, launch: Launch, data: list[Any]) -> dict[int, Storage]:
    storages: dict[int, Storage] = {}
    for slot, name, form in launch.recipe.inputs:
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


def _place_outputs(runtime: Runtime, call: Call, launch: Launch, storages: dict[int, Storage]) -> None:
    """Adds the outputs that exist already. One whose tensor is in another form is left out, to be converted later."""
    inputs = {name: (slot, form) for slot, name, form in launch.recipe.inputs}
    sources = {output: source for source, output in call.aliases}
    for slot, name, form in launch.recipe.outputs:
        source, target = inputs.get(sources.get(name, name)), call.targets.get(name)
        if source is not None and (source[1], launch.sizes[source[0]]) == (form, launch.sizes[slot]):
            storages[slot] = storages[source[0]]
        elif source is None and target is not None and target._storage is not None and target._form == form:
            storages[slot] = target._storage
            if slot not in launch.recipe.atomic:  # Atomics build on what it holds.
                runtime.forget_contents(target._storage)
