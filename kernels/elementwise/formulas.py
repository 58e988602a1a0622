"""The WGSL of one element, which may depend on a call's dtypes, attributes and optional inputs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from kernels.compose import FLOATS, quoted


@dataclass(frozen=True)
class Chosen:
    """The formula under the first condition that holds."""

    cases: Mapping[str, Formula]
    otherwise: Formula


@dataclass(frozen=True)
class Computed:
    """The formula that is the value of a manifest's expression, such as one with a derived number in it."""

    expression: str


Formula: TypeAlias = str | Chosen | Computed
"""A WGSL expression. It sees the operands `a` to `d`, `params`, `index`, the types `Value` and `Result`, and the
functions of library.wgsl.jinja."""


def as_expression(formula: Formula) -> str:
    """The manifest's expression whose value is the WGSL."""
    if isinstance(formula, str):
        return quoted(formula)
    if isinstance(formula, Computed):
        return formula.expression
    cases = "".join(f"({as_expression(case)}) if {condition} else " for condition, case in formula.cases.items())
    return cases + as_expression(formula.otherwise)


def has_dtype(port: str, *dtypes: str) -> str:
    return f"(tensorDtypes.{port} in [{', '.join(map(quoted, dtypes))}])"


def is_float(port: str) -> str:
    return has_dtype(port, *FLOATS)
