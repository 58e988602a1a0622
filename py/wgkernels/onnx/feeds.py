"""Checks what a caller passes to `run` against the model's inputs and outputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from wgkernels.arrays import Array, as_array, is_literal, to_numpy
from wgkernels.errors import CallError
from wgkernels.gpu.device import Device
from wgkernels.gpu.tensor import Tensor, storage_of
from wgkernels.onnx.graph import Graph, NodeArg
from wgkernels.wording import listing, suggestion


def checked_names(graph: Graph, names: Sequence[str] | None) -> tuple[str, ...]:
    known = graph.output_names
    if names is not None and not isinstance(names, list | tuple):
        raise CallError(f"The first argument is a list of output names, or None for all, not {names!r:.80}.")
    for name in names or ():
        if not isinstance(name, str) or name not in known:
            raise CallError(f"The model has no output {name!r:.80}. {suggestion(name, known)}")
    return tuple(names or known)


def checked_feeds(graph: Graph, feeds: Mapping[str, Any], device: Device) -> dict[str, Tensor | Array]:
    """In the order of the model's inputs."""
    known = [arg.name for arg in graph.inputs]
    if not isinstance(feeds, Mapping):
        raise CallError(f"The feeds are a dict with the keys {listing(map(repr, known))}, not {type(feeds).__name__}.")
    for name in feeds:
        if name not in known:
            raise CallError(f"The model has no input {name!r}. {suggestion(name, known)}")
    if missing := [name for name in known if feeds.get(name) is None]:
        raise CallError(f"The feeds lack {listing(map(repr, missing))}.")
    return {arg.name: _checked(arg, graph.dtypes[arg.name], feeds[arg.name], device) for arg in graph.inputs}


def _checked(arg: NodeArg, dtype: str, given: Any, device: Device) -> Tensor | Array:
    what = f"The input {arg.name!r}"
    value: Tensor | Array
    if isinstance(given, Tensor):
        storage_of(given, device._runtime, f"the input {arg.name!r}")
        value = given
    else:
        value = as_array(given, what, [dtype]) if is_literal(given) else to_numpy(given, what)
        # NumPy's default integer is int64 on the desktop, but int32 in Pyodide.
        if dtype == "int64" and value.dtype.kind == "i" and value.itemsize == 4:
            value = value.astype(np.int64)
    if value.dtype != dtype and value.dtype.name != dtype:
        cure = "" if isinstance(value, Tensor) else f" Convert it with .astype(np.{dtype})."
        raise CallError(f"{what} must be {dtype}, but is {value.dtype.name}.{cure}")
    if arg.shape is not None and not _fits(value.shape, arg.shape):
        raise CallError(f"{what} must have the shape {arg.shape}, but has {list(value.shape)}.")
    return value


def _fits(shape: Sequence[int], declared: Sequence[int | str | None]) -> bool:
    pairs = zip(shape, declared, strict=False)
    return len(shape) == len(declared) and all(size == dim for size, dim in pairs if isinstance(dim, int))
