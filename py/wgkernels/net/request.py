"""One GET request, whose body is read in pieces that stay in JavaScript."""

from __future__ import annotations

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from wgkernels.browser.platform import JsObject, global_scope, js_error, plain_object, script
from wgkernels.errors import KernelError, PackageError
from wgkernels.net.retries import PASSING_STATUSES, DownloadError, Setback, asked_pause

STALL_SECONDS = 10

_TOKEN = re.compile(r"[!-~]+")


class Response:
    def __init__(self, response: JsObject) -> None:
        self.status: int = response.status
        self.headers: dict[str, str] = dict(global_scope().Object.fromEntries(response.headers).to_py())
        """By lower-case name. From another origin, only those that it exposes."""
        self._body = script("net/body.js").Body.new(response)

    async def read_into(self, piece: JsObject) -> bool:
        """Adds to a piece, until it is full or a moment has passed. Gives False at the end of the body."""
        return bool(await _promptly(self._body.readInto(piece), "the response was cut off"))


def new_piece(capacity: int) -> JsObject:
    """It has a `filled` count of bytes, those as a Uint8Array in `content`, and `isFull`."""
    return script("net/body.js").Piece.new(capacity)


@asynccontextmanager
async def request(url: str, token: str | None, byte_range: str | None = None) -> AsyncIterator[Response]:
    """`token` goes to the origin of `url` alone: browsers drop it when they follow a redirect to another.

    What is left of the body at the end of the block is not fetched.
    """
    scope = global_scope()
    headers = {"Authorization": token and f"Bearer {token}", "Range": byte_range and f"bytes={byte_range}"}
    # The browser's own cache could answer with a branch's last commit, or with the damaged file that is being replaced.
    options = plain_object(cache="no-store", headers={name: value for name, value in headers.items() if value})
    controller = scope.AbortController.new()
    options.signal = controller.signal
    try:
        unreachable = "the server is unreachable, or does not allow this page's origin (CORS)"
        response = Response(await _promptly(scope.fetch(url, options), unreachable))
        cause = f"the server answered {response.status}"
        if response.status in PASSING_STATUSES:
            raise Setback(cause, response.status, asked_pause(response.headers))
        if response.status not in range(200, 300):
            raise DownloadError(url, cause, response.status)
        yield response
    finally:
        controller.abort()


async def _promptly(promise: JsObject, cause_of_rejection: str) -> JsObject:
    try:
        return await asyncio.wait_for(promise, STALL_SECONDS)
    except TimeoutError:
        raise Setback(f"the server stalled for {STALL_SECONDS} seconds") from None
    except js_error():
        raise Setback(cause_of_rejection) from None


def absolute_url(url: str) -> str:
    """A URL as the browser reads it. A relative one starts from the page or, in a worker, from its script."""
    scope = global_scope()
    try:
        return str(scope.URL.new(url, scope.location.href).href)
    except js_error():
        raise PackageError(f"{url!r} is not a URL that this page can resolve. Give it whole.") from None


def same_origin(first: str, second: str) -> bool:
    """Of two URLs as `absolute_url` gives them."""
    return first.split("/")[:3] == second.split("/")[:3]


def checked_token(token: str | None, error: type[KernelError]) -> str | None:
    if token is not None and not (isinstance(token, str) and _TOKEN.fullmatch(token.strip())):
        raise error("token must be a string of ASCII letters, digits and punctuation, or None.")
    return token and token.strip()
