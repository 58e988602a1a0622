"""Turns nodes into the calls of a program."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from wgkernels.errors import CallError
from wgkernels.graph.builder import Builder
from wgkernels.graph.function import cannot_run
from wgkernels.graph.model import Value
from wgkernels.onnx.model.graph import Node, Values
from wgkernels.onnx.nodes.einsum import EINSUM, einsum
from wgkernels.onnx.nodes.folding import fold
from wgkernels.onnx.nodes.operator import Operator, kernel_ids
from wgkernels.onnx.nodes.placement import Placement
from wgkernels.onnx.nodes.views import VIEWS, drops_out, run_view
from wgkernels.package import load_builtin
from wgkernels.steps import Steps
from wgkernels.tracing import Number

# What Python and NumPy raise when a node's inputs or attributes make no sense. A CallError is a ValueError.
_NONSENSE = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError)


class Lowering:
    """The values so far, by name. One that both sides read is in `host` and in `gpu`."""

    def __init__(
        self, builder: Builder, placement: Placement, host: Mapping[str, Any], gpu: Mapping[str, Value], counter: Number
    ) -> None:
        """`counter` differs from run to run, for the random operators."""
        self._builder, self._placement, self._counter = builder, placement, counter
        self._parsed: set[str] = set()
        self.host = dict(host)
        self.gpu = dict(gpu)

    def lower(self, nodes: Sequence[Node]) -> Steps[None]:
        for node in nodes:
            if node.parts and node.op_id not in self._parsed:
                yield from self._parse_ahead(node.op_id)
            self._lower(node)
            yield

    def on_gpu(self, name: str) -> Value:
        if name not in self.gpu:
            self.gpu[name] = self._upload(self.host[name])
        return self.gpu[name]

    def _parse_ahead(self, op_id: str) -> Steps[None]:
        """A kernel's first plan cannot pause, and nearly half of it would be this."""
        self._parsed.add(op_id)
        for formula in load_builtin(op_id).derive.values() if op_id in kernel_ids() else ():
            _ = formula.names
            yield

    def _lower(self, node: Node) -> None:
        if node in self._placement.on_host:  # It reads no more of a tensor than its shape or dtype.
            inputs = [self.host.get(name, self.gpu.get(name)) for name in node.inputs]
            self.host.update(run_on_host(node, inputs))
            return
        on_host = self._placement.host_positions(node)
        inputs = [
            None if not name else self.host[name] if position in on_host else self.on_gpu(name)
            for position, name in enumerate(node.inputs)
        ]
        self._builder.node = (node.name, node.op_id)
        with _blaming(node, inputs):
            results = self._try_fused(node, inputs) if node.parts else self._results(node, inputs)
            if results is not None:
                return self.gpu.update(_by_name(node, results))
        for part in node.parts:
            self._lower(part)

    def _try_fused(self, node: Node, inputs: Values) -> Values | None:
        """None if it does not take these shapes, and its parts must run."""
        if node.takes and not node.takes(*(None if value is None else value.shape for value in inputs)):
            return None
        try:
            with self._builder.attempt(node.op_id):
                return self._results(node, inputs)
        except CallError:
            return None

    def _results(self, node: Node, inputs: Values) -> Values:
        if node.op_id in VIEWS and not drops_out(node.op_id, inputs):
            view = run_view(node.op_id, inputs, node.attrs)
            return [view, self._keep_all_mask(view.shape)] if any(node.outputs[1:]) else [view]
        if node.op_id == EINSUM:
            return [einsum(node.attrs["equation"], inputs, self._builder)]
        operator = Operator(node.op_id, self._builder)
        if "counter" in operator.package.attributes:
            node = replace(node, attrs=node.attrs | {"counter": self._counter})
        return node.runner(operator, node, inputs) if node.runner else operator(inputs, node.attrs, node.outputs)

    def _keep_all_mask(self, shape: Sequence[int]) -> Any:
        """Dropout's second output."""
        fill = Operator("ai.onnx.ConstantOfShape", self._builder)
        return fill([None, self._upload(np.ones(1, bool))], {"input": shape})[0]

    def _upload(self, array: Any) -> Value:
        return self._builder.upload(array.ravel().tolist(), array.shape, array.dtype.name)


def run_on_host(node: Node, inputs: Values) -> dict[str, Any]:
    with _blaming(node, inputs):
        if node.op_id not in VIEWS:
            return _by_name(node, fold(node, inputs))
        if drops_out(node.op_id, inputs):
            raise CallError("Dropout in training mode cannot decide a shape.")
        view = run_view(node.op_id, inputs, node.attrs)
        return _by_name(node, [view, np.ones(view.shape, bool)])


def _by_name(node: Node, results: Values) -> dict[str, Any]:
    return {name: results[index] for index, name in enumerate(node.outputs) if name}


@contextmanager
def _blaming(node: Node, inputs: Values) -> Iterator[None]:
    try:
        yield
    except _NONSENSE as error:
        raise cannot_run(node.name, node.op_id, inputs, error) from error
