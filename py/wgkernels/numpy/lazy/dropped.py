"""Finds the values that the caller has let go of, and that only pending expressions keep alive."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Set
from sys import getrefcount
from weakref import WeakSet, ref

from wgkernels.gpu.recording import Recording
from wgkernels.numpy.lazy.evaluation import UNREFERENCED
from wgkernels.numpy.lazy.model import Lazy, beneath


class Rebinding:
    """Tells whether a captured function has left an expression in the place of an array from outside."""

    def __init__(self) -> None:
        self.made: WeakSet[Lazy] = WeakSet()

    def __call__(self, recording: Recording) -> bool:
        sources = _dropped_sources(set(self.made))
        return any(each.storage is None or recording.is_outside(each.storage) for each in sources)


def note_captured(recording: Recording, lazy: Lazy) -> None:
    if not isinstance(recording.has_rebound_array, Rebinding):
        recording.has_rebound_array = Rebinding()
    recording.has_rebound_array.made.add(lazy)


def dropped_bytes(expressions: Iterable[ref[Lazy]]) -> int:
    """The memory that computing these would free."""
    return sum(each.storage.nbytes for each in _dropped_sources(_pending_parts(expressions)) if each.storage)


def _pending_parts(expressions: Iterable[ref[Lazy]]) -> set[Lazy]:
    parts: set[Lazy] = set()
    stack = [lazy for reference in expressions if (lazy := reference())]
    while stack:
        lazy = stack.pop()
        if lazy.operands and lazy not in parts:
            parts.add(lazy)
            stack += lazy.operands
    return parts


def _dropped_sources(readers: Set[Lazy]) -> list[Lazy]:
    """What they read from beyond themselves, where nothing else refers to that or to its memory."""
    uses = Counter(each for lazy in readers for each in lazy.operands if each not in readers and each.type.size)
    references = list(map(getrefcount, uses))
    sources = {
        beneath(lazy) for lazy, count in zip(uses, references, strict=True) if count == UNREFERENCED + uses[lazy]
    }
    holders = Counter(lazy.storage for lazy in sources if lazy.storage)
    references = list(map(getrefcount, holders))
    shared = {each for each, count in zip(holders, references, strict=True) if count > UNREFERENCED + holders[each]}
    return [lazy for lazy in sources if lazy.storage not in shared]
