"""The exceptions that wgkernels raises."""


class KernelError(Exception):
    """The base of every error that wgkernels raises."""


class PackageError(KernelError):
    """A kernel package could not be found, fetched, verified or understood."""


class ModelError(KernelError):
    """An ONNX model could not be fetched or understood, or needs what cannot run here."""


class CallError(KernelError, ValueError):
    """A call's inputs, attributes or outputs do not suit the kernel or the device."""


class DeviceError(KernelError):
    """The GPU is missing, was lost, ran out of memory or refused a shader."""
