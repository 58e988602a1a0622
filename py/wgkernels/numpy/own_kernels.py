"""A kernel from a few lines of WGSL, with no manifest."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from wgkernels.dtypes import plain_form
from wgkernels.errors import CallError
from wgkernels.gpu.launch import Recipe
from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.tensor import storage_of
from wgkernels.graph.builder import Builder
from wgkernels.graph.fusion.elements import stored_type
from wgkernels.graph.model import Results
from wgkernels.numpy.array_class import ArrayLike, ndarray
from wgkernels.numpy.conversion import as_shape, asarray
from wgkernels.numpy.lazy.evaluation import function_for
from wgkernels.numpy.lazy.scalars import encoder
from wgkernels.numpy.operands import runtime_for
from wgkernels.numpy.promotion import DEFAULTS, dtype_name
from wgkernels.plan.device_info import DISPATCH_FOLD_WIDTH, MAX_ELEMENTS, checked_bytes
from wgkernels.plan.dispatch import fold
from wgkernels.plan.model import BoundBuffer, Operand, Plan, PlannedPass, Uniform
from wgkernels.plan.spec import Spec
from wgkernels.steps import Steps, finish
from wgkernels.tracing import Number, ceil_div
from wgkernels.wording import listing

_THREADS = 64
_NAME = re.compile(r"(?!i$|wgkernels_)[A-Za-z]\w*", re.ASCII)


class _Source(NamedTuple):
    name: str
    body: str
    header: str
    are_atomic: bool


class _Call(NamedTuple):
    source: _Source
    inputs: tuple[tuple[str, Spec], ...]
    outputs: tuple[tuple[str, Spec], ...]
    scalars: tuple[tuple[str, str], ...]
    """The names and dtypes of the inputs that are numbers."""
    numbers: tuple[Number, ...] = ()
    """The count of threads, and a word for each scalar."""


class ArrayKernel:
    """Made by `kernel`."""

    def __init__(self, source: _Source, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        self._source, self._inputs, self._outputs = source, inputs, outputs

    def __call__(
        self,
        *inputs: ArrayLike,
        output_shapes: Sequence[Any] | None = None,
        output_dtypes: Sequence[Any] | None = None,
        threads: int | None = None,
    ) -> Any:
        """Queues it, and gives a new array or a tuple of them.

        The outputs start as zeros. They are like the first array by default, which also gives the number of threads.
        """
        name, runtime = self._source.name, runtime_for(None, *inputs)
        if len(inputs) != len(self._inputs):
            raise CallError(f"{name} takes {len(self._inputs)} inputs, {listing(self._inputs)}, but got {len(inputs)}.")
        given = dict(zip(self._inputs, inputs, strict=True))
        given |= {key: value.item() for key, value in given.items() if isinstance(value, np.generic)}
        scalars = {key: DEFAULTS[type(value)] for key, value in given.items() if type(value) in (int, float)}
        arrays = {key: asarray(value, device=runtime.device) for key, value in given.items() if key not in scalars}
        specs = {key: array._type.spec for key, array in arrays.items()}
        outputs = self._output_specs(next(iter(specs.values()), None), output_shapes, output_dtypes)
        count = operator.index([*specs.values(), *outputs.values()][0].size if threads is None else threads)
        if not 0 <= count <= MAX_ELEMENTS:
            raise CallError(f"{name}: threads must be from 0 to {MAX_ELEMENTS:,}, but is {count}.")
        call = _Call(self._source, tuple(specs.items()), tuple(outputs.items()), tuple(scalars.items()))
        numbers = (count, *(encoder(dtype)(given[key])[0] for key, dtype in scalars.items()))

        def build(builder: Builder, traced: list[Number]) -> Steps[Results]:
            yield
            values = [builder.input(*spec) for spec in specs.values()]
            return Results(builder.add(_plan, call._replace(numbers=tuple(traced)), values, [*outputs.values()], name))

        ndarray._evaluate(arrays.values())
        storages = [storage_of(array._tensor(), runtime, name) for array in arrays.values()]
        tensors = finish(function_for(runtime).plan(call, numbers, build)).run(storages)
        results = tuple(ndarray._over(tensor, is_shared=False) for tensor in tensors)
        return results[0] if len(results) == 1 else results

    def _output_specs(self, first: Spec | None, shapes: Any, dtypes: Any) -> dict[str, Spec]:
        name, count = self._source.name, len(self._outputs)
        if first is None and shapes is None:
            raise CallError(f"{name} has no array among its inputs, so give output_shapes.")
        shape, dtype = first or ((), "float32")
        shapes = [shape] * count if shapes is None else shapes
        dtypes = [np.uint32 if self._source.are_atomic else dtype] * count if dtypes is None else dtypes
        if not all(isinstance(each, list | tuple) and len(each) == count for each in (shapes, dtypes)):
            raise CallError(f"{name}: output_shapes and output_dtypes are lists, for {listing(self._outputs)}.")
        specs = [Spec(as_shape(shape), dtype_name(dtype)) for shape, dtype in zip(shapes, dtypes, strict=True)]
        if self._source.are_atomic and any(spec.dtype not in ("int32", "uint32") for spec in specs):
            raise CallError(f"{name}: atomic outputs must be int32 or uint32.")
        return dict(zip(self._outputs, specs, strict=True))


def kernel(
    body: str,
    *,
    inputs: Sequence[str],
    outputs: Sequence[str],
    atomic_outputs: bool | None = None,
    header: str = "",
    name: str = "xp.kernel",
) -> ArrayKernel:
    """The body runs once for each `i`. It sees each array `x` flat, with `x_shape` and `x_size`, and each number.

    `header` declares functions and constants. The outputs are atomic by default if the body calls an atomic function.
    """
    names = [*inputs, *outputs]
    if isinstance(inputs, str) or isinstance(outputs, str) or not outputs or len(set(names)) < len(names):
        raise CallError("inputs and outputs are lists of distinct names, and a kernel needs an output.")
    if bad := [each for each in names if not (isinstance(each, str) and _NAME.fullmatch(each))]:
        raise CallError(f"{bad[0]!r} cannot name an array: use letters, digits and _, and not `i`.")
    are_atomic = bool(re.search(r"\batomic[A-Z]\w*\(", body + header)) if atomic_outputs is None else atomic_outputs
    return ArrayKernel(_Source(name, body, header, are_atomic), list(inputs), list(outputs))


def _plan(runtime: Runtime, call: _Call) -> Recipe:
    def operand(name: str, spec: Spec, zeroed: bool) -> Operand:
        form = plain_form(spec.dtype)
        return Operand(name, spec, form, checked_bytes(spec, form, runtime.info, f"{call.source.name}: {name}"), zeroed)

    inputs, outputs = (
        tuple(operand(*each, role is call.outputs) for each in role) for role in (call.inputs, call.outputs)
    )
    if len(inputs + outputs) > (limit := runtime.info.limits["maxStorageBuffersPerShaderStage"]):
        raise CallError(
            f"{call.source.name} has {len(inputs + outputs)} arrays, but this device binds at most {limit}."
        )
    words = (*call.numbers, *(size for each in inputs + outputs for size in (each.spec.size, *each.spec.shape)))
    buffers = [BoundBuffer(slot, each.nbytes, slot >= len(inputs)) for slot, each in enumerate(inputs + outputs)]
    bindings: tuple[Uniform | BoundBuffer, ...] = (Uniform("I" * len(words), words), *buffers)
    step = PlannedPass("body", _wgsl(call, len(words)), fold(ceil_div(words[0], _THREADS)), bindings)
    return runtime.recipe(Plan("", inputs, outputs, (), (step,) if words[0] else ()), call.source.name)


def _wgsl(call: _Call, word_count: int) -> str:
    """The body comes first, so that the compiler's line numbers are its own."""
    words = (f"wgkernels_words[{place // 4}][{place % 4}]" for place in range(1, word_count))
    variables = [f"var<uniform> wgkernels_words: array<vec4u, {math.ceil(word_count / 4)}>"]
    values = {
        name: (stored_type(dtype), f"bitcast<{stored_type(dtype)}>({next(words)})") for name, dtype in call.scalars
    }
    for place, (name, spec) in enumerate(call.inputs + call.outputs):
        is_output, element = place >= len(call.inputs), stored_type(spec.dtype)
        element = f"atomic<{element}>" if is_output and call.source.are_atomic else element
        variables.append(f"var<storage, {'read_write' if is_output else 'read'}> {name}: array<{element}>")
        values[f"{name}_size"] = "u32", next(words)
        if spec.shape:
            values[f"{name}_shape"] = (
                f"array<u32, {len(spec.shape)}>",
                f"array({', '.join(next(words) for _ in spec.shape)})",
            )
    has_halves = any(spec.dtype == "float16" for _, spec in call.inputs + call.outputs)
    lines = [
        f"{'enable f16; ' if has_halves else ''}fn wgkernels_body(i: u32) {{ {call.source.body}",
        "}",
        call.source.header,
        *(f"@group(0) @binding({binding}) {variable};" for binding, variable in enumerate(variables)),
        *(f"var<private> {name}: {kind};" for name, (kind, _) in values.items()),
        f"@compute @workgroup_size({_THREADS}) fn main(@builtin(global_invocation_id) wgkernels_id: vec3u) {{",
        *(f"  {name} = {value};" for name, (_, value) in values.items()),
        f"  let i = wgkernels_id.y * {DISPATCH_FOLD_WIDTH * _THREADS} + wgkernels_id.x;",
        "  if (i < wgkernels_words[0][0]) { wgkernels_body(i); }",
        "}",
    ]
    return "\n".join(lines)
