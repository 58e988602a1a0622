"""What a capture records, and the buffers that it owns."""

from __future__ import annotations

from typing import Any

from wgkernels.browser.pool import Buffer, Kind, Pool
from wgkernels.browser.program import Program
from wgkernels.browser.storage import Storage


class Recording:
    """Lends buffers while a function is captured. One that is dropped is reused within the capture, and only there."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._owned: list[Buffer] = []
        self._free: dict[Kind, list[Buffer]] = {}
        self.commands: list[Any] = []
        self.programs: list[Program] = []
        self.borrowed: dict[Storage, bool] = {}
        """Storage from outside, such as weights, and whether the capture writes it."""
        self.guards: list[tuple[Storage, str]] = []

    def take(self, kind: Kind) -> Buffer:
        if free := self._free.get(kind):
            return free.pop()
        self._owned.append(self._pool.take(kind))
        return self._owned[-1]

    def give_back(self, buffer: Buffer) -> None:
        self._free.setdefault(buffer.kind, []).append(buffer)

    def add(self, program: Program, storages: list[Storage]) -> None:
        self.programs.append(program)
        self.commands += [program.handle, *(storage.gpu for storage in storages)]
        for index, storage in enumerate(storages):
            if storage.lender is not self:
                self.borrowed[storage] = self.borrowed.get(storage, False) or index in program.written

    def __del__(self) -> None:
        for buffer in self._owned:
            self._pool.give_back(buffer)
