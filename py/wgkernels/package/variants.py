"""Reads a manifest's variants and puts them in selection order."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cache, partial

from wgkernels.dtypes import DTYPES
from wgkernels.package.bindings import Bindable, check_handles
from wgkernels.package.contract import read_tunables
from wgkernels.package.derives import read_clauses, read_derives
from wgkernels.package.document import Node, count_strings
from wgkernels.package.families import expand_families
from wgkernels.package.formula import Formula
from wgkernels.package.model import FAULT_LOG, Body, Intermediate, Pass, Port, Requirements, UniformBinding, Variant
from wgkernels.package.passes import each_pass, read_steps, shaders_in

MAX_REQUIREMENTS = 64
MAX_STRINGS = 8192  # Each may be an expression to parse.
MAX_PARTS = 32_768  # Passes, bindings and uniform fields, over all variants.

_VARIANT_KEYS = (
    *("id", "priority", "when", "demoteWhen", "supersededBy", "requires"),
    *("tunables", "derive", "intermediates", "passes"),
)
_MATRIX_KEYS = ("componentType", "resultComponentType", "M", "N", "K")
_SCRATCH_DTYPES = [dtype for dtype in DTYPES if dtype != "int64"]


def read_variants(
    manifest: Node,
    inputs: Mapping[str, Port],
    outputs: Mapping[str, Port],
    type_variables: Collection[str],
    *,
    is_builtin: bool,
) -> tuple[Variant, ...]:
    shared = Bindable(check_handles(manifest.get("bindings", {})), inputs, outputs, (), {})
    required_by_all = _read_requirements(manifest, Requirements((), {}, 0, ()))
    nodes: dict[str, Node] = {}
    variants, parts = [], 0
    expanded = expand_families(manifest["variants"])
    if (
        not is_builtin
        and count_strings({**manifest.mapping(), "variants": [node.value for node in expanded]}) > MAX_STRINGS
    ):
        raise manifest.fault(f"there are more different names and expressions than the limit of {MAX_STRINGS}.")
    for index, node in enumerate(expanded):
        variant_id = node.only(_VARIANT_KEYS).get("id", f"variant_{index}").text()
        if nodes.setdefault(variant_id, node) is not node:
            raise node.fault(f"two variants have the id {variant_id!r}.")
        read_body = cache(partial(_read_body, node, shared, type_variables))
        if not is_builtin:
            parts += sum(map(_parts, read_body().passes))
        variants.append(
            Variant(
                id=variant_id,
                priority=node.get("priority", 0).number(),
                requires=_read_requirements(node, required_by_all),
                when=read_clauses(node, "when"),
                demote_when=read_clauses(node, "demoteWhen"),
                superseded_by=tuple(other.text() for other in node.get("supersededBy", []).elements()),
                tunables=read_tunables(node),
                shaders=frozenset(shaders_in(node["passes"].value)),
                read_body=read_body,
            )
        )
    if not variants:
        raise manifest["variants"].fault("at least one variant is needed.")
    if parts > MAX_PARTS:
        raise manifest["variants"].fault(f"there are more passes, bindings and fields than the limit of {MAX_PARTS:,}.")

    variants.sort(key=lambda variant: -variant.priority)
    higher: set[str] = set()
    for variant in variants:
        for other in variant.superseded_by:
            if other not in higher:
                raise nodes[variant.id]["supersededBy"].fault(f"{other!r} is not a variant that ranks higher.")
        higher.add(variant.id)
    return tuple(variants)


def _read_body(variant: Node, shared: Bindable, type_variables: Collection[str]) -> Body:
    intermediates = _read_intermediates(variant)
    steps = read_steps(variant["passes"], shared._replace(intermediates=tuple(intermediates)), type_variables)
    return Body(read_derives(variant, type_variables), intermediates, steps, tuple(each_pass(steps)))


def _parts(step: Pass) -> int:
    return 1 + sum(len(binding.fields) if isinstance(binding, UniformBinding) else 1 for binding in step.bindings)


def _read_requirements(owner: Node, inherited: Requirements) -> Requirements:
    if "requires" not in owner:
        return inherited
    node = owner["requires"].only(("features", "limits", "subgroupMinSize", "subgroupMatrixConfigs"))
    for key, listed in node.members():
        if isinstance(listed.value, list | dict) and len(listed.value) > MAX_REQUIREMENTS:
            raise node.fault(f"there are more {key} than the limit of {MAX_REQUIREMENTS}.")
    features = [feature.text() for feature in node.get("features", []).elements()]
    limits = dict(inherited.limits)
    for name, least in node.get("limits", {}).members():
        limits[name] = max(least.number(), limits.get(name, 0))
    patterns = [pattern.only(_MATRIX_KEYS).mapping() for pattern in node.get("subgroupMatrixConfigs", []).elements()]
    return Requirements(
        features=tuple(dict.fromkeys([*inherited.features, *features])),
        limits=limits,
        subgroup_min_size=max(inherited.subgroup_min_size, node.get("subgroupMinSize", 0).number()),
        matrix_patterns=(*inherited.matrix_patterns, *patterns),
    )


def _read_intermediates(variant: Node) -> dict[str, Intermediate]:
    intermediates = {}
    for node in variant.get("intermediates", []).elements():
        name = node.only(("id", "dtype", "shape", "zeroInit"))["id"].text()
        if name in intermediates:
            raise node.fault(f"two intermediates have the id {name!r}.")
        intermediates[name] = Intermediate(
            dtype=node["dtype"].choice(_SCRATCH_DTYPES),
            shape=Formula(node["shape"]),
            zeroed=node.get("zeroInit", False).flag(),
            faults=tuple(node["description"].text().splitlines()) if name == FAULT_LOG else (),
        )
    return intermediates
