"""Formulas on the operators' libraries and this package's own, and conversions between dtypes."""

from __future__ import annotations

from functools import cache

from wgkernels.graph.fusion.chain import Formula, Requirement
from wgkernels.graph.fusion.libraries import library_for
from wgkernels.jinja import Expression
from wgkernels.package.builtin import BuiltinFiles, load_builtin
from wgkernels.resources import PACKAGE


def formula(text: str, arity: int, value: str, requirement: Requirement | None = None) -> Formula:
    """The operands are `a`, `b` and so on, and `value` is the dtype that chooses the library."""
    return Formula(text, "abcdefgh"[:arity], value, _library(value), requirement=requirement)


@cache
def _library(dtype: str) -> tuple[str, ...]:
    if dtype not in ("float16", "float32", "complex64"):
        return *library_for(dtype), _own_library("long-integers" if dtype == "int64" else "integers")
    draws = map(BuiltinFiles("RandomNormal").__getitem__, ["random.wgsl", "elementwise/distributions.wgsl"])
    return *library_for("float32"), *draws, *map(_own_library, ["reals", "complex"])


@cache
def _own_library(name: str) -> str:
    return (PACKAGE / "numpy" / "lazy" / f"{name}.wgsl").read_text("utf-8")


@cache
def conversions(source: str, target: str) -> tuple[tuple[Formula, str], ...]:
    """The formulas that turn one dtype into another, each with the dtype of its result."""
    if source == target:
        return ()
    if source == "complex64":
        text, result = ("!complex_equal(a, vec2f())", "bool") if target == "bool" else ("a.x", "float32")
        return (formula(text, 1, source), result), *conversions(result, target)
    if target == "complex64":
        return *conversions(source, "float32"), (formula("vec2(a, 0)", 1, "float32"), target)
    scope = {"tensorDtypes": {"input": source, "output": target}, "attrs": {"bits": 0}}
    return ((formula(_cast().evaluate(scope), 1, source), target),)


@cache
def _cast() -> Expression:
    return Expression(load_builtin("ai.onnx.Cast").onnx["elementwise"]["formula"])
