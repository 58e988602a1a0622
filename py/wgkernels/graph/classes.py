"""Groups the calls that are planned alike, as those of a model's equal layers are."""

from __future__ import annotations

from collections.abc import Hashable

from wgkernels.gpu.family import Family
from wgkernels.gpu.launch import Launch
from wgkernels.gpu.runtime import Runtime
from wgkernels.graph.model import Call
from wgkernels.tracing import Numbers, abstract, examples_in, substitute


class CallClass:
    """Its plans have guards of their own, so a shape that fails one plans this call again, and no other."""

    def __init__(self, runtime: Runtime, call: Call, skeleton: Hashable, numbers: tuple[object, ...]) -> None:
        self._runtime, self._planner, self._skeleton = runtime, call.planner, skeleton
        self.numbers = numbers
        """The traced numbers in its description."""
        self.examples: Numbers = examples_in(numbers)
        key = (call.planner, skeleton)
        self.family = runtime.families.get(key) or runtime.families.put(key, Family())
        self._latest: tuple[Numbers | None, Launch | None] = None, None

    def find(self, numbers: Numbers) -> Launch | None:
        if numbers != self._latest[0] or self._latest[1] is None:
            self._latest = numbers, self.family.find(numbers)
        return self._latest[1]

    def plan(self, numbers: Numbers) -> Launch:
        return self.find(numbers) or self.family.learn(
            numbers, lambda traced: self._planner(self._runtime, substitute(self._skeleton, traced))
        )


class Classifier:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._classes: dict[Hashable, CallClass] = {}
        self._by_description: dict[int, tuple[object, CallClass]] = {}

    def class_of(self, call: Call) -> CallClass:
        known = self._by_description.get(id(call.description))
        if known is None:
            skeleton, numbers = abstract(call.description)
            key = (call.planner, skeleton, *[number.index for number in numbers])
            if key not in self._classes:
                self._classes[key] = CallClass(self._runtime, call, skeleton, tuple(numbers))
            known = self._by_description[id(call.description)] = call.description, self._classes[key]
        return known[1]
