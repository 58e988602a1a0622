"""One expression of a manifest."""

import re
from contextlib import suppress
from functools import cached_property
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

from wgkernels.jinja.errors import JinjaError
from wgkernels.jinja.functions import FUNCTION_NAMES
from wgkernels.jinja.limits import STEPS_PER_CALL, spend, within_limits
from wgkernels.jinja.members import attribute
from wgkernels.jinja.values import UNDEFINED, Evaluator, Function, Scope, Value, normalize, truthy

if TYPE_CHECKING:
    from wgkernels.jinja.outline import Outline

_BARE_NAME = re.compile(r"[A-Za-z_]\w{0,99}", re.ASCII)
_SMALL_INTEGER = re.compile(r"[0-9]{1,15}")
_RESERVED = FUNCTION_NAMES | {"true", "false", "none", "True", "False", "None", "not"}


class _Compiled(NamedTuple):
    evaluate: Evaluator
    names: frozenset[str] = frozenset()
    required_names: tuple[str, ...] = ()
    steps: int = 0


class Expression:
    """An expression, parsed when it is first needed."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return f"Expression({self.text!r})"

    @property
    def names(self) -> frozenset[str]:
        """The names it reads from the scope. Those include `device` if it calls `f16Ok`."""
        return self._compiled.names

    @property
    def required_names(self) -> tuple[str, ...]:
        """Those of `names` that the scope must have: not the operands of `is defined`."""
        return self._compiled.required_names

    def evaluate(self, scope: Scope) -> Value:
        return within_limits(self._evaluate, scope)

    def why_false(self, scope: Scope) -> str:
        """The text of the first operand of an `and` chain that is false or fails, or else of the last."""
        *leading, last = self._outline.conjuncts
        for text in leading:
            with suppress(JinjaError):
                if truthy(Expression(text).evaluate(scope)):
                    continue
            return text
        return last

    def references(self, scope: Scope) -> dict[str, Value]:
        """The dotted names it reads, with their values, in order of appearance."""
        return dict(within_limits(_look_up, name, scope) for name in self._outline.dotted_names)

    def _evaluate(self, scope: Scope) -> Value:
        evaluate, _, required_names, steps = self._compiled
        spend(STEPS_PER_CALL + steps)
        for name in required_names:
            if name not in scope:
                raise JinjaError(f"unknown name {name}")
        return normalize(evaluate(scope))

    @cached_property
    def _compiled(self) -> _Compiled:
        text = self.text
        if _BARE_NAME.fullmatch(text) and text not in _RESERVED:
            return _Compiled(itemgetter(text), frozenset([text]), (text,))
        if _SMALL_INTEGER.fullmatch(text):
            number = int(text)
            return _Compiled(lambda _scope: number)
        return within_limits(_compile, text)

    @cached_property
    def _outline(self) -> "Outline":
        from wgkernels.jinja.outline import outline  # Imports Jinja2, which is slow to load.

        return within_limits(outline, self.text)


def _compile(text: str) -> _Compiled:
    # These import Jinja2, which is slow to load.
    from wgkernels.jinja.compile_expression import ExpressionCompiler
    from wgkernels.jinja.parser import Parser

    compiler = ExpressionCompiler(in_template=False)
    evaluate = compiler.compile(Parser(text).whole_expression())
    return _Compiled(evaluate, frozenset(compiler.names), tuple(sorted(compiler.required_names)), compiler.steps)


def _look_up(dotted_name: str, scope: Scope) -> tuple[str, Value]:
    """A dotted name, cut short before any method, and its value."""
    name, *members = dotted_name.split(".")
    value = scope.get(name, UNDEFINED)
    for member in members:
        found = attribute(value, member)
        if isinstance(found, Function):
            break
        name, value = f"{name}.{member}", found
    return name, value
