"""The array that callers see."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Coroutine, Iterator
from types import ModuleType
from typing import Any, NoReturn, TypeAlias, cast

import numpy as np

from wgkernels.arrays import Array
from wgkernels.errors import CallError
from wgkernels.gpu.device import Device
from wgkernels.numpy.indexing import (
    as_index,
    basic_hop,
    is_basic,
    is_scalar_index,
    selection,
    with_plain_integers,
    with_values_at,
)
from wgkernels.numpy.lazy.chains import reshaped
from wgkernels.numpy.lazy.elementwise import apply, copied
from wgkernels.numpy.lazy.moving import looked_up
from wgkernels.numpy.lazy.views import stretched
from wgkernels.numpy.memory import Memory, Pick, View
from wgkernels.numpy.operands import lazy_of
from wgkernels.numpy.operators import OPERANDS, binary, in_place
from wgkernels.numpy.promotion import DTYPES
from wgkernels.numpy.reading import download, read_now, shown
from wgkernels.numpy.ufunc_table import UFUNCS, WHERE

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")

ArrayLike: TypeAlias = "ndarray | Any"
"""An array of ours or NumPy's, a tensor, a number, or nested lists of those."""

Binary: TypeAlias = Callable[["ndarray", ArrayLike], "ndarray"]

_DLPACK_CPU, _DLPACK_WEBGPU = (1, 0), (15, 0)


def _namespace() -> Any:
    return sys.modules[__package__]


def _method(name: str) -> Callable[..., ndarray]:
    """The function of that name. NumPy's own functions call such a method with `out=None`."""

    def method(self: ndarray, /, *arguments: Any, out: ndarray | None = None, **options: Any) -> ndarray:
        result: ndarray = getattr(_namespace(), name)(self, *arguments, **options)
        if out is None:
            return result
        if out.shape != result.shape:
            raise ValueError(f"out must have the shape {result.shape}, not {out.shape}.")
        out[...] = result
        return out

    method.__name__, method.__doc__ = name, f"As `wgkernels.numpy.{name}`."
    return method


