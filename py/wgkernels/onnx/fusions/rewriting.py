"""Applies a fusion wherever no value that is still needed would be lost."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from wgkernels.onnx.fusions.pattern import Fusion, Links, matches
from wgkernels.onnx.graph import Graph, Node, fixed_nodes, in_running_order, needed_for
from wgkernels.onnx.steps import Steps, finish, for_each


def rewrite(model: Graph, fusions: Iterable[Fusion]) -> Steps[None]:
    weights = {*model.constants, *model.external}
    for graph in model.with_subgraphs():
        weights.update(name for node in fixed_nodes(graph.nodes, weights) for name in node.outputs)
        yield from _Rewriter(graph, weights).apply(fusions)


class _Rewriter:
    """Keeps its indexes true as it goes, so that a fusion costs the same in a graph of any size."""

    def __init__(self, graph: Graph, weights: set[str]) -> None:
        self._graph = graph
        self._links = Links(graph, {}, defaultdict(set, {name: {None} for name in graph.output_names}), weights)
        self._positions: dict[Node, int] = {}
        self._by_operator: dict[str, dict[Node, None]] = defaultdict(dict)

    def apply(self, fusions: Iterable[Fusion]) -> Steps[None]:
        graph = self._graph
        yield from for_each(graph.nodes, lambda node: self._add(node, len(self._positions)))
        for fusion in fusions:
            roots = [node for op_id in fusion.pattern.op_ids for node in self._by_operator[op_id]]
            yield from for_each(sorted(roots, key=self._positions.__getitem__), partial(self._fuse, fusion))
        nodes = yield from in_running_order(sorted(self._positions, key=self._positions.__getitem__))
        graph.nodes = needed_for(graph.output_names, nodes)

    def _fuse(self, fusion: Fusion, root: Node) -> None:
        for match in matches(fusion.pattern, root, self._links):
            parts = set(match.nodes.values())
            if (fused := fusion.replace(match)) and self._can_stand_for(fused, parts):
                ordered = finish(in_running_order(sorted(parts, key=self._positions.__getitem__)))
                fused.name, fused.parts = ordered[0].name, () if fusion.takes_all else ordered
                position = self._positions[root]
                for part in parts:
                    self._remove(part)
                self._add(fused, position)
                return

    def _can_stand_for(self, fused: Node, parts: set[Node]) -> bool:
        made = {name for part in parts for name in part.outputs if name}
        lost = made.difference(fused.outputs)
        return made.isdisjoint(fused.inputs) and all(self._links.readers[name] <= parts for name in lost)

    def _add(self, node: Node, position: int) -> None:
        self._positions[node], self._by_operator[node.op_id][node] = position, None
        if node.outputs[0]:
            self._links.producers[node.outputs[0]] = node
        for name in node.reads():
            self._links.readers[name].add(node)

    def _remove(self, node: Node) -> None:
        del self._positions[node], self._by_operator[node.op_id][node]
        self._links.producers.pop(node.outputs[0], None)
        for name in node.reads():
            self._links.readers[name].discard(node)
