"""The parts of an expression that an error message quotes."""

from collections.abc import Iterator
from typing import NamedTuple

from jinja2 import nodes

from wgkernels.jinja.compile_expression import dotted_name
from wgkernels.jinja.functions import FUNCTION_NAMES
from wgkernels.jinja.lexer import token_starts
from wgkernels.jinja.parser import Parser


class Outline(NamedTuple):
    conjuncts: list[str]  # The operands of its `and` chain, or else the whole of it.
    dotted_names: list[str]


class _SpanningParser(Parser):
    def __init__(self, code: str) -> None:
        super().__init__(code)
        self._starts = token_starts(code)
        self.spans: dict[int, slice] = {}  # Where each operand of `and` stands in the text, by the node's id.

    def parse_not(self) -> nodes.Expr:
        start = self._starts[-1 - self.stream.remaining]
        node = super().parse_not()
        self.spans.setdefault(id(node), slice(start, self._starts[-1 - self.stream.remaining]))
        return node


def outline(text: str) -> Outline:
    parser = _SpanningParser(text)
    tree = parser.whole_expression()
    conjuncts = [text[parser.spans.get(id(node), slice(None))].strip() for node in _conjuncts(tree)]
    return Outline(conjuncts, list(dict.fromkeys(_dotted_names(tree))))


def _conjuncts(node: nodes.Expr) -> list[nodes.Expr]:
    return _conjuncts(node.left) + _conjuncts(node.right) if isinstance(node, nodes.And) else [node]


def _dotted_names(tree: nodes.Node) -> Iterator[str]:
    pending = [tree]
    while pending:
        node = pending.pop()
        name = dotted_name(node)
        if name is None:
            children = list(node.iter_child_nodes())
            if isinstance(node, nodes.CondExpr):
                children[:2] = node.expr1, node.test  # As they are written.
            pending += reversed(children)
        elif name not in FUNCTION_NAMES:
            yield name
