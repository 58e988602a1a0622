"""Typical GPUs, for planning where there is none."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from wgkernels.jinja import Value
from wgkernels.plan.device_info import DEFAULT_LIMITS, MATRIX_FEATURES, SIZE_CONTROL, DeviceInfo


def _matrices(*configs: tuple[str, str, int, int, int]) -> tuple[Mapping[str, Value], ...]:
    keys = ("componentType", "resultComponentType", "M", "N", "K")
    return tuple(dict(zip(keys, config, strict=True)) for config in configs)


def _desktop_gpu(vendor: str, workgroup_kib: int, storage_buffers: int) -> DeviceInfo:
    return DeviceInfo(
        vendor=vendor,
        features=frozenset({"shader-f16", "subgroups", "timestamp-query", MATRIX_FEATURES[0]}),
        wgsl_features=frozenset({"packed_4x8_integer_dot_product", "subgroup_id", "unrestricted_pointer_parameters"}),
        limits={
            **DEFAULT_LIMITS,
            "maxBufferSize": (4 << 30) - 4,
            "maxStorageBufferBindingSize": (2 << 30) - 4,
            "maxComputeInvocationsPerWorkgroup": 1024,
            "maxComputeWorkgroupSizeX": 1024,
            "maxComputeWorkgroupSizeY": 1024,
            "maxComputeWorkgroupStorageSize": workgroup_kib << 10,
            "maxStorageBuffersPerShaderStage": storage_buffers,
        },
    )


_NVIDIA = replace(
    _desktop_gpu("nvidia", workgroup_kib=48, storage_buffers=16),
    subgroup_sizes=(32, 32),
    subgroup_matrices=_matrices(
        *(("f16", result, 16, n, k) for result in ("f16", "f32") for n, k in ((16, 16), (8, 16), (8, 8))),
        *((operand, result, 16, n, 32) for operand, result in (("u8", "u32"), ("i8", "i32")) for n in (16, 8)),
    ),
)
_APPLE = replace(
    _desktop_gpu("apple", workgroup_kib=32, storage_buffers=10),
    subgroup_sizes=(32, 32),
    subgroup_matrices=_matrices(("f32", "f32", 8, 8, 8), ("f16", "f16", 8, 8, 8)),
)
_INTEL_BASE = _desktop_gpu("intel", workgroup_kib=32, storage_buffers=16)
_INTEL = replace(
    _INTEL_BASE,
    features=_INTEL_BASE.features | {SIZE_CONTROL},
    subgroup_sizes=(16, 32),
    subgroup_matrices=_matrices(("f16", "f16", 8, 16, 16), ("f16", "f32", 8, 16, 16)),
)

PROFILES: Mapping[str, DeviceInfo] = {"default": DeviceInfo(), "nvidia": _NVIDIA, "apple": _APPLE, "intel": _INTEL}
