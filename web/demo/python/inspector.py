"""Plans a call for the inspector. Planning needs no GPU."""

import json
from collections.abc import Mapping
from typing import Any

from first_calls import first_call

import wgkernels as wk
from wgkernels.package import Package, load_builtin
from wgkernels.plan import DeviceInfo, Explanation, Request, explain
from wgkernels.plan.profiles import PROFILES


async def choices() -> dict[str, list[str]]:
    return {"operators": wk.list_kernels(), "profiles": list(PROFILES)}


async def form(operator: str) -> dict[str, Any]:
    """The operator's ports and attributes, filled in with a typical call."""
    package, request = load_builtin(operator), first_call(operator)
    ports = [
        {
            "name": name,
            "optional": port.optional,
            "dtypes": package.allowed_dtypes(port),
            **(request.inputs[name]._asdict() if name in request.inputs else {}),
        }
        for name, port in package.inputs.items()
    ]
    attributes = [
        name if attribute.default is None else f"{name} = {json.dumps(attribute.default)}"
        for name, attribute in package.attributes.items()
    ]
    return {"description": package.description, "ports": ports, "attrs": dict(request.attrs), "attributes": attributes}


async def plan(operator: str, inputs: Mapping[str, Any], attrs: Mapping[str, Any], profile: str) -> dict[str, Any]:
    """An empty `profile` is the visitor's own GPU."""
    info = PROFILES[profile] if profile else (await wk.get_device()).info
    request = Request({name: wk.Spec(**spec) for name, spec in inputs.items()}, attrs)
    package = load_builtin(operator)
    explanation = explain(package, request, info)
    chosen = explanation.variant
    losers = dict.fromkeys(explanation.eligible, f"could serve this call too, but {chosen} is preferred")
    losers |= explanation.rejected
    if halved := _in_float16(package, request, info):
        for name in explanation.rejected.keys() & halved.eligible:
            outcome = "be chosen" if name == halved.variant else "be able to run"
            losers[name] = f"would {outcome} if the inputs were float16. For float32 it {losers[name]}"
    return {
        "variant": chosen,
        "outputs": [f"{name}: {spec}" for name, spec in explanation.outputs.items()],
        "losers": [(name, reason) for name, reason in losers.items() if name != chosen],
        "passes": [{"name": step.name, "dispatch": step.dispatch, "wgsl": step.wgsl} for step in explanation.passes],
    }


def _in_float16(package: Package, request: Request, info: DeviceInfo) -> Explanation | None:
    """The same call with its float32 inputs halved, if it has any and could run so."""
    halved = {name: wk.Spec(spec.shape, "float16") for name, spec in request.inputs.items() if spec.dtype == "float32"}
    try:
        return explain(package, request._replace(inputs={**request.inputs, **halved}), info) if halved else None
    except wk.CallError:
        return None
