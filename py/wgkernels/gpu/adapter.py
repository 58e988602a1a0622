"""Opens a `GPUDevice`, and describes one."""

from __future__ import annotations

import json
from collections.abc import Collection

from wgkernels.browser.platform import JsObject, js_error, navigator_gpu, plain_object, script
from wgkernels.errors import CallError, DeviceError
from wgkernels.gpu import half_casts
from wgkernels.gpu.subgroups import SUBGROUP_FEATURES
from wgkernels.plan.device_info import DEFAULT_LIMITS, MATRIX_FEATURES, DeviceInfo


async def find_adapter() -> JsObject:
    gpu, options = navigator_gpu(), plain_object(powerPreference="high-performance")
    # Chromium's first request can give null while its GPU process starts.
    adapter = await gpu.requestAdapter(options) or await gpu.requestAdapter(options)
    if not adapter:
        raise DeviceError(
            "The browser has WebGPU but offers no adapter. Turn on hardware acceleration in its settings; "
            "in Chrome, chrome://gpu says what is wrong."
        )
    return adapter


async def open_gpu_device(adapter: JsObject, without: Collection[str], default_limits: bool) -> JsObject:
    limits = {} if default_limits else {name: getattr(adapter.limits, name) for name in DEFAULT_LIMITS}
    features = _features_left(set(adapter.features), without)
    try:
        return await adapter.requestDevice(plain_object(requiredFeatures=features, requiredLimits=limits))
    except js_error() as error:
        raise DeviceError(f"The adapter refused a device: {error}") from None


def _features_left(offered: set[str], without: Collection[str]) -> list[str]:
    left_out = set(without)
    for name in left_out.difference(offered, MATRIX_FEATURES):
        if meant := [feature for feature in offered if str(name).replace("_", "-") in feature]:
            raise CallError(f"There is no feature {name!r}. Did you mean {min(meant, key=len)!r}?")
    if "subgroups" in left_out:  # Asking for any of the others would bring subgroups back with it.
        left_out |= SUBGROUP_FEATURES
    if not left_out.isdisjoint(MATRIX_FEATURES):
        left_out.update(MATRIX_FEATURES)
    return sorted(offered - left_out)


def describe_device(gpu_device: JsObject) -> DeviceInfo:
    """What the device says of itself."""
    facts = json.loads(script("gpu/describe.js")(gpu_device))
    has_sizes = facts.get("subgroupMinSize") and facts.get("subgroupMaxSize")
    return DeviceInfo(
        vendor=facts.get("vendor", ""),
        architecture=facts.get("architecture", ""),
        description=facts.get("description", ""),
        is_fallback=facts.get("isFallbackAdapter", False),
        features=frozenset(facts["features"]),
        wgsl_features=frozenset(facts["wgslFeatures"]),
        limits=facts["limits"],
        subgroup_sizes=(facts["subgroupMinSize"], facts["subgroupMaxSize"]) if has_sizes else None,
        subgroup_matrices=tuple(facts["subgroupMatrixConfigs"]) if "subgroupMatrixConfigs" in facts else None,
    )


async def lacks_half_casts(gpu_device: JsObject) -> bool:
    probe = script("gpu/probe.js")
    return gpu_device.features.has("shader-f16") and not await probe.compiles(gpu_device, half_casts.PROBE)
