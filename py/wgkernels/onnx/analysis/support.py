"""Finds all that a session could not run, before anything is uploaded."""

from __future__ import annotations

from collections.abc import Iterator

from wgkernels.dtypes import DTYPES
from wgkernels.errors import ModelError
from wgkernels.onnx.analysis.forms import Forms, faults_in_inputs
from wgkernels.onnx.model.graph import CONTROL, Graph, Node, onnx_ids
from wgkernels.onnx.model.signatures import element_dtype
from wgkernels.onnx.model.tensors import HOST_DTYPES
from wgkernels.onnx.nodes.control_forms import control_faults
from wgkernels.onnx.nodes.einsum import EINSUM
from wgkernels.onnx.nodes.operator import kernel_ids
from wgkernels.onnx.nodes.placement import Placement
from wgkernels.onnx.nodes.views import VIEWS
from wgkernels.plan import DeviceInfo
from wgkernels.steps import Steps
from wgkernels.wording import listing

OLDEST_OPSET = 7
# A later one may change what an operator means.
NEWEST_OPSET = 29
# Any other operator means the same in an older opset, or has an attribute there that its kernel does not take.
_CHANGED_BEFORE_THE_OLDEST = onnx_ids("BatchNormalization Cast Concat Dropout GRU LSTM PRelu RNN Reshape Selu Tile")


def require_support(graph: Graph, info: DeviceInfo) -> Steps[None]:
    places: dict[str, list[str]] = {}
    for found in _Survey(graph, info).obstacles():
        if found:
            places.setdefault(found[0], []).append(found[1])
        else:
            yield
    if places:
        lines = [f"  {obstacle} ({_some(names)})" for obstacle, names in places.items()]
        raise ModelError("\n".join(["This model cannot run, for it needs:", *lines]))


def _some(places: list[str]) -> str:
    first, *others = dict.fromkeys(places)
    return f"{first}, and {len(others)} more" if others else first


class _Survey:
    def __init__(self, graph: Graph, info: DeviceInfo) -> None:
        self._graph = graph
        self._placement = Placement(graph)
        self._has_f16 = "shader-f16" in info.features
        self._forms = Forms()

    def obstacles(self) -> Iterator[tuple[str, str] | None]:
        """Each with where it is. None after each node."""
        graph = self._graph
        if any(self._has_another_meaning(node) for node in graph.all_nodes()):
            yield f"opset {graph.opset}", f"{OLDEST_OPSET} to {NEWEST_OPSET} run: use onnx.version_converter"
        for node in graph.all_nodes():
            yield from ((obstacle, f"at {node.name!r}") for obstacle in self._in_node(node))
            yield from ((obstacle, f"in {name!r}, read by {node}") for obstacle, name in self._in_inputs(node))
            yield None
        for arg in graph.inputs:
            if element_dtype(dtype := graph.dtypes.get(arg.name, "undefined")) not in HOST_DTYPES:
                yield f"the dtype {dtype}", f"in the input {arg.name!r}"
        for name in graph.output_names:
            if obstacle := self._in_dtype(name, on_host=False, may_be_a_container=True):
                yield obstacle, f"in the output {name!r}"

    def _has_another_meaning(self, node: Node) -> bool:
        opset = self._graph.opset
        if not node.op_id.startswith("ai.onnx.") or opset is None:  # Without one, only rewrites give such nodes.
            return False
        return opset > NEWEST_OPSET or (opset < OLDEST_OPSET and node.op_id in _CHANGED_BEFORE_THE_OLDEST)

    def _in_dtype(self, name: str, *, on_host: bool, may_be_a_container: bool) -> str | None:
        dtype = self._graph.dtypes.get(name)
        if dtype and may_be_a_container:
            dtype = element_dtype(dtype)
        if dtype and dtype not in (HOST_DTYPES if on_host else DTYPES):
            return f"the dtype {dtype}"
        if dtype == "float16" and not on_host and not self._has_f16:
            return "the dtype float16, but this device lacks shader-f16"
        return None

    def _calls_a_kernel(self, node: Node) -> bool:
        return node.op_id in kernel_ids() and node.op_id not in VIEWS and node not in self._placement.on_host

    def _in_inputs(self, node: Node) -> Iterator[tuple[str, str]]:
        """Each with the name of the value."""
        host_positions, dtypes = self._placement.host_positions(node), self._graph.dtypes
        is_control = node.op_id in CONTROL
        for position, name in enumerate(node.inputs):
            if obstacle := self._in_dtype(name, on_host=position in host_positions, may_be_a_container=is_control):
                yield obstacle, name
        if node.op_id == EINSUM and len(node.inputs) > 1 and not dtypes.get(node.inputs[0], "f").startswith("f"):
            yield f"{EINSUM} with several inputs of {dtypes[node.inputs[0]]}", node.inputs[0]
        if self._calls_a_kernel(node):
            yield from faults_in_inputs(node, dtypes)

    def _in_node(self, node: Node) -> Iterator[str]:
        if node.refusal:
            yield f"{node.op_id} with {node.refusal}"
        elif node.op_id in CONTROL:
            yield from (f"{node.op_id} {fault}" for fault in control_faults(node, self._graph.dtypes))
        elif node.op_id in VIEWS:
            if unknown := node.attrs.keys() - set(VIEWS[node.op_id].attributes):
                yield f"{node.op_id} with the attribute {listing(sorted(unknown))}"
        elif self._calls_a_kernel(node):
            yield from self._forms.faults(node)
        elif node.op_id != EINSUM and node not in self._placement.on_host:
            yield f"the operator {node.op_id}"
