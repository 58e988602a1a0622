"""What the layers below `wgkernels.numpy` know of its arrays, so that they can take one wherever they take a tensor."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self


class LazyArray:
    __slots__ = ()

    @classmethod
    def _over(cls, tensor: Any, *, is_shared: bool) -> Self:
        """An array over a tensor's memory. Unless that `is_shared`, the tensor must not be used again."""
        raise NotImplementedError

    @classmethod
    def _evaluate(cls, arrays: Iterable[LazyArray]) -> None:
        """Queues their work together, which does what they share only once."""
        raise NotImplementedError

    def _tensor(self, *, to_write: bool = False) -> Any:
        """Its values as they are now. Use the tensor at once, unless it is the one `to_write` the array through."""
        raise NotImplementedError

    def _write_home(self) -> None:
        """Puts what a capture has assigned to it into the memory that a replay writes."""
        raise NotImplementedError


def as_tensor(value: Any, *, to_write: bool = False) -> Any:
    """Anything else stays as it is."""
    return value._tensor(to_write=to_write) if isinstance(value, LazyArray) else value
