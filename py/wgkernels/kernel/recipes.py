"""Plans a request and compiles it."""

from __future__ import annotations

import warnings

from wgkernels.gpu.launch import Recipe
from wgkernels.gpu.runtime import Runtime
from wgkernels.kernel.choosing import choose
from wgkernels.package import Package
from wgkernels.plan import Request, make_plan
from wgkernels.resources import PACKAGE


def make_recipe(runtime: Runtime, package: Package, request: Request) -> Recipe:
    plan, owner = choose(runtime, package, request, make_plan)
    broken = runtime.broken.get(owner) or {}
    for skipped in plan.skipped:
        if not runtime.warned.get((owner, skipped)):
            runtime.warned.put((owner, skipped), True)
            message = f"{package.op_id} runs {plan.variant}, because {skipped} is broken here. {broken[skipped]}"
            warnings.warn(message, RuntimeWarning, skip_file_prefixes=(str(PACKAGE),))  # type: ignore[call-overload]
    return runtime.recipe(plan, f"{package.op_id} ({plan.variant})", owner, clears=not package.is_builtin)
