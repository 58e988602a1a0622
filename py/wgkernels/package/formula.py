"""The computed values of a manifest."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache

from wgkernels.errors import PackageError
from wgkernels.jinja import Expression, JinjaError, LimitError, Value, normalize
from wgkernels.jinja.limits import STEPS_PER_CALL, spend, within_limits
from wgkernels.package.document import Node

# Variants repeat each other's clauses, and a shared expression is parsed only once.
_shared_expression = lru_cache(maxsize=8192)(Expression)


class FormulaError(PackageError):
    """A formula could not be evaluated. In a clause, that only rejects the variant."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause


class Formula:
    """An expression, a JSON constant, or a list or object of formulas."""

    __slots__ = ("expression", "node", "parts")

    def __init__(self, node: Node) -> None:
        self.node = node
        self.expression = _shared_expression(node.value) if isinstance(node.value, str) else None
        self.parts: list[Formula] = []
        if isinstance(node.value, list):
            self.parts = [Formula(element) for element in node.elements()]
        elif isinstance(node.value, dict):
            self.parts = [Formula(member) for _, member in node.members()]

    def evaluate(self, scope: Mapping[str, Value]) -> Value:
        if self.expression is not None:
            try:
                return self.expression.evaluate(scope)
            except JinjaError as error:
                raise self._fault(error) from None
        within_limits(spend, STEPS_PER_CALL)
        source = self.node.value
        if isinstance(source, list):
            return [part.evaluate(scope) for part in self.parts]
        if isinstance(source, dict):
            return {key: part.evaluate(scope) for key, part in zip(source, self.parts, strict=True)}
        return normalize(source)

    @property
    def names(self) -> frozenset[str]:
        """The names it reads from the scope."""
        if self.expression is None:
            return frozenset().union(*(part.names for part in self.parts))
        try:
            return self.expression.names
        except JinjaError as error:
            raise self._fault(error) from None

    def leaves(self) -> Iterator[Formula]:
        """Each expression within it."""
        if self.expression is not None:
            yield self
        for part in self.parts:
            yield from part.leaves()

    def _fault(self, error: JinjaError) -> PackageError:
        message = f"{self.node.where}: {error}"
        return PackageError(message) if isinstance(error, LimitError) else FormulaError(message, str(error))
