"""Finds all that a session could not run, before anything is uploaded."""

from __future__ import annotations

from collections.abc import Iterator

from wgkernels.dtypes import DTYPES
from wgkernels.errors import CallError, ModelError
from wgkernels.onnx.einsum import EINSUM
from wgkernels.onnx.graph import Graph, Node
from wgkernels.onnx.operator import kernel_ids
from wgkernels.onnx.placement import Placement
from wgkernels.onnx.rules import VARIADIC
from wgkernels.onnx.tensors import HOST_DTYPES
from wgkernels.onnx.views import VIEWS
from wgkernels.package import Package, load_builtin
from wgkernels.plan import DeviceInfo
from wgkernels.plan.settings import resolve_attributes
from wgkernels.steps import Steps
from wgkernels.wording import listing

OLDEST_OPSET = 11
# A later one may change what an operator means.
NEWEST_OPSET = 29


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
        self.dtypes = graph.dtypes
        self._has_f16 = "shader-f16" in info.features

    def obstacles(self) -> Iterator[tuple[str, str] | None]:
        graph = self._graph
        is_known = OLDEST_OPSET <= (graph.opset or 0) <= NEWEST_OPSET
        if not is_known and any(node.op_id.startswith("ai.onnx.") for node in graph.nodes):
            yield f"opset {graph.opset}", f"{OLDEST_OPSET} to {NEWEST_OPSET} run: use onnx.version_converter"
        for node in graph.nodes:
            yield from ((obstacle, f"at {node.name!r}") for obstacle in self._in_node(node))
            yield None
        for arg in graph.inputs:
            if (dtype := graph.dtypes.get(arg.name, "undefined")) not in HOST_DTYPES:
                yield f"the dtype {dtype}", f"in {arg.name!r}"
        for name in graph.output_names:
            yield from ((obstacle, f"in {name!r}") for obstacle in self._in_dtype(name, on_host=False))

    def _in_dtype(self, name: str, *, on_host: bool) -> Iterator[str]:
        dtype = self.dtypes.get(name)
        if dtype and dtype not in (HOST_DTYPES if on_host else DTYPES):
            yield f"the dtype {dtype}"
        elif dtype == "float16" and not on_host and not self._has_f16:
            yield "the dtype float16, but this device lacks shader-f16"

    def _in_node(self, node: Node) -> Iterator[str]:
        host_positions = self._placement.host_positions(node)
        for position, name in enumerate(node.inputs):
            yield from self._in_dtype(name, on_host=position in host_positions)
        for name, value in node.attrs.items():
            if value is None and node.op_id in kernel_ids():
                yield f"{node.op_id} with this kind of value as its attribute {name}"

        if node.op_id in VIEWS:
            yield from self._in_view(node)
        elif node in self._placement.on_host:
            return
        elif node.op_id == EINSUM:
            yield from self._in_einsum(node)
        elif node.op_id in kernel_ids():
            package = load_builtin(node.op_id)
            yield from _in_form(node, package)
            yield from self._in_ports(node, package)
        else:
            yield f"the operator {node.op_id}"

    def _in_view(self, node: Node) -> Iterator[str]:
        if unknown := node.attrs.keys() - set(VIEWS[node.op_id].attributes):
            yield f"{node.op_id} with the attribute {listing(sorted(unknown))}"

    def _in_einsum(self, node: Node) -> Iterator[str]:
        dtype = self.dtypes.get(node.outputs[0])
        if dtype and len(node.inputs) > 1 and not dtype.startswith("float"):
            yield f"{EINSUM} with several inputs of {dtype}"

    def _in_ports(self, node: Node, package: Package) -> Iterator[str]:
        for name, port in zip(node.inputs, package.inputs.values(), strict=False):
            dtype, allowed = self.dtypes.get(name), package.allowed_dtypes(port) or DTYPES
            if dtype in DTYPES and port.name not in package.attributes and dtype not in allowed:
                yield f"{node.op_id} with {dtype} as its input {port.name}"


def _in_form(node: Node, package: Package) -> Iterator[str]:
    if len(node.inputs) > len(package.inputs) and node.op_id not in VARIADIC:
        yield f"{node.op_id} with {len(node.inputs)} inputs"
    if any(node.outputs[len(package.outputs) :]) and node.op_id != "ai.onnx.Split":
        yield f"{node.op_id} with {len(node.outputs)} outputs"
    for name, value in node.attrs.items():
        if name not in package.attributes:
            yield f"{node.op_id} with the attribute {name}"
            continue
        try:
            resolve_attributes(package._replace(attributes={name: package.attributes[name]}), {name: value}, ())
        except CallError:
            yield f"{node.op_id} with {name} = {value!r:.80}"
