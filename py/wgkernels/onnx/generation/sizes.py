"""Reads from a decoder's nodes the sizes that its inputs do not declare."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from wgkernels.errors import ModelError
from wgkernels.onnx.generation.ports import CACHE_POSITIONS, GROUPED_ATTENTION, POSITIONS, caches_of
from wgkernels.onnx.model.graph import Dims, Node, NodeArg, onnx_ids
from wgkernels.onnx.nodes.views import VIEWS
from wgkernels.onnx.running.run import Model

# Where each has its table with a row for each position.
_ANGLES_AT = {GROUPED_ATTENTION: 7, "com.microsoft.RotaryEmbedding": 2, "ai.onnx.RotaryEmbedding": 1}
_KEEP_VALUES = onnx_ids("Cast Expand Tile") | VIEWS.keys()


def empty_shapes(model: Model, nodes: Sequence[Node], pasts: Sequence[NodeArg]) -> dict[str, Dims]:
    """Of each cache before the first token, for a batch of one."""
    grouped = {past: node for node in nodes if node.op_id == GROUPED_ATTENTION for past, _ in caches_of(node)}
    shapes = {}
    for name, _, declared in pasts:
        sizes = [size if isinstance(size, int) else None for size in declared or ()]
        if (node := grouped.get(name)) and len(sizes) == 4:
            sizes[2] = node.attrs["local_window_size"] if node.attrs.get("sliding_window_cache") else None
            sizes[3] = sizes[3] or _head_size(model, node, nodes[nodes.index(node) :])
        if not sizes or sizes[1:].count(None) > 1:
            raise ModelError(
                f"This model cannot generate. Its cache {name!r} must fix every size but the batch and the length,"
                f" but has the shape {declared}."
            )
        shapes[name] = (sizes[0] or 1, *(size or 0 for size in sizes[1:]))
    return shapes


def _head_size(model: Model, attention: Node, nodes: Sequence[Node]) -> int | None:
    """The builder leaves it open. The first product that follows the attention takes all of the heads."""
    following = {attention.outputs[0]}
    for node in nodes:
        if not following.isdisjoint(node.inputs):
            if depth := _depth(model, node):
                return int(depth // attention.attrs["num_heads"])
            following.update(filter(None, node.outputs))
    return None


def _depth(model: Model, product: Node) -> int | None:
    if "K" not in product.attrs and ("MatMul" in product.op_id or product.op_id == "wgkernels.Linear"):
        matrix = model.weights.gpu.get(product.inputs[1])
        return matrix.shape[0] if matrix else None
    return product.attrs.get("K")


def most_positions(model: Model, nodes: Sequence[Node]) -> int | None:
    """The rows of the shortest table that is looked up by position. A model that computes its angles has no limit."""
    names = (choice for name in set(_tables_by_position(nodes)) for choice in _choices_of(name, nodes))
    tables = [model.weights.gpu.get(name) for name in names]
    return min((table.shape[0] for table in tables if table and len(table.shape) == 2), default=None)


def _choices_of(table: str, nodes: Sequence[Node]) -> list[str]:
    """LongRoPE takes other angles once a text outgrows its short table, and the cached keys do not go with those."""
    for node in nodes:
        if node.op_id == "ai.onnx.If" and table in node.outputs:
            return [branch.output_names[node.outputs.index(table)] for branch in node.graphs.values()]
    return [table]


def _tables_by_position(nodes: Sequence[Node]) -> Iterator[str]:
    positions = {POSITIONS, CACHE_POSITIONS}
    for node in nodes:
        if node.op_id == "ai.onnx.Range" or (node.op_id in _KEEP_VALUES and node.inputs[0] in positions):
            positions.add(node.outputs[0])
        elif node.op_id == "ai.onnx.Gather" and node.inputs[1] in positions and not node.attrs.get("axis"):
            yield node.inputs[0]
        elif node.op_id in _ANGLES_AT and node.attrs.get("do_rotary", node.op_id != GROUPED_ATTENTION):
            yield from node.inputs[_ANGLES_AT[node.op_id] :][:1]
