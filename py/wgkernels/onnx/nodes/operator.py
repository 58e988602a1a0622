"""Calls a built-in kernel as an ONNX node would: with inputs and outputs by position."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from wgkernels.errors import CallError
from wgkernels.graph.builder import Builder
from wgkernels.graph.model import Value
from wgkernels.onnx.model.graph import Values
from wgkernels.package import Package, builtin_ids, load_builtin


@cache
def kernel_ids() -> frozenset[str]:
    return frozenset(builtin_ids())


def host_inputs(package: Package) -> set[int]:
    """The positions of the inputs that are also attributes: their values decide a shape, or the code."""
    return {index for index, name in enumerate(package.inputs) if name in package.attributes}


class Operator:
    def __init__(self, op_id: str, builder: Builder) -> None:
        self.package = load_builtin(op_id)
        self.builder = builder

    def other(self, op_id: str) -> Operator:
        return Operator(op_id, self.builder)

    def __call__(
        self,
        inputs: Values,
        attrs: dict[str, Any],
        wanted: Sequence[object] = (True,),
        args: dict[str, Any] | None = None,
    ) -> Values:
        """Gives the outputs at the positions where `wanted` is true, and None at the others."""
        package = self.package
        names = [name if is_wanted else "" for name, is_wanted in zip(package.outputs, wanted, strict=False)]
        tensors = {}
        for name, value in zip(package.inputs, inputs, strict=False):
            if isinstance(value, Value):
                tensors[name] = value
            elif value is not None:
                if attrs.get(name) is not None:
                    raise CallError(f"{package.op_id}: {name} is given twice, as an input and as an attribute.")
                attrs = attrs | {name: value.tolist()}
        results = self.builder.call(package.op_id, tensors, attrs, args, list(filter(None, names)))
        if package.op_id in _KEEPS_ORDER and len(results) == 1:
            ((name, result),) = results.items()
            results[name] = _unless_a_copy(result, list(tensors.values()), _KEEPS_ORDER[package.op_id], attrs)
        return [results.get(name) for name in names]


def _unless_a_copy(
    result: Value, inputs: list[Value], keeps_order: Callable[..., bool], attrs: dict[str, Any]
) -> Value:
    """For some shapes an operator moves nothing. A reshape then stands for it, and its call is left unread."""
    for data in inputs:
        if data.spec.dtype == result.spec.dtype and data.size == result.size and keeps_order(data.shape, attrs):
            return Value(data.buffer, result.spec)
    return result


def _moves_only_ones(shape: Sequence[int], attrs: dict[str, Any]) -> bool:
    axes = [axis % len(shape) for axis in attrs.get("perm") or range(len(shape))[::-1] if shape[axis] != 1]
    return axes == sorted(axes)


def _goes_forwards(_shape: Sequence[int], attrs: dict[str, Any]) -> bool:
    steps = attrs.get("steps", [])
    return all(step > 0 for step in (steps if isinstance(steps, list) else [steps]))


_KEEPS_ORDER: dict[str, Callable[..., bool]] = {
    **dict.fromkeys(["ai.onnx.Concat", "ai.onnx.Expand", "ai.onnx.Tile"], lambda *_: True),
    "ai.onnx.Cast": lambda _, attrs: not attrs.get("bits"),
    "ai.onnx.Slice": _goes_forwards,
    "ai.onnx.Transpose": _moves_only_ones,
}
