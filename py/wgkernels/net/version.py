"""Tells from two responses' headers whether they are of the same file.

The server is not asked to compare, with If-None-Match or If-Range: from another origin those need its leave in a
preflight request, which many hosts refuse. A plain Range needs none.
"""

from __future__ import annotations

import re
import time
from typing import NamedTuple

from wgkernels.net.request import Response
from wgkernels.net.retries import parse_date

_CONTENT_RANGE = re.compile(r"bytes ([0-9]{1,19})-([0-9]{1,19})/([0-9]{1,19})")
_LENGTH = re.compile(r"[0-9]{1,19}")
_WEAK = "W/"


class Version(NamedTuple):
    """Each is None unless the server gave it, and exposed it to this page."""

    etag: str | None
    modified: str | None
    size: int | None
    """Another origin may hide that it compressed the body, and this is then the compressed size."""

    @property
    def names_its_bytes(self) -> bool:
        return bool(self.modified or self._strong_etag)

    @property
    def _strong_etag(self) -> str | None:
        """A weak one promises only an equivalent file."""
        return None if not self.etag or self.etag.startswith(_WEAK) else self.etag

    def stands_for(self, other: Version) -> bool:
        """A server that compresses a response makes its ETag weak."""
        if self.etag and other.etag:
            return self.etag.removeprefix(_WEAK) == other.etag.removeprefix(_WEAK)
        return self._has_date_of(other) and self._has_size_of(other)

    def continues(self, other: Version) -> bool:
        """Whether bytes of the one may follow bytes of the other."""
        is_exact = bool(self._strong_etag and other._strong_etag) or self._has_date_of(other)
        return is_exact and self.stands_for(other) and self._has_size_of(other)

    def _has_date_of(self, other: Version) -> bool:
        return self.modified is not None and self.modified == other.modified

    def _has_size_of(self, other: Version) -> bool:
        return None in (self.size, other.size) or self.size == other.size


def version_of(response: Response, start: int | None) -> Version:
    """`start` is where the body was asked to start, if it was asked for up to the file's end."""
    headers = response.headers
    size = None
    if span := _CONTENT_RANGE.fullmatch(headers.get("content-range", "")):
        size = int(span[3])
    elif _LENGTH.fullmatch(length := headers.get("content-length", "")) and "content-encoding" not in headers:
        if not is_partial(response):
            size = int(length)
        elif start is not None:
            size = start + int(length)
    return Version(headers.get("etag"), _settled_date(headers), size)


def is_partial(response: Response) -> bool:
    return response.status == 206


def is_the_rest(response: Response, start: int) -> bool:
    """Whether a partial body is all from `start` on, as far as the page may know."""
    if "content-range" not in response.headers:
        return True
    span = _CONTENT_RANGE.fullmatch(response.headers["content-range"])
    return span is not None and int(span[1]) == start and int(span[2]) + 1 == int(span[3])


def _settled_date(headers: dict[str, str]) -> str | None:
    """Last-Modified counts whole seconds, so a file may change again under a date that is not yet past."""
    modified, now = parse_date(headers.get("last-modified", "")), parse_date(headers.get("date", "")) or time.time()
    return headers["last-modified"] if modified is not None and modified + 1 <= now else None
