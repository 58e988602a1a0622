"""Records calls, and works out the shapes of their results. Nothing is planned or run yet."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from wgkernels.dtypes import plain_form
from wgkernels.errors import CallError
from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.storage import Storage
from wgkernels.gpu.tensor import Tensor, overflow_message, storage_of, stored_as
from wgkernels.graph.classes import CallClass, Classifier
from wgkernels.graph.fusion.operators import Translator
from wgkernels.graph.model import Buffer, Call, KernelCall, Planner, Value
from wgkernels.graph.planners import Conversion, plan_conversion, plan_kernel, request_for
from wgkernels.kernel.call import Settings
from wgkernels.kernel.host_values import stands_for_int64
from wgkernels.package import Package, load_builtin
from wgkernels.package.model import Port
from wgkernels.plan import Spec
from wgkernels.plan.planner import output_specs
from wgkernels.tracing import Number, examples_in, fingerprint, pinned


class Upload(NamedTuple):
    """A few numbers that follow from the shapes, and that the GPU reads."""

    buffer: Buffer
    numbers: tuple[Number, ...]
    dtype: str


class Builder:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.inputs: list[Buffer] = []
        self.uploads: list[Upload] = []
        self.calls: list[Call] = []
        self.refusals: list[CallClass] = []
        """Calls that were given up. The program serves only the shapes for which they are refused too."""
        self.classifier = Classifier(runtime)
        self.node: tuple[str, str] | None = None
        """The name and the op id of the node that the next calls are for."""
        self._translator = Translator(runtime.info)
        self._described: dict[Hashable, KernelCall] = {}
        self._converted: dict[tuple[Buffer, str, str | None], Buffer] = {}

    def input(self, shape: Sequence[int], dtype: str, form: str | None = None) -> Value:
        """A run is given a storage for each, in this order."""
        self.inputs.append(Buffer(form or plain_form(dtype)))
        return Value(self.inputs[-1], Spec.trusted(tuple(shape), dtype))

    def constant(self, tensor: Tensor) -> Value:
        storage = storage_of(tensor, self.runtime, "the constant")
        return Value(Buffer(tensor._form, lambda: storage), tensor._spec)

    def upload(self, numbers: Sequence[Number], shape: Sequence[int], dtype: str) -> Value:
        spec = Spec.trusted(tuple(map(pinned, shape)), dtype)
        self.uploads.append(Upload(Buffer(plain_form(dtype)), tuple(numbers), dtype))
        return Value(self.uploads[-1].buffer, spec)

    def add(
        self, planner: Planner, description: Any, inputs: Sequence[Value], outputs: Sequence[Spec | Value], op_id: str
    ) -> list[Value]:
        """An output that is given as a value is written in place."""
        results = [each if isinstance(each, Value) else Value(Buffer(plain_form(each.dtype)), each) for each in outputs]
        self.calls.append(Call(planner, description, list(inputs), results, *(self.node or ("", op_id))))
        return results

    def call(
        self,
        op_id: str,
        inputs: Mapping[str, Value],
        attrs: Settings = None,
        args: Settings = None,
        outputs: Mapping[str, Any] | Collection[str] = (),
    ) -> dict[str, Value]:
        """`outputs` lists optional outputs, or maps any to a shape, a `Spec`, a value to write in place, or None."""
        package = load_builtin(op_id)
        values = {name: self._for_port(package, package.inputs[name], value) for name, value in inputs.items()}
        asked = outputs if isinstance(outputs, Mapping) else dict.fromkeys(outputs)
        targets = {name: value for name, value in values.items() if name in package.outputs}
        targets |= {name: value for name, value in asked.items() if isinstance(value, Value)}
        request = KernelCall(
            op_id,
            inputs=tuple([(name, value.spec) for name, value in values.items()]),
            attrs=_frozen(attrs),
            args=_frozen(args),
            outputs=tuple([(name, each.spec if isinstance(each, Value) else each) for name, each in asked.items()]),
            aliases=tuple(
                (source, name)
                for name, target in targets.items()
                for source, value in values.items()
                if source != name and value.buffer is target.buffer
            ),
            constants=tuple([name for name, value in values.items() if value.buffer.is_constant]),
        )
        description = self._with_output_specs(package, request)
        results = {
            name: targets.get(name) or Value(Buffer(package.outputs[name].form(spec.dtype)), spec)
            for name, spec in description.outputs
        }
        self.add(plan_kernel, description, list(values.values()), list(results.values()), op_id)
        return results

    @contextmanager
    def attempt(self, op_id: str) -> Iterator[None]:
        """Plans the block's calls of that kernel at once. If one is refused, the block leaves no call behind."""
        count, converted = len(self.calls), len(self._converted)
        try:
            yield
            for call in self.calls[count:]:
                is_that_kernel = call.planner is plan_kernel and call.description.op_id == op_id
                if is_that_kernel and self._translator.chain(call) is None:  # A chain has passed its checks.
                    self._plan_now(self.classifier.class_of(call))
        except CallError:
            del self.calls[count:]
            while len(self._converted) > converted:
                self._converted.popitem()
            raise

    def _plan_now(self, call_class: CallClass) -> None:
        try:
            if call_class in self.refusals:
                raise CallError("An equal call was refused.")
            call_class.plan(call_class.examples)
        except CallError:
            self.refusals.append(call_class)
            raise

    def _with_output_specs(self, package: Package, request: KernelCall) -> KernelCall:
        key = fingerprint(request)
        if key not in self._described:
            self._described[key] = request._replace(outputs=tuple(output_specs(package, request_for(request)).items()))
        return self._described[key]

    def _for_port(self, package: Package, port: Port, value: Value) -> Value:
        spec, source = value.spec, value.buffer
        if spec.dtype != "float32" and stands_for_int64(package, port, spec.dtype):
            spec = Spec.trusted(spec.shape, "int64")
        held_as = "float32" if source.form == "complex64" else source.form  # A port takes the pairs.
        if (form := port.form(spec.dtype)) == held_as or spec.dtype not in (package.allowed_dtypes(port) or spec):
            return value if spec is value.spec else Value(source, spec)
        key, what = (source, form, port.narrowing), f"{package.op_id}: {port.name}"
        if key not in self._converted:
            if source.is_constant:
                load = partial(_converted_constant, self.runtime, Value(source, spec), form, port.narrowing, what)
                self._converted[key] = Buffer(form, cache(load))
            else:
                conversion = Conversion(spec, source.form, form, overflow_message(form, port.narrowing, what))
                self._converted[key] = Buffer(form)
                self.add(plan_conversion, conversion, [value], [Value(self._converted[key], spec)], "wgkernels")
        return Value(self._converted[key], spec)


def _converted_constant(runtime: Runtime, value: Value, form: str, narrowing: str | None, what: str) -> Storage:
    tensor = Tensor(runtime, value.buffer.storage(), examples_in(value.spec), value.buffer.form)
    return stored_as(tensor, form, narrowing, runtime, what)


def _frozen(settings: Settings) -> tuple[tuple[str, Any], ...]:
    return (
        tuple([(name, _as_tuples(value)) for name, value in settings.items() if value is not None]) if settings else ()
    )


def _as_tuples(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return tuple(map(_as_tuples, value)) if isinstance(value, list | tuple | range) else value
