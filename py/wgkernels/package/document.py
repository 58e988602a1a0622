"""JSON documents whose faults are reported with their file and path."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from typing import Any, TypeVar

from wgkernels.errors import PackageError
from wgkernels.wording import byte_size, suggestion

MAX_FILE_BYTES = 4 << 20
MAX_JSON_DEPTH = 48
MAX_JSON_VALUES = 50_000
MAX_NAMES = 1024

IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_BRACKET = re.compile(r"[][{}]")

Kind = TypeVar("Kind")


def require_size(file: object, size: int, limit: int) -> None:
    if size > limit:
        raise PackageError(f"{file} has {byte_size(size)}; the limit is {byte_size(limit)}.")


def decode(file: str, content: bytes, limit: int = MAX_FILE_BYTES) -> str:
    """A file's text, the same whether it was saved on Windows or elsewhere."""
    require_size(file, len(content), limit)
    try:
        return content.decode().removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        raise PackageError(f"{file} is not UTF-8 text ({error.reason} at byte {error.start}).") from None


def parse_json(file: str, text: str, max_values: int = MAX_JSON_VALUES) -> Node:
    """The root of a JSON document, less its `$comment` keys."""

    def as_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for key, value in pairs:
            if key in members:
                raise PackageError(f"{file}: the key {key!r:.80} appears twice in one object.")
            if key != "$comment":
                members[key] = value
        return members

    def refuse_constant(word: str) -> None:
        raise ValueError(f"JSON has no {word}: write it in quotes")

    if text.lstrip().startswith("<"):
        raise PackageError(f"{file} is not valid JSON. It is an HTML page.")
    _check_structure(file, text, max_values)
    try:
        return Node(json.loads(text, object_pairs_hook=as_object, parse_constant=refuse_constant), file)
    except ValueError as error:
        raise PackageError(f"{file} is not valid JSON. {error}.") from None


def _check_structure(file: str, text: str, max_values: int) -> None:
    """Comes before parsing, because overflowing the parser's stack is fatal in Pyodide."""
    bare = _STRING.sub("", text)
    if sum(map(bare.count, ",[]{}")) > 3 * max_values or bare.count(",") > max_values:
        raise PackageError(f"{file} holds more values than the limit of {max_values:,}.")
    depth = 0
    for bracket in _BRACKET.findall(bare):
        depth += 1 if bracket in "[{" else -1
        if depth > MAX_JSON_DEPTH:
            raise PackageError(f"{file} nests deeper than the limit of {MAX_JSON_DEPTH} levels.")


def count_strings(value: Any) -> int:
    """How many different strings some JSON data holds."""
    return len(set(_STRING.findall(json.dumps(value))))


class Node:
    """A JSON value that knows where it stands: under a key or an index of its parent, or at the root of a file."""

    __slots__ = ("_parent", "_place", "value")

    def __init__(self, value: Any, place: str | int, parent: Node | None = None) -> None:
        self.value = value
        self._place = place
        self._parent = parent

    @property
    def where(self) -> str:
        """`manifest.json: variants[2].when`."""
        if self._parent is None:
            return str(self._place)
        if isinstance(self._place, int):
            return f"{self._parent.where}[{self._place}]"
        return f"{self._parent.where}{'.' if self._parent._parent else ': '}{self._place:.80}"

    def fault(self, message: str) -> PackageError:
        return PackageError(f"{self.where}: {message}")

    def replaced(self, value: Any) -> Node:
        return Node(value, self._place, self._parent)

    def only(self, keys: Collection[str]) -> Node:
        """This object, once it is known to have no other keys."""
        for key in self.mapping():
            if key not in keys and key != "description":
                raise self.fault(f"unknown key {key!r:.80}. {suggestion(key, keys)}")
        return self

    def __contains__(self, key: str) -> bool:
        return key in self.mapping()

    def __getitem__(self, key: str) -> Node:
        if key not in self:
            raise self.fault(f"the key {key!r} is missing.")
        return self.get(key)

    def get(self, key: str, default: Any = None) -> Node:
        return Node(self.mapping().get(key, default), key, self)

    def members(self) -> list[tuple[str, Node]]:
        if len(self.mapping()) > MAX_NAMES:
            raise self.fault(f"there are more names than the limit of {MAX_NAMES}.")
        return [(key, self.get(key)) for key in self.mapping()]

    def elements(self) -> list[Node]:
        return [Node(value, index, self) for index, value in enumerate(self.sequence())]

    def sequence(self) -> list[Any]:
        return self._expect(list, "a list")

    def mapping(self) -> dict[str, Any]:
        return self.value if type(self.value) is dict else self._expect(dict, "an object")

    def text(self) -> str:
        return self.value if type(self.value) is str else self._expect(str, "a string")

    def flag(self) -> bool:
        return self._expect(bool, "true or false")

    def number(self) -> float:
        return self.value if type(self.value) is int else self._expect(float, "a number")

    def identifier(self) -> str:
        if not IDENTIFIER.fullmatch(self.text()):
            raise self.fault(f"{self.value!r} is not a name: use letters, digits and underscores.")
        return self.text()

    def choice(self, options: Collection[str]) -> str:
        if self.text() not in options:
            raise self.fault(f"{self.value!r:.80} is not allowed here. {suggestion(self.value, options)}")
        return self.text()

    def _expect(self, kind: type[Kind], description: str) -> Kind:
        if not isinstance(self.value, kind):
            raise self.fault(f"expected {description}, found {json.dumps(self.value)[:60]}.")
        return self.value
