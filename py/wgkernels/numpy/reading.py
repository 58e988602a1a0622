"""Brings values to the host, for those who await them and for those who cannot."""

from __future__ import annotations

from collections.abc import Awaitable, Coroutine, Generator
from typing import Any

import numpy as np

from wgkernels.arrays import Array
from wgkernels.browser.platform import can_wait, wait_for
from wgkernels.errors import CallError
from wgkernels.gpu.pending import Readback
from wgkernels.numpy.errors import as_numpy_error
from wgkernels.numpy.lazy.moving import joined
from wgkernels.numpy.lazy.views import Hop, follow, mapping
from wgkernels.numpy.memory import Memory

_MOST_TO_SHOW = 1 << 20


class _Arrival(Readback):
    """Raises NumPy's exceptions."""

    def __await__(self) -> Generator[Any, None, Array]:
        try:
            return (yield from super().__await__())
        except CallError as error:
            raise as_numpy_error(error) from None


def download(array: Memory) -> Coroutine[Any, Any, Array]:
    if array._type.runtime.recording is not None:
        raise CallError("A captured function cannot read an array, or use one to decide a shape. Return it instead.")
    readback = array._tensor().numpy()
    assert isinstance(readback, Readback)
    return _Arrival(readback._future, readback._queue)


def read_now(array: Memory, cure: str = "Write `await array.numpy()` instead.") -> Array:
    if not can_wait():
        raise CallError(f"These values are on the GPU, and here Python cannot wait for them without `await`. {cure}")
    arrival: Awaitable[Array] = download(array)
    return wait_for(arrival)


def shown(array: Memory, prefix: str) -> str | None:
    """As NumPy's `repr` after the prefix, or its `str` with none. None if the values cannot be had."""
    if not can_wait() or array._type.runtime.recording is not None:
        return None
    options: dict[str, Any] = {"separator": ", ", "prefix": prefix} if prefix else {}
    if array._type.size > max(_MOST_TO_SHOW, np.get_printoptions()["threshold"]):
        return np.array2string(read_now(_edges(array)), threshold=0, **options)
    values = read_now(array)
    return np.array2string(values, **options) if prefix else str(values)


def _edges(array: Memory) -> Memory:
    """What a summary shows, and one more element along each axis, for which it has dots."""
    lazy, count = array._read(), np.get_printoptions()["edgeitems"]
    for axis, size in enumerate(array._type.shape):
        if size > 2 * count + 1:
            shape, parts = lazy.type.shape, []
            walks = tuple((each, each == axis, 1) for each in range(len(shape)))
            for start, length in ((0, count + 1), (size - count, count)):
                part = mapping(lazy.type, (*shape[:axis], length, *shape[axis + 1 :]), walks)
                parts.append(follow(lazy, (Hop(part, (start,) * len(shape)),)))
            lazy = joined(parts, axis)
    return array._of(lazy)
