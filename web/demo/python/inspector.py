"""Plans a call for the inspector. Planning needs no GPU."""

from collections.abc import Mapping
from typing import Any

import wgkernels as wk
from wgkernels.cases.reading import read_cases
from wgkernels.package import load_builtin
from wgkernels.package.case_files import BENCHMARKS, TESTS, read_case_file
from wgkernels.package.folder import builtin_folder
from wgkernels.plan import Request, explain
from wgkernels.plan.profiles import PROFILES


async def choices() -> dict[str, list[str]]:
    return {"operators": wk.list_kernels(), "profiles": list(PROFILES)}


async def form(operator: str) -> dict[str, Any]:
    """The operator's ports, filled in from one of its own cases."""
    package, folder = load_builtin(operator), builtin_folder(operator)
    file = BENCHMARKS if (folder / BENCHMARKS).exists() else TESTS
    requests = [case.request() for case in read_cases(read_case_file(folder, file), package)]
    # Every device can take one with no float16.
    request = min(requests, key=lambda request: any(spec.dtype == "float16" for spec in request.inputs.values()))
    ports = [
        {
            "name": name,
            "optional": port.optional,
            "dtypes": package.allowed_dtypes(port),
            **(request.inputs[name]._asdict() if name in request.inputs else {}),
        }
        for name, port in package.inputs.items()
    ]
    return {"ports": ports, "attrs": dict(request.attrs), "attributes": list(package.attributes)}


async def plan(operator: str, inputs: Mapping[str, Any], attrs: Mapping[str, Any], profile: str) -> dict[str, Any]:
    """An empty `profile` is the visitor's own GPU."""
    info = PROFILES[profile] if profile else (await wk.get_device()).info
    request = Request({name: wk.Spec(**spec) for name, spec in inputs.items()}, attrs)
    explanation = explain(load_builtin(operator), request, info)
    chosen = explanation.variant
    losers = dict.fromkeys(explanation.eligible, f"could serve this call too, but {chosen} is preferred")
    return {
        "variant": chosen,
        "outputs": [f"{name}: {spec}" for name, spec in explanation.outputs.items()],
        "losers": [(name, reason) for name, reason in {**losers, **explanation.rejected}.items() if name != chosen],
        "passes": [{"name": step.name, "dispatch": step.dispatch, "wgsl": step.wgsl} for step in explanation.passes],
    }
