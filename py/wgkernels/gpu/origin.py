"""Tracks whether a value can be trusted, given that WebGPU reports errors long after their cause."""

from __future__ import annotations

from wgkernels.errors import CallError, DeviceError, KernelError

INTERRUPTED = "Python was interrupted before this work on the GPU was done. Run it again."


class Fault(str):
    """The message for bad data that a shader found. Unlike other failures, it leaves the device's state sound."""

    __slots__ = ()


def as_exception(error: str) -> KernelError:
    return CallError(error) if isinstance(error, Fault) else DeviceError(error)


class Origin:
    """One piece of GPU work that values came from: a submit's dispatches, an upload, or an allocation.

    It fails if that work fails, or if any of its sources did.
    """

    __slots__ = ("error", "is_shared", "sound", "sources", "subject")

    def __init__(self, sources: tuple[Origin, ...] = (), subject: str = "") -> None:
        self.sources = sources
        self.subject = subject
        """What a failure of its own is reported as."""
        self.sound = False
        self.error: str | None = None
        self.is_shared = False
        """JavaScript can see one of its values, so no read may ever report its fault."""

    def settle(self, own_error: str | None) -> None:
        """Its sources have settled already, since they came first."""
        error = self.error or own_error
        for source in reversed(self.sources):
            error = source.error or error
        self.error, self.sound, self.sources = error, error is None, ()


SOUND = Origin()
SOUND.settle(None)
