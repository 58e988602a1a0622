"""Puts into words why a clause does not hold."""

from __future__ import annotations

import re
from collections.abc import Mapping

from wgkernels.errors import CallError
from wgkernels.jinja import UNDEFINED, Expression, JinjaError, Value, describe
from wgkernels.jinja.limits import STEPS_PER_CALL, spend
from wgkernels.package import Package
from wgkernels.package.formula import Formula, FormulaError
from wgkernels.plan.scope import Scope, derives_behind, ports_of, with_workable_derives
from wgkernels.plan.spec import Spec
from wgkernels.wording import listing

_MOST_VALUES = 6
_LONGEST_MESSAGE = 500
_QUOTED = re.compile(r"`([^`]+)`")
_SHAPE_READ = re.compile(r"\b(?:shapes|ranks)\.(\w+)")


class Message(str):
    """A reason in the package's own words. It is a whole sentence, where other reasons follow "needs"."""

    __slots__ = ()


def why_not(clause: Formula, scope: Scope, package: Package) -> str:
    """`gemmK == gemmKB, but gemmK is 3 and gemmKB is 5`: the innermost condition that fails, through derives."""
    if clause.expression is None:
        return f"true, but it has {describe(clause.node.value)}"
    try:
        outcome = clause.evaluate(scope)
    except FormulaError as error:
        return f"{clause.expression.text}, which fails: {error.cause}"
    if _is_message(outcome):
        return _filled_in(outcome, scope, package)
    if outcome:
        return f"{clause.expression.text} to be true, but it is {describe(outcome)}"
    condition = clause.expression.why_false(scope)
    followed = set()
    while condition in package.derive and condition not in followed:
        followed.add(condition)
        spend(STEPS_PER_CALL)
        if inner := package.derive[condition].expression:
            condition = inner.why_false(scope)
    return condition + _values_read(condition, scope)


def _is_message(outcome: Value) -> bool:
    """One word is more likely the value of an attribute that a clause forgot to compare."""
    return isinstance(outcome, str) and " " in outcome


def _values_read(condition: str, scope: Scope) -> str:
    try:
        values = list(Expression(condition).references(scope).items())[:_MOST_VALUES]
    except JinjaError:
        return ""
    return f", but {listing(f'{name} is {describe(value)}' for name, value in values)}" if values else ""


def _filled_in(message: str, scope: Scope, package: Package) -> Message:
    return Message(_QUOTED.sub(lambda quoted: _shown(quoted[1], scope, package), message[:_LONGEST_MESSAGE]))


def _shown(text: str, scope: Scope, package: Package) -> str:
    """A port with its dtype and shape, or an expression's value. What is neither stands for itself."""
    port = ports_of(package).get(text)
    if port and text in scope["shapes"] and text in scope["tensorDtypes"]:
        return f"{text} {'int64' if port.storage else scope['tensorDtypes'][text]}{scope['shapes'][text]}"
    try:
        value = Expression(text).evaluate(scope)
    except JinjaError:
        return text
    return text if value is UNDEFINED else describe(value)


def predicate(reason: str, *, plural: bool = False) -> str:
    """The reason as it follows a variant's id."""
    return f"cannot run: {reason}" if isinstance(reason, Message) else f"{'need' if plural else 'needs'} {reason}"


def no_variant(package: Package, inputs: Mapping[str, Spec], lines: list[str]) -> CallError:
    return CallError("\n  ".join([f"{package.op_id} has no variant for {_given(inputs)}.", *lines]))


def _given(inputs: Mapping[str, Spec]) -> str:
    return ", ".join(f"{name} {spec}" for name, spec in inputs.items()) or "these attributes"


def refusal(package: Package, inputs: Mapping[str, Spec], reason: str) -> CallError:
    """The error for a reason that rules out every variant."""
    if isinstance(reason, Message):
        return CallError(f"{package.op_id}: {reason}.")
    return no_variant(package, inputs, [f"All need {reason}."])


def blame(package: Package, inputs: Mapping[str, Spec], scope: Scope, fault: str) -> CallError:
    """The error for a call whose shapes or derives cannot be worked out.

    The cause is usually a condition that the manifest states for every variant, which says it better than `fault`.
    """
    if reason := broken_condition(package, scope):
        return refusal(package, inputs, reason)
    if package.is_builtin:  # The place in the manifest, which the fault starts with, helps only its author.
        return CallError(f"{package.op_id} cannot take {_given(inputs)}: {fault.rpartition(': ')[2].rstrip('.')}.")
    return no_variant(package, inputs, [fault])


def broken_condition(package: Package, scope: Scope) -> str | None:
    """Why the first of the manifest's clauses fails, of those that read neither the device nor an unknown shape."""
    unknown = [name for name in package.outputs if name not in scope["shapes"]]
    scope = with_workable_derives(scope, package.derive, package.derive)
    for clause in package.when:
        try:
            outcome = clause.evaluate(scope)
            if outcome is not False and not _is_message(outcome):
                continue
            sources = [clause, *map(package.derive.__getitem__, derives_behind(package, [clause]))]
            if any("device" in source.names for source in sources):
                continue
        except FormulaError:
            continue
        reason = why_not(clause, scope, package)
        texts = [str(source.node.value) for source in sources] if isinstance(reason, Message) else [reason]
        if {*unknown}.isdisjoint(name for text in texts for name in _SHAPE_READ.findall(text)):
            return reason
    return None
