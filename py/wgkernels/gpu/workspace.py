"""The buffers that hold a linked routine's intermediate values."""

from __future__ import annotations

from collections.abc import Sequence

from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.storage import Storage

# A buffer is kept for a run that needs this many times less, or for any run if it is small.
MAX_SLACK = 8
_SMALL_BYTES = 4 << 20


class Workspace:
    """Keeping them from run to run keeps their bind groups. The GPU works in order, so many routines can share one."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._generation = runtime.generation
        self._registers: list[Storage] = []

    def registers(self, sizes: Sequence[int]) -> list[Storage]:
        runtime, registers = self._runtime, self._registers
        if runtime.recording is not None:
            return [runtime.allocate(size) for size in sizes]
        if self._generation != runtime.generation:
            self._generation = runtime.generation
            registers.clear()
        for index, size in enumerate(sizes):
            capacity = registers[index].buffer.kind[0] if index < len(registers) else -1
            if capacity < size or (capacity > _SMALL_BYTES and capacity > size * MAX_SLACK):
                registers[index : index + 1] = [runtime.allocate(size, runtime.pool.kind_to_grow_in(size))]
        return registers[: len(sizes)]
