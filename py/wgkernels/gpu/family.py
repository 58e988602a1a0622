"""The recipes for calls that differ only in numbers: dimensions, a slice's start, a float attribute."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from wgkernels.errors import CallError
from wgkernels.gpu.launch import Launch, Recipe
from wgkernels.tracing import Number, Numbers, Specializations, Trace, Variation

MAX_RECIPES = 32


class Family:
    """Each recipe serves the numbers that pass the guards which planning it left."""

    def __init__(self, variation: Variation | None = None) -> None:
        """With no `variation` to say which numbers vary, all are traced."""
        self._variation = variation
        self._recipes: Specializations[Recipe | None] = Specializations(MAX_RECIPES)
        self.places: Sequence[int] = ()
        self.takes_tensors_as_they_are = False
        """With `places`, what is the same for each call that a shortcut leads here."""

    def find(self, numbers: Numbers) -> Launch | None:
        for recipe, figures in self._recipes.matches(numbers):
            return Launch(recipe, *figures) if recipe else None
        return None

    def refuses(self, numbers: Numbers) -> bool:
        """Whether planning is known to end in a `CallError`."""
        return any(recipe is None for recipe, _ in self._recipes.matches(numbers))

    def learn(self, numbers: Numbers, plan: Callable[[list[Number]], Recipe]) -> Launch:
        trace = Trace()
        inputs = self._variation.inputs(trace, numbers) if self._variation else list(map(trace.input, numbers))
        try:
            recipe = plan(inputs)
        except CallError:
            if not self.refuses(numbers):
                self._recipes.add(None, trace, ())
            raise
        return Launch(recipe, *self._recipes.add(recipe, trace, recipe.figures))