class ndarray(Memory):
    """An array on the GPU, made by `asarray`, `zeros` and their kin.

    It behaves as if each statement had run at once, though its work is fused and queued only when it is needed.
    """

    __slots__ = ()

    def __init__(self) -> None:
        raise TypeError("Make an array with asarray, zeros or one of their kin.")

    @property
    def shape(self) -> tuple[int, ...]:
        return self._type.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return DTYPES[self._type.dtype]

    @property
    def ndim(self) -> int:
        return len(self._type.shape)

    @property
    def size(self) -> int:
        return self._type.size

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """As NumPy counts. On the GPU, a bool or a narrow integer takes four bytes."""
        return self.size * self.itemsize

    @property
    def device(self) -> Device:
        device: Device = self._type.runtime.device
        return device

    @property
    def T(self) -> ndarray:
        return self.transpose()

    @property
    def mT(self) -> ndarray:
        return self._call("matrix_transpose")

    @property
    def real(self) -> ndarray:
        return self._call("real")

    @real.setter
    def real(self, values: ArrayLike) -> None:
        self[...] = _namespace().from_parts(values, self.imag) if self.dtype.kind == "c" else values

    @property
    def imag(self) -> ndarray:
        return self._call("imag")

    @imag.setter
    def imag(self, values: ArrayLike) -> None:
        if self.dtype.kind != "c":
            raise TypeError("array does not have imaginary part to set")
        self[...] = _namespace().from_parts(self.real, values)

    def numpy(self) -> Coroutine[Any, Any, Array]:
        """Await this for a NumPy array of the values as they are now."""
        return download(self)

    def item(self, *index: Any) -> Any:
        return read_now(self).item(*index)

    def tolist(self) -> Any:
        return read_now(self).tolist()

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> ndarray:
        return self._call("reshape", shape[0] if len(shape) == 1 else shape, order=order, copy=copy)

    def transpose(self, *axes: Any) -> ndarray:
        return self._call("transpose", axes[0] if len(axes) == 1 else axes or None)

    def flatten(self) -> ndarray:
        return self.reshape(-1, copy=True)

    def conj(self) -> ndarray:
        return self._call("conj") if self._type.dtype == "complex64" else self

    def fill(self, value: ArrayLike) -> None:
        self[...] = value

    def sort(self, axis: int = -1, **options: Any) -> None:
        self[...] = self._call("sort", axis, **options)

    def nonzero(self) -> tuple[ndarray, ...]:
        indices: tuple[ndarray, ...] = _namespace().nonzero(self)
        return indices

    def to_device(self, device: Device, /, *, stream: None = None) -> ndarray:
        return self._call("asarray", device=device)

    all, any, argmax, argmin = _method("all"), _method("any"), _method("argmax"), _method("argmin")
    argsort, astype, clip, copy = _method("argsort"), _method("astype"), _method("clip"), _method("copy")
    conjugate, cumprod, cumsum = conj, _method("cumprod"), _method("cumsum")
    diagonal, dot, max, mean = _method("diagonal"), _method("dot"), _method("max"), _method("mean")
    min, prod, ravel, repeat = _method("min"), _method("prod"), _method("ravel"), _method("repeat")
    round, searchsorted, squeeze, std = _method("round"), _method("searchsorted"), _method("squeeze"), _method("std")
    sum, swapaxes, take, trace = _method("sum"), _method("swapaxes"), _method("take"), _method("trace")
    var = _method("var")

    def _call(self, name: str, *arguments: Any, **options: Any) -> ndarray:
        result: ndarray = getattr(_namespace(), name)(self, *arguments, **options)
        return result

    def __getitem__(self, key: Any) -> ndarray:
        key = key if type(key) is tuple else (key,)
        if is_basic(key) or is_basic(key := with_plain_integers(key)):
            view = self._view(basic_hop(self._type, key))
            # One element is a copy, as NumPy's scalars are.
            return view if view._type.shape or ... in key else self._of(copied(view._read()))
        source, indices = selection(self, [as_index(item, self) for item in key])
        if indices.type.shape and indices.type.size and all(map(is_scalar_index, key)):
            return cast("ndarray", source._pick(indices, (self, *key)))
        return self._of(looked_up(source._read(), indices))

    def __setitem__(self, key: Any, values: ArrayLike) -> None:
        key, own = key if type(key) is tuple else (key,), self._type
        if is_basic(key) or is_basic(key := with_plain_integers(key)):
            view = self._view(basic_hop(own, key))
            # `x[key] += y` ends by assigning a view to itself.
            if not (type(values) is ndarray and _are_one_view(values._place, view._place)):
                view._assign(lazy_of(values, own.runtime, own.dtype))
            return
        if type(values) is ndarray and _is_picked_by(values._place, (self, *key)):
            return
        key, new = [as_index(item, self) for item in key], lazy_of(values, own.runtime, own.dtype)
        if _is_leading_mask(key, own.shape, new.type.shape):
            rest = own.shape[key[0].ndim :]
            mask = reshaped(lazy_of(key[0], own.runtime), key[0].shape + (1,) * len(rest))
            self._assign(apply(WHERE, mask, stretched(new, rest), self._read()), is_new=True)
        else:
            target, indices = selection(self, key)
            target._assign(with_values_at(target._read(), indices, new), is_new=indices.type.size > 0)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator[ndarray]:
        if not self.shape:
            raise TypeError("iteration over a 0-d array")
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: ArrayLike) -> bool:
        return bool((self == value).any())

    def __neg__(self) -> ndarray:
        return self._of(apply(UFUNCS["negative"], self._read()))

    def __pos__(self) -> ndarray:
        return self._of(apply(UFUNCS["positive"], self._read()))

    def __abs__(self) -> ndarray:
        return self._of(apply(UFUNCS["absolute"], self._read()))

    def __invert__(self) -> ndarray:
        return self._of(apply(UFUNCS["invert"], self._read()))

    __eq__: Binary = binary("equal")  # type: ignore[assignment]
    __ne__: Binary = binary("not_equal")  # type: ignore[assignment]
    __lt__: Binary = binary("less")
    __le__: Binary = binary("less_equal")
    __gt__: Binary = binary("greater")
    __ge__: Binary = binary("greater_equal")
    __add__: Binary = binary("add")
    __radd__: Binary = binary("add", reflected=True)
    __iadd__: Binary = in_place(__add__)
    __sub__: Binary = binary("subtract")
    __rsub__: Binary = binary("subtract", reflected=True)
    __isub__: Binary = in_place(__sub__)
    __mul__: Binary = binary("multiply")
    __rmul__: Binary = binary("multiply", reflected=True)
    __imul__: Binary = in_place(__mul__)
    __truediv__: Binary = binary("divide")
    __rtruediv__: Binary = binary("divide", reflected=True)
    __itruediv__: Binary = in_place(__truediv__)
    __floordiv__: Binary = binary("floor_divide")
    __rfloordiv__: Binary = binary("floor_divide", reflected=True)
    __ifloordiv__: Binary = in_place(__floordiv__)
    __mod__: Binary = binary("remainder")
    __rmod__: Binary = binary("remainder", reflected=True)
    __imod__: Binary = in_place(__mod__)
    __pow__: Binary = binary("power")
    __rpow__: Binary = binary("power", reflected=True)
    __ipow__: Binary = in_place(__pow__)
    __lshift__: Binary = binary("left_shift")
    __rlshift__: Binary = binary("left_shift", reflected=True)
    __ilshift__: Binary = in_place(__lshift__)
    __rshift__: Binary = binary("right_shift")
    __rrshift__: Binary = binary("right_shift", reflected=True)
    __irshift__: Binary = in_place(__rshift__)
    __xor__: Binary = binary("bitwise_xor")
    __rxor__: Binary = binary("bitwise_xor", reflected=True)
    __ixor__: Binary = in_place(__xor__)
    __and__: Binary = binary("bitwise_and")
    __rand__: Binary = binary("bitwise_and", reflected=True)
    __iand__: Binary = in_place(__and__)
    __or__: Binary = binary("bitwise_or")
    __ror__: Binary = binary("bitwise_or", reflected=True)
    __ior__: Binary = in_place(__or__)
    __hash__ = None  # type: ignore[assignment]

    def __matmul__(self, other: ArrayLike) -> ndarray:
        return self._call("matmul", other) if isinstance(other, OPERANDS) else NotImplemented

    def __rmatmul__(self, other: ArrayLike) -> ndarray:
        return _namespace().matmul(other, self) if isinstance(other, OPERANDS) else NotImplemented

    __imatmul__: Binary = in_place(__matmul__)

    def __divmod__(self, other: ArrayLike) -> tuple[ndarray, ndarray]:
        return self // other, self % other

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._scalar(), digits)

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(f"The truth value of an array of {self.size} elements is ambiguous. Use any() or all().")
        return bool(read_now(self))

    def __float__(self) -> float:
        return float(self._scalar())

    def __int__(self) -> int:
        return int(self._scalar())

    def __complex__(self) -> complex:
        return complex(self._scalar())

    def __index__(self) -> int:
        if self.dtype.kind not in "iu":
            raise TypeError("only integer scalar arrays can be converted to a scalar index")
        return operator.index(self._scalar())

    def _scalar(self) -> Any:
        if self.shape:
            raise TypeError("only 0-dimensional arrays can be converted to Python scalars")
        return self.item()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("These values are on the GPU, so NumPy can only have a copy of them.")
        return np.asarray(read_now(self), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """So `numpy_array + array` and `np.sin(array)` stay on the GPU. For what we lack, NumPy reads the values."""
        outputs = options.get("out", ())
        if method == "__call__" and not options and hasattr(_namespace(), ufunc.__name__):
            return getattr(_namespace(), ufunc.__name__)(*inputs)
        if any(isinstance(each, ndarray) for each in (*outputs, *inputs[: method == "at"], options.get("where"))):
            return NotImplemented
        return getattr(ufunc, method)(*(read_now(x) if isinstance(x, ndarray) else x for x in inputs), **options)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version not in (None, *API_VERSIONS):
            raise ValueError(f"There is no version {api_version!r} of the array API. The latest is {API_VERSIONS[-1]}.")
        return sys.modules[__package__]

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_WEBGPU

    def __dlpack__(
        self,
        /,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A copy on the host, since a `GPUBuffer` has no address."""
        if copy is False or dl_device not in (None, _DLPACK_CPU):
            raise BufferError("These values can be exported only as a copy on the CPU.")
        return read_now(self).__dlpack__(max_version=max_version)

    def __copy__(self) -> ndarray:
        return self.copy()

    def __deepcopy__(self, _memo: object) -> ndarray:
        return self.copy()

    def __reduce__(self) -> NoReturn:
        raise CallError("An array cannot be pickled, as its values are on the GPU. Pickle `await array.numpy()`.")

    def __format__(self, specification: str) -> str:
        return format(self._scalar(), specification) if specification else str(self)

    def __str__(self) -> str:
        return shown(self, "") or repr(self)

    def __repr__(self) -> str:
        values = shown(self, "array(")
        return f"array({values}, dtype={self.dtype})" if values else f"<array {self._type.spec} on the GPU>"


def _are_one_view(first: object, second: object) -> bool:
    return (
        type(first) is View
        and type(second) is View
        and first.owner is second.owner
        and first[1:] == (second.route, True)
    )


def _is_picked_by(place: object, origin: tuple[object, ...]) -> bool:
    return type(place) is Pick and list(map(id, place.origin)) == list(map(id, origin))


def _is_leading_mask(key: list[Any], shape: tuple[int, ...], values: tuple[int, ...]) -> bool:
    """Whether all that a mask selects gets the same values, so that nothing depends on how much that is."""
    mask = key[0]
    is_mask = len(key) == 1 and hasattr(mask, "dtype") and mask.dtype.kind == "b"
    return is_mask and mask.shape == shape[: mask.ndim] and len(values) <= len(shape) - mask.ndim
