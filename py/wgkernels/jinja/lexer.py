"""An expression, or the inside of a tag, to tokens for Jinja2's parser, whose own lexer has other literals."""

import re
from collections.abc import Iterable
from functools import lru_cache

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

# The last two choices take what is no token too. An unclosed string takes all the rest, which keeps a search linear.
_TOKEN = re.compile(
    rf"[A-Za-z_]\w*|(?<!\.)\d+\.\d+|\d+|[<>=!]=|\*\*|//|{STRING}|[^{WHITESPACE}\"']|[\"'].*",
    re.ASCII | re.DOTALL,
)
# A name is not read where it is a member, a filter, a keyword argument or the target of a `set`.
_READ_NAME = re.compile(rf"([A-Za-z_]\w*+)(?!\s*=[^=])|[A-Za-z_]\w*|[.|]\s*[A-Za-z_]\w*|{STRING}", re.ASCII | re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "'": "'", '"': '"', "\\": "\\"}
_END = Token(END, "")


def tokenize(code: str) -> list[Token]:
    if len(code) > MAX_SOURCE_LENGTH:
        raise LimitError(f"the expression passes the limit of {MAX_SOURCE_LENGTH:,} characters")
    texts = _TOKEN.findall(code)
    check_token_count(len(texts), 0)
    spend(weight(code) + STEPS_PER_TOKEN * len(texts))
    tokens: list[Token] = []
    try:
        for text in texts:
            tokens.append(_token(text))
    except JinjaError as error:
        error.place(token_starts(code)[len(tokens)])
        raise
    if len(tokens) > MAX_NESTING:
        _check_depth(tokens)
    tokens.append(_END)
    return tokens


def token_starts(code: str) -> list[int]:
    """Where each token stands, and last the end. Only messages need to know."""
    return [*(match.start() for match in _TOKEN.finditer(code)), len(code)]


def check_token_count(count: int, position: int) -> None:
    if count > MAX_TOKENS:
        raise LimitError(f"the text passes the limit of {MAX_TOKENS:,} tokens", position)


def names_in(codes: Iterable[str]) -> set[str]:
    """All the names that some code can read, with its keywords and perhaps more, found without parsing it."""
    code = ";".join(codes)
    spend(len(code) // 4)
    return set(_READ_NAME.findall(code)) - {""}


@lru_cache(4096)
def _token(text: str) -> Token:
    if text in OPERATORS:
        return Token(OPERATORS[text], text)
    if text[0] in "\"'":
        if not re.fullmatch(STRING, text, re.DOTALL):
            raise JinjaError("the string is never closed")
        return Token("string", _ESCAPE.sub(_unescape, text[1:-1]))
    if text.isascii() and text.isidentifier():
        return Token("name", text)
    if text.isascii() and text[0].isdigit():
        return Token("float", float(text)) if "." in text else Token("integer", integer(float(text)))
    raise JinjaError(f"cannot read {describe(text)}")


def _unescape(escape: re.Match[str]) -> str:
    if escape[1] not in _ESCAPED:
        raise JinjaError(f"a string cannot hold the escape {escape[0]}")
    return _ESCAPED[escape[1]]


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
            check_nesting(len(outer), "brackets")
            run = inner = longest = 0
        elif token.type in ("rparen", "rbracket", "rbrace") and outer:
            enclosed = longest
            run, inner, longest = outer.pop()
            inner = max(inner, enclosed)
        run += 1
        if run + inner > longest:
            longest = run + inner
        if longest > MAX_CHAIN_TOKENS:
            raise LimitError(f"a chain of operators passes the limit of {MAX_CHAIN_TOKENS:,} tokens")
