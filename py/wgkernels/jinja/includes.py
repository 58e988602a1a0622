"""Paste a template's includes into it, and remember where each piece came from."""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Mapping
from typing import NamedTuple

from wgkernels.jinja.errors import JinjaError, LimitError
from wgkernels.jinja.limits import MAX_INCLUDES, MAX_NESTING, MAX_SOURCE_LENGTH
from wgkernels.jinja.values import describe

_INCLUDE = re.compile(r"""\{%\s*include\s+(?:"([^"\n]*)"|'([^'\n]*)')\s*%\}""")


class _Piece(NamedTuple):
    start: int  # In the whole text.
    path: str
    offset: int  # In its own file.
    text: str


class Source:
    """A template's whole text, and the paths of the files that make it up."""

    def __init__(self, path: str, files: Mapping[str, str]) -> None:
        if path not in files:
            raise JinjaError(f"{path}:1: the package has no such file")
        self._files = files
        self._pieces: list[_Piece] = []
        self._length = 0
        self._includes = 0
        self._paste([path])
        self.text = "".join(piece.text for piece in self._pieces)
        self.paths = tuple(dict.fromkeys(piece.path for piece in self._pieces))

    def locate(self, position: int) -> str:
        """The `file:line` of a position in the whole text."""
        piece = self._pieces[bisect_right(self._pieces, position, key=lambda piece: piece.start) - 1]
        return self._place(piece.path, piece.offset + position - piece.start)

    def _place(self, path: str, offset: int) -> str:
        line = self._files[path].count("\n", 0, offset) + 1
        return f"{path}:{line}"

    def _paste(self, chain: list[str]) -> None:
        path = chain[-1]
        text = self._files[path]
        self._length += len(text)
        if self._length > MAX_SOURCE_LENGTH:
            raise LimitError(f"{path}:1: with its includes, a template may have {MAX_SOURCE_LENGTH:,} characters")
        offset = 0
        for tag in _INCLUDE.finditer(text):
            self._append(path, offset, tag.start())
            try:
                included = self._resolve(tag[1] or tag[2] or "", chain)
            except JinjaError as error:
                raise type(error)(f"{self._place(path, tag.start())}: {error}") from None
            self._paste([*chain, included])
            offset = tag.end()
        self._append(path, offset, len(text))

    def _append(self, path: str, offset: int, end: int) -> None:
        start = self._pieces[-1].start + len(self._pieces[-1].text) if self._pieces else 0
        self._pieces.append(_Piece(start, path, offset, self._files[path][offset:end]))

    def _resolve(self, written: str, chain: list[str]) -> str:
        folder = posixpath.dirname(chain[-1]) if written.startswith(".") else ""
        path = posixpath.normpath(posixpath.join(folder, written))
        self._includes += 1
        if path.split("/")[0] in ("", ".."):
            raise JinjaError(f"the include {describe(written)} leaves the package")
        if path not in self._files:
            raise JinjaError(f"the package has no file {describe(path)} to include")
        if path in chain:
            raise JinjaError(f"includes form a cycle: {' -> '.join([*chain, path])}")
        if len(chain) > MAX_NESTING:
            raise LimitError(f"includes are nested past the limit of {MAX_NESTING} levels")
        if self._includes > MAX_INCLUDES:
            raise LimitError(f"the template passes the limit of {MAX_INCLUDES:,} includes")
        return path
