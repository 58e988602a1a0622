"""Applies a fusion wherever no value that is still needed would be lost."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress

from wgkernels.onnx.analysis.inference import UNDECIDED, infer
from wgkernels.onnx.fusions.pattern import Fusion, Links, Match, matches
from wgkernels.onnx.model.graph import Graph, Node, fixed_nodes, in_running_order, needed_for
from wgkernels.steps import Steps, finish, for_each

_MOST_ENCLOSED = 16


def rewrite(model: Graph, fusions: Iterable[Fusion]) -> Steps[None]:
    weights = {*model.constants, *model.external}
    for graph in model.with_subgraphs():
        weights.update(name for node in fixed_nodes(graph.nodes, weights) for name in node.outputs)
        yield from _Rewriter(graph, weights).apply(fusions)


class _Rewriter:
    """Keeps its indexes true as it goes, so that a fusion costs the same in a graph of any size."""

    def __init__(self, graph: Graph, weights: set[str]) -> None:
        self._graph = graph
        readers: dict[str, set[Node | None]] = defaultdict(set, {name: {None} for name in graph.output_names})
        self._links = Links(graph, {}, readers, weights, self._add_beside)
        self._positions: dict[Node, int] = {}
        self._by_operator: dict[str, dict[Node, None]] = defaultdict(dict)
        self._added: dict[Hashable, Node] = {}
        self._position = 0

    def apply(self, fusions: Iterable[Fusion]) -> Steps[None]:
        graph = self._graph
        yield from for_each(graph.nodes, lambda node: self._add(node, len(self._positions)))
        for fusion in fusions:
            roots = [node for op_id in fusion.pattern.op_ids for node in self._by_operator[op_id]]
            for root in self._by_position(roots):
                self._fuse(fusion, root)
                yield  # A fusion may compute new weights.
        nodes = yield from in_running_order(self._by_position(self._positions))
        graph.nodes = needed_for(graph.output_names, nodes)

    def _by_position(self, nodes: Iterable[Node]) -> list[Node]:
        return sorted(nodes, key=self._positions.__getitem__)

    def _fuse(self, fusion: Fusion, root: Node) -> None:
        self._position = self._positions[root]
        for match in matches(fusion.pattern, root, self._links):
            with suppress(*UNDECIDED):
                if (fused := fusion.replace(match)) and (parts := self._parts(fusion, match, fused)):
                    break
        else:
            return
        ordered = finish(in_running_order(self._by_position(parts)))
        fused.name, fused.parts = fused.name or ordered[0].name, () if fusion.takes_all else fused.parts or ordered
        for part in parts:
            self._remove(part)
        self._add(fused, self._position)

    def _parts(self, fusion: Fusion, match: Match, fused: Node) -> set[Node] | None:
        """The nodes that the fused one replaces, or None if it cannot."""
        readers, parts = self._links.readers, set(match.nodes.values())
        if fusion.encloses:
            if (later := self._descendants(parts, match.root)) is None:
                return None
            read = [name for part in parts for name in part.reads()]
            parts.update(needed_for(read, finish(in_running_order(later))))
        parts -= {node for op, node in match.nodes.items() if op.may_stay and not readers[node.outputs[0]] <= parts}
        made = {name for part in parts for name in part.outputs if name}
        lost = made.difference(fused.outputs)
        return parts if made.isdisjoint(fused.inputs) and all(readers[name] <= parts for name in lost) else None

    def _descendants(self, parts: set[Node], root: Node) -> list[Node] | None:
        """Those that do not follow from the root. None if they are many."""
        found, waiting = set[Node](), list(parts - {root})
        while waiting and len(found) <= _MOST_ENCLOSED:
            new = {node for name in waiting.pop().outputs for node in self._links.readers[name] if node} - found - parts
            found |= new
            waiting += new
        return None if waiting else self._by_position(found)

    def _add_beside(self, node: Node) -> str:
        if (equal := self._added.get(node.formula())) in self._positions:
            return equal.outputs[0]
        self._added[node.formula()] = node
        infer(node, self._graph)
        self._add(node, self._position)
        return node.outputs[0]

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
