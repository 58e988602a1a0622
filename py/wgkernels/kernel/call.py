"""Sorts out what a caller passed: data from settings, and what decides the plan from what does not."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np

from wgkernels.arrays import dtype_name, from_javascript, is_literal, to_numpy
from wgkernels.errors import CallError
from wgkernels.gpu.lazy_array import LazyArray, as_tensor
from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.tensor import Tensor, storage_of, stored_as
from wgkernels.kernel.host_values import WORDS, implied_dtype_code, stands_for_int64, typed_arrays
from wgkernels.kernel.varying import Argument
from wgkernels.package import Package
from wgkernels.package.model import Port
from wgkernels.plan import Request, Spec
from wgkernels.plan.settings import MAX_SETTING_ITEMS, SETTING_DEPTH, require_known
from wgkernels.plan.spec import Shape, as_shape
from wgkernels.wording import listing

Settings = Mapping[str, Any] | None
Outputs = Mapping[str, Any] | Collection[str] | None

# Not bool, since True equals 1 but may be refused where 1 is not.
_OWN_KEYS = frozenset({int, float, str, bytes, type(None)})


class Call:
    """This runs for every call, so it does no more than finding the cached plan takes. Planning checks the rest."""

    __slots__ = (
        *("aliases", "args", "attrs", "constants", "data", "in_place", "narrowed"),
        *("outputs", "package", "specs", "targets"),
    )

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
        self.outputs: dict[str, Spec | Shape | str | None] = {}
        self.narrowed: tuple[tuple[str, Tensor | str], ...] = ()
        """The int64 outputs that are wanted in 32 bits, each with its dtype or the tensor to write."""
        self.targets: dict[str, Tensor] = {}
        self.aliases: tuple[tuple[str, str], ...] = ()

        on_host = {}
        for name, value in _named(inputs, "inputs").items():
            if isinstance(value, LazyArray):
                value = value._tensor(to_write=name in package.outputs)
            if isinstance(value, Tensor):
                storage = value._storage
                if storage is None or value._runtime is not runtime or name in package.outputs:
                    what = f"{name} of {package.op_id}"
                    storage = storage_of(value, runtime, what, to_write=name in package.outputs)
                if storage.constant:
                    self.constants += (name,)
                if value._spec.dtype in WORDS and self._takes_as_int64(package.inputs, name, value._spec.dtype):
                    value = _as_int64(value)
                self.data[name] = value
                self.specs[name] = value._spec
            elif value is not None:
                on_host[name] = value
        if on_host:
            self._add_host_values(on_host)
        self.in_place = not package.outputs.keys().isdisjoint(self.data)
        if outputs is not None or self.in_place:
            self._add_outputs(outputs, runtime)
        if "dtype" in package.attributes and (code := implied_dtype_code(package, self.attrs, self.outputs)):
            self.attrs = {**self.attrs, "dtype": code}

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

    def arguments(self) -> list[Argument]:
        fields = {"inputs": self.specs.items(), "attrs": frozen(self.attrs), "args": frozen(self.args)}
        named: dict[str, Any] = fields | {"outputs": self.outputs.items()}
        return [Argument(field, name, value) for field, items in named.items() for name, value in items]

    def request(self, variant: str | None, tunables: Settings) -> Request:
        tunables = {} if tunables is None else _named(tunables, "tunables")
        return Request(self.specs, self.attrs, self.args, self.outputs, variant, tunables, self.aliases, self.constants)

    def as_asked(self, results: dict[str, Tensor], runtime: Runtime) -> dict[str, Tensor]:
        """The results, with those in `narrowed` in 32 bits."""
        for name, wanted in self.narrowed:
            if isinstance(wanted, str):
                storage = stored_as(results[name], wanted, "checked", runtime, f"{self.package.op_id}: {name}")
                wanted = Tensor(runtime, storage, Spec.trusted(results[name].shape, wanted), wanted)
                runtime.end_call()
            results[name] = wanted
        return results

    def _takes_as_int64(self, ports: Mapping[str, Port], name: str, dtype: str) -> bool:
        return name in ports and stands_for_int64(self.package, ports[name], dtype)

    def _add_host_values(self, values: dict[str, Any]) -> None:
        package, data = self.package, {}
        require_known(package, "input", values, package.inputs)
        for name, given in values.items():
            value = from_javascript(given)
            if isinstance(value, Spec):
                is_int64 = self._takes_as_int64(package.inputs, name, value.dtype)
                self.specs[name] = Spec.trusted(value.shape, "int64") if is_int64 else value
            elif name in package.attributes and package.inputs[name].optional:
                self._add_attribute(name, value if is_literal(value) else to_numpy(value, f"{package.op_id}: {name}"))
            else:
                if isinstance(value, list | tuple) and value and isinstance(value[0], Tensor | LazyArray | np.ndarray):
                    self._refuse_bundle(name, value[0], values)
                data[name] = value
        if data:
            for name, array in typed_arrays(package, data, self.specs, self.attrs).items():
                self.data[name] = array
                self.specs[name] = Spec.trusted(array.shape, dtype_name(array.dtype, name))

    def _add_attribute(self, name: str, value: Any) -> None:
        if self.attrs.get(name) is not None:
            raise CallError(f"{self.package.op_id}: {name} is given twice, as an input and as an attribute.")
        self.attrs = {**self.attrs, name: value}

    def _refuse_bundle(self, name: str, first: object, on_host: Collection[str]) -> None:
        """NumPy's concatenate takes its arrays in one list. A list of rows, though, is one input."""
        ports = self.package.inputs
        missing = [port for port in ports if not (ports[port].optional or port in on_host or port in self.specs)]
        if missing or not isinstance(first, np.ndarray):
            raise CallError(
                f"{self.package.op_id}: {name} is a list of {'Tensors' if isinstance(first, Tensor) else 'arrays'}, "
                f"but an input takes one. Pass them one by one, as in kernel(*items): the inputs are {listing(ports)}."
            )

    def _add_output(self, name: str, given: Any) -> None:
        what, given = f"{self.package.op_id}: the output {name}", as_tensor(given, to_write=True)
        if isinstance(given, Tensor):
            if self._takes_as_int64(self.package.outputs, name, given._spec.dtype):
                self.narrowed += ((name, given),)
                given = _as_int64(given)
            self.targets[name], self.outputs[name] = given, given._spec
            return
        if isinstance(given, np.ndarray):
            raise CallError(f"{what} cannot be written into an array. Give a Tensor or a shape.")
        shape, dtype = _shape_and_dtype(given, what)
        shape = None if shape is None else as_shape(shape, f"{self.package.op_id}: the shape of {name}")
        dtype = None if dtype is None else dtype_name(dtype, what)
        if dtype and self._takes_as_int64(self.package.outputs, name, dtype):
            self.narrowed += ((name, dtype),)
            dtype = "int64"
        self.outputs[name] = dtype if shape is None else shape if dtype is None else Spec.trusted(shape, dtype)

    def _add_outputs(self, outputs: Outputs, runtime: Runtime) -> None:
        op_id = self.package.op_id
        if not isinstance(outputs, Mapping):
            outputs = dict.fromkeys(_output_names(outputs, op_id))
        for name, given in outputs.items():
            if given is None:
                self.outputs[name] = None
            else:
                self._add_output(name, given)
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


