"""Plans a call with what this device has learnt: which variants are broken, and which are fastest."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import TypeVar

from wgkernels.errors import KernelError
from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.winners import MAX_WINNERS
from wgkernels.kernel.call import Settings, frozen
from wgkernels.package import Package
from wgkernels.plan import DeviceInfo, Request
from wgkernels.plan.budget import planning_budget
from wgkernels.plan.outputs import infer_outputs
from wgkernels.plan.planner import resolve_settings
from wgkernels.tracing import Traced

Planned = TypeVar("Planned")
Planner = Callable[[Package, Request, DeviceInfo, Mapping[str, str] | None], Planned]


def choose(runtime: Runtime, package: Package, request: Request, plan: Planner[Planned]) -> tuple[Planned, Hashable]:
    """What `plan` makes of the request, and the owner under which a failure to compile it is remembered."""
    tuned = runtime.winners.table and runtime.winners.table.get(package.digest())
    if tuned and request.variant is None and not request.tunables and _has_tuned_shapes(request, tuned):
        # The winner may not suit this call, say because its output is also an input. The default then runs.
        with suppress(KernelError):
            if winner := tuned.get(signature(package, request)):
                owner = owner_key(package, winner.tunables)
                if winner.variant not in (runtime.broken.get(owner) or {}):
                    forced = request._replace(variant=winner.variant, tunables=winner.tunables)
                    return plan(package, forced, runtime.info, None), owner
    owner = owner_key(package, request.tunables)
    return plan(package, request, runtime.info, runtime.broken.get(owner)), owner


def _has_tuned_shapes(request: Request, signatures: Iterable[str]) -> bool:
    """Comparing pins traced shapes where they were tuned, and elsewhere only guards that they were not."""
    return any(
        all(shapes.get(name) == list(spec.shape) for name, spec in request.inputs.items())
        for shapes in map(_shapes_in, signatures)
    )


@lru_cache(MAX_WINNERS)
def _shapes_in(signature: str) -> dict[str, list[int]]:
    try:
        return {name: json.loads(spec[spec.index("[") :]) for name, spec in json.loads(signature)["ports"].items()}
    except (ValueError, TypeError, LookupError, AttributeError):  # A damaged record.
        return {}


def owner_key(package: Package, tunables: Settings) -> Hashable:
    """A variant that fails to compile with a caller's tunables is not held against other calls."""
    return (package.key, frozen(tunables)) if tunables else package.key


def signature(package: Package, request: Request) -> str:
    """The same text for calls that do the same work, however they are spelt. It is part of the stored record."""
    with planning_budget(package):
        values = resolve_settings(package, request, {})
        outputs = infer_outputs(package, request, values)
    del values["tunables"]
    ports = {name: f"{dtype}{list(map(int, shape))}" for name, (shape, dtype) in {**request.inputs, **outputs}.items()}
    return json.dumps({"ports": ports, **values}, sort_keys=True, default=Traced.pin)
