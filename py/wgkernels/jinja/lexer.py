"""An expression, or the inside of a tag, to tokens for Jinja2's parser, whose own lexer has other literals."""

import re
from collections.abc import Iterable
from itertools import islice

from wgkernels.jinja.errors import JinjaError, LimitError
from wgkernels.jinja.limits import (
    MAX_CHAIN_TOKENS,
    MAX_NESTING,
    MAX_SOURCE_LENGTH,
    MAX_TOKENS,
    STEPS_PER_TOKEN,
    check_nesting,
    spend,
)
from wgkernels.jinja.text import WHITESPACE
from wgkernels.jinja.tokens import END, OPERATORS, Token
from wgkernels.jinja.values import describe, integer, weight

STRING = r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'"""

_TOKEN = re.compile(
    rf"""(?P<name>[A-Za-z_]\w*)
      | (?P<operator>[<>=!]=|\*\*|//|[-+~*/%<>=()\[\]{{}},.:|])
      | (?P<float>(?<!\.)\d+\.\d+)
      | (?P<integer>\d+)
      | (?P<string>{STRING})
      | [^{WHITESPACE}]""",
    re.ASCII | re.VERBOSE | re.DOTALL,
)
# A name is not read where it is a member, a filter, a keyword argument or the target of a `set`.
_READ_NAME = re.compile(rf"([A-Za-z_]\w*+)(?!\s*=[^=])|[A-Za-z_]\w*|[.|]\s*[A-Za-z_]\w*|{STRING}", re.ASCII | re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "'": "'", '"': '"', "\\": "\\"}


def tokenize(code: str) -> list[Token]:
    if len(code) > MAX_SOURCE_LENGTH:
        raise LimitError(f"the expression passes the limit of {MAX_SOURCE_LENGTH:,} characters")
    tokens = []
    for match in islice(_TOKEN.finditer(code), MAX_TOKENS + 1):
        kind, text = match.lastgroup, match[0]
        if kind == "name":
            tokens.append(Token(match.start(), kind, text, "name:" + text))
        elif kind == "operator":
            tokens.append(Token(match.start(), OPERATORS[text], text, OPERATORS[text]))
        elif kind:
            tokens.append(Token(match.start(), kind, _literal(kind, text, match.start()), kind))
        else:
            raise JinjaError(f"cannot read {describe(code[match.start() : match.start() + 20])}", match.start())
    spend(weight(code) + STEPS_PER_TOKEN * len(tokens))
    if len(tokens) > MAX_NESTING:
        _check_depth(tokens)
        check_token_count(len(tokens), tokens[-1].lineno)
    tokens.append(Token(len(code), END, "", END))
    return tokens


def check_token_count(count: int, position: int) -> None:
    if count > MAX_TOKENS:
        raise LimitError(f"the text passes the limit of {MAX_TOKENS:,} tokens", position)


def names_in(codes: Iterable[str]) -> set[str]:
    """All the names that some code can read, with its keywords and perhaps more, found without parsing it."""
    return set(_READ_NAME.findall(";".join(codes))) - {""}


def _literal(kind: str, text: str, position: int) -> str | float:
    def unescape(escape: re.Match[str]) -> str:
        if escape[1] not in _ESCAPED:
            raise JinjaError(f"a string cannot hold the escape {escape[0]}", position)
        return _ESCAPED[escape[1]]

    if kind == "string":
        return _ESCAPE.sub(unescape, text[1:-1])
    return integer(float(text)) if kind == "integer" else float(text)


def _check_depth(tokens: list[Token]) -> None:
    """Bounds the depth of a tree before it is built: merely freeing a very deep one overflows Pyodide's stack."""
    # At this level of brackets: the tokens since the last comma, the longest chain in brackets among them, and the
    # longest that the two have come to.
    run = inner = longest = 0
    outer = []
    for token in tokens:
        if token.type == "comma":
            run = inner = 0
        elif token.type in ("lparen", "lbracket", "lbrace"):
            outer.append((run, inner, longest))
            check_nesting(len(outer), "brackets", token.lineno)
            run = inner = longest = 0
        elif token.type in ("rparen", "rbracket", "rbrace") and outer:
            enclosed = longest
            run, inner, longest = outer.pop()
            inner = max(inner, enclosed)
        run += 1
        if run + inner > longest:
            longest = run + inner
        if longest > MAX_CHAIN_TOKENS:
            raise LimitError(f"a chain of operators passes the limit of {MAX_CHAIN_TOKENS:,} tokens", token.lineno)
