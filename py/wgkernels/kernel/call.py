"""Sorts out what a caller passed: data from settings, and what decides the plan from what does not."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np

from wgkernels.arrays import Array, as_array, dtype_name, is_literal, to_numpy
from wgkernels.browser.runtime import Runtime
from wgkernels.browser.tensor import Tensor, storage_of
from wgkernels.errors import CallError
from wgkernels.package import Package
from wgkernels.plan import Request, Spec
from wgkernels.plan.settings import MAX_SETTING_ITEMS, require_known
from wgkernels.plan.spec import Shape, as_shape

Settings = Mapping[str, Any] | None
Outputs = Mapping[str, Any] | Collection[str] | None

SCALARS = frozenset({int, float, str, bool, type(None)})


class Call:
    """This runs for every call, so it does no more than finding the cached plan takes. Planning checks the rest."""

    __slots__ = ("aliases", "args", "attrs", "constants", "data", "in_place", "outputs", "package", "specs", "targets")

    def __init__(
        self,
        package: Package,
        runtime: Runtime,
        inputs: Mapping[str, Any],
        attrs: Settings,
        args: Settings,
        outputs: Outputs,
    ) -> None:
        self.package = package
        self.attrs = _named(attrs, "attrs") if attrs is not None else {}
        self.args = _named(args, "args") if args is not None else {}
        self.data: dict[str, Any] = {}
        self.specs: dict[str, Spec] = {}
        self.constants: tuple[str, ...] = ()
        self.outputs: dict[str, Spec | Shape | None] = {}
        self.targets: dict[str, Tensor] = {}
        self.aliases: tuple[tuple[str, str], ...] = ()

        on_host = {}
        for name, value in _named(inputs, "inputs").items():
            if isinstance(value, Tensor):
                storage = value._storage
                if storage is None or value._runtime is not runtime or name in package.outputs:
                    what = f"{name} of {package.op_id}"
                    storage = storage_of(value, runtime, what, to_write=name in package.outputs)
                if storage.constant:
                    self.constants += (name,)
                self.data[name] = value
                self.specs[name] = value._spec
            elif value is not None:
                on_host[name] = value
        if on_host:
            self._add_host_values(on_host)
        self.in_place = not package.outputs.keys().isdisjoint(self.data)
        if outputs is not None or self.in_place:
            self._add_outputs(outputs, runtime)

    def key(self) -> Hashable:
        """Everything about the call that its plan depends on."""
        return (
            tuple(self.specs.items()),
            frozen(self.attrs) if self.attrs else (),
            frozen(self.args) if self.args else (),
            tuple(self.outputs.items()) if self.outputs else (),
            self.aliases,
            self.constants,
        )

    def request(self, variant: str | None, tunables: Settings) -> Request:
        tunables = {} if tunables is None else _named(tunables, "tunables")
        return Request(self.specs, self.attrs, self.args, self.outputs, variant, tunables, self.aliases, self.constants)

    def _add_host_values(self, values: dict[str, Any]) -> None:
        package = self.package
        require_known(package, "input", values, package.inputs)
        # Arrays go first, since they settle the dtypes that numbers and lists then take.
        for name in sorted(values, key=lambda name: is_literal(values[name]) and not isinstance(values[name], Spec)):
            value, what = values[name], f"{package.op_id}: {name}"
            if isinstance(value, Spec):
                self.specs[name] = value
            elif name in package.attributes and package.inputs[name].optional:
                self._add_attribute(name, to_numpy(value, what))
            else:
                array = self.data[name] = as_array(value, what, self._dtypes_for(name))
                self.specs[name] = Spec.trusted(array.shape, dtype_name(array.dtype, what))

    def _add_attribute(self, name: str, value: Array) -> None:
        if self.attrs.get(name) is not None:
            raise CallError(f"{self.package.op_id}: {name} is given twice, as an input and as an attribute.")
        # ONNX writes some scalars, such as TopK's K, as tensors of one element.
        is_scalar = value.size == 1 and isinstance(self.package.attributes[name].default, int | float)
        self.attrs = {**self.attrs, name: value.item() if is_scalar else value}

    def _dtypes_for(self, name: str) -> tuple[str, ...] | None:
        ports = self.package.inputs
        if ports[name].dtype in self.package.type_constraints:
            for other, spec in self.specs.items():
                if other in ports and ports[other].dtype == ports[name].dtype:
                    return (spec.dtype,)
        return self.package.allowed_dtypes(ports[name])

    def _add_outputs(self, outputs: Outputs, runtime: Runtime) -> None:
        op_id = self.package.op_id
        if not isinstance(outputs, Mapping):
            outputs = dict.fromkeys(_output_names(outputs, op_id))
        for name, given in outputs.items():
            if isinstance(given, Tensor):
                self.targets[name], self.outputs[name] = given, given._spec
            elif isinstance(given, np.ndarray):
                raise CallError(
                    f"{op_id}: the output {name} cannot be written into an array. Give a Tensor or a shape."
                )
            elif given is None or isinstance(given, Spec):
                self.outputs[name] = given
            else:
                self.outputs[name] = as_shape(given, f"{op_id}: the shape of {name}")
        tensors = {name: value for name, value in self.data.items() if isinstance(value, Tensor)}
        for name in self.package.outputs.keys() & self.data.keys():
            if self.targets.get(name, self.data[name]) is not self.data[name]:
                raise CallError(f"{op_id} updates {name} in place, so it takes no other tensor as that output.")
            if name in tensors:
                self.targets[name] = tensors[name]
        self._find_aliases(tensors, runtime)

    def _find_aliases(self, inputs: Mapping[str, Tensor], runtime: Runtime) -> None:
        op_id = self.package.op_id
        written = {
            name: storage_of(target, runtime, f"{name} of {op_id}", to_write=True)
            for name, target in self.targets.items()
        }
        for name, storage in written.items():
            if twin := next((other for other in written if other != name and written[other].overlaps(storage)), None):
                raise CallError(f"{op_id}: the outputs {name} and {twin} share a buffer, but must be distinct.")
            self.aliases += tuple(
                (source, name)
                for source, tensor in inputs.items()
                if source != name and tensor._storage and tensor._storage.overlaps(storage)
            )


def _named(values: Any, what: str) -> Mapping[str, Any]:
    if type(values) is dict or isinstance(values, Mapping):
        return values
    raise CallError(f"{what} must be a dict from names to values, not a {type(values).__name__}.")


def _output_names(outputs: Any, op_id: str) -> list[str]:
    names = [] if outputs is None else [outputs] if isinstance(outputs, str) else outputs
    if isinstance(names, Collection) and all(isinstance(name, str) for name in names):
        return list(names)
    raise CallError(f"{op_id}: outputs must be a list of names, or a dict from names to shapes or Tensors.")


def frozen(settings: Any) -> Hashable:
    """Settings as a key. What planning would refuse gets a key that matches nothing, so that planning sees it."""
    if type(settings) is not dict and not isinstance(settings, Mapping):
        return object()
    return tuple(
        [(name, value if type(value) in SCALARS else _frozen_value(value)) for name, value in settings.items()]
    )


def _frozen_value(value: Any) -> Hashable:
    if isinstance(value, np.ndarray | np.generic) and value.size <= MAX_SETTING_ITEMS:
        value = value.tolist()
    if isinstance(value, list | tuple | range) and not value[MAX_SETTING_ITEMS:]:
        return tuple([item if type(item) in SCALARS else _frozen_scalar(item) for item in value])
    return _frozen_scalar(value)


def _frozen_scalar(value: Any) -> Hashable:
    if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
        value = value.item()
    return value if isinstance(value, int | float | str | bytes) else object()
