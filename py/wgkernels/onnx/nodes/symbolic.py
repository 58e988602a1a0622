"""Shape arithmetic on arrays whose items may be traced, so that it serves other shapes too."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np

from wgkernels.arrays import Array
from wgkernels.onnx.model.tensors import dtype_of
from wgkernels.tracing import Number, Traced, is_whole, maximum, minimum, pinned, simplest, square_root, to_float32


class Symbolic:
    """Enough of an array for a node's settings. Making a real one of it pins its items."""

    def __init__(self, items: Array, dtype: np.dtype[Any]) -> None:
        self.items, self.dtype = items, dtype
        self.shape, self.ndim, self.size = items.shape, items.ndim, items.size

    def tolist(self) -> Any:
        return self.items.tolist()

    def reshape(self, *shape: Any) -> Symbolic:
        return Symbolic(self.items.reshape(*shape), self.dtype)

    def ravel(self) -> Symbolic:
        return self.reshape(-1)

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Number]:
        return iter(self.items)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(list(map(pinned, self.items.flat)), dtype or self.dtype).reshape(self.shape)


def host_array(numbers: Sequence[Number], shape: Sequence[int], dtype: Any) -> Array | Symbolic:
    numbers = list(map(simplest, numbers))
    if Traced not in map(type, numbers):
        return np.array(numbers, dtype).reshape(shape)
    return Symbolic(np.fromiter(numbers, object, len(numbers)).reshape(shape), np.dtype(dtype))


def traced_results(
    op_id: str, inputs: Sequence[Any], attrs: dict[str, Any], on_arrays: Callable[..., Any]
) -> list[Array | Symbolic] | None:
    """None where only real arrays will do. `on_arrays` is the operator as NumPy computes it."""
    name = op_id.removeprefix("ai.onnx.")
    dtype = inputs[-1 if name == "Where" else 0].dtype
    if name in _MOVED_INPUTS:
        moved = range(len(inputs))[_MOVED_INPUTS[name]]
        arrays = [
            _items(each) if at in moved else each if each is None else np.asarray(each)
            for at, each in enumerate(inputs)
        ]
        results = on_arrays(*arrays, **attrs)
        parts = [np.asarray(part, object) for part in (results if isinstance(results, list) else [results])]
        return [host_array(part.ravel().tolist(), part.shape, dtype) for part in parts]
    try:
        if name in ("Cast", "CastLike"):
            dtype = np.dtype(dtype_of(attrs["to"])) if name == "Cast" else inputs[1].dtype
            items = inputs[0].items if isinstance(inputs[0], Symbolic) else None
        elif name in _REDUCTIONS and inputs[0].ndim == 1 and not attrs.get("noop_with_empty_axes"):
            items = np.full([1] * attrs.get("keepdims", 1), reduce(_REDUCTIONS[name], inputs[0]), object)
        elif name in _ELEMENTWISE and not attrs.get("fmod"):
            dtype = np.dtype(bool) if name in _COMPARISONS else dtype
            function = _ELEMENTWISE[name]
            each = (lambda *items: reduce(function, items)) if name in ("Max", "Min") else function
            items = np.asarray(np.frompyfunc(each, len(inputs), 1)(*map(_items, inputs)), object)
        else:
            return None
        if items is None or dtype == np.float16:
            return None
        return [host_array([_held_as(dtype, item) for item in items.flat], items.shape, dtype)]
    except ArithmeticError:
        return None


def _items(array: Array | Symbolic) -> Array:
    return array.items if isinstance(array, Symbolic) else array.astype(object)


def _held_as(dtype: np.dtype[Any], number: Number) -> Number:
    if dtype.kind == "b":
        return bool(number)
    if dtype.kind == "f":
        return to_float32(number) if dtype == np.float32 else number * 1.0
    if not np.iinfo(dtype).min <= number <= np.iinfo(dtype).max:
        raise OverflowError
    return number if is_whole(number) else math.floor(number) if number >= 0 else math.ceil(number)


def _divide(a: Number, b: Number) -> Number:
    """Integers round towards zero."""
    if not is_whole(a):
        return a / b
    return a // b if (a >= 0) == (b > 0) else -(-a // b)


# The inputs whose items these only move.
_MOVED_INPUTS = {
    **dict.fromkeys(["Expand", "Gather", "Slice", "Split", "Transpose"], slice(1)),
    "Concat": slice(None),
    "Where": slice(1, 3),
}
_REDUCTIONS = {"ReduceMax": maximum, "ReduceMin": minimum, "ReduceProd": operator.mul, "ReduceSum": operator.add}
_COMPARISONS = {
    "Equal": operator.eq,
    "Greater": operator.gt,
    "GreaterOrEqual": operator.ge,
    "Less": operator.lt,
    "LessOrEqual": operator.le,
}
_ELEMENTWISE: dict[str, Callable[..., Number]] = {
    **_COMPARISONS,
    "Abs": abs,
    "Add": operator.add,
    "Ceil": math.ceil,
    "Div": _divide,
    "Floor": math.floor,
    "Max": maximum,
    "Min": minimum,
    "Mod": operator.mod,
    "Mul": operator.mul,
    "Neg": operator.neg,
    "Reciprocal": lambda number: 1 / number,
    "Sqrt": square_root,
    "Sub": operator.sub,
}
