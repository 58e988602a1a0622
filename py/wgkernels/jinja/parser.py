"""Jinja2's parser, bent to the grammar of JavaScript's Jinja. It reads one expression, or one tag."""

from types import SimpleNamespace
from typing import Any, NoReturn

from wgkernels.jinja import syntax
from wgkernels.jinja.errors import JinjaError
from wgkernels.jinja.lexer import tokenize
from wgkernels.jinja.syntax import nodes
from wgkernels.jinja.tokens import END, TokenStream, describe_token

# All that the parser asks of an environment.
_ENVIRONMENT: Any = SimpleNamespace(_tokenize=lambda code, *_: TokenStream(tokenize(code)), iter_extensions=tuple)
_TAGS = ("for", "set", "macro", "call", "filter")
_LOOP_CONTROLS = {"break": nodes.Break, "continue": nodes.Continue}
_OPERANDS = ("name", "integer", "float", "string")
_AFTER_AN_EXPRESSION = frozenset({END, "comma", "colon", "rparen", "rbracket", "rbrace"})


class Parser(syntax.Parser):
    def __init__(self, code: str) -> None:
        super().__init__(_ENVIRONMENT, code)

    def whole_expression(self) -> nodes.Expr:
        node = self.parse_expression()
        self._expect_end()
        return node

    def whole_tuple(self) -> nodes.Expr:
        """In a tag, a tuple needs no brackets."""
        node = self.parse_tuple()
        self._expect_end()
        return node

    def whole_statement(self) -> Any:
        """The node of a statement's first tag, with its blocks left empty."""
        token = self.stream.current
        if token.type == "name" and token.value not in (*_TAGS, *_LOOP_CONTROLS):
            if token.value == "include":
                self.fail('an include must be written {% include "path" %}, with no - and no options')
            self.fail(f"unknown tag {token.value!r:.80}")
        if token.type == "name" and token.value in _LOOP_CONTROLS:
            node: object = _LOOP_CONTROLS[next(self.stream).value]()
        else:
            node = self.parse_statement()
        self._expect_end()
        return node

    def _expect_end(self) -> None:
        if self.stream.current.type != END:
            self.fail(f"unexpected {describe_token(self.stream.current)!r}")  # type: ignore[arg-type]

    def fail(self, msg: str, lineno: int | None = None, exc: object = None) -> NoReturn:
        raise JinjaError(msg, self.stream.current.lineno if lineno is None else lineno) from None

    def parse_statements(self, end_tokens: tuple[str, ...], drop_needle: bool = False) -> list[nodes.Node]:
        self._expect_end()
        return []

    def parse_expression(self, with_condexpr: bool = True) -> nodes.Expr:
        """A conditional may stand anywhere. In a `for` tag, one with no `else` filters the loop."""
        token: Any = self.stream.current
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
                left = nodes.Concat([left, right], lineno=token.lineno)
            else:
                left = (nodes.Add if token.type == "add" else nodes.Sub)(left, right, lineno=token.lineno)
        return left

    def parse_filter(self, node: nodes.Expr | None, start_inline: bool = False) -> nodes.Expr | None:
        """A filter written with brackets has them in its name, since `int()` and `int` differ."""
        while start_inline or self.stream.skip_if("pipe"):
            token = self.stream.expect("name")
            if self.stream.current.type == "lparen":
                node = nodes.Filter(node, token.value + "()", *self.parse_call_args(), lineno=token.lineno)
            else:
                node = nodes.Filter(node, token.value, [], [], None, None, lineno=token.lineno)
            start_inline = False
        return node

    def parse_test(self, node: nodes.Expr) -> nodes.Expr:
        """A test takes no arguments."""
        position = next(self.stream).lineno
        negated = self.stream.skip_if("name:not")
        test = nodes.Test(node, self.stream.expect("name").value, [], [], None, None, lineno=position)
        if self.stream.current.type == "lparen":
            self.fail("a test cannot take arguments")
        return nodes.Not(test, lineno=position) if negated else test
