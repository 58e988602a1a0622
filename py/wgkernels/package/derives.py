"""Reads `derive` tables and lists of clauses."""

from __future__ import annotations

from collections.abc import Collection

from wgkernels.jinja import FUNCTION_NAMES
from wgkernels.package.document import Node
from wgkernels.package.formula import Formula
from wgkernels.package.model import SCOPE_NAMES, Derives

_RESERVED = (
    SCOPE_NAMES
    | FUNCTION_NAMES
    | {"env", "constants", "source", "range", "loop", "namespace", "dict"}
    | {"true", "false", "none", "True", "False", "None"}
)


def read_derives(owner: Node, type_variables: Collection[str]) -> Derives:
    derives = {}
    for name, formula in owner.get("derive", {}).members():
        if name in _RESERVED or name in type_variables:
            raise formula.fault(f"the name {name!r} is taken by the scope, a function or a type variable.")
        derives[name] = Formula(formula)
    return derives


def read_clauses(owner: Node, key: str) -> tuple[Formula, ...]:
    clauses = owner.get(key, []).elements()
    for clause in clauses:
        if not isinstance(clause.value, bool):
            clause.text()
    return tuple(Formula(clause) for clause in clauses)
