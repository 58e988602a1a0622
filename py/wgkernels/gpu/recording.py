"""What a function does on the GPU while it is captured, and the buffers that it does it in."""

from __future__ import annotations

import weakref
from typing import Any

from wgkernels.gpu.faults import Reach
from wgkernels.gpu.origin import Origin
from wgkernels.gpu.pool import Buffer, Kind, Pool
from wgkernels.gpu.program import Program
from wgkernels.gpu.storage import Storage

# A free buffer serves a request that is up to this many times smaller.
_MOST_SLACK = 4


class Recording:
    """Lends buffers while a function is captured. One that is dropped is reused within the capture, and only there."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._free: dict[Kind, list[Buffer]] = {}
        self.owned: list[Storage] = []
        """Each holds one of its buffers on loan from the pool."""
        self.lent: weakref.WeakSet[Storage] = weakref.WeakSet()
        self.commands: list[Any] = []
        self.programs: list[Program] = []
        self.constants: set[Storage] = set()
        self.outside: dict[Buffer, weakref.ref[Storage]] = {}
        """Storage from before the capture that can change. It is held weakly, to show whether the function drops it."""
        self.written: set[Buffer] = set()
        self.replaced: set[Buffer] = set()
        """Those from outside that are overwritten whole before anything reads them."""
        self.bits: dict[Buffer, int] = {}
        """One for each buffer whose first contents come from elsewhere."""
        self.lineage: dict[Buffer, tuple[int, int]] = {}
        """What each buffer's contents are computed from: some of `bits`, and a bit for each fault log."""
        self._logs = 0
        self.origins: set[Origin] = set()

    def allocate(self, nbytes: int, kind: Kind) -> Storage:
        fits = [free for free, stock in list(self._free.items()) if stock and 1 <= free[0] / kind[0] <= _MOST_SLACK]
        storage = Storage(self._free[min(fits)].pop() if fits else self._borrow(kind), nbytes, self)
        self.lent.add(storage)
        self.lineage[storage.buffer] = (0, 0)
        return storage

    def _borrow(self, kind: Kind) -> Buffer:
        self.owned.append(Storage(self._pool.take(kind), kind[0], self._pool))
        return self.owned[-1].buffer

    def give_back(self, buffer: Buffer) -> None:
        self._free.setdefault(buffer.kind, []).append(buffer)

    def add(self, program: Program, storages: list[Storage]) -> None:
        """Notes a dispatch that has just been queued."""
        self.programs.append(program)
        self.commands += [program.handle, *(storage.gpu for storage in storages)]
        self.written.update(storages[index].buffer for index in program.written)
        self._follow(program, [storage.buffer for storage in storages])
        for storage in storages:
            self.origins.add(storage.origin)
            if storage.lender is self:
                continue
            if storage.constant:
                self.constants.add(storage)
            else:
                self.outside.setdefault(storage.buffer, weakref.ref(storage))

    def note_source(self, buffer: Buffer) -> tuple[int, int]:
        self.lineage[buffer] = (self.bits.setdefault(buffer, 1 << len(self.bits)), 0)
        return self.lineage[buffer]

    def _follow(self, program: Program, buffers: list[Buffer]) -> None:
        before = [self.lineage.get(buffer) or self.note_source(buffer) for buffer in buffers]
        for reach in program.reaches or [Reach(program.written, sources=-1, logs=0)]:
            sources, logs = 0, (reach.logs & (1 << len(program.logs)) - 1) << self._logs
            for index, (its_sources, its_logs) in enumerate(before):
                if reach.sources >> index & 1:
                    sources, logs = sources | its_sources, logs | its_logs
            self.lineage.update((buffers[index], (sources, logs)) for index in reach.results)
        self._logs += len(program.logs)

    def note_replacement(self, storage: Storage) -> None:
        self.lineage[storage.buffer] = (0, 0)
        if storage.lender is not self and storage.buffer not in self.outside:
            self.replaced.add(storage.buffer)
