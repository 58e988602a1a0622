"""Fills a GPU buffer with bytes as they arrive, from wherever they lie."""

from __future__ import annotations

from functools import partial

from wgkernels.browser.buffers import Bytes, copy_into, part
from wgkernels.gpu.batch import UPLOAD_FAILED
from wgkernels.gpu.queue import Queue
from wgkernels.gpu.storage import Storage

_WORD = 4


class Filling:
    def __init__(self, queue: Queue, nbytes: int) -> None:
        self._queue = queue
        self.storage = Storage(queue.pool.take(queue.pool.kind_for(nbytes), idle=True), nbytes, queue.pool)
        self._word = bytearray(_WORD)
        """The GPU takes only whole words. This is the one in which the last run of bytes ended."""

    def write(self, offset: int, data: Bytes) -> None:
        """Each run of bytes follows the last, or starts over from 0."""
        size = len(data)
        head = min(-offset % _WORD, size)
        tail = size - (size - head) % _WORD
        if head:
            self._write_part_of_word(offset, part(data, 0, head))
        if head < tail:
            self._write_words(offset + head, part(data, head, tail))
        if tail < size:
            self._word = bytearray(_WORD)
            self._write_part_of_word(offset + tail, part(data, tail, size))

    def _write_part_of_word(self, offset: int, data: Bytes) -> None:
        copy_into(self._word, offset % _WORD, data)
        self._write_words(offset - offset % _WORD, memoryview(self._word))

    def _write_words(self, offset: int, data: Bytes) -> None:
        write = partial(self._queue.bridge.write, self.storage.gpu, offset, data)
        _, self.storage.origin = self._queue.checked(UPLOAD_FAILED, write, self.storage.origin)
