"""Applies a fusion wherever no value that is still needed would be lost."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from wgkernels.onnx.fusions.pattern import Fusion, Matcher
from wgkernels.onnx.graph import Graph, Node, fixed_nodes, in_running_order
from wgkernels.onnx.placement import Placement


def rewrite(graph: Graph, fusions: Iterable[Fusion]) -> None:
    on_host = Placement(graph).on_host
    weights = {*graph.constants, *(name for node in fixed_nodes(graph.nodes, graph.constants) for name in node.outputs)}
    for fusion in fusions:
        roots = [node for node in graph.nodes if fusion.pattern.admits(node)]
        if roots:
            _Rewriter(graph, weights, on_host).apply(fusion, roots)


class _Rewriter:
    def __init__(self, graph: Graph, weights: set[str], on_host: Collection[Node]) -> None:
        self._graph = graph
        self._positions = {node: position for position, node in enumerate(graph.nodes)}
        self._producers = {node.outputs[0]: node for node in graph.nodes if node not in on_host}
        self._matcher = Matcher(graph, self._producers, weights)
        # None stands for the caller, who reads the model's outputs.
        self._readers: dict[str, set[Node | None]] = {name: {None} for name in graph.output_names}
        for node in graph.nodes:
            for name in node.reads():
                self._readers.setdefault(name, set()).add(node)

    def apply(self, fusion: Fusion, roots: list[Node]) -> None:
        replacements: dict[Node, Node | None] = {}
        for root in roots:
            if fused := self._fused(fusion, root):
                replacements |= dict.fromkeys(fused.parts) | {root: fused}
                for part in fused.parts:
                    del self._producers[part.outputs[0]]
                if fusion.takes_all:
                    fused.parts = ()
        if replacements:
            nodes = [replacements.get(node, node) for node in self._graph.nodes]
            self._graph.nodes = in_running_order([node for node in nodes if node])

    def _fused(self, fusion: Fusion, root: Node) -> Node | None:
        for match in self._matcher.matches(fusion.pattern, root):
            parts = sorted(set(match.nodes.values()), key=self._positions.__getitem__)
            if (fused := fusion.replace(match)) and self._can_stand_for(fused, parts):
                fused.name, fused.parts = parts[0].name, parts
                return fused
        return None

    def _can_stand_for(self, fused: Node, parts: list[Node]) -> bool:
        made = {name for part in parts for name in part.outputs if name}
        lost = made.difference(fused.outputs)
        return made.isdisjoint(fused.inputs) and all(self._readers.get(name, set()) <= set(parts) for name in lost)
