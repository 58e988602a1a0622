"""What a function does on the GPU while it is captured."""

from __future__ import annotations

import weakref
from collections.abc import Callable

from wgkernels.gpu.lazy_array import LazyArray
from wgkernels.gpu.linking import Place, Site
from wgkernels.gpu.origin import Origin
from wgkernels.gpu.routine import Routine
from wgkernels.gpu.storage import Storage


class Recording:
    """It holds no storage that can change: the function's own goes back to the pool, and what it drops shows."""

    def __init__(self) -> None:
        self.sites: list[Site] = []
        self.numbers = bytearray()
        self.load = 0
        self.sizes: dict[Place, int] = {}
        """Of the places that the function allocated."""
        self.constants: dict[Place, Storage] = {}
        self.outside: dict[Place, weakref.ref[Storage]] = {}
        """Storage from before the capture that can change."""
        self.replaced: set[Place] = set()
        """Those from outside that are overwritten whole before anything reads them."""
        self.origins: set[Origin] = set()
        self.changed_arrays: dict[int, LazyArray] = {}
        """By their ids. A replay writes each once, at its end."""
        self.has_rebound_array: Callable[[Recording], bool] | None = None
        """A pending expression keeps its sources alive, so an array that the function drops may not show otherwise."""
        self._places: weakref.WeakKeyDictionary[Storage, Place] = weakref.WeakKeyDictionary()
        self._about_to_be_replaced: list[Place] = []

    def note_allocation(self, storage: Storage) -> Place:
        place = self._places[storage] = object()
        self.sizes[place] = storage.nbytes
        return place

    def place_of(self, storage: Storage) -> Place:
        place = self._places.get(storage)
        if place is None:
            place = self._places[storage] = object()
            if storage.constant:
                self.constants[place] = storage
            else:
                self.outside[place] = weakref.ref(storage)
        return place

    def is_outside(self, storage: Storage) -> bool:
        return not storage.constant and self._places.get(storage) not in self.sizes

    def add(self, routine: Routine, storages: list[Storage], numbers: bytes, load: int) -> None:
        """Notes a dispatch that has just been queued."""
        places = list(map(self.place_of, storages))
        self.sites.append(Site(routine, places, len(self.numbers), self._about_to_be_replaced))
        self._about_to_be_replaced = []
        self.numbers += numbers
        self.load += load
        self.origins.update(storage.origin for storage in storages)

    def note_replacement(self, storage: Storage) -> None:
        is_new = storage not in self._places
        place = self.place_of(storage)
        if is_new:
            self.replaced.add(place)
        else:
            self._about_to_be_replaced.append(place)
