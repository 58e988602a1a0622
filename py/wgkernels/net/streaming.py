"""Streams a large file: from the cache as far as that holds the server's version, and then from the server."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from wgkernels.browser.platform import JsObject
from wgkernels.net.file_cache import CachedFile
from wgkernels.net.request import Response, new_piece, request
from wgkernels.net.retries import DownloadError, Retries, Setback
from wgkernels.net.version import Version, is_partial, is_the_rest, version_of
from wgkernels.wording import byte_size

PIECE_BYTES = 16 << 20

Progress = Callable[[int, int | None], object]
"""Takes the bytes that have arrived, and their total if the server gave it."""

Receive = Callable[[int, JsObject], Awaitable[None]]
"""Takes an offset and the Uint8Array that starts there. Pieces come in order, but may start over from 0, with another
version of the file: all that came before is then void."""

_RANGE_NOT_SATISFIABLE = 416


class FileStream:
    """`owner` is the stream, already read, of the file that names this one. Offline, the two must be of one release."""

    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        progress: Progress | None = None,
        limit: int | None = None,
        owner: FileStream | None = None,
    ) -> None:
        self._url, self._token, self._progress, self._limit = url, token, progress, limit
        self._owner_tag = owner._cached.tag if owner and owner._cached else None
        self._is_offline: bool = owner is not None and owner._is_offline
        self._cached: CachedFile | None = None
        self._version: Version | None = None
        self._delivered = self._reported = 0
        self._piece = new_piece(0)
        """What has arrived after the bytes that were delivered."""

    async def read(self, receive: Receive) -> None:
        if not await self._read_cache(receive):
            await self._read_server(receive)

    @property
    def _arrived(self) -> int:
        return self._delivered + int(self._piece.filled)

    @property
    def _is_remote(self) -> bool:
        return self._url.startswith(("http:", "https:"))

    async def _read_cache(self, receive: Receive) -> bool:
        """Gives whether that was the whole file."""
        cached = await CachedFile.find(self._url) if self._is_remote else None
        if cached is None or not await self._may_use(cached):
            return False
        self._cached, self._version = cached, cached.version
        while piece := await cached.read(self._delivered):
            await receive(self._delivered, piece.content)
            self._delivered += len(piece.content)
            self._report_progress()
            if piece.isLast or not len(piece.content):
                return bool(piece.isLast)
        return False

    async def _may_use(self, cached: CachedFile) -> bool:
        suits_owner = self._owner_tag is None or self._owner_tag in cached.owners
        if self._is_offline and suits_owner:
            return True
        try:
            async with request(self._url, self._token, "0-0") as response:
                is_current = version_of(response, None).stands_for(cached.version)
        except Setback:
            self._is_offline = suits_owner
            return suits_owner
        except DownloadError:
            return False
        if is_current and self._owner_tag:
            cached.add_owner(self._owner_tag)
        return is_current

    async def _read_server(self, receive: Receive) -> None:
        self._piece, retries, furthest = new_piece(PIECE_BYTES), Retries(self._url), self._delivered
        while True:
            try:
                if await self._resume(receive):
                    return
                async with request(self._url, self._token) as response:
                    self._start_over(response)
                    return await self._read_body(response, receive)
            except Setback as setback:
                if self._arrived > furthest and self._can_resume:
                    furthest = self._arrived
                    retries.reset()
                await retries.wait_after(setback)

    @property
    def _can_resume(self) -> bool:
        return self._arrived > 0 and self._version is not None and self._version.names_its_bytes

    async def _resume(self, receive: Receive) -> bool:
        """Gives False if the file must be asked for whole."""
        if not (self._version and self._can_resume):
            return False
        start, is_answered = self._arrived, False
        try:
            async with request(self._url, self._token, f"{start}-") as response:
                is_answered = True
                if not is_partial(response):
                    self._start_over(response)
                elif not (is_the_rest(response, start) and version_of(response, start).continues(self._version)):
                    return False
                await self._read_body(response, receive)
        except DownloadError as error:
            if error.status != _RANGE_NOT_SATISFIABLE:
                raise
            return False
        except Setback:
            if is_answered and self._arrived == start:  # Such as a range of a file that is stored compressed.
                self._version = None
            raise
        return True

    def _start_over(self, response: Response) -> None:
        self._version, self._delivered, self._is_offline = version_of(response, 0), 0, False
        self._piece, self._cached = new_piece(PIECE_BYTES), None
        self._require_within_limit(self._version.size or 0)

    async def _read_body(self, response: Response, receive: Receive) -> None:
        has_more = True
        while has_more:
            has_more = await response.read_into(self._piece)
            self._require_within_limit(self._arrived)
            self._report_progress()
            if self._piece.isFull or not has_more:
                content, self._piece = self._piece.content, new_piece(PIECE_BYTES if has_more else 0)
                await receive(self._delivered, content)
                self._keep(content, is_last=not has_more)
                self._delivered += len(content)

    def _keep(self, content: JsObject, is_last: bool) -> None:
        """The old version goes only once a piece of the new one was accepted, which an error page is not."""
        if self._is_remote and self._version:
            owners = [self._owner_tag] if self._owner_tag else []
            self._cached = self._cached or CachedFile.replace(self._url, self._version, owners)
            self._cached.keep(self._delivered, content, is_last)

    def _require_within_limit(self, size: int) -> None:
        if self._limit is not None and size > self._limit:
            raise DownloadError(self._url, f"it is larger than the limit of {byte_size(self._limit)}")

    def _report_progress(self) -> None:
        if self._progress and self._version and self._arrived != self._reported:
            self._reported, total = self._arrived, self._version.size
            self._progress(self._arrived, total if total and total >= self._arrived else None)
