"""Records formulas of broadcast operands, some of which may be Python's numbers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from wgkernels.graph.fusion.chain import Formula, Node, Requirement
from wgkernels.numpy.lazy.chains import chain_step, require_indexable
from wgkernels.numpy.lazy.formulas import conversions, formula
from wgkernels.numpy.lazy.model import ArrayType, Lazy, Role, Step, remembered
from wgkernels.numpy.lazy.recording import record
from wgkernels.numpy.lazy.scalars import Words, encoder, word_count
from wgkernels.tracing import Number

Scalar = bool | int | float | complex
Operand = Lazy | Scalar
Given = str | type
"""An array's dtype, or a number's type."""


class Loop(NamedTuple):
    formula: Formula
    operands: tuple[str, ...]
    """The dtypes to which they are converted first."""
    result: str

    def resolve(self, _given: Sequence[Given]) -> Loop:
        return self


class Operation(Protocol):
    def resolve(self, given: Sequence[Given], /) -> Loop: ...


def loop(text: str, operands: Sequence[str], result: str, requirement: Requirement | None = None) -> Loop:
    """An operation with one signature. Its library is that of the first operand."""
    return Loop(formula(text, len(operands), operands[0], requirement), tuple(operands), result)


def apply(operation: Operation, *operands: Operand) -> Lazy:
    """At least one operand is an array."""
    step, encoders = elementwise_step(
        operation, *[each.type if type(each) is Lazy else type(each) for each in operands]
    )
    if not encoders:
        return record(step, operands)  # type: ignore[arg-type]
    words: Words = ()
    for place, encode in encoders:
        words += encode(operands[place])
    return record(step, tuple([each for each in operands if type(each) is Lazy]), words)


@remembered
def elementwise_step(
    operation: Operation, *operands: ArrayType | type
) -> tuple[Step, list[tuple[int, Callable[[Any], Words]]]]:
    """With the place of each number, and what turns it into the step's."""
    arrays = [each for each in operands if isinstance(each, ArrayType)]
    resolved = operation.resolve([each.dtype if isinstance(each, ArrayType) else each for each in operands])
    scalars = {place: resolved.operands[place] for place, each in enumerate(operands) if isinstance(each, type)}
    result = arrays[0].with_shape(broadcast_shapes(*(each.shape for each in arrays))).with_dtype(resolved.result)

    def nodes(numbers: Sequence[Number]) -> list[Node]:
        made: list[Node] = []
        sources, loaded = [], iter(range(len(arrays)))
        for place, dtype in enumerate(resolved.operands):
            if place in scalars:
                words, numbers = numbers[: word_count(dtype)], numbers[word_count(dtype) :]
                added, source = [Node("fill", (), dtype, detail=tuple(words))], 0
            else:
                source = next(loaded)
                added = converting(source, arrays[source], dtype, len(arrays) + len(made))
            made += added
            sources.append(len(arrays) + len(made) - 1 if added else source)
        return [*made, Node("apply", result.shape, result.dtype, tuple(sources), resolved.formula)]

    name, numbers = getattr(operation, "name", "elementwise"), sum(map(word_count, scalars.values()))
    step = chain_step(name, result, arrays, nodes, "fusable", numbers=numbers, is_elementwise=True)
    return step, [(place, encoder(dtype)) for place, dtype in scalars.items()]


def converting(source: int, type: ArrayType, dtype: str, first: int) -> list[Node]:
    """The nodes that convert the node `source`, where the first of them has the number `first`."""
    return [
        Node("apply", type.shape, result, (first + count - 1 if count else source,), conversion)
        for count, (conversion, result) in enumerate(conversions(type.dtype, dtype))
    ]


def broadcast_shapes(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    """NumPy's own refuses results that would not fit in its address space."""
    result = []
    for axis in range(-max(map(len, shapes), default=0), 0):
        sizes = {shape[axis] for shape in shapes if len(shape) >= -axis} - {1}
        if len(sizes) > 1:
            raise ValueError(f"operands could not be broadcast together with shapes {' '.join(map(str, shapes))}")
        result.append(sizes.pop() if sizes else 1)
    return tuple(result)


def converted(lazy: Lazy, dtype: str) -> Lazy:
    return lazy if lazy.type.dtype == dtype else record(_copy_step(lazy.type, dtype, False), (lazy,))


def copied(lazy: Lazy, dtype: str | None = None) -> Lazy:
    """A value of its own, which is worth keeping in memory even if it comes from a broadcast."""
    return record(_copy_step(lazy.type, dtype or lazy.type.dtype, lazy.step.role == "free"), (lazy,))


@remembered
def _copy_step(source: ArrayType, dtype: str, is_of_view: bool) -> Step:
    nodes = converting(0, source, dtype, 1) or [Node("reshape", source.shape, dtype, (0,))]
    role: Role = "copy" if is_of_view and dtype == source.dtype else "fusable"
    return chain_step("copy", source.with_dtype(dtype), [source], lambda _: nodes, role, is_elementwise=True)


def filled(type: ArrayType, value: Any) -> Lazy:
    """The value is converted as in an assignment."""
    if type.dtype != "float32" or value.__class__ is not float:
        with np.errstate(over="ignore"):
            value = np.array(value, type.dtype).item()
    return record(_fill_step(type), (), encoder(type.dtype)(value))


@remembered
def _fill_step(type: ArrayType) -> Step:
    def nodes(words: Sequence[Number]) -> list[Node]:
        return [Node("fill", type.shape, type.dtype, detail=tuple(words))]

    return chain_step("fill", type, [], nodes, "free", numbers=word_count(type.dtype), is_elementwise=True)


def counted(like: ArrayType, shape: tuple[int, ...]) -> Lazy:
    """0, 1, 2 and so on in row-major order, as uint32."""
    return record(_count_step(like.with_dtype("uint32").with_shape(shape)), ())


@remembered
def _count_step(type: ArrayType) -> Step:
    require_indexable(type.size)
    return chain_step("count", type, [], lambda _: [Node("count", type.shape, "uint32")], "free", is_elementwise=True)
