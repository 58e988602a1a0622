"""Errors that depend on values, which the GPU reports when a result is read."""

from __future__ import annotations

from functools import cache

from wgkernels.graph.fusion.chain import Requirement
from wgkernels.numpy.array_class import ndarray
from wgkernels.numpy.lazy.elementwise import Loop, apply, loop


def provided(result: ndarray, holds: ndarray, message: str) -> ndarray:
    """Reading it fails where the condition, which broadcasts to it, does not hold."""
    return ndarray._of(apply(_check(result._type.dtype, message), result._read(), holds._read()))


@cache
def _check(dtype: str, message: str) -> Loop:
    return loop("a", [dtype, "bool"], dtype, Requirement("b", "0", "0", message))
