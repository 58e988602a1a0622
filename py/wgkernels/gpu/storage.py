"""The memory behind a tensor and its views."""

from __future__ import annotations

from collections.abc import Callable

from wgkernels.gpu.pool import Buffer, Pool


class Storage:
    """Holds a buffer for as long as anything refers to it."""

    __slots__ = ("__weakref__", "before_write", "buffer", "constant", "gpu", "lender", "nbytes", "origin")

    def __init__(self, buffer: Buffer, nbytes: int, lender: Pool | None) -> None:
        self.buffer = buffer
        self.lender = lender
        self.gpu = buffer.gpu
        self.nbytes = nbytes
        self.origin = buffer.origin
        self.constant: object = None
        """For contents that never change, a key that stands for them."""
        self.before_write: Callable[[], None] | None = None
        """Lets work that is not queued yet keep the present contents."""

    def overlaps(self, other: Storage) -> bool:
        """A page's buffer may have been wrapped twice."""
        return self is other or (self.buffer.shared and other.buffer.shared and self.gpu == other.gpu)

    def __del__(self) -> None:
        if self.lender is not None:
            self.lender.give_back(self.buffer)
