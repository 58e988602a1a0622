"""GPU kernels for Python in the browser.

>>> gemm = await wgkernels.get_kernel("com.microsoft.FusedGemm")
>>> y = await gemm(a, b, bias, activation="Relu").numpy()
"""

import importlib
from typing import TYPE_CHECKING, Any

from wgkernels.errors import CallError, DeviceError, KernelError, ModelError, PackageError
from wgkernels.gpu.device import Device
from wgkernels.gpu.opening import adopt_device, get_device, request_device
from wgkernels.gpu.tensor import Tensor
from wgkernels.kernel.kernel import Kernel
from wgkernels.kernel.loading import get_kernel, get_local_kernel, list_kernels, make_kernel
from wgkernels.plan import Spec
from wgkernels.version import __version__

if TYPE_CHECKING:
    from wgkernels.gpu.replay import Replay
    from wgkernels.onnx import InferenceSession

__all__ = [
    "CallError",
    "Device",
    "DeviceError",
    "InferenceSession",
    "Kernel",
    "KernelError",
    "ModelError",
    "PackageError",
    "Replay",
    "Spec",
    "Tensor",
    "__version__",
    "adopt_device",
    "get_device",
    "get_kernel",
    "get_local_kernel",
    "list_kernels",
    "make_kernel",
    "request_device",
]


def __getattr__(name: str) -> Any:
    """These are imported on first use, which keeps them out of the time to a first result."""
    if name in ("fft", "numpy"):
        return importlib.import_module(f"wgkernels.{name}")
    if name == "Replay":
        return importlib.import_module("wgkernels.gpu.replay").Replay
    if name == "InferenceSession":
        return importlib.import_module("wgkernels.onnx").InferenceSession
    raise AttributeError(f"module 'wgkernels' has no attribute {name!r}")
