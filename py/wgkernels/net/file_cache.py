"""Large files, kept in pieces in the browser's Cache Storage.

It never fails: what is damaged, or what the browser will not keep or give, is simply absent. Nobody waits for a write.
"""

from __future__ import annotations

import asyncio
import hashlib
import json
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from urllib.parse import quote

from wgkernels.browser.platform import JsObject, js_error, script
from wgkernels.browser.store import KEY_ORIGIN
from wgkernels.net.version import Version

# Later releases must read what this one stores, so another layout takes another version. In this one, a file has a
# record in JSON under its percent-encoded URL, and each piece adds "?TAG-OFFSET" to that.
_CACHE_NAME = "wgkernels-models-v1"

MAX_UNWRITTEN_BYTES = 512 << 20
"""A download that gets this far ahead of the disk is kept no further. The next load fetches only the rest."""

_LOOKUP_SECONDS = 2
_OWNERS_KEPT = 16

_writes: dict[asyncio.Future[None], str] = {}
"""Those under way, each with its file's key."""


class CachedFile:
    """One version of a file, of which the cache may hold only the start."""

    def __init__(self, url: str, version: Version, tag: str, owners: list[str]) -> None:
        self.version = version
        self.tag = tag
        """Stands for these very bytes."""
        self.owners = owners
        """The tags of the files that named this one, while the server gave both."""
        self._key = _key(url)
        self._is_writable = True
        self._cleared: asyncio.Future[None] | None = None
        self._unwritten_bytes = 0
        self._has_fallen_behind = False

    @classmethod
    async def find(cls, url: str) -> CachedFile | None:
        if earlier := [write for write, key in _writes.items() if key == _key(url)]:
            await asyncio.wait(earlier, timeout=_LOOKUP_SECONDS)
        with suppress(js_error(), TimeoutError, TypeError, ValueError, KeyError):
            record = json.loads(await asyncio.wait_for(_helpers().readRecord(_CACHE_NAME, _key(url)), _LOOKUP_SECONDS))
            version = Version(record["etag"], record["modified"], record["size"])
            return cls(url, version, record["tag"], list(record["owners"]))
        return None

    @classmethod
    def replace(cls, url: str, version: Version, owners: list[str]) -> CachedFile:
        """Starts to keep a version in place of any other. Pages that fetch the same one at once share its pieces."""
        identity = json.dumps(version).encode() if version.names_its_bytes else os.urandom(16)
        file = cls(url, version, hashlib.sha256(identity).hexdigest()[:32], owners)
        file._cleared = file._write(lambda: _helpers().remove(_CACHE_NAME, file._key))
        file._write_record()
        return file

    def add_owner(self, tag: str) -> None:
        if tag not in self.owners:
            self.owners = [*self.owners, tag][-_OWNERS_KEPT:]
            self._write_record()

    async def read(self, offset: int) -> JsObject | None:
        """The piece that starts there: its `content` as a Uint8Array, and `isLast`."""
        with suppress(js_error()):
            return await _helpers().readPiece(_CACHE_NAME, self._piece_key(offset))
        return None

    def keep(self, offset: int, content: JsObject, is_last: bool) -> None:
        size = len(content)

        def note_written(_: object) -> None:
            self._unwritten_bytes -= size

        self._unwritten_bytes += size
        self._has_fallen_behind |= self._unwritten_bytes > MAX_UNWRITTEN_BYTES
        if not self._has_fallen_behind:
            write = self._write(lambda: _helpers().writePiece(_CACHE_NAME, self._piece_key(offset), content, is_last))
            write.add_done_callback(note_written)

    def _write_record(self) -> None:
        record = json.dumps({**self.version._asdict(), "tag": self.tag, "owners": self.owners})
        self._write(lambda: _helpers().writeRecord(_CACHE_NAME, self._key, record))

    def _write(self, action: Callable[[], Awaitable[object]]) -> asyncio.Future[None]:
        write = asyncio.ensure_future(self._write_after(self._cleared, action))
        _writes[write] = self._key
        write.add_done_callback(_writes.pop)
        return write

    async def _write_after(self, earlier: Awaitable[None] | None, action: Callable[[], Awaitable[object]]) -> None:
        if earlier:
            await earlier
        try:
            if self._is_writable:
                await action()
        except js_error():
            self._is_writable = False
            with suppress(js_error()):  # A file that does not fit must not hold the room that the page needs.
                await _helpers().remove(_CACHE_NAME, self._key)

    def _piece_key(self, offset: int) -> str:
        return f"{self._key}?{self.tag}-{offset}"


def _key(url: str) -> str:
    return f"{KEY_ORIGIN}/{quote(url.partition('#')[0], safe='')}"


def _helpers() -> JsObject:
    return script("net/file_cache.js")
