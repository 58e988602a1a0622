"""GPU kernels for Python in the browser.

>>> gemm = await wgkernels.get_kernel("com.microsoft.FusedGemm")
>>> y = await gemm(a, b, bias, activation="Relu").numpy()
"""

from wgkernels.browser.device import Device
from wgkernels.browser.opening import adopt_device, get_device, request_device
from wgkernels.browser.tensor import Tensor
from wgkernels.errors import CallError, DeviceError, KernelError, PackageError
from wgkernels.kernel.kernel import Kernel
from wgkernels.kernel.loading import get_kernel, get_local_kernel, list_kernels, make_kernel
from wgkernels.plan import Spec

__all__ = [
    "CallError",
    "Device",
    "DeviceError",
    "Kernel",
    "KernelError",
    "PackageError",
    "Spec",
    "Tensor",
    "adopt_device",
    "get_device",
    "get_kernel",
    "get_local_kernel",
    "list_kernels",
    "make_kernel",
    "request_device",
]
