"""Turns a trace into one straight run of Python: its guards, and the arithmetic that they and its results need."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from wgkernels.tracing.functions import round_to_float32
from wgkernels.tracing.numbers import UNBOUNDED, Number, Trace, Traced, example_of, simplest

Evaluator = Callable[[Sequence[float]], Any]
"""Takes the inputs, and gives the results, or None if a guard fails."""

_NAMES = {
    "floor": math.floor,
    "ceil": math.ceil,
    "sqrt": math.sqrt,
    "inf": math.inf,
    "nan": math.nan,
    "round_to_float32": round_to_float32,
    "new": tuple.__new__,
}


class Packed(NamedTuple):
    """Among results, this stands for the little-endian bytes of its values."""

    layout: str
    values: tuple[Number, ...]


def results_for_examples(results: Any) -> Any:
    """What the evaluator would give, with nothing compiled."""
    if type(results) is Packed:
        return struct.pack(f"<{results.layout}", *map(example_of, results.values))
    if isinstance(results, tuple):
        return tuple.__new__(type(results), map(results_for_examples, results))
    return example_of(results)


def compile_evaluator(trace: Trace, results: Any) -> Evaluator:
    """The source holds only numbers and our own operators, so no package's text ever becomes Python."""
    writer = _Writer()
    lines = [f"return {writer.tree(results) or writer.constant(results_for_examples(results))}"]
    for number in reversed(trace.steps):
        if number.guard != UNBOUNDED:
            lines.append(f"if not {_condition(writer.operand(number), *number.guard)}: return None")
        if number.source and number.index in writer.needed:
            lines.append(f"n{number.index} = {number.source.format(*map(writer.operand, number.operands))}")
    lines.append(f"[{', '.join(map(writer.operand, trace.inputs))}] = inputs")
    exec("\n ".join(["def evaluate(inputs):", *reversed(lines)]), writer.names)
    evaluate: Evaluator = writer.names["evaluate"]
    return evaluate


def _condition(name: str, low: float, high: float) -> str:
    if low == high:
        return f"{name} == {low!r}"
    return " <= ".join([*[repr(low)] * (low > -math.inf), name, *[repr(high)] * (high < math.inf)])


class _Writer:
    def __init__(self) -> None:
        self.names: dict[str, Any] = dict(_NAMES)
        self.needed: set[int] = set()

    def operand(self, number: Number) -> str:
        if type(number) is not Traced:
            return f"({number!r})"
        self.needed.add(number.index)
        return f"n{number.index}"

    def constant(self, value: object) -> str:
        name = f"constant{len(self.names)}"
        self.names[name] = value
        return name

    def tree(self, tree: Any) -> str | None:
        """None if nothing in it varies."""
        if not isinstance(tree, tuple):
            return self.operand(number) if type(number := simplest(tree)) is Traced else None
        items = tree.values if type(tree) is Packed else tree
        sources = list(map(self.tree, items))
        if not any(sources):
            return None
        listed = "".join(f"{source or self._fixed(item)}, " for source, item in zip(sources, items, strict=True))
        if type(tree) is Packed:
            return f"{self.constant(struct.Struct(f'<{tree.layout}').pack)}({listed})"
        return f"({listed})" if type(tree) is tuple else f"new({self.constant(type(tree))}, ({listed}))"

    def _fixed(self, item: Any) -> str:
        value = results_for_examples(item)
        return repr(value) if type(value) is int else self.constant(value)
