"""A cache that forgets what was used least recently."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

Item = TypeVar("Item")


class LruCache(Generic[Item]):
    """Holds items up to a total weight. An item heavier than the whole capacity is not kept."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.weight = 0
        self._entries: OrderedDict[Hashable, tuple[Item, int]] = OrderedDict()

    def get(self, key: Hashable) -> Item | None:
        entry = self._entries.get(key)
        if entry is None:
            return None
        self._entries.move_to_end(key)
        return entry[0]

    def put(self, key: Hashable, item: Item, weight: int = 1) -> Item:
        self.discard(key)
        if weight <= self.capacity:
            self._entries[key] = (item, weight)
            self.weight += weight
        while self.weight > self.capacity:
            self.discard(next(iter(self._entries)))
        return item

    def discard(self, key: Hashable) -> None:
        """The item goes last, so its finalizer may discard others."""
        if entry := self._entries.pop(key, None):
            self.weight -= entry[1]

    def values(self) -> list[Item]:
        return [item for item, _ in self._entries.values()]

    def clear(self) -> None:
        self.weight, self._entries = 0, OrderedDict()
