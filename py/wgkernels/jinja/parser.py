"""Jinja2's parser, bent to the grammar of JavaScript's Jinja. It reads one expression, or one tag."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NoReturn, TypeVar

import jinja2.parser
from jinja2 import nodes

from wgkernels.jinja.errors import JinjaError
from wgkernels.jinja.lexer import token_starts, tokenize
from wgkernels.jinja.tokens import END, TokenStream, describe_token

# All that the parser asks of an environment.
_ENVIRONMENT: Any = SimpleNamespace(_tokenize=lambda code, *_: TokenStream(tokenize(code)), iter_extensions=tuple)
_TAGS = ("for", "set", "macro", "call", "filter")
_LOOP_CONTROLS = {"break": nodes.Break, "continue": nodes.Continue}
_OPERANDS = ("name", "integer", "float", "string")
_AFTER_AN_EXPRESSION = frozenset({END, "comma", "colon", "rparen", "rbracket", "rbrace"})

_Node = TypeVar("_Node")


class Parser(jinja2.parser.Parser):
    stream: Any  # Our TokenStream, in place of Jinja2's.

    def __init__(self, code: str) -> None:
        super().__init__(_ENVIRONMENT, code)
        self._code = code

    def whole_expression(self) -> nodes.Expr:
        return self._whole(self.parse_expression)

    def whole_tuple(self) -> nodes.Expr:
        """In a tag, a tuple needs no brackets."""
        return self._whole(self.parse_tuple)

    def whole_statement(self) -> Any:
        """The node of a statement's first tag, with its blocks left empty."""
        return self._whole(self.parse_statement)

    def _whole(self, parse: Callable[[], _Node]) -> _Node:
        try:
            node = parse()
            self._expect_end()
        except JinjaError as error:
            error.place(token_starts(self._code)[-1 - self.stream.remaining])
            raise
        return node

    def _expect_end(self) -> None:
        if self.stream.current.type != END:
            self.fail(f"unexpected {describe_token(self.stream.current)!r}")

    def fail(self, msg: str, lineno: int | None = None, exc: object = None) -> NoReturn:
        raise JinjaError(msg)

    def parse_statement(self) -> nodes.Node | list[nodes.Node]:
        token = self.stream.current
        if token.test_any("name:break", "name:continue"):
            return _LOOP_CONTROLS[next(self.stream).value]()
        if token.test("name:include"):
            self.fail('an include must be written {% include "path" %}, with no - and no options')
        if token.type == "name" and token.value not in _TAGS:
            self.fail(f"unknown tag {token.value!r:.80}")
        return super().parse_statement()

    def parse_statements(self, end_tokens: tuple[str, ...], drop_needle: bool = False) -> list[nodes.Node]:
        self._expect_end()
        return []

    def parse_expression(self, with_condexpr: bool = True) -> nodes.Expr:
        """A conditional may stand anywhere. In a `for` tag, one with no `else` filters the loop."""
        token = self.stream.current
        if self.stream.look().type in _AFTER_AN_EXPRESSION and token.type in _OPERANDS and token.label != "name:not":
            return self.parse_primary()  # Most expressions are one token, and need not go down through every rank.
        return self.parse_condexpr()

    def parse_math1(self) -> nodes.Expr:
        """`~` ranks with `+` and `-`."""
        left = self.parse_math2()
        while self.stream.current.type in ("add", "sub", "tilde"):
            token = next(self.stream)
            right = self.parse_math2()
            if token.type == "tilde":
                left = nodes.Concat([left, right])
            else:
                left = (nodes.Add if token.type == "add" else nodes.Sub)(left, right)
        return left

    def parse_filter(self, node: nodes.Expr | None, start_inline: bool = False) -> nodes.Expr | None:
        """A filter written with brackets has them in its name, since `int()` and `int` differ."""
        while start_inline or self.stream.skip_if("pipe"):
            token = self.stream.expect("name")
            if self.stream.current.type == "lparen":
                node = nodes.Filter(node, token.value + "()", *self.parse_call_args())
            else:
                node = nodes.Filter(node, token.value, [], [], None, None)
            start_inline = False
        return node

    def parse_test(self, node: nodes.Expr) -> nodes.Expr:
        """A test takes no arguments."""
        next(self.stream)
        negated = self.stream.skip_if("name:not")
        test = nodes.Test(node, self.stream.expect("name").value, [], [], None, None)
        if self.stream.current.type == "lparen":
            self.fail("a test cannot take arguments")
        return nodes.Not(test) if negated else test
