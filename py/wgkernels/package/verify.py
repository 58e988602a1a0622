"""Finds, for a package's author, the faults that would otherwise wait for a call."""

from __future__ import annotations

from collections.abc import Iterable

from wgkernels.errors import PackageError
from wgkernels.jinja import FUNCTION_NAMES, JinjaError, step_budget
from wgkernels.package.formula import Formula
from wgkernels.package.model import SCOPE_NAMES, Derives, Package, Pass, Repeat, StorageBinding
from wgkernels.wording import suggestion


def verify(package: Package) -> Package:
    """Parses every expression and template, and checks that each name is defined where it is used."""
    require_templates(package)
    with step_budget():
        for template in package.templates.values():
            try:
                template.check()
            except JinjaError as error:
                raise PackageError(str(error)) from None

        known = _check_derives(package.derive, SCOPE_NAMES)
        _check([*package.when, *(port.shape for port in package.outputs.values())], known)
        for variant in package.variants:
            _check([*variant.when, *variant.demote_when], known)
            known_to_variant = _check_derives(variant.body.derive, known)
            _check([scratch.shape for scratch in variant.body.intermediates.values()], known_to_variant)
            _check_steps(variant.body.steps, known_to_variant, package)
    return package


def require_templates(package: Package) -> None:
    for variant in package.variants:
        for step in variant.body.passes:
            if step.shader not in package.templates:
                raise PackageError(f"{step.where}.shader: the package has no template {step.shader!r}.")


def _check_steps(steps: Iterable[Pass | Repeat], known: frozenset[str], package: Package) -> None:
    for step in steps:
        if isinstance(step, Repeat):
            _check([step.times], known)
            _check_steps(step.steps, known, package)
            continue
        known_to_pass = _check_derives(step.derive, known.union(package.type_constraints))
        _check([*step.dispatch.axes, step.dispatch.total, step.dispatch.workgroup_size], known_to_pass)
        for binding in step.bindings:
            if not isinstance(binding, StorageBinding):
                _check([field.value for field in binding.fields], known_to_pass)
                continue
            for reference in (binding.element_type, binding.length):
                if isinstance(reference, str) and reference.startswith("$") and reference[1:] not in known_to_pass:
                    hint = suggestion(reference[1:], known_to_pass - SCOPE_NAMES)
                    raise PackageError(f"{binding.where}: {reference} is not a derive or a type variable. {hint}")


def _check_derives(derives: Derives, known: frozenset[str]) -> frozenset[str]:
    so_far = set(known)
    for name, formula in derives.items():
        _check([formula], so_far)
        so_far.add(name)
    return frozenset(so_far)


def _check(formulas: Iterable[Formula | None], known: set[str] | frozenset[str]) -> None:
    for leaf in (leaf for formula in formulas if formula for leaf in formula.leaves()):
        for name in sorted(leaf.names - known):
            if leaf.expression and name in leaf.expression.required_names:
                raise leaf.node.fault(f"unknown name {name!r}. {suggestion(name, sorted(known | FUNCTION_NAMES))}")
