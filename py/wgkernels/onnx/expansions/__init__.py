"""Rewrites each node that no kernel takes as it stands: an old form of an operator, or one that is made of others."""

from __future__ import annotations

from contextlib import suppress

from wgkernels.onnx.analysis.inference import UNDECIDED
from wgkernels.onnx.expansions.attention import ATTENTION
from wgkernels.onnx.expansions.expansion import Expansion, Rule
from wgkernels.onnx.expansions.functions import FUNCTIONS
from wgkernels.onnx.expansions.narrow_integers import NARROW_INTEGERS, note_narrow_outputs
from wgkernels.onnx.expansions.old_opsets import OLD_FORMS
from wgkernels.onnx.expansions.quantized import QUANTIZED
from wgkernels.onnx.expansions.scan import SCAN
from wgkernels.onnx.model.graph import Graph, Node
from wgkernels.steps import Steps, for_each

MADE_OF_OTHERS = ATTENTION | FUNCTIONS | QUANTIZED | SCAN
"""These operators have no kernel of their own."""


def expand(model: Graph) -> Steps[None]:
    old_forms = {op_id: rule for op_id, (until, rule) in OLD_FORMS.items() if (model.opset or until) < until}
    rules = MADE_OF_OTHERS | NARROW_INTEGERS | old_forms
    for graph in list(model.with_subgraphs()):
        yield from _expand_in(graph, rules)


def _expand_in(graph: Graph, rules: dict[str, Rule]) -> Steps[None]:
    def visit(node: Node) -> None:
        if graph.narrow:
            note_narrow_outputs(node, graph)
        graph.nodes += _expanded(node, graph, rules[node.op_id]) if node.op_id in rules else [node]

    nodes, graph.nodes = graph.nodes, []
    return for_each(nodes, visit)


def _expanded(node: Node, graph: Graph, rule: Rule) -> list[Node]:
    expansion = Expansion(node, graph)
    with suppress(*UNDECIDED):
        rule(expansion)
        return expansion.nodes or [node]
    node.refusal = "these inputs and attributes"
    return [node]
