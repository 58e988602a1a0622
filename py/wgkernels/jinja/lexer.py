"""Text to tokens for Jinja2's parser.

Jinja2's own lexer has other literals, escapes and rules for white space. Where its tokens hold a line number, ours
hold an offset into the text.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from wgkernels.jinja.errors import JinjaError, LimitError
from wgkernels.jinja.limits import (
    MAX_CHAIN_TOKENS,
    MAX_SOURCE_LENGTH,
    MAX_TOKENS,
    STEPS_PER_TOKEN,
    check_nesting,
    spend,
)
from wgkernels.jinja.syntax import Token, operators
from wgkernels.jinja.text import WHITESPACE
from wgkernels.jinja.values import Value, describe, integer, weight

_OPENING = re.compile(r"\{([{%#])(-?)")
_SPACE = re.compile(f"[{WHITESPACE}]*")
_CLOSING = re.compile(r"(-?)([%}])\}")
_TOKEN = re.compile(
    r"""(?P<name>[A-Za-z_]\w*)
      | (?P<float>(?<!\.)\d+\.\d+)
      | (?P<integer>\d+)
      | (?P<string>"[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*')
      | (?P<operator>[<>=!]=|\*\*|//|[-+~*/%<>=()\[\]{},.:|])""",
    re.ASCII | re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "'": "'", '"': '"', "\\": "\\"}


def expression_tokens(text: str) -> list[Token]:
    if len(text) > MAX_SOURCE_LENGTH:
        raise LimitError(f"the expression passes the limit of {MAX_SOURCE_LENGTH:,} characters")
    return _collect(_Lexer(text).code(in_tag=False), text)


def template_tokens(text: str) -> list[Token]:
    return _collect(_Lexer(text).template(), text)


def _collect(tokens: Iterator[Token], text: str) -> list[Token]:
    spend(weight(text))
    collected = list(islice(tokens, MAX_TOKENS + 1))
    spend(STEPS_PER_TOKEN * len(collected))
    if len(collected) > MAX_TOKENS:
        raise LimitError(f"the text passes the limit of {MAX_TOKENS:,} tokens", collected[-1].lineno)
    return [*collected, Token(len(text), "eof", "")]


@dataclass(slots=True)
class _Level:
    run: int = 0  # Tokens since the last comma.
    inner: int = 0  # The longest chain in brackets among them.
    longest: int = 0


class _Nesting:
    """Bounds the depth of a tree before it is built: merely freeing a very deep one overflows Pyodide's stack."""

    def __init__(self) -> None:
        self.outer: list[_Level] = []
        self._level = _Level()

    def add(self, token: str, position: int) -> None:
        level = self._level
        if token == ",":
            level.run = level.inner = 0
        elif token in ("(", "[", "{"):
            self.outer.append(level)
            check_nesting(len(self.outer), "brackets", position)
            self._level = _Level()
        elif token in (")", "]", "}") and self.outer:
            self._level = self.outer.pop()
            self._level.inner = max(self._level.inner, level.longest)
        level = self._level
        level.run += 1
        level.longest = max(level.longest, level.run + level.inner)
        if level.longest > MAX_CHAIN_TOKENS:
            raise LimitError(f"a chain of operators passes the limit of {MAX_CHAIN_TOKENS:,} tokens", position)


class _Lexer:
    def __init__(self, text: str) -> None:
        self._text = text
        self._position = 0

    def template(self) -> Iterator[Token]:
        while opening := _OPENING.search(self._text, self._position):
            kind, strip = opening.groups()
            data = self._text[self._position : opening.start()]
            yield Token(self._position, "data", data.rstrip(WHITESPACE) if strip else data)
            self._position = opening.end()
            if kind == "#":
                self._skip_comment()
            else:
                yield Token(opening.start(), "block_begin" if kind == "%" else "variable_begin", "")
                yield from self.code(in_tag=True)
        if self._position < len(self._text):
            yield Token(self._position, "data", self._text[self._position :])

    def code(self, in_tag: bool) -> Iterator[Token]:
        nesting = _Nesting()
        while self._skip_space() < len(self._text):
            closing = in_tag and _CLOSING.match(self._text, self._position)
            if closing and (not nesting.outer or closing[2] == "%"):  # Inside brackets, }} closes two mappings.
                yield Token(self._position, "block_end" if closing[2] == "%" else "variable_end", "")
                self._position = closing.end()
                if closing[1]:
                    self._skip_space()
                return
            match = _TOKEN.match(self._text, self._position)
            if not match:
                raise JinjaError(
                    f"cannot read {describe(self._text[self._position : self._position + 20])}", self._position
                )
            nesting.add(match[0], self._position)
            yield self._token(str(match.lastgroup), match[0])
            self._position = match.end()

    def _token(self, kind: str, text: str) -> Token:
        value: Value = text
        if kind == "operator":
            kind = operators[text]
        elif kind == "integer":
            value = integer(float(text))
        elif kind == "float":
            value = float(text)
        elif kind == "string":
            value = _ESCAPE.sub(self._unescape, text[1:-1])
        return Token(self._position, kind, value)

    def _unescape(self, escape: re.Match[str]) -> str:
        if escape[1] not in _ESCAPED:
            raise JinjaError(f"a string cannot hold the escape {escape[0]}", self._position)
        return _ESCAPED[escape[1]]

    def _skip_space(self) -> int:
        if space := _SPACE.match(self._text, self._position):
            self._position = space.end()
        return self._position

    def _skip_comment(self) -> None:
        end = self._text.find("#}", self._position)
        if end < 0:
            raise JinjaError("the comment is never closed", self._position)
        strip = self._text.endswith("-", self._position, end)
        self._position = end + 2
        if strip:
            self._skip_space()
