"""Cuts a model's external tensors out of their files, piece by piece as those arrive."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Self

from wgkernels.arrays import Array
from wgkernels.browser.buffers import Bytes, copy_into, part
from wgkernels.errors import ModelError
from wgkernels.gpu.runtime import Runtime
from wgkernels.onnx.loading.source import ModelFiles
from wgkernels.onnx.model.graph import Graph
from wgkernels.onnx.model.tensors import ExternalTensor

MAX_BYTES_AT_HAND = 128 << 20
"""Up to here, external tensors become constants, whose values a rewrite may read. Past it, they stream to the GPU."""

# The browser holds what the GPU has not yet taken, and a cache may be the faster of the two.
_BYTES_BETWEEN_WAITS = 256 << 20

Write = Callable[[int, Bytes], None]
"""Takes a tensor's bytes in order, each run with its offset in the tensor. It may be told to start over from 0."""

Take = Callable[[Array], object]


class ExternalData:
    """Within its `async with` block the files are read, in the background. The block ends when all have arrived."""

    def __init__(self, graph: Graph, files: ModelFiles, runtime: Runtime) -> None:
        self._graph, self._files, self._runtime = graph, files, runtime
        self._writes: dict[str, list[tuple[ExternalTensor, Write]]] = {
            tensor.location: [] for tensor in graph.external.values()
        }
        self._takers: dict[ExternalTensor, list[Take]] = {}
        self._is_routed = asyncio.Event()
        self._bytes_since_wait = 0

    async def __aenter__(self) -> Self:
        for location in self._writes:
            self._files.locate(location)  # A file that is not to be had is named before any is fetched.
        self._reading = asyncio.ensure_future(self._read_files())
        return self

    async def __aexit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None:
                await self.arrival()
        finally:
            self._reading.cancel()
            self._reading.add_done_callback(lambda task: task.cancelled() or task.exception())
            self._writes.clear()
            self._takers.clear()

    async def make_constants_if_small(self) -> None:
        graph = self._graph
        if graph.external and sum(tensor.nbytes for tensor in graph.external.values()) <= MAX_BYTES_AT_HAND:
            for name, tensor in graph.external.items():
                self.to_array(tensor, partial(graph.constants.__setitem__, name))
            graph.external.clear()
            await self.arrival()

    def to_bytes(self, tensor: ExternalTensor, write: Write) -> None:
        """Says where a tensor goes. It may go to several places, or to none."""
        self._writes[tensor.location].append((tensor, write))

    def to_array(self, tensor: ExternalTensor, take: Take) -> None:
        """`take` gets it once it is whole, and again if the file starts over. All who want one array share it."""
        if tensor.nbytes and tensor in self._takers:
            self._takers[tensor].append(take)
            return
        takers = self._takers[tensor] = [take]

        def give(array: Array) -> None:
            for each in takers:
                each(array)

        if tensor.conversion:
            source, convert = tensor.conversion
            self.to_array(source, lambda array: give(convert(array)))
        elif tensor.nbytes:
            self.to_bytes(tensor, _gathering(tensor, give))
        else:
            give(tensor.from_bytes(bytearray()))

    def release(self) -> None:
        """Every tensor has its place. Until then, the first piece waits."""
        self._is_routed.set()

    async def arrival(self) -> None:
        self.release()
        await self._reading

    async def _read_files(self) -> None:
        for location, writes in self._writes.items():
            size = await self._files.read_weights(location, partial(self._cut, writes))
            await self._is_routed.wait()  # An empty file has no piece.
            for tensor, _ in writes:
                if (end := tensor.offset + tensor.nbytes) > size:
                    raise ModelError(
                        f"{location} is cut short: it has {size:,} bytes, but {tensor.name!r} needs {end:,}."
                    )

    async def _cut(self, writes: list[tuple[ExternalTensor, Write]], offset: int, piece: Bytes) -> None:
        await self._is_routed.wait()
        piece_end = offset + len(piece)
        for tensor, write in writes:
            if tensor.offset < piece_end and offset < (end := min(tensor.offset + tensor.nbytes, piece_end)):
                start = max(tensor.offset, offset)
                write(start - tensor.offset, part(piece, start - offset, end - offset))
        self._bytes_since_wait += len(piece)
        if self._bytes_since_wait >= _BYTES_BETWEEN_WAITS:
            self._bytes_since_wait = 0
            await self._runtime.finished()


def _gathering(tensor: ExternalTensor, take: Take) -> Write:
    content = bytearray()

    def write(offset: int, data: Bytes) -> None:
        nonlocal content
        if offset == 0:
            content = _room_for(tensor)
        copy_into(content, offset, data)
        if offset + len(data) == len(content):
            whole, content = content, bytearray()
            take(tensor.from_bytes(whole))

    return write


def _room_for(tensor: ExternalTensor) -> bytearray:
    try:
        return bytearray(tensor.nbytes)
    except (MemoryError, OverflowError):
        raise ModelError(f"Python's heap has no room for the {tensor.nbytes:,} bytes of {tensor.name!r}.") from None
