"""What a call would run, and why."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from wgkernels.package import Package
from wgkernels.plan.budget import planning_budget
from wgkernels.plan.device_info import DeviceInfo
from wgkernels.plan.model import PlannedPass, Request
from wgkernels.plan.planner import Planner
from wgkernels.plan.reasons import predicate
from wgkernels.plan.spec import Spec


@dataclass(frozen=True, repr=False)
class Explanation:
    variant: str
    eligible: tuple[str, ...]
    """Every variant that could serve the call, the preferred one first."""
    rejected: Mapping[str, str]
    """Each of the others, with what it needs."""
    outputs: Mapping[str, Spec]
    passes: tuple[PlannedPass, ...]

    def __repr__(self) -> str:
        lines = [f"variant {self.variant}"]
        lines += [f"  output {name}: {spec}" for name, spec in self.outputs.items()]
        for step in self.passes:
            kept = ", run once and kept" if step.once else ""
            lines.append(f"  pass {step.name}: {' x '.join(map(str, step.dispatch))} workgroups{kept}")
        lines += [f"also eligible: {other}" for other in self.eligible if other != self.variant]
        lines += [f"{other} {reason}" for other, reason in self.rejected.items()]
        return "\n".join(lines)


def explain(
    package: Package, request: Request, info: DeviceInfo, broken: Mapping[str, str] | None = None
) -> Explanation:
    with planning_budget(package):
        planner = Planner(package, request, info, broken or {})
        plan = planner.plan()
        reasons = {variant.id: planner.selection.reason(variant) for variant in package.variants}
        reasons[plan.variant] = None
        return Explanation(
            variant=plan.variant,
            eligible=tuple(variant.id for variant in planner.selection.eligible()) or (plan.variant,),
            rejected={variant: predicate(reason) for variant, reason in reasons.items() if reason},
            outputs={output.name: output.spec for output in plan.outputs},
            passes=plan.passes,
        )
