"""Finds out how much of what a device reports of its subgroups is so, and leaves the rest out of its description."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import replace

from wgkernels.browser.platform import JsObject, script
from wgkernels.jinja import Value
from wgkernels.plan.device_info import MATRIX_FEATURES, SIZE_CONTROL, DeviceInfo

Config = Mapping[str, Value]

SUBGROUP_FEATURES = frozenset({"subgroups", SIZE_CONTROL, *MATRIX_FEATURES})

# 32 is what the kernels were tuned for, and all that some GPUs' matrices take.
_SIZES_FOR_MATRICES = (32, 16, 64, 8, 128, 4)
# How many subgroups a built-in matrix kernel puts in a workgroup.
_FEWEST_SUBGROUPS, _MOST_SUBGROUPS = 4, 8

# WGSL does not promise that consecutive threads share a subgroup, and reductions by shuffles rely on it.
_LAYOUT_PROBE = """enable subgroups;
@group(0) @binding(0) var<storage, read_write> in_place: atomic<u32>;
@compute @workgroup_size({threads})
fn main(
  @builtin(local_invocation_index) thread: u32,
  @builtin(subgroup_invocation_id) lane: u32,
  @builtin(subgroup_size) size: u32,
) {{
  let as_reported = (size >= {least}u) & (size <= {greatest}u) & (subgroupAdd(1u) == min(size, {threads}u));
  let consecutive = (lane == thread % size) & (subgroupBroadcastFirst(thread) == thread - lane);
  atomicAdd(&in_place, u32(as_reported & consecutive));
}}
"""

_MATRIX_PROBE = """{directives}
@group(0) @binding(0) var<storage, read_write> result: vec4u;
var<workgroup> panels: array<array<vec4u, 1024>, 1>;
@compute @workgroup_size({threads}) {pin}
fn main(@builtin(subgroup_id) subgroup: u32) {{
  let panel = &panels[subgroup];
{products}
  workgroupBarrier();
  result = panels[0][0];
}}
"""
_PRODUCT = """  subgroupMatrixStore<row_major>(panel, 0u, subgroupMatrixMultiplyAccumulate(
    subgroupMatrixLoad<subgroup_matrix_left<{componentType}, {K}, {M}>, row_major>(panel, 0u, 16u),
    subgroupMatrixLoad<subgroup_matrix_right<{componentType}, {N}, {K}>, col_major>(panel, 0u, 16u),
    subgroup_matrix_result<{resultComponentType}, {N}, {M}>()), 16u);"""


async def verify_subgroups(gpu_device: JsObject, reported: DeviceInfo) -> DeviceInfo:
    if "subgroups" not in reported.features or reported.subgroup_sizes is None:
        return _without_matrices(reported)
    least, greatest = reported.subgroup_sizes
    workgroups = _workgroup_sizes(reported)
    shaders = [_LAYOUT_PROBE.format(threads=threads, least=least, greatest=greatest) for threads in workgroups]
    in_place = script("gpu/probe.js").count(gpu_device, *shaders)
    info = await _with_working_matrices(gpu_device, reported, least, greatest)
    if await in_place == sum(workgroups):
        return info
    return replace(_without_matrices(info), features=info.features - SUBGROUP_FEATURES, subgroup_sizes=None)


def _workgroup_sizes(info: DeviceInfo) -> list[int]:
    """A driver may choose a subgroup's size by the workgroup's. These are the least and the most that kernels use."""
    return [64, 1 << (min(_most_threads(info), 1024).bit_length() - 1)]


def _most_threads(info: DeviceInfo) -> int:
    return min(info.limits["maxComputeInvocationsPerWorkgroup"], info.limits["maxComputeWorkgroupSizeX"])


def _without_matrices(info: DeviceInfo) -> DeviceInfo:
    features = info.features.difference(MATRIX_FEATURES)
    return replace(info, features=features, subgroup_matrices=None, matrix_subgroup_size=None)


async def _with_working_matrices(gpu_device: JsObject, info: DeviceInfo, least: int, greatest: int) -> DeviceInfo:
    """The extension is a draft, which browsers spell differently, and only one size of a range need work."""
    has_f16 = "shader-f16" in info.features
    configs = [config for config in info.subgroup_matrices or () if has_f16 or "f16" not in config.values()]
    sizes = [greatest]
    if SIZE_CONTROL in info.features:
        largest = min(greatest, _most_threads(info) // _MOST_SUBGROUPS)
        sizes = [size for size in _SIZES_FOR_MATRICES if least <= size <= largest]
    for feature in MATRIX_FEATURES:
        for size in sizes if configs and feature in info.features else ():
            if working := await _configs_that_compile(gpu_device, info, size, configs):
                is_known = SIZE_CONTROL in info.features or least == greatest
                return replace(info, subgroup_matrices=working, matrix_subgroup_size=size if is_known else None)
        info = replace(info, features=info.features - {feature})
    return _without_matrices(info)


async def _configs_that_compile(
    gpu_device: JsObject, info: DeviceInfo, size: int, configs: Sequence[Config]
) -> tuple[Config, ...]:
    def compiles(*some: Config) -> Awaitable[bool]:
        verdict: Awaitable[bool] = script("gpu/probe.js").compiles(gpu_device, matrix_probe(info, size, some))
        return verdict

    if await compiles(*configs):
        return tuple(configs)
    verdicts = await asyncio.gather(*map(compiles, configs))
    return tuple(config for config, verdict in zip(configs, verdicts, strict=True) if verdict)


def matrix_probe(info: DeviceInfo, size: int, configs: Sequence[Config]) -> str:
    """It has the directives of gemm-matrix-enables.wgsl.jinja, and uses matrices as the kernels do."""
    prefixed, pinned = MATRIX_FEATURES[0] in info.features, SIZE_CONTROL in info.features
    directives = [
        "enable f16;" if "shader-f16" in info.features else "",
        "enable subgroups;",
        "enable chromium_experimental_subgroup_matrix;" if prefixed else "enable subgroup_matrix;",
        "enable subgroup_size_control;" if pinned else "",
        f"diagnostic(off, {'chromium.' if prefixed else ''}subgroup_matrix_uniformity);",
    ]
    return _MATRIX_PROBE.format(
        directives="\n".join(filter(None, directives)),
        threads=_FEWEST_SUBGROUPS * size if pinned else size,
        pin=f"@subgroup_size({size})" if pinned else "",
        products="\n".join(_PRODUCT.format(**config) for config in configs),
    )
