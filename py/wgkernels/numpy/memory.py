"""Gives immutable expressions the behaviour of memory: an assignment replaces the value that all views share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, Self

from wgkernels.dtypes import plain_form
from wgkernels.errors import CallError
from wgkernels.gpu.lazy_array import LazyArray
from wgkernels.gpu.tensor import Tensor
from wgkernels.gpu.tensor import storage_of as storage_of_tensor
from wgkernels.numpy.lazy.assignment import assigned, scattered
from wgkernels.numpy.lazy.chains import reshaped
from wgkernels.numpy.lazy.elementwise import copied, filled
from wgkernels.numpy.lazy.evaluation import evaluate, storage_of
from wgkernels.numpy.lazy.model import ArrayType, Lazy, array_type, beneath, leaf
from wgkernels.numpy.lazy.moving import looked_up
from wgkernels.numpy.lazy.recording import admit_source
from wgkernels.numpy.lazy.snapshots import snapshot
from wgkernels.numpy.lazy.views import Hop, Route, extended, follow, stretched


class View(NamedTuple):
    owner: Memory
    route: Route
    is_writable: bool


class Pick(NamedTuple):
    """What integers on the GPU select, as in `x[x[:, 0].argmax()]`. NumPy has scalars there, and so gives a view."""

    source: Memory
    indices: Lazy
    """Row-major, and distinct."""
    origin: tuple[object, ...]
    """The array that was indexed, and then the items of the key."""


class Home(NamedTuple):
    """Memory that a tensor or a replay sees too, so that assignments must reach it."""

    tensor: Tensor
    is_callers: bool


class Memory(LazyArray):
    __slots__ = ("__weakref__", "_lazy", "_place", "_type")

    _type: ArrayType
    _lazy: Lazy | None
    """An owner's value, which no other array has. None for a view or a pick, and where the value is at home."""
    _place: View | Pick | Home | None

    @classmethod
    def _of(cls, lazy: Lazy) -> Self:
        array = object.__new__(cls)
        array._lazy = lazy
        array._type = lazy.type
        array._place = None
        return array

    @classmethod
    def _over(cls, tensor: Tensor, *, is_shared: bool, is_callers: bool = False) -> Self:
        runtime = tensor._runtime
        if tensor._form != plain_form(tensor._spec.dtype):
            tensor, is_shared = runtime.device.tensor(tensor), False
        type, storage = array_type(*tensor._spec, runtime), storage_of_tensor(tensor, runtime, "the tensor")
        admit_source(runtime, storage.nbytes)
        array = cls._of(leaf(type, storage) if type.size else filled(type, 0))
        if is_shared and type.size:
            array._lazy, array._place = None, Home(tensor.reshape(tensor.shape), is_callers)
        return array

    def _pick(self, indices: Lazy, origin: tuple[object, ...]) -> Self:
        pick = object.__new__(self.__class__)
        pick._lazy, pick._type = None, self._type.with_shape(indices.type.shape)
        pick._place = Pick(self, indices, origin)
        return pick

    def _view(self, hop: Hop, *, is_writable: bool = True) -> Self:
        view, place = object.__new__(self.__class__), self._place
        view._lazy = None
        view._type = hop.mapping.type
        if type(place) is View:
            view._place = View(place.owner, extended(place.route, hop), is_writable and place.is_writable)
        else:
            view._place = View(self, (hop,), is_writable)
        return view

    def _read(self) -> Lazy:
        place = self._place
        if type(place) is View:
            return follow(place.owner._lazy or place.owner._read(), place.route)
        if self._lazy:
            return self._lazy
        if type(place) is Pick:
            return looked_up(place.source._read(), place.indices)
        assert isinstance(place, Home)
        return snapshot(self._type, storage_of_tensor(place.tensor, self._type.runtime, "the array"))

    def _assign(self, values: Lazy, *, is_new: bool = False) -> None:
        """`values` has this array's dtype. It `is_new` if no other array has it."""
        owner, route, is_writable = self._place if type(self._place) is View else (self, (), True)
        if not is_writable:
            raise ValueError("assignment destination is read-only")
        if values.type.runtime is not self._type.runtime:
            raise CallError("These arrays are on different devices. Move one with `await array.numpy()`.")
        shape, given = self._type.shape, values.type.shape
        if len(given) > len(shape) and set(given[: len(given) - len(shape)]) == {1}:
            values = reshaped(values, given[len(given) - len(shape) :])
        if self._type.size and any(hop.mapping.walks is not None for hop in route):
            owner._replace(assigned(owner._lazy or owner._read(), route, values))
            return
        whole = stretched(values, shape)
        if self._type.size:
            whole = reshaped(whole, owner._type.shape)
            owner._replace(whole if is_new and whole is values else copied(whole))

    def _replace(self, value: Lazy) -> None:
        runtime = self._type.runtime
        if self._place is None:
            assert self._lazy is not None
            is_outside_capture = runtime.recording is not None and self._lazy.capture != runtime.captures
            if not is_outside_capture and beneath(self._lazy).step.role != "shared leaf":
                self._lazy = value
                return
        elif type(self._place) is Pick:
            source, indices, _ = self._place
            source._assign(scattered(source._read(), indices, value), is_new=True)
            return
        home = self._home()
        self._lazy = value
        if runtime.recording is None or home.is_callers:
            self._write_home()
        else:
            runtime.recording.changed_arrays[id(self)] = self

    def _home(self) -> Home:
        if self._place is None:
            assert self._lazy is not None
            storage, holder = storage_of(self._lazy), beneath(self._lazy)
            snapshot(holder.type, storage, holder)
            tensor = Tensor(self._type.runtime, storage, self._type.spec, plain_form(self._type.dtype))
            self._lazy, self._place = None, Home(tensor, is_callers=False)
        assert isinstance(self._place, Home)
        return self._place

    def _write_home(self) -> None:
        if self._lazy is not None:
            try:
                result = self._tensor()
            finally:
                self._lazy = None
            self._home().tensor.write(result)

    def _tensor(self, *, to_write: bool = False) -> Tensor:
        type, place = self._type, self._place
        if not type.size:
            empty: Tensor = type.runtime.device.zeros(type.shape, type.dtype)
            return empty
        if not to_write:
            return Tensor(type.runtime, storage_of(self._read()), type.spec, plain_form(type.dtype))
        if isinstance(place, View) and all(hop.mapping.walks is None for hop in place.route):
            return place.owner._tensor(to_write=True).reshape(type.shape)
        if isinstance(place, View | Pick):
            raise CallError("Only a whole array can be written in place, and this is a view. Assign the result.")
        home = self._home()
        self._write_home()
        return home.tensor

    def _owner(self) -> Memory:
        return self._place[0]._owner() if isinstance(self._place, (View, Pick)) else self

    @classmethod
    def _evaluate(cls, arrays: Iterable[LazyArray]) -> None:
        owners = [each._owner() for each in arrays if isinstance(each, Memory)]
        pending = [beneath(owner._lazy) for owner in owners if owner._lazy and owner._type.size]
        for runtime in {lazy.type.runtime for lazy in pending}:
            evaluate(runtime, [lazy for lazy in pending if lazy.type.runtime is runtime])
