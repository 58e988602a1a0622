"""What planning knows of a device: plain data, so that any GPU's choices can be worked out anywhere."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from wgkernels.dtypes import buffer_bytes
from wgkernels.errors import CallError
from wgkernels.jinja import Value
from wgkernels.plan.cores import guess_cores
from wgkernels.plan.spec import Spec
from wgkernels.wording import byte_size

# One feature under two names: Chromium's, and that of the WebGPU proposal. Where both are there, kernels use the first.
MATRIX_FEATURES = ("chromium-experimental-subgroup-matrix", "subgroup-matrix")
SIZE_CONTROL = "subgroup-size-control"
DISPATCH_FOLD_WIDTH = 65535
MAX_ELEMENTS = 2**31 - 1

# What WebGPU grants every device, as far as compute shaders go.
DEFAULT_LIMITS: Mapping[str, int] = {
    "maxBindGroups": 4,
    "maxBindingsPerBindGroup": 1000,
    "maxBufferSize": 256 << 20,
    "maxComputeInvocationsPerWorkgroup": 256,
    "maxComputeWorkgroupSizeX": 256,
    "maxComputeWorkgroupSizeY": 256,
    "maxComputeWorkgroupSizeZ": 64,
    "maxComputeWorkgroupStorageSize": 16 << 10,
    "maxComputeWorkgroupsPerDimension": 65535,
    "maxStorageBufferBindingSize": 128 << 20,
    "maxStorageBuffersPerShaderStage": 8,
    "maxUniformBufferBindingSize": 64 << 10,
    "maxUniformBuffersPerShaderStage": 12,
    "minStorageBufferOffsetAlignment": 256,
    "minUniformBufferOffsetAlignment": 256,
}


@dataclass(frozen=True)
class DeviceInfo:
    """A device's vendor, features and limits. The defaults describe one with nothing optional."""

    vendor: str = ""
    architecture: str = ""
    description: str = ""
    is_fallback: bool = False
    features: frozenset[str] = frozenset()
    wgsl_features: frozenset[str] = frozenset()
    limits: Mapping[str, int] = field(default_factory=lambda: DEFAULT_LIMITS)
    subgroup_sizes: tuple[int, int] | None = None
    """The least and the greatest."""
    subgroup_matrices: tuple[Mapping[str, Value], ...] | None = None
    matrix_subgroup_size: int | None = None
    """The subgroup size at which the matrices were found to work."""
    measured_cores: int | None = None

    @property
    def cores(self) -> int:
        """How many workgroups keep the GPU busy."""
        return self.measured_cores or guess_cores(self.vendor.lower(), self.architecture.lower(), self.is_fallback)

    def __str__(self) -> str:
        return " ".join(filter(None, (self.vendor, self.architecture))) or "unnamed adapter"


def scope_value(info: DeviceInfo) -> Value:
    """The device as expressions and templates see it."""
    adapter: dict[str, Value] = {
        "vendor": info.vendor.lower(),
        "architecture": info.architecture.lower(),
        "isFallbackAdapter": info.is_fallback,
        "cores": info.cores,
    }
    if info.subgroup_sizes is not None:
        adapter["subgroupMinSize"], adapter["subgroupMaxSize"] = info.subgroup_sizes
    if info.subgroup_matrices is not None:
        adapter["subgroupMatrixConfigs"] = [dict(config) for config in info.subgroup_matrices]
    if info.matrix_subgroup_size is not None:
        adapter["matrixSubgroupSize"] = info.matrix_subgroup_size
    return {
        "features": info.features,
        "wgslLanguageFeatures": info.wgsl_features,
        "limits": {**info.limits, "maxComputeWorkgroupsPerDimension": dispatch_limit(info)},
        "adapterInfo": adapter,
    }


def dispatch_limit(info: DeviceInfo) -> int:
    return min(info.limits["maxComputeWorkgroupsPerDimension"], DISPATCH_FOLD_WIDTH)


def largest_binding(info: DeviceInfo) -> int:
    return min(info.limits["maxStorageBufferBindingSize"], info.limits["maxBufferSize"])


def checked_bytes(spec: Spec, form: str, info: DeviceInfo, what: str) -> int:
    """The size of a tensor's buffer, once the device is known to be able to bind it."""
    if spec.dtype == "float16" and "shader-f16" not in info.features:
        raise CallError(f"{what} is float16, but this device lacks shader-f16. Convert it with .astype(np.float32).")
    count = spec.size
    if (count or max(spec.shape)) > MAX_ELEMENTS:
        raise CallError(f"{what}, {spec}, is too large for 32-bit indices: the limit is {MAX_ELEMENTS:,} elements.")
    size = buffer_bytes(count, form)
    limit = largest_binding(info)
    if size > limit:
        raise CallError(
            f"{what}, {spec}, takes {byte_size(size)}, but this device binds at most {byte_size(limit)} "
            "(maxStorageBufferBindingSize). Work on it in parts."
        )
    return size
