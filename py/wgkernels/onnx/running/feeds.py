"""Checks what a caller passes to `run` against the model's inputs and outputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np

from wgkernels.arrays import Array, as_array, is_literal, to_numpy
from wgkernels.dtypes import plain_form
from wgkernels.errors import CallError
from wgkernels.gpu.lazy_array import as_tensor
from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.tensor import Tensor, storage_of
from wgkernels.onnx.model.graph import Graph, NodeArg
from wgkernels.onnx.model.signatures import carried_from, element_dtype
from wgkernels.plan import Spec
from wgkernels.plan.spec import as_shape
from wgkernels.wording import listing, suggestion

Feed: TypeAlias = Tensor | Array | list[Tensor | Array] | None
"""A list is a sequence, and None an empty optional."""


class Signature:
    """A decoder has dozens of inputs and runs for each token, so what can be is worked out once."""

    def __init__(self, graph: Graph, runtime: Runtime) -> None:
        self._runtime = runtime
        self._outputs = dict.fromkeys(graph.output_names)
        self._empty = dict.fromkeys(arg.name for arg in graph.inputs if arg.type.startswith("optional("))
        self._required = {arg.name for arg in graph.inputs} - self._empty.keys()
        self._inputs = {arg.name: _Input(arg, graph.dtypes[arg.name]) for arg in graph.inputs}
        self._inputs |= {name: _Input(arg, graph.dtypes[name]) for name, arg in graph.overridable.items()}

    def checked_names(self, names: Sequence[str] | None) -> tuple[str, ...]:
        if names is not None and not isinstance(names, list | tuple):
            raise CallError(f"The first argument is a list of output names, or None for all, not {names!r:.80}.")
        for name in names or ():
            if not isinstance(name, str) or name not in self._outputs:
                raise CallError(f"The model has no output {name!r:.80}. {suggestion(name, self._outputs)}")
        return tuple(names or self._outputs)

    def checked_feeds(self, feeds: Mapping[str, Any]) -> dict[str, Feed]:
        self._check_names(feeds)
        inputs, runtime = self._inputs, self._runtime
        checked = {name: inputs[name].checked(given, runtime) for name, given in feeds.items() if given is not None}
        if not self._required <= checked.keys():
            missing = [repr(name) for name in inputs if name in self._required and name not in checked]
            raise CallError(f"The feeds lack {listing(missing)}.")
        return self._empty | checked if self._empty else checked

    def stand_ins(self, examples: Mapping[str, Any]) -> dict[str, Feed]:
        """Feeds with closed tensors for those that are given as a shape, or whose shape follows from the others'."""
        self._check_names(examples)
        feeds: dict[str, Any] = dict(self._empty)
        sizes: dict[int | str | None, int] = {}
        for name, given in examples.items():
            port = self._inputs[name]
            is_shape = isinstance(given, tuple)
            feeds[name] = port.stand_in(given, self._runtime) if is_shape else port.checked(given, self._runtime)
            if port.arg.shape:
                sizes |= {dim: size for dim, size in zip(port.arg.shape, feeds[name].shape, strict=True) if dim}
        for name, port in self._inputs.items():
            if name in self._required and name not in feeds:
                shape = [dim if isinstance(dim, int) else sizes.get(dim) for dim in port.arg.shape or ()]
                if port.arg.shape is None or None in shape:
                    raise CallError(f"Give a shape for the input {name!r} too: the model has it as {port.arg.shape}.")
                feeds[name] = port.stand_in(shape, self._runtime)
        return feeds

    def _check_names(self, feeds: Mapping[str, Any]) -> None:
        if not isinstance(feeds, Mapping):
            keys = listing(repr(name) for name in self._inputs if name in self._required)
            raise CallError(f"The feeds are a dict with the keys {keys}, not {type(feeds).__name__}.")
        for name in feeds.keys() - self._inputs.keys():
            raise CallError(f"The model has no input {name!r}. {suggestion(name, self._inputs)}")


class _Input:
    def __init__(self, arg: NodeArg, dtype: str) -> None:
        self.arg, self._dtype = arg, element_dtype(dtype)
        self._is_sequence = "seq(" in dtype
        self._carried_from = carried_from(arg, dtype)
        self._what = f"The input {arg.name!r}"
        fixed = [axis for axis, dim in enumerate(arg.shape or ()) if isinstance(dim, int)]
        self._fixed_sizes: Any = itemgetter(*fixed) if fixed else len
        self._wanted_sizes = self._fixed_sizes(arg.shape or ())

    def checked(self, given: Any, runtime: Runtime) -> Feed:
        if not self._is_sequence:
            return self._checked_tensor(given, runtime)
        if not isinstance(given, list):
            raise CallError(f"{self._what} is a sequence, so it must be a list of arrays, not {type(given).__name__}.")
        return [self._checked_tensor(item, runtime) for item in given]

    def _checked_tensor(self, given: Any, runtime: Runtime) -> Tensor | Array:
        value: Tensor | Array
        if isinstance(given := as_tensor(given), Tensor):
            if given._storage is None or given._runtime is not runtime:
                storage_of(given, runtime, f"the input {self.arg.name!r}")
            value, (shape, dtype) = given, given._spec
        else:
            value = as_array(given, self._what, [self._dtype]) if is_literal(given) else to_numpy(given, self._what)
            # NumPy's default integer is int64 on the desktop, but int32 in Pyodide.
            if self._dtype == "int64" and value.dtype.kind == "i" and value.itemsize == 4:
                value = value.astype(np.int64)
            if self._carried_from and value.dtype == self._carried_from:
                with np.errstate(over="ignore"):  # As the model's own cast would.
                    value = value.astype(self._dtype)
            shape, dtype = value.shape, self._dtype if value.dtype == self._dtype else value.dtype.name
        if dtype != self._dtype:
            wanted = self._dtype if isinstance(value, Tensor) else self._carried_from or self._dtype
            cure = "" if isinstance(value, Tensor) else f" Convert it with .astype(np.{wanted})."
            raise CallError(f"{self._what} must be {wanted}, but is {dtype}.{cure}")
        self._check_shape(shape)
        return value

    def stand_in(self, shape: Any, runtime: Runtime) -> Tensor:
        if self._is_sequence:
            raise CallError(f"{self._what} is a sequence, so it must be a list of arrays, not a shape.")
        spec = Spec(as_shape(shape, f"The shape of {self.arg.name!r}"), self._dtype)
        self._check_shape(spec.shape)
        return Tensor(runtime, None, spec, plain_form(self._dtype))

    def _check_shape(self, shape: Sequence[int]) -> None:
        declared = self.arg.shape
        if declared is not None and (len(shape) != len(declared) or self._fixed_sizes(shape) != self._wanted_sizes):
            raise CallError(f"{self._what} must have the shape {declared}, but has {list(shape)}.")
