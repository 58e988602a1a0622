"""Steps that are chains for the fuser, and those that are calls of a built-in package."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from wgkernels.dtypes import plain_form
from wgkernels.errors import CallError
from wgkernels.graph.builder import Builder
from wgkernels.graph.fusion.chain import Node
from wgkernels.graph.fusion.planning import plan_chain
from wgkernels.graph.model import Value
from wgkernels.numpy.lazy.model import ArrayType, Emit, Lazy, Role, Step, remembered
from wgkernels.numpy.lazy.recording import record
from wgkernels.plan.device_info import MAX_ELEMENTS, checked_bytes
from wgkernels.tracing import Number

Nodes = Callable[[Sequence[Number]], Iterable[Node]]
"""Gives the nodes that follow a load of each operand, from the step's numbers."""


def loads(operands: Sequence[ArrayType]) -> list[Node]:
    return [Node("load", operand.shape, operand.dtype, detail=place) for place, operand in enumerate(operands)]


def chain_emitter(name: str, type: ArrayType, operands: Sequence[ArrayType], nodes: Nodes) -> Emit:
    """The last node may have axes of length 1 that the type lacks."""

    def emit(builder: Builder, inputs: list[Value], numbers: Sequence[Number]) -> Value:
        return builder.add(plan_chain, (*loads(operands), *nodes(numbers)), inputs, [type.spec], name)[0]

    return emit


def chain_step(
    name: str, type: ArrayType, operands: Sequence[ArrayType], nodes: Nodes, role: Role, **options: Any
) -> Step:
    return Step(type, operands, chain_emitter(name, type, operands, nodes), role, **options)


def require_indexable(size: int) -> None:
    """A larger array can be part of an expression, as long as nothing numbers its elements."""
    if size > MAX_ELEMENTS:
        raise CallError(f"{size:,} elements are too many for 32-bit indices: the limit is {MAX_ELEMENTS:,}.")


def require_room(type: ArrayType) -> None:
    """Or the error would come from whichever later statement has it computed."""
    checked_bytes(type.spec, plain_form(type.dtype), type.runtime.info, "The array")


def alias(lazy: Lazy, type: ArrayType) -> Lazy:
    """The same bytes as another type."""
    if lazy.step.role == "alias":
        (lazy,) = lazy.operands
    return lazy if lazy.type is type else record(_alias_step(lazy.type, type), (lazy,))


def reshaped(lazy: Lazy, shape: tuple[int, ...]) -> Lazy:
    return alias(lazy, lazy.type.with_shape(shape))


@remembered
def _alias_step(source: ArrayType, type: ArrayType) -> Step:
    if [size for size in source.shape if size != 1] != [size for size in type.shape if size != 1]:
        require_indexable(type.size)
    return Step(type, [source], lambda _, inputs, __: Value(inputs[0].buffer, type.spec), "alias", is_elementwise=True)


def call_package(op_id: str, inputs: dict[str, Lazy], output: str, type: ArrayType, **settings: object) -> Lazy:
    """No input may be empty. Each setting is an attribute, or an argument if its name starts with `arg_`."""
    ports = tuple((port, lazy.type) for port, lazy in inputs.items())
    return record(_package_step(op_id, ports, output, type, tuple(settings.items())), tuple(inputs.values()))


@remembered
def _package_step(
    op_id: str,
    ports: tuple[tuple[str, ArrayType], ...],
    output: str,
    type: ArrayType,
    settings: tuple[tuple[str, object], ...],
) -> Step:
    operands = dict(ports)
    for each in (*operands.values(), type):
        require_room(each)
    attrs = {name: value for name, value in settings if not name.startswith("arg_")}
    args = {name.removeprefix("arg_"): value for name, value in settings if name.startswith("arg_")}

    def emit(builder: Builder, inputs: list[Value], _numbers: Sequence[Number]) -> Value:
        return builder.call(op_id, dict(zip(operands, inputs, strict=True)), attrs, args, [output])[output]

    return Step(type, list(operands.values()), emit, "stored")