def _shape_and_dtype(given: Any, what: str) -> tuple[Any, Any]:
    if isinstance(given, Mapping):
        if not given.keys() <= {"shape", "dtype"}:
            raise CallError(f"{what} may have a shape and a dtype, but has {listing(map(repr, given))}.")
        return given.get("shape"), given.get("dtype")
    return given if isinstance(given, Spec) else (None, given) if isinstance(given, str) else (given, None)


def _as_int64(tensor: Tensor) -> Tensor:
    """The same memory, as int64 that is held in 32 bits."""
    storage = storage_of(tensor, tensor._runtime, "the tensor")
    return Tensor(tensor._runtime, storage, Spec.trusted(tensor.shape, "int64"), tensor._form)


def frozen(settings: Any, depth: int = 0) -> Hashable:
    """Settings as a key. What planning would refuse gets a key that matches nothing, so that planning sees it."""
    if type(settings) is not dict and not isinstance(settings, Mapping):
        return object()
    return tuple(
        [(name, value if type(value) in _OWN_KEYS else _frozen_value(value, depth)) for name, value in settings.items()]
    )


def _frozen_value(value: Any, depth: int) -> Hashable:
    if isinstance(value, np.ndarray | np.generic) and value.size <= MAX_SETTING_ITEMS:
        value = value.tolist()
    if type(value) is bool:
        return bool, value
    if depth < SETTING_DEPTH:
        if isinstance(value, list | tuple | range) and not value[MAX_SETTING_ITEMS:]:
            return tuple([item if type(item) in _OWN_KEYS else _frozen_value(item, depth + 1) for item in value])
        if isinstance(value, Mapping):
            return dict, frozen(value, depth + 1)
    return value if isinstance(value, int | float | str | bytes) else object()
