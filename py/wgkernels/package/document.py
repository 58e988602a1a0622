"""JSON documents whose faults are reported with their file and path."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from typing import Any, TypeVar

from wgkernels.errors import PackageError
from wgkernels.wording import byte_size, listing, suggestion

MAX_FILE_BYTES = 4 << 20
MAX_JSON_DEPTH = 48

IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

Kind = TypeVar("Kind")


def decode(file: str, content: bytes, limit: int = MAX_FILE_BYTES) -> str:
    """A file's text, the same whether it was saved on Windows or elsewhere."""
    if len(content) > limit:
        raise PackageError(f"{file} has {byte_size(len(content))}; the limit is {byte_size(limit)}.")
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise PackageError(f"{file} is not UTF-8 text ({error.reason} at byte {error.start}).") from None


def parse_json(file: str, text: str) -> Node:
    """The root of a JSON document, less its `$comment` keys."""

    def as_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for key, value in pairs:
            if key in members:
                raise PackageError(f"{file}: the key {key!r} appears twice in one object.")
            if key != "$comment":
                members[key] = value
        return members

    try:
        root = json.loads(text, object_pairs_hook=as_object) if _nesting(text) <= MAX_JSON_DEPTH else _TOO_DEEP
    except ValueError as error:
        found = "It is an HTML page" if text.lstrip().startswith("<") else error
        raise PackageError(f"{file} is not valid JSON. {found}.") from None
    if root is _TOO_DEEP:
        raise PackageError(f"{file} nests deeper than the limit of {MAX_JSON_DEPTH} levels.")
    return Node(root, file)


_TOO_DEEP = object()
_STRING_OR_FILLER = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++')


def _nesting(text: str) -> int:
    """Measured before parsing, because overflowing the parser's stack is fatal in Pyodide."""
    depth = deepest = 0
    for bracket in _STRING_OR_FILLER.sub("", text):
        depth += 1 if bracket in "[{" else -1
        if depth > deepest:
            deepest = depth
    return deepest


class Node:
    """A JSON value that knows where it stands."""

    __slots__ = ("file", "path", "value")

    def __init__(self, value: Any, file: str, path: str = "") -> None:
        self.value = value
        self.file = file
        self.path = path

    @property
    def where(self) -> str:
        return f"{self.file}: {self.path}" if self.path else self.file

    def fault(self, message: str) -> PackageError:
        return PackageError(f"{self.where}: {message}")

    def replaced(self, value: Any) -> Node:
        return Node(value, self.file, self.path)

    def only(self, keys: Collection[str]) -> Node:
        """This object, once it is known to have no other keys."""
        for key in self.mapping():
            if key not in keys and key != "description":
                raise self.fault(f"unknown key {key!r}. {suggestion(key, keys)}")
        return self

    def __contains__(self, key: str) -> bool:
        return key in self.mapping()

    def __getitem__(self, key: str) -> Node:
        if key not in self:
            raise self.fault(f"the key {key!r} is missing.")
        return self.get(key)

    def get(self, key: str, default: Any = None) -> Node:
        return Node(self.mapping().get(key, default), self.file, f"{self.path}.{key}" if self.path else key)

    def members(self) -> list[tuple[str, Node]]:
        return [(key, self.get(key)) for key in self.mapping()]

    def elements(self) -> list[Node]:
        values = self._expect(list, "a list")
        return [Node(value, self.file, f"{self.path}[{index}]") for index, value in enumerate(values)]

    def mapping(self) -> dict[str, Any]:
        return self._expect(dict, "an object")

    def text(self) -> str:
        return self._expect(str, "a string")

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
            raise self.fault(f"{self.value!r} is not one of {listing(options, 'or')}.")
        return self.text()

    def _expect(self, kind: type[Kind], description: str) -> Kind:
        if not isinstance(self.value, kind):
            raise self.fault(f"expected {description}, found {json.dumps(self.value)[:60]}.")
        return self.value
