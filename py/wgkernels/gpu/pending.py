"""Values that are not on the host yet, and refuse to be taken for arrays. Left alone, `np.argmax` would answer 0."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine, Generator
from typing import Any, NoReturn

from wgkernels.arrays import Array, is_literal
from wgkernels.errors import CallError
from wgkernels.gpu.queue import Queue


class NotOnHost:
    __slots__ = ()
    _CURE: str

    def _refuse(self, *_args: object, **_options: object) -> NoReturn:
        raise CallError(self._CURE)

    __array__ = __array_function__ = __array_ufunc__ = _refuse
    __bool__ = __float__ = __int__ = __getitem__ = _refuse

    def _refuse_to_compare(self, other: object) -> Any:
        if is_literal(other) or isinstance(other, NotOnHost) or hasattr(other, "__array__"):
            raise CallError(
                f"{self._CURE} Then compare them, or use a kernel such as Equal or Less. `is` tells objects apart."
            )
        return NotImplemented

    def __eq__(self, other: object) -> Any:
        return self is other or self._refuse_to_compare(other)  # A weak dict compares a key with itself.

    __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse_to_compare
    __hash__ = object.__hash__


class Readback(NotOnHost, Coroutine[Any, Any, Array]):
    """What `Tensor.numpy` gives. It is a coroutine to asyncio, though the copy is queued before anything awaits it."""

    _CURE = "This array has not arrived from the GPU yet. Write `(await tensor.numpy())`."

    def __init__(self, future: asyncio.Future[Array | Exception], queue: Queue) -> None:
        self._future = future
        self._queue = queue
        self._steps = self.__await__()

    def __await__(self) -> Generator[Any, None, Array]:
        return _outcome(self._future, self._queue)

    def send(self, value: None) -> Any:
        return self._steps.send(value)

    def throw(self, *error: Any) -> Any:
        return self._steps.throw(*error)

    def close(self) -> None:
        self._steps.close()

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"There is no {name!r} to be had. {self._CURE}")

    def __repr__(self) -> str:
        return "<an array on its way from the GPU: await it>"


def _outcome(future: asyncio.Future[Array | Exception], queue: Queue) -> Generator[Any, None, Array]:
    result = yield from future.__await__()
    if isinstance(result, Exception):
        if str(result) == queue.unreported:
            queue.unreported = None
        raise result
    return result
