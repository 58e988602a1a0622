"""Tokens, and a stream of them, with all that Jinja2's parser asks of its own at a fraction of the cost."""

from wgkernels.jinja.errors import JinjaError
from wgkernels.jinja.values import Value

# Jinja2's names for the types of token.
OPERATORS = {
    "+": "add", "-": "sub", "*": "mul", "/": "div", "//": "floordiv", "%": "mod", "**": "pow", "~": "tilde",
    "==": "eq", "!=": "ne", "<": "lt", "<=": "lteq", ">": "gt", ">=": "gteq",
    "(": "lparen", ")": "rparen", "[": "lbracket", "]": "rbracket", "{": "lbrace", "}": "rbrace",
    "=": "assign", ".": "dot", ":": "colon", "|": "pipe", ",": "comma",
}
END = "block_end"

_DESCRIPTIONS = {kind: text for text, kind in OPERATORS.items()} | {END: "end of expression"}


class Token:
    """Where Jinja2's tokens hold a line number, these hold an offset into the text."""

    __slots__ = ("label", "lineno", "type", "value")

    def __init__(self, lineno: int, kind: str, value: Value, label: str) -> None:
        self.lineno = lineno
        self.type = kind
        self.value = value
        self.label = (
            label  # The parser asks for a token by its type or by this: `name:if` for a name, or else the type.
        )

    def test(self, wanted: str) -> bool:
        return wanted == self.label or wanted == self.type

    def test_any(self, *wanted: str) -> bool:
        return self.label in wanted or self.type in wanted


class TokenStream:
    """It stays at its last token, which is an `END`."""

    __slots__ = ("_ahead", "current")

    def __init__(self, tokens: list[Token]) -> None:
        self._ahead = tokens[::-1]
        self.current = self._ahead.pop()

    def __next__(self) -> Token:
        token = self.current
        if self._ahead:
            self.current = self._ahead.pop()
        return token

    def look(self) -> Token:
        return self._ahead[-1] if self._ahead else self.current

    def skip(self, count: int) -> None:
        for _ in range(count):
            self.__next__()

    def skip_if(self, wanted: str) -> bool:
        if wanted != self.current.label and wanted != self.current.type:
            return False
        self.__next__()
        return True

    def expect(self, wanted: str) -> Token:
        token = self.current
        if wanted != token.label and wanted != token.type:
            raise JinjaError(f"expected {describe_token_expr(wanted)!r}, got {describe_token(token)!r}", token.lineno)
        return self.__next__()


def describe_token(token: Token) -> str:
    return describe_token_expr(token.label)


def describe_token_expr(label: str) -> str:
    return _DESCRIPTIONS.get(label, label.removeprefix("name:"))
