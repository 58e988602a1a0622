"""Takes the work on weights out of branches and loops, so that it is done once, and its results are shared."""

from __future__ import annotations

from wgkernels.onnx.model.graph import Graph, fixed_nodes, onnx_ids

# A branch may be there to guard another node, which must then not run by itself.
_PREPARING = onnx_ids("Cast Concat DequantizeLinear Identity Reshape Transpose Unsqueeze")


def hoist_weights(model: Graph) -> None:
    _, *subgraphs = model.with_subgraphs()
    if not subgraphs:
        return
    weights = set(filter(model.is_stored, [*model.constants, *model.external]))
    hoisted = dict.fromkeys(fixed_nodes([node for node in model.all_nodes() if node.op_id in _PREPARING], weights))
    for graph in (model, *subgraphs):
        graph.nodes = [node for node in graph.nodes if node not in hoisted]
    model.nodes[:0] = hoisted
