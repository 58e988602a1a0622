"""Fetches a URL, within bounds on its size, its time and its retries."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Callable
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple

from wgkernels.browser.platform import JsObject, global_scope, js_error, plain_object
from wgkernels.errors import PackageError
from wgkernels.wording import byte_size

ATTEMPTS = 3
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 10
STALL_SECONDS = 10
TOTAL_SECONDS = 120

_PASSING_STATUSES = frozenset({408, 429, *range(500, 600)})

Progress = Callable[[int, int | None], object]
"""Takes the bytes that have arrived, and their total if the server gave it."""


class Download(NamedTuple):
    content: bytes
    headers: dict[str, str]
    """By lower-case name. From another origin, only those that it exposes."""


class DownloadError(PackageError):
    def __init__(self, url: str, cause: str, status: int | None = None) -> None:
        super().__init__(f"Cannot fetch {url}: {cause}.")
        self.status = status


class _Setback(Exception):
    """A failure that may not come again."""

    def __init__(self, cause: str, status: int | None = None, pause: float | None = None) -> None:
        self.cause, self.status, self.pause = cause, status, pause


def absolute_url(url: str) -> str:
    """A URL as the browser reads it. A relative one starts from the page or, in a worker, from its script."""
    scope = global_scope()
    try:
        return str(scope.URL.new(url, scope.location.href).href)
    except js_error():
        raise PackageError(f"{url!r} is not a URL that this page can resolve. Give it whole.") from None


async def download(
    url: str, *, limit: int, token: str | None = None, may_be_slow: bool = False, progress: Progress | None = None
) -> Download:
    """`token` goes to the origin of `url` alone: browsers drop it when they follow a redirect to another.

    A download that `may_be_slow` takes as long as it needs, unless it stalls.
    """
    try:
        async with asyncio.timeout(None if may_be_slow else TOTAL_SECONDS):
            return await _with_retries(url, limit, token, progress)
    except TimeoutError:
        raise DownloadError(url, f"it had not arrived after {TOTAL_SECONDS} seconds") from None


async def _with_retries(url: str, limit: int, token: str | None, progress: Progress | None) -> Download:
    attempt = 1
    while True:
        try:
            return await _attempt(url, limit, token, progress)
        except _Setback as setback:
            pause = FIRST_PAUSE_SECONDS * attempt if setback.pause is None else setback.pause
            if pause > LONGEST_PAUSE_SECONDS:
                cause = f"{setback.cause}, and asks to wait {pause:.0f} seconds"
                raise DownloadError(url, cause, setback.status) from None
            if attempt == ATTEMPTS:
                raise DownloadError(url, f"{setback.cause} ({ATTEMPTS} attempts)", setback.status) from None
        await asyncio.sleep(pause)
        attempt += 1


async def _attempt(url: str, limit: int, token: str | None, progress: Progress | None) -> Download:
    scope = global_scope()
    controller = scope.AbortController.new()
    # The browser's own cache could answer with a branch's last commit, or with the damaged file that is being replaced.
    options = plain_object(cache="no-store", headers={"Authorization": f"Bearer {token}"} if token else {})
    options.signal = controller.signal
    try:
        unreachable = "the server is unreachable, or does not allow this page's origin (CORS)"
        response = await _promptly(scope.fetch(url, options), unreachable)
        headers = dict(scope.Object.fromEntries(response.headers).to_py())
        if not response.ok:
            cause = f"the server answered {response.status}"
            if response.status in _PASSING_STATUSES:
                raise _Setback(cause, response.status, _asked_pause(headers))
            raise DownloadError(url, cause, response.status)
        length = headers.get("content-length", "")
        total = int(length) if length.isdecimal() and "content-encoding" not in headers else None
        return Download(await _read_body(url, response, limit, progress, total), headers)
    finally:
        controller.abort()


async def _read_body(url: str, response: JsObject, limit: int, progress: Progress | None, total: int | None) -> bytes:
    if not response.body:
        return b""
    content, reader = bytearray(), response.body.getReader()
    while not (chunk := await _promptly(reader.read(), "the response was cut off")).done:
        content += chunk.value.to_bytes()
        if len(content) > limit:
            raise DownloadError(url, f"it is larger than the limit of {byte_size(limit)}")
        if progress:
            # Another origin may hide that it compressed the body, whose length is then too small.
            progress(len(content), total if total and total >= len(content) else None)
    return bytes(content)


async def _promptly(promise: JsObject, cause_of_rejection: str) -> JsObject:
    try:
        return await asyncio.wait_for(promise, STALL_SECONDS)
    except TimeoutError:
        raise _Setback(f"the server stalled for {STALL_SECONDS} seconds") from None
    except js_error():
        raise _Setback(cause_of_rejection) from None


def _asked_pause(headers: dict[str, str]) -> float | None:
    pause = _retry_after(headers.get("retry-after", ""))
    return _quota_reset(headers.get("ratelimit", "")) if pause is None else pause


def _quota_reset(rate_limit: str) -> float | None:
    """RateLimit lists quotas, as `"resolvers";r=0;t=55`: the requests that remain, and the seconds until it resets."""
    quotas = [dict(re.findall(r";\s*([rt])=([0-9]+)", quota)) for quota in rate_limit.split(",")]
    # The seconds are whole, so the quota may reset up to one later.
    return max((float(quota["t"]) + 1 for quota in quotas if quota.get("r") == "0" and "t" in quota), default=None)


def _retry_after(retry_after: str) -> float | None:
    """Retry-After holds seconds or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    date = parsedate_tz(retry_after)
    return max(mktime_tz(date) - time.time(), 0) if date and 1970 <= date[0] <= 9999 else None
