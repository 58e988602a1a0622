"""Opens a `GPUDevice`, and describes one."""

from __future__ import annotations

import json
from collections.abc import Collection
from dataclasses import replace

from wgkernels.browser import half_casts
from wgkernels.browser.platform import JsObject, js_error, navigator_gpu, plain_object, script
from wgkernels.errors import CallError, DeviceError
from wgkernels.plan.device_info import DEFAULT_LIMITS, SUBGROUP_MATRIX, DeviceInfo

# Asking for one of these would bring subgroups back with it.
_IMPLY_SUBGROUPS = {SUBGROUP_MATRIX, "subgroup-size-control"}

_MATRIX_PROBE = """{f16}
enable subgroups;
enable chromium_experimental_subgroup_matrix;
@group(0) @binding(0) var<storage, read_write> data: array<vec4u, 1024>;
@compute @workgroup_size({threads})
fn main(@builtin(subgroup_id) subgroup: u32) {{
  let left = subgroupMatrixLoad<subgroup_matrix_left<{componentType}, {K}, {M}>, row_major>(&data, 0u, 8u);
  let right = subgroupMatrixLoad<subgroup_matrix_right<{componentType}, {N}, {K}>, col_major>(&data, 0u, 8u);
  var sum: subgroup_matrix_result<{resultComponentType}, {N}, {M}>;
  subgroupMatrixStore<row_major>(&data, 0u, subgroupMatrixMultiplyAccumulate(left, right, sum), 8u);
}}
"""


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
    for name in set(without) - offered:
        if meant := [feature for feature in offered if str(name).replace("_", "-") in feature]:
            raise CallError(f"There is no feature {name!r}. Did you mean {min(meant, key=len)!r}?")
    return sorted(offered.difference(without, _IMPLY_SUBGROUPS if "subgroups" in without else ()))


async def describe_device(gpu_device: JsObject) -> DeviceInfo:
    facts = json.loads(script("describe.js")(gpu_device))
    has_sizes = facts.get("subgroupMinSize") and facts.get("subgroupMaxSize")
    info = DeviceInfo(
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
    if SUBGROUP_MATRIX in info.features and await _matrices_compile(gpu_device, info):
        return info
    return replace(info, features=info.features - {SUBGROUP_MATRIX}, subgroup_matrices=None)


async def _matrices_compile(gpu_device: JsObject, info: DeviceInfo) -> bool:
    """The extension is experimental, and other versions of Chromium spell its functions differently."""
    has_f16 = "shader-f16" in info.features
    usable = [config for config in info.subgroup_matrices or () if has_f16 or "f16" not in config.values()]
    if not usable or info.subgroup_sizes is None:
        return False
    code = _MATRIX_PROBE.format(f16="enable f16;" if has_f16 else "", threads=info.subgroup_sizes[1], **usable[0])
    return await _compiles(gpu_device, code)


async def lacks_half_casts(gpu_device: JsObject) -> bool:
    return gpu_device.features.has("shader-f16") and not await _compiles(gpu_device, half_casts.PROBE)


async def _compiles(gpu_device: JsObject, code: str) -> bool:
    gpu_device.pushErrorScope("validation")
    descriptor = plain_object(layout="auto", compute={})
    descriptor.compute.module = gpu_device.createShaderModule(plain_object(code=code))
    gpu_device.createComputePipeline(descriptor)
    return not await gpu_device.popErrorScope()
