"""Lets pending expressions read a tensor that others can write, as it was when they were recorded."""

from __future__ import annotations

from weakref import WeakValueDictionary

from wgkernels.gpu.storage import Storage
from wgkernels.numpy.lazy.model import ArrayType, Lazy, leaf


class Snapshots:
    """The leaves over one storage. They move to a copy just before it is written, if any is still alive."""

    def __init__(self) -> None:
        self.leaves: WeakValueDictionary[ArrayType, Lazy] = WeakValueDictionary()

    def __call__(self) -> None:
        if leaves := list(self.leaves.values()):
            assert leaves[0].storage is not None
            copy = leaves[0].type.runtime.copy(leaves[0].storage)
            self.leaves.clear()
            for each in leaves:
                each.storage = copy


def snapshot(type: ArrayType, storage: Storage, existing: Lazy | None = None) -> Lazy:
    """`existing` is a leaf over the storage that only an array could see so far."""
    if not isinstance(storage.before_write, Snapshots):
        storage.before_write = Snapshots()
    leaves = storage.before_write.leaves
    lazy = leaves.get(type)
    if lazy is None:
        lazy = leaves[type] = (existing or leaf(type, storage)).settle(storage, "shared leaf")
    return lazy
