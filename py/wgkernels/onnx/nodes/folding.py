"""Shape arithmetic, in NumPy. No node that works on a model's tensors runs here."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from wgkernels.arrays import Array
from wgkernels.errors import CallError
from wgkernels.onnx.model.graph import Node, Values
from wgkernels.onnx.model.tensors import dtype_of
from wgkernels.onnx.nodes.symbolic import Symbolic, host_array, traced_results

MAX_HOST_ELEMENTS = 1 << 17


def _shape(data: Any, start: int = 0, end: int | None = None) -> Array | Symbolic:
    sizes = data.shape[start:end]
    return host_array(sizes, [len(sizes)], np.int64)


MEASURES: dict[str, Callable[..., Any]] = {
    "ai.onnx.Shape": _shape,
    "ai.onnx.Size": lambda data: host_array([math.prod(data.shape)], (), np.int64),
}
"""These read no more of their input than its shape, so it may be on the GPU."""


def fold(node: Node, inputs: Values) -> Values:
    if node.op_id in MEASURES:
        return [MEASURES[node.op_id](*inputs, **node.attrs)]
    attrs = {"num_outputs": len(node.outputs)} | node.attrs if node.op_id == "ai.onnx.Split" else node.attrs
    if Symbolic in map(type, inputs):
        traced = traced_results(node.op_id, inputs, attrs, ARITHMETIC[node.op_id])
        if traced is not None:
            return traced
        inputs = [np.asarray(value) if isinstance(value, Symbolic) else value for value in inputs]
    # Floats may become infinite or NaN, but integers cannot hold that.
    stays_float = inputs[0].dtype.kind == "f" and "Cast" not in node.op_id
    with np.errstate(all="ignore" if stays_float else "raise", over="ignore", under="ignore"):
        result = ARITHMETIC[node.op_id](*inputs, **attrs)
    results = [np.asarray(part) for part in (result if isinstance(result, list) else [result])]
    for array in results:
        require_small(array.shape)
    return results


def require_small(shape: Sequence[int]) -> Sequence[int]:
    if math.prod(shape) > MAX_HOST_ELEMENTS:
        raise CallError(
            f"A value that decides a shape is {list(shape)}, past the limit of {MAX_HOST_ELEMENTS:,} elements."
        )
    return shape


def _broadcasting(function: Callable[..., Any]) -> Callable[..., Any]:
    def apply(*inputs: Array, **attrs: Any) -> Any:
        require_small(np.broadcast_shapes(*(array.shape for array in inputs)))
        return function(*inputs, **attrs)

    return apply


def _divide(a: Array, b: Array) -> Any:
    """Integers round towards zero."""
    return a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


def _gather(data: Array, indices: Array, axis: int = 0) -> Any:
    require_small([indices.size, data.size // max(data.shape[axis], 1)])
    # Python's integers are checked against the platform's, where a cast would wrap.
    return np.take(data, np.array(indices.tolist(), np.intp), axis)


def _slice(data: Array, starts: Array, ends: Array, axes: Array | None = None, steps: Array | None = None) -> Any:
    index = [slice(None)] * data.ndim
    for position, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
        axis = position if axes is None else int(axes[position])
        # Going backwards, ONNX clamps a start to the first element, where Python would give nothing.
        index[axis] = slice(max(start, -data.shape[axis]), end, None if steps is None else int(steps[position]))
    return data[tuple(index)]


def _split(data: Array, split: Any = None, axis: int = 0, num_outputs: int = 1) -> list[Array]:
    sizes = [-(-data.shape[axis] // num_outputs)] * num_outputs if split is None else split
    return np.split(data, np.cumsum(sizes)[:-1].tolist(), axis)


def _expand(data: Array, shape: Array) -> Array:
    return np.broadcast_to(data, require_small(np.broadcast_shapes(data.shape, tuple(shape.tolist()))))


def _constant_of_shape(shape: Array, value: Array | None = None) -> Array:
    return _expand(np.zeros((), np.float32) if value is None else value.reshape(()), shape)


def _range(start: Array, limit: Array, delta: Array) -> Any:
    count = max(math.ceil((limit.item() - start.item()) / delta.item()), 0)
    require_small([count])
    return start + np.arange(count, dtype=start.dtype) * delta


def _reduce(function: np.ufunc, data: Array, axes: Any = (), keepdims: int = 1, noop_with_empty_axes: int = 0) -> Any:
    chosen = tuple(np.ravel(axes).tolist()) or (() if noop_with_empty_axes else None)
    return function.reduce(data, chosen, data.dtype, keepdims=bool(keepdims))


_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "Abs": np.abs,
    "Add": np.add,
    "And": np.logical_and,
    "Ceil": np.ceil,
    "Div": _divide,
    "Equal": np.equal,
    "Floor": np.floor,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Max": lambda *inputs: reduce(np.maximum, inputs),
    "Min": lambda *inputs: reduce(np.minimum, inputs),
    "Mod": lambda a, b, fmod=0: np.fmod(a, b) if fmod else np.mod(a, b),
    "Mul": np.multiply,
    "Neg": np.negative,
    "Not": np.logical_not,
    "Or": np.logical_or,
    "Pow": lambda a, b: np.power(a, b).astype(a.dtype),
    "Reciprocal": np.reciprocal,
    "Round": np.rint,
    "Sqrt": np.sqrt,
    "Sub": np.subtract,
    "Where": np.where,
}

_OTHERS: dict[str, Callable[..., Any]] = {
    "Cast": lambda data, to, **_: data.astype(dtype_of(to)),
    "CastLike": lambda data, like, **_: data.astype(like.dtype),
    "Clip": lambda data, low=None, high=None: np.clip(data, low, high),
    "Concat": lambda *inputs, axis: np.concatenate(inputs, axis),
    "ConstantOfShape": _constant_of_shape,
    "Expand": _expand,
    "Gather": _gather,
    "Range": _range,
    "ReduceMax": partial(_reduce, np.maximum),
    "ReduceMin": partial(_reduce, np.minimum),
    "ReduceProd": partial(_reduce, np.multiply),
    "ReduceSum": partial(_reduce, np.add),
    "Slice": _slice,
    "Split": _split,
    "Transpose": lambda data, perm=None: data.transpose(perm),
}

ARITHMETIC = {
    **{f"ai.onnx.{name}": _broadcasting(function) for name, function in _ELEMENTWISE.items()},
    **{f"ai.onnx.{name}": function for name, function in _OTHERS.items()},
}
