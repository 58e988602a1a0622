"""Operators that only give their input another shape. They copy nothing, and work on arrays as on tensors."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from wgkernels.errors import CallError

Dims = Sequence[int]


class View(NamedTuple):
    settings: tuple[str, ...]
    """The names of the inputs after the first, which are read on the host."""
    attributes: tuple[str, ...]
    shape: Callable[..., Dims]
    """Takes the input's dimensions, then settings and attributes by name."""


def _reshape(dims: Dims, /, shape: Dims, allowzero: int = 0) -> Dims:
    if not allowzero and 0 in shape[len(dims) :]:
        raise CallError(f"A 0 in {shape} stands for a dimension that {list(dims)} does not have.")
    copied = [] if allowzero else [axis for axis, size in enumerate(shape) if size == 0]
    sizes = [dims[axis] if axis in copied else size for axis, size in enumerate(shape)]
    if copied and sizes.count(-1) == 1:  # The copied axes cancel, even if they are empty.
        rest = math.prod(size for axis, size in enumerate(dims) if axis not in copied)
        given = math.prod(size for size in shape if size > 0)
        sizes[sizes.index(-1)] = rest // given if rest % given == 0 else -1
    return sizes


def _flatten(dims: Dims, /, axis: int = 1) -> Dims:
    if not -len(dims) <= axis <= len(dims):
        raise CallError(f"The axis {axis} is out of range for {list(dims)}.")
    return [math.prod(dims[:axis]), math.prod(dims[axis:])]


def _squeeze(dims: Dims, /, axes: Dims | None = None) -> Dims:
    dropped = _distinct_axes(axes, len(dims)) if axes else {axis for axis, size in enumerate(dims) if size == 1}
    if any(dims[axis] != 1 for axis in dropped):
        raise CallError(f"The axes {axes} of {list(dims)} cannot be squeezed: not all have the size 1.")
    return [size for axis, size in enumerate(dims) if axis not in dropped]


def _unsqueeze(dims: Dims, /, axes: Dims) -> Dims:
    rank = len(dims) + len(axes)
    added, sizes = _distinct_axes(axes, rank), iter(dims)
    return [1 if axis in added else next(sizes) for axis in range(rank)]


def drops_out(op_id: str, inputs: Sequence[Any]) -> bool:
    """In training mode Dropout is no view."""
    if op_id != "ai.onnx.Dropout" or len(inputs) < 3 or inputs[2] is None:
        return False
    return bool(np.any(inputs[2])) and (inputs[1] is None or bool(np.any(inputs[1])))


def _distinct_axes(axes: Dims, rank: int) -> set[int]:
    distinct = {axis % rank for axis in axes if -rank <= axis < rank}
    if len(distinct) != len(axes):
        raise CallError(f"The axes {axes} must be distinct, and within the rank {rank}.")
    return distinct


VIEWS = {
    "ai.onnx.Identity": View((), (), lambda dims: dims),
    "ai.onnx.Dropout": View(("ratio", "training_mode"), ("ratio", "seed"), lambda dims, **_: dims),
    "ai.onnx.Reshape": View(("shape",), ("allowzero",), _reshape),
    "ai.onnx.Flatten": View((), ("axis",), _flatten),
    "ai.onnx.Squeeze": View(("axes",), ("axes",), _squeeze),
    "ai.onnx.Unsqueeze": View(("axes",), ("axes",), _unsqueeze),
}


def run_view(op_id: str, inputs: Sequence[Any], attrs: dict[str, Any]) -> Any:
    view, (data, *rest) = VIEWS[op_id], inputs
    settings = {
        name: value.ravel().tolist() for name, value in zip(view.settings, rest, strict=False) if value is not None
    }
    return data.reshape(view.shape(data.shape, **attrs | settings))
