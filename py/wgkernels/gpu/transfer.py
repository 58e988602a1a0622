"""Moves arrays between Python's heap and GPU buffers, in pieces, so that widening never needs a second whole copy."""

from __future__ import annotations

import asyncio
from functools import partial

import numpy as np

from wgkernels.arrays import Array
from wgkernels.browser.platform import JsObject
from wgkernels.dtypes import buffer_bytes, form_bytes
from wgkernels.gpu.batch import UPLOAD_FAILED
from wgkernels.gpu.origin import as_exception
from wgkernels.gpu.queue import Queue
from wgkernels.gpu.storage import Storage
from wgkernels.plan.spec import Spec

# Up to here, copying an array once more costs less than a call into JavaScript of its own.
_SMALL_BYTES = 32 << 10
_PIECE_ELEMENTS = 1 << 20
# Pieces that need no conversion take no room in the heap, and large ones go up a third faster.
_UNCONVERTED_PIECE_ELEMENTS = 1 << 24


def upload(queue: Queue, array: Array, form: str) -> Storage:
    """The array is copied before this returns."""
    nbytes = buffer_bytes(array.size, form)
    storage = Storage(queue.pool.take(queue.pool.kind_for(nbytes), idle=True), nbytes, queue.pool)
    if 0 < nbytes <= _SMALL_BYTES and storage.origin.sound:
        queue.write_with_submit(storage, array.astype(form, copy=False).tobytes().ljust(nbytes, b"\0"))
    else:
        _write_now(queue, storage, array.reshape(-1), form)
    queue.add_load(1 + (nbytes >> 20))
    return storage


def _write_now(queue: Queue, storage: Storage, flat: Array, form: str) -> None:
    is_as_stored = flat.dtype == form and flat.flags.c_contiguous and flat.nbytes == storage.nbytes
    length = _UNCONVERTED_PIECE_ELEMENTS if is_as_stored else _PIECE_ELEMENTS
    for start in range(0, flat.size, length):
        piece = np.ascontiguousarray(flat[start : start + length], form).view(np.uint8)
        if piece.size % 4:
            piece = np.concatenate([piece, np.zeros(-piece.size % 4, np.uint8)])
        write = partial(queue.bridge.write, storage.gpu, start * form_bytes(form), piece.data)
        _, storage.origin = queue.checked(UPLOAD_FAILED, write, storage.origin)


def download(queue: Queue, storage: Storage, spec: Spec, form: str) -> asyncio.Future[Array | Exception]:
    """Queues the copy now. An error is a result, so that a read that nobody awaits stays quiet."""
    future: asyncio.Future[Array | Exception] = asyncio.get_event_loop().create_future()

    def deliver(staging: JsObject, error: str | None) -> None:
        if future.done():
            return
        try:
            future.set_result(as_exception(error) if error else _copy_out(queue, staging, spec, form))
        except Exception as failure:  # Such as a full heap. It belongs to the reader, not to the event loop.
            future.set_result(failure)

    queue.read(storage, deliver)
    return future


def _copy_out(queue: Queue, staging: JsObject, spec: Spec, form: str) -> Array:
    array = np.empty(spec.shape, spec.dtype)
    flat, width = array.reshape(-1), form_bytes(form)
    if form == spec.dtype and flat.size and flat.nbytes % 4 == 0:
        queue.bridge.read(staging, 0, flat.view(np.uint8).data)
        return array
    for start in range(0, flat.size, _PIECE_ELEMENTS):
        target = flat[start : start + _PIECE_ELEMENTS]
        piece = np.empty(buffer_bytes(target.size, form), np.uint8)
        queue.bridge.read(staging, start * width, piece.data)
        target[:] = piece.view(form)[: target.size]
    return array
