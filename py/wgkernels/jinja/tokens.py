"""Tokens, and a stream of them, with all that Jinja2's parser asks of its own at a fraction of the cost."""

from wgkernels.jinja.errors import JinjaError
from wgkernels.jinja.values import Value

# Jinja2's names for the types of token.
OPERATORS = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "/": "div",
    "//": "floordiv",
    "%": "mod",
    "**": "pow",
    "~": "tilde",
    "==": "eq",
    "!=": "ne",
    "<": "lt",
    "<=": "lteq",
    ">": "gt",
    ">=": "gteq",
    "(": "lparen",
    ")": "rparen",
    "[": "lbracket",
    "]": "rbracket",
    "{": "lbrace",
    "}": "rbrace",
    "=": "assign",
    ".": "dot",
    ":": "colon",
    "|": "pipe",
    ",": "comma",
}
END = "block_end"

_DESCRIPTIONS = {kind: text for text, kind in OPERATORS.items()} | {END: "end of expression"}


class Token:
    """It does not know its place, so one serves for every use of its text."""

    __slots__ = ("label", "type", "value")
    lineno = 0

    def __init__(self, kind: str, value: Value) -> None:
        self.type = kind
        self.value = value
        self.label = f"name:{value}" if kind == "name" else kind  # The parser asks for a token by this or by its type.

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

    @property
    def remaining(self) -> int:
        """How many tokens follow the current one."""
        return len(self._ahead)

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
            raise JinjaError(f"expected {_describe_label(wanted)!r}, got {describe_token(token)!r}")
        return self.__next__()


def describe_token(token: Token) -> str:
    return _describe_label(token.label)


def _describe_label(label: str) -> str:
    return _DESCRIPTIONS.get(label, label.removeprefix("name:"))
