"""Things that were each made under a trace, and so serve whichever numbers pass its guards."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Generic, TypeVar

from wgkernels.tracing.evaluator import Evaluator, compile_evaluator, results_for_examples
from wgkernels.tracing.numbers import Number, Trace, pinned

Item = TypeVar("Item")
Numbers = tuple[float, ...]


class _Specialization(Generic[Item]):
    """Most never see other numbers than their examples, so the evaluator is compiled on demand."""

    def __init__(self, item: Item, trace: Trace, results: Any) -> None:
        self.item = item
        self.examples = tuple(number.example for number in trace.inputs)
        self.example_results = results_for_examples(results)
        self._trace, self._results = trace, results

    @cached_property
    def evaluate(self) -> Evaluator:
        evaluator = compile_evaluator(self._trace, self._results)
        del self._trace, self._results
        return evaluator


class Specializations(Generic[Item]):
    """Keeps those that were used most recently. All take as many numbers, of the same types."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._entries: list[_Specialization[Item]] = []

    def __len__(self) -> int:
        return len(self._entries)

    def matches(self, numbers: Numbers) -> Iterator[tuple[Item, Any]]:
        """Each that serves these numbers, with its results for them."""
        for entry in tuple(self._entries):
            results = entry.example_results if numbers == entry.examples else entry.evaluate(numbers)
            if results is not None:
                if entry is not self._entries[0] and entry in self._entries:
                    self._entries.remove(entry)
                    self._entries.insert(0, entry)
                yield entry.item, results

    def add(self, item: Item, trace: Trace, results: tuple[Any, ...]) -> Any:
        """`results` is a tree of the trace's numbers. Gives it for the examples."""
        self._entries.insert(0, entry := _Specialization(item, trace, results))
        del self._entries[self._capacity :]
        return entry.example_results


class Variation:
    """Learns which of some numbers vary. The others are left plain, which is quicker to plan with and to check."""

    def __init__(self) -> None:
        self._first: Numbers | None = None
        self._varied: set[int] = set()

    def inputs(self, trace: Trace, numbers: Numbers) -> list[Number]:
        if self._first is None:
            self._first = numbers
        self._varied.update(place for place, number in enumerate(numbers) if number != self._first[place])
        inputs = [trace.input(number) for number in numbers]
        return [number if place in self._varied else pinned(number) for place, number in enumerate(inputs)]
