"""Reuses GPU buffers, which are slow to create."""

from __future__ import annotations

from collections.abc import Callable

from wgkernels.browser.platform import JsObject
from wgkernels.gpu.origin import Origin

MAX_POOLED_BYTES = 1 << 30
MAX_POOLED_BUFFERS = 2048

# GPUBufferUsage
MAP_READ, COPY_SRC, COPY_DST, STORAGE = 0x1, 0x4, 0x8, 0x80
FOR_TENSORS = STORAGE | COPY_SRC | COPY_DST
FOR_READBACK = MAP_READ | COPY_DST

_SMALLEST = 256
_MOST_DOUBLED = 1 << 20

Kind = tuple[int, int]
"""A capacity and a usage: buffers of one kind can stand in for each other."""


class Buffer:
    __slots__ = ("generation", "gpu", "kind", "origin", "shared")

    def __init__(self, gpu: JsObject, kind: Kind, origin: Origin, generation: int = 0) -> None:
        self.gpu = gpu
        self.kind = kind
        self.origin = origin
        self.generation = generation
        self.shared = False
        """JavaScript can reach it, so it is never reused or destroyed."""


class Pool:
    """`give_back` runs in finalizers, at any moment, so no method here iterates over a live table."""

    def __init__(
        self, create: Callable[[Kind], tuple[JsObject, Origin]], request_flush: Callable[[], None], largest: int
    ) -> None:
        self._create = create
        self._request_flush = request_flush
        self._largest = largest
        self._byte_limit = min(MAX_POOLED_BYTES, largest)
        self._idle: dict[Kind, list[Buffer]] = {}
        self._recent: dict[Kind, list[Buffer]] = {}
        """Given back since the last submit: queued work may still use them."""
        self._generation = 0
        self._count = 0
        self._held = 0
        self.pooled = 0
        self.overfull = False

    @property
    def in_use(self) -> int:
        return self._held - self.pooled

    def kind_for(self, nbytes: int, usage: int = FOR_TENSORS) -> Kind:
        """Sizes are rounded up by at most an eighth, so that near ones share buffers."""
        step = 1 << max(nbytes.bit_length() - 4, 0)
        rounded = -(-nbytes // step) * step
        # A driver may refuse the very size that it gives as its limit.
        return max(rounded if rounded < self._largest else nbytes, _SMALLEST), usage

    def kind_to_grow_in(self, nbytes: int) -> Kind:
        """For a size that may differ with each run, as a cache's does. A small one is rounded up to a power of two."""
        return self.kind_for(1 << (nbytes - 1).bit_length() if nbytes < _MOST_DOUBLED else nbytes)

    def take(self, kind: Kind, idle: bool = False) -> Buffer:
        """With `idle`, no queued work uses the buffer, as `writeBuffer` needs: it runs ahead of the queue."""
        stock = (not idle and self._recent.get(kind)) or self._idle.get(kind)
        if stock:
            buffer = stock.pop()
            self.pooled -= kind[0]
            self._count -= 1
        else:
            gpu, origin = self._create(kind)
            buffer = Buffer(gpu, kind, origin, self._generation)
            self._held += kind[0]
        return buffer

    def give_back(self, buffer: Buffer) -> None:
        kind = buffer.kind
        if buffer.shared:
            self._held -= kind[0]
            return
        self.pooled += kind[0]
        self._count += 1
        stale = buffer.generation != self._generation
        self._recent.setdefault((kind[0], 0) if stale else kind, []).append(buffer)
        if stale or self.pooled > self._byte_limit or self._count > MAX_POOLED_BUFFERS:
            self.overfull = True
            self._request_flush()

    def after_submit(self) -> None:
        """Nothing is queued now, so buffers may be written or destroyed. The kinds unused for longest go first."""
        recent, self._recent, self.overfull = self._recent, {}, False
        for kind, buffers in recent.items():
            if kind[1] and kind[0] <= self._byte_limit:
                self._idle[kind] = self._idle.pop(kind, []) + buffers
            else:
                self._destroy(buffers)
        while self._idle and (self.pooled > self._byte_limit or self._count > MAX_POOLED_BUFFERS):
            kind = next(iter(self._idle))
            self._destroy([self._idle[kind].pop()] if self._idle[kind] else self._idle.pop(kind))

    def empty(self) -> None:
        """Destroys what is pooled, and what is lent out once it returns. Nothing may be queued."""
        self._generation += 1
        tables, self._idle, self._recent = (self._idle, self._recent), {}, {}
        for table in tables:
            for buffers in table.values():
                self._destroy(buffers)

    def _destroy(self, buffers: list[Buffer]) -> None:
        for buffer in buffers:
            buffer.gpu.destroy()
            self._held -= buffer.kind[0]
            self.pooled -= buffer.kind[0]
            self._count -= 1
