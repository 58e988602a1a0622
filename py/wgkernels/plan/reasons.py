"""Puts into words why a clause does not hold."""

from __future__ import annotations

from collections.abc import Mapping

from wgkernels.errors import CallError
from wgkernels.jinja import Expression, JinjaError, describe
from wgkernels.jinja.limits import STEPS_PER_CALL, spend
from wgkernels.package import Package
from wgkernels.package.formula import Formula, FormulaError
from wgkernels.plan.scope import Scope, with_workable_derives
from wgkernels.plan.spec import Spec
from wgkernels.wording import listing

_MOST_VALUES = 6


def why_not(clause: Formula, scope: Scope, package: Package) -> str:
    """`gemmK == gemmKB, but gemmK is 3 and gemmKB is 5`: the innermost condition that fails, through derives."""
    if clause.expression is None:
        return f"true, but it has {describe(clause.node.value)}"
    try:
        outcome = clause.evaluate(scope)
    except FormulaError as error:
        return f"{clause.expression.text}, which fails: {error.cause}"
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


def _values_read(condition: str, scope: Scope) -> str:
    try:
        values = list(Expression(condition).references(scope).items())[:_MOST_VALUES]
    except JinjaError:
        return ""
    return f", but {listing(f'{name} is {describe(value)}' for name, value in values)}" if values else ""


def no_variant(package: Package, inputs: Mapping[str, Spec], lines: list[str]) -> CallError:
    given = ", ".join(f"{name} {spec}" for name, spec in inputs.items()) or "these attributes"
    return CallError("\n  ".join([f"{package.op_id} has no variant for {given}.", *lines]))


def blame(package: Package, inputs: Mapping[str, Spec], scope: Scope, fault: str) -> CallError:
    """The error for a call whose shapes or derives cannot be worked out.

    The cause is usually a condition that the manifest states for every variant, which says it better than `fault`.
    """
    scope = with_workable_derives(scope, package.derive, package.derive)
    for clause in package.when:
        try:
            broken = clause.evaluate(scope) is False
        except FormulaError:
            continue
        reason = why_not(clause, scope, package) if broken else ""
        if reason and not any(f".{port}" in reason for port in package.outputs if port not in scope["shapes"]):
            return no_variant(package, inputs, [f"All need {reason}."])
    return no_variant(package, inputs, [fault])
