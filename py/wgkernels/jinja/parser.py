"""Jinja2's parser, bent to the grammar of JavaScript's Jinja."""

from types import SimpleNamespace
from typing import Any, NoReturn

from wgkernels.jinja import syntax
from wgkernels.jinja.errors import JinjaError
from wgkernels.jinja.limits import check_nesting
from wgkernels.jinja.syntax import TemplateSyntaxError, Token, TokenStream, nodes

# All that the parser asks of an environment. The tokens come from our own lexer.
_ENVIRONMENT: Any = SimpleNamespace(_tokenize=lambda *_: None, iter_extensions=tuple)
_TAGS = ("if", "for", "set", "macro", "call", "filter")
_LOOP_CONTROLS = {"break": nodes.Break, "continue": nodes.Continue}


class Parser(syntax.Parser):
    def __init__(self, tokens: list[Token]) -> None:
        super().__init__(_ENVIRONMENT, "")
        self.stream = TokenStream(tokens, None, None)
        self.spans: dict[int, slice] = {}  # Where each operand of `and` stands in the text, by the node's id.
        self._depth = 0

    def whole_expression(self) -> nodes.Expr:
        try:
            node = self.parse_expression()
        except TemplateSyntaxError as error:
            self.fail(str(error.message), error.lineno)
        if not self.stream.eos:
            self.fail(f"unexpected {str(self.stream.current)!r}")
        return node

    def whole_template(self) -> list[nodes.Node]:
        try:
            return self.subparse()
        except TemplateSyntaxError as error:
            self.fail(str(error.message), error.lineno)

    def fail(self, msg: str, lineno: int | None = None, exc: object = None) -> NoReturn:
        raise JinjaError(msg, self.stream.current.lineno if lineno is None else lineno) from None

    def parse_statement(self) -> nodes.Node | list[nodes.Node]:
        token = self.stream.current
        if token.test_any("name:break", "name:continue"):
            return _LOOP_CONTROLS[token.value](lineno=next(self.stream).lineno)
        if token.test("name:include"):
            self.fail('an include must be written {% include "path" %}, with no - and no options')
        if token.type == "name" and token.value not in _TAGS:
            self.fail_unknown_tag(token.value, token.lineno)
        self._depth += 1
        check_nesting(self._depth, "blocks", token.lineno)
        statement = super().parse_statement()
        self._depth -= 1
        return statement

    def parse_expression(self, with_condexpr: bool = True) -> nodes.Expr:
        """A conditional may stand anywhere. In a `for` tag, one with no `else` filters the loop."""
        return self.parse_condexpr()

    def parse_not(self) -> nodes.Expr:
        start = self.stream.current.lineno
        node = super().parse_not()
        self.spans.setdefault(id(node), slice(start, self.stream.current.lineno))
        return node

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
