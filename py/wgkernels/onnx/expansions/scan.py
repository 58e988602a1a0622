"""A Scan is a Loop whose body picks its own slices."""

from __future__ import annotations

from dataclasses import replace

from wgkernels.onnx.expansions.expansion import Expansion, Rule
from wgkernels.onnx.model.graph import Graph, Node, NodeArg

_FIRST_OPSET_WITHOUT_A_BATCH = 9


def _scan(e: Expansion) -> None:
    if (e.graph.opset or 0) >= _FIRST_OPSET_WITHOUT_A_BATCH:
        _as_a_loop(e, e.node.inputs, e.node.graphs["body"])
    elif e.node.inputs[0]:
        e.refuse("sequence_lens")
    else:
        _for_each_batch_entry(e, e.node.inputs[1:])


def _as_a_loop(e: Expansion, inputs: list[str], body: Graph) -> None:
    """It runs as far as the longest input, so that a shorter one is an error."""
    count = e.attrs.pop("num_scan_inputs")
    axes, directions = (e.attrs.pop(name, [0] * count) for name in ("scan_input_axes", "scan_input_directions"))
    states, scanned = inputs[:-count], list(zip(inputs[-count:], axes, directions, strict=True))
    lengths = [e.add("Gather", e.add("Shape", name), e.integers(axis)) for name, axis, _ in scanned]

    iteration, condition = _new_args(e.graph, 2)
    inner = Expansion(e.node, body)
    for (name, axis, is_backwards), arg in zip(scanned, body.inputs[len(states) :], strict=True):
        index = inner.add("Sub", inner.integers(-1), iteration.name) if is_backwards else iteration.name
        inner.give([arg.name], "Gather", name, index, axis=axis)
    body.nodes = inner.nodes + body.nodes
    body.inputs, body.outputs = [iteration, condition, *body.inputs[: len(states)]], [condition, *body.outputs]
    limit = e.add("Max", *lengths) if count > 1 else lengths[0]
    e.finish("Loop", limit, "", *states, **e.attrs).graphs["body"] = body


def _for_each_batch_entry(e: Expansion, inputs: list[str]) -> None:
    """All inputs and outputs once had a batch axis first, which an outer Scan goes along."""
    if "directions" in e.attrs:
        e.attrs["scan_input_directions"] = e.attrs.pop("directions")
    body = replace(e.graph, inputs=_new_args(e.graph, len(inputs)), outputs=_new_args(e.graph, len(e.node.outputs)))
    inner = Expansion(Node(e.node.op_id, [], body.output_names, e.attrs, e.node.name), body)
    _as_a_loop(inner, [arg.name for arg in body.inputs], e.node.graphs["body"])
    body.nodes, e.attrs = inner.nodes, {"num_scan_inputs": len(inputs)}
    _as_a_loop(e, inputs, body)


def _new_args(graph: Graph, count: int) -> list[NodeArg]:
    return [NodeArg(next(graph.new_names), "", None) for _ in range(count)]


SCAN: dict[str, Rule] = {"ai.onnx.Scan": _scan}
