"""Decides which variants can serve a call, and which of them is best."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

from wgkernels.errors import CallError
from wgkernels.jinja import Value, describe
from wgkernels.jinja.limits import spend
from wgkernels.package import Package
from wgkernels.package.formula import Formula, FormulaError
from wgkernels.package.model import Requirements, StorageBinding, Variant
from wgkernels.plan.device_info import DeviceInfo
from wgkernels.plan.reasons import no_variant, predicate, refusal, why_not
from wgkernels.plan.scope import Scope
from wgkernels.plan.settings import require_known
from wgkernels.plan.spec import Spec
from wgkernels.wording import listing

_MOST_REASONS = 6
_MOST_IDS = 3
_STEPS_PER_CLAUSE = 4


class Selection:
    """Judges variants on demand, so that a call pays only for those that rank above its own."""

    def __init__(self, package: Package, scope: Scope, info: DeviceInfo, broken: Mapping[str, str]) -> None:
        """`broken` holds the variants that failed to compile, with the cause."""
        self._package = package
        self._scope = scope
        self._info = info
        self._broken = broken
        self._variants = {variant.id: variant for variant in package.variants}
        self._outcomes: dict[str | bool, bool | None] = {}
        self._obstacles: dict[str, str | Formula | None] = {}
        self.skipped: list[Variant] = []
        """Broken variants that would have been eligible."""

    def choose(self, forced: str | None, inputs: Mapping[str, Spec]) -> Variant:
        if forced is not None:
            require_known(self._package, "variant", [forced], self._variants)
            if reason := self.reason(self._variants[forced]):
                raise CallError(f"{self._package.op_id}: the variant {_rejection([forced], reason)}")
            return self._variants[forced]
        # A shader that failed for one shape may compile for another, so it is tried again if nothing else will do.
        best = next(self.eligible(), None) or next(iter(self.skipped), None)
        if best is None:
            raise self._refusal(inputs)
        return best

    def eligible(self) -> Iterator[Variant]:
        """In order of preference: the demoted ones come last."""
        demoted = []
        for variant in self._package.variants:
            if self._obstacle(variant) is None:
                if self._is_demoted(variant):
                    demoted.append(variant)
                else:
                    yield variant
        yield from demoted

    def reason(self, variant: Variant) -> str | None:
        """What the variant needs and does not have, or the `Message` of the clause that rejects it."""
        while variant.id not in self._obstacles:  # In order, so that a chain of supersededBy never recurses deeply.
            self._obstacle(self._package.variants[len(self._obstacles)])
        obstacle = self._obstacles[variant.id]
        return why_not(obstacle, self._scope, self._package) if isinstance(obstacle, Formula) else obstacle

    def _obstacle(self, variant: Variant) -> str | Formula | None:
        if variant.id not in self._obstacles:
            self._obstacles[variant.id] = self._find_obstacle(variant)
        return self._obstacles[variant.id]

    def _find_obstacle(self, variant: Variant) -> str | Formula | None:
        if missing := _unmet_requirement(variant.requires, self._info):
            return missing
        for clause in (*self._package.when, *variant.when):
            if self._outcome(clause) is not True:
                return clause
        if excess := _excess_bindings(variant, self._info):
            return excess
        for other in map(self._variants.__getitem__, variant.superseded_by):
            if self._obstacle(other) is None and not self._is_demoted(other):
                return f"{other.id}, which supersedes it, to be out of the running"
        for clause in variant.demote_when:
            if self._outcome(clause) is None:
                return clause
        if variant.id in self._broken:
            self.skipped.append(variant)
            return f"to compile, but {self._broken[variant.id]}"
        return None

    def _is_demoted(self, variant: Variant) -> bool:
        return any(self._outcome(clause) for clause in variant.demote_when)

    def _outcome(self, clause: Formula) -> bool | None:
        """Whether it is exactly true. None if it cannot be evaluated."""
        spend(_STEPS_PER_CLAUSE)
        source = clause.node.value
        if source not in self._outcomes:
            try:
                self._outcomes[source] = clause.evaluate(self._scope) is True
            except FormulaError:
                self._outcomes[source] = None
        return self._outcomes[source]

    def _refusal(self, inputs: Mapping[str, Spec]) -> CallError:
        package = self._package
        for clause in package.when:
            if self._outcome(clause) is not True:
                return refusal(package, inputs, why_not(clause, self._scope, package))
        ids_by_reason = defaultdict(list)
        for variant in reversed(package.variants):  # The last are the most general, so the most telling.
            if reason := self.reason(variant):
                ids_by_reason[reason].append(variant.id)
        if len(ids_by_reason) == 1:
            return refusal(package, inputs, next(iter(ids_by_reason)))
        lines = [_rejection(ids, reason) for reason, ids in ids_by_reason.items()]
        if len(lines) > _MOST_REASONS:
            lines[_MOST_REASONS:] = [f"Others fail in {len(lines) - _MOST_REASONS} more ways."]
        return no_variant(package, inputs, lines)


def _rejection(ids: list[str], reason: str) -> str:
    named = listing(ids if len(ids) <= _MOST_IDS else [*ids[:_MOST_IDS], f"{len(ids) - _MOST_IDS} more"])
    return f"{named} {predicate(reason, plural=len(ids) > 1)}."


def _unmet_requirement(requires: Requirements, info: DeviceInfo) -> str | None:
    for feature in requires.features:
        if feature not in info.features:
            return f"the feature {feature}, which this device lacks"
    for name, least in requires.limits.items():
        if info.limits.get(name, 0) < least:
            return f"{name} >= {least}, but it is {info.limits.get(name, 'not reported')}"
    if requires.subgroup_min_size > (info.subgroup_sizes[0] if info.subgroup_sizes else 0):
        return f"subgroups of at least {requires.subgroup_min_size}, but their sizes are {info.subgroup_sizes}"
    patterns, configs = requires.matrix_patterns, info.subgroup_matrices
    if patterns and configs is not None and not any(_matches(p, config) for p in patterns for config in configs):
        return f"subgroup matrices like {listing(map(describe, patterns), 'or')}, which this device lacks"
    return None


def _matches(pattern: Mapping[str, Value], config: Mapping[str, Value]) -> bool:
    return all(config.get(key) == value for key, value in pattern.items() if key != "description")


def _excess_bindings(variant: Variant, info: DeviceInfo) -> str | None:
    for step in variant.body.passes:
        storage = sum(isinstance(binding, StorageBinding) for binding in step.bindings)
        counts = {
            "maxStorageBuffersPerShaderStage": storage,
            "maxUniformBuffersPerShaderStage": len(step.bindings) - storage,
        }
        for limit, count in counts.items():
            if count > info.limits[limit]:
                return f"{limit} >= {count}, but it is {info.limits[limit]}"
    return None
