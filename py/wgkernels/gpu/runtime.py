"""One device's state: its queue, its memory and its caches."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from wgkernels.arrays import Array
from wgkernels.browser.platform import JsObject
from wgkernels.dtypes import buffer_bytes
from wgkernels.gpu import transfer
from wgkernels.gpu.compiler import Compiler
from wgkernels.gpu.family import Family
from wgkernels.gpu.launch import Launch, Recipe
from wgkernels.gpu.pending import Readback
from wgkernels.gpu.pool import Kind
from wgkernels.gpu.queue import Queue
from wgkernels.gpu.recording import Recording
from wgkernels.gpu.routine import Routine, load_of, numbers_of
from wgkernels.gpu.storage import Storage
from wgkernels.gpu.winners import Winners
from wgkernels.lru import LruCache
from wgkernels.plan import DeviceInfo, Plan, Spec, utility_passes
from wgkernels.plan.model import PlannedPass
from wgkernels.tracing import results_for_examples

MAX_LAUNCHES = 1024
MAX_FAMILIES = 512
MAX_UTILITY_LAUNCHES = 256
MAX_KEPT_BYTES = 512 << 20
MAX_BROKEN_PACKAGES = 256

# However small, a kept result counts this much, which also bounds how many are kept.
_LEAST_KEPT_BYTES = 128 << 10

# NaN as one float32 and as two float16s, and a far-fetched integer.
POISON = 0x7FC17FC1


class _Kept(NamedTuple):
    results: list[Storage]
    sources: list[weakref.ref[Storage]]


class Runtime:
    def __init__(
        self, device: Any, gpu_device: JsObject, info: DeviceInfo, winners: Winners, lacks_half_casts: bool
    ) -> None:
        self.device = device
        """The `Device` that callers see. It is built on tensors and on this, so neither can name its class."""
        self.info = info
        largest = info.limits["maxBufferSize"]
        self.queue = Queue(gpu_device, largest, self._forget_what_may_be_bad)
        self.pool = self.queue.pool
        self.compiler = Compiler(self.queue, lacks_half_casts)
        self.launches: LruCache[Launch] = LruCache(MAX_LAUNCHES)
        self.families: LruCache[Family] = LruCache(MAX_FAMILIES)
        self.generation = 0
        """Grows whenever what was planned or allocated so far must not be used again."""
        self.kept: LruCache[_Kept] = LruCache(min(MAX_KEPT_BYTES, largest))
        """The results of `done_once`."""
        self.broken: LruCache[dict[str, str]] = LruCache(MAX_BROKEN_PACKAGES)
        """For each `Recipe.owner`, the variants that failed to compile, with the cause."""
        self.warned: LruCache[bool] = LruCache(MAX_LAUNCHES)
        self.winners = winners
        self.recording: Recording | None = None
        self.captures = 0
        """How many have begun."""
        self.poison = False
        """Fills each buffer before use, to expose a kernel that reads or leaves what it did not write."""
        self.shares_buffers = False
        self._utility_launches: LruCache[tuple[Routine, bytes, int]] = LruCache(MAX_UTILITY_LAUNCHES)
        self._recipes: weakref.WeakSet[Recipe] = weakref.WeakSet()

    def recipe(self, plan: Plan, label: str, owner: Hashable = None, *, clears: bool = False) -> Recipe:
        recipe = Recipe(self.compiler, plan, label, owner, clears=clears)
        self._recipes.add(recipe)
        return recipe

    def allocate(self, nbytes: int, kind: Kind | None = None) -> Storage:
        pool = self.pool
        storage = Storage(pool.take(kind or pool.kind_for(nbytes)), nbytes, pool)
        if self.recording is not None:
            self.recording.note_allocation(storage)
        if self.poison:
            self.fill(storage, POISON)
        return storage

    def upload(self, array: Array, form: str, *, to_write: bool = False) -> Storage:
        """A replay uploads nothing, so in a capture the upload is a constant, and what may be written is its copy."""
        storage = transfer.upload(self.queue, array, form)
        if self.recording is None:
            return storage
        storage.constant = object()
        return self.copy(storage) if to_write else storage

    def dispatch(self, routine: Routine, storages: list[Storage], numbers: bytes, load: int) -> None:
        self.queue.dispatch(routine, storages, numbers, load)
        if self.shares_buffers:
            for storage in storages:
                if storage.buffer.shared:  # The page may change or read it at any moment.
                    self.queue.urgent = storage.origin.is_shared = True
            for storage in map(storages.__getitem__, routine.written):
                if storage.buffer.shared:
                    self.queue.unreported = self.queue.unreported or storage.origin.error
        if self.recording is not None:
            self.recording.add(routine, storages, numbers, load)

    def forget_contents(self, storage: Storage) -> None:
        """All of it is about to be replaced, and with it any failure that it holds."""
        storage.origin = storage.buffer.origin
        if self.recording is not None:
            self.recording.note_replacement(storage)

    async def finished(self) -> None:
        """A read finishes after all earlier work and, unlike `onSubmittedWorkDone`, fails on a lost device."""
        word = Storage(self.pool.take(self.pool.kind_for(4)), 4, self.pool)
        await Readback(transfer.download(self.queue, word, Spec((), "uint32"), "uint32"), self.queue)

    async def synchronize(self) -> None:
        await self.finished()
        if self.queue.unreported:
            raise self.queue.reported(self.queue.unreported)

    def end_call(self) -> None:
        """Submits what is queued, if it should not wait for the event loop."""
        if self.queue.urgent or self.pool.overfull:
            self.queue.flush()

    def done_once(self, name: Hashable, sources: Sequence[Storage], work: Callable[[], list[Storage]]) -> list[Storage]:
        """The results of work on constants, kept while those live. A capture leaves it out."""
        key = (name, *[source.constant for source in sources])
        if not self.poison and (kept := self.kept.get(key)):
            return kept.results
        recording, self.recording = self.recording, None
        try:
            results = work()
        finally:
            self.recording = recording
        for storage in results:
            storage.constant = object()
        kept = _Kept(results, [weakref.ref(source, lambda _: self.kept.discard(key)) for source in sources])
        self.kept.put(key, kept, max(sum(storage.nbytes for storage in results), _LEAST_KEPT_BYTES))
        return results

    def run_utility(self, storages: list[Storage], plan: Callable[..., PlannedPass], *arguments: Hashable) -> None:
        launch = self._utility_launches.get((plan, arguments))
        if launch is None:
            passes = [plan(*arguments)]
            if 0 in passes[0].dispatch:
                return
            launch = (
                self.compiler.routine(passes, "wgkernels"),
                results_for_examples(numbers_of(passes)),
                load_of(passes),
            )
            self._utility_launches.put((plan, arguments), launch)
        self.dispatch(launch[0], storages, *launch[1:])

    def fill(self, storage: Storage, word: int) -> Storage:
        self.run_utility([storage], utility_passes.fill, storage.nbytes, word)
        return storage

    def clear(self, storage: Storage) -> Storage:
        """Zeros one of the pool's buffers, with no shader to compile."""
        self.dispatch(self.compiler.clearing, [storage], b"", 1)
        return storage

    def copy(self, source: Storage, target: Storage | None = None) -> Storage:
        target = target or self.allocate(source.nbytes)
        self.forget_contents(target)
        self.run_utility([source, target], utility_passes.copy, source.nbytes)
        return target

    def convert(self, source: Storage, count: int, forms: tuple[str, str], overflow: str | None) -> Storage:
        """A copy in another form. A value that does not fit fails it with the message `overflow`, or else saturates."""
        target = self.allocate(buffer_bytes(count, forms[1]))
        self.run_utility([source, target], utility_passes.convert, count, *forms, overflow)
        return target

    def forget_plans(self) -> None:
        self.generation += 1
        self.launches.clear()
        self.families.clear()

    def _forget_what_may_be_bad(self) -> None:
        for recipe in list(self._recipes):
            if cause := recipe.compile_error():
                known = self.broken.get(recipe.owner) or self.broken.put(recipe.owner, {})
                known.setdefault(recipe.variant, cause)
        self.forget_plans()
        for cache in (self.kept, self._utility_launches, self.compiler.routines, self._recipes):
            cache.clear()
