"""Runs nodes in order, and lets go of each value after its last use."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from wgkernels.arrays import Array
from wgkernels.errors import CallError
from wgkernels.gpu.device import Device
from wgkernels.gpu.tensor import Tensor
from wgkernels.onnx.einsum import EINSUM, einsum
from wgkernels.onnx.folding import fold
from wgkernels.onnx.graph import Node, Values
from wgkernels.onnx.operator import Operator
from wgkernels.onnx.placement import Placement
from wgkernels.onnx.views import VIEWS, run_view

# What Python and NumPy raise when a node's inputs or attributes make no sense. A CallError is a ValueError.
_NONSENSE = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError)


class Execution:
    """The values of one run, by name. One that both sides read is in `host` and in `gpu`."""

    def __init__(
        self, device: Device, placement: Placement, host: Mapping[str, Array], gpu: Mapping[str, Tensor]
    ) -> None:
        self._device = device
        self._placement = placement
        self.host = dict(host)
        self.gpu = dict(gpu)

    def run(self, nodes: Sequence[Node], keep: Collection[str]) -> None:
        for _ in self.steps(nodes, keep):
            pass

    def steps(self, nodes: Sequence[Node], keep: Collection[str], *, inner: bool = False) -> Iterator[Node]:
        """Pauses after each node that calls a kernel, and gives it.

        With `inner`, only the values that these nodes made are let go.
        """
        last_users = {name: node for node in nodes for name in (*node.outputs, *node.reads())}
        made = {name for node in nodes for name in node.outputs}
        expiring: dict[Node, list[str]] = {}
        for name, node in last_users.items():
            if name not in keep and (name in made or not inner):
                expiring.setdefault(node, []).append(name)
        for node in nodes:
            if not self._try(node):
                yield from self.steps(node.parts, node.outputs, inner=True)
            elif node.op_id not in VIEWS and node not in self._placement.on_host:
                yield node
            for name in expiring.get(node, ()):
                self.host.pop(name, None)
                self.gpu.pop(name, None)

    def on_gpu(self, name: str) -> Tensor:
        if name not in self.gpu:
            self.gpu[name] = self._device.tensor(self.host[name], constant=True)
        return self.gpu[name]

    def _try(self, node: Node) -> bool:
        """False if a fused node does not take these shapes, and its parts must run."""
        inputs = self._inputs(node)
        if node.takes and not node.takes(*(value.shape for value in inputs)):
            return False
        try:
            results = self._results(node, inputs)
            named = {name: results[index] for index, name in enumerate(node.outputs) if name}
        except _NONSENSE as error:
            if node.parts and isinstance(error, CallError):
                return False
            given = ", ".join(f"{value.dtype}{list(value.shape)}" for value in inputs if value is not None)
            raise CallError(f"Cannot run {node} on {given or 'no input'}. {error}") from error
        (self.host if node in self._placement.on_host else self.gpu).update(named)
        return True

    def _inputs(self, node: Node) -> Values:
        if node in self._placement.on_host:  # It reads no more of a Tensor than its shape or dtype.
            return [self.host.get(name, self.gpu.get(name)) for name in node.inputs]
        on_host = self._placement.host_positions(node)
        return [
            None if not name else self.host[name] if position in on_host else self.on_gpu(name)
            for position, name in enumerate(node.inputs)
        ]

    def _results(self, node: Node, inputs: Values) -> Values:
        is_on_host = node in self._placement.on_host
        if node.op_id in VIEWS:
            view = run_view(node.op_id, inputs, node.attrs)
            return [view, self._keep_all_mask(view.shape, is_on_host)] if any(node.outputs[1:]) else [view]
        if is_on_host:
            return fold(node, inputs)
        if node.op_id == EINSUM:
            return [einsum(node.attrs["equation"], inputs, self._device)]
        operator = Operator(node.op_id, self._device)
        return node.runner(operator, node, inputs) if node.runner else operator(inputs, node.attrs, node.outputs)

    def _keep_all_mask(self, shape: tuple[int, ...], is_on_host: bool) -> Any:
        """Dropout's second output."""
        mask = np.ones(shape, bool)
        return mask if is_on_host else self._device.tensor(mask, constant=True)
