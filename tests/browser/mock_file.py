"""A large file as static hosts serve it, with validators and ranges, and with the cuts that a test asks for."""

import re
from collections import deque
from dataclasses import dataclass, field

EARLIER, LATER = "Mon, 01 Jan 2024 00:00:00 GMT", "Tue, 02 Jan 2024 00:00:00 GMT"


@dataclass
class MockFile:
    """Goes among a `MockHub`'s files."""

    content: bytes
    etag: str | None = '"1"'
    modified: str | None = None
    exposed: str = "ETag,Content-Range"
    has_ranges: bool = True
    cuts: deque = field(default_factory=deque)
    """For each of the next downloads: the bytes after which it is cut off, and a function to call then, or None."""
    ranges: list = field(default_factory=list)
    """The Range header of each request."""

    def __call__(self, request):
        self.ranges.append(asked := request.headers["Range"])
        status, body = 200, self.content
        headers = {"ETag": self.etag, "Last-Modified": self.modified, "Access-Control-Expose-Headers": self.exposed}
        if asked and self.has_ranges:
            first, last = re.fullmatch(r"bytes=(\d+)-(\d*)", asked).groups()
            start = int(first)
            if start >= len(body):
                return request.respond(416)
            status, body = 206, body[start : int(last) + 1 if last else None]
            headers["Content-Range"] = f"bytes {start}-{start + len(body) - 1}/{len(self.content)}"
        headers = {name: value for name, value in headers.items() if value} | {"Content-Length": len(body)}
        if asked == "bytes=0-0" or not self.cuts:
            return request.respond(status, body, headers)
        length, then = self.cuts.popleft()
        request.respond(status, body[:length], headers)
        request.server.closing.wait(0.5)  # A browser drops what it has not yet handed over when the error comes.
        if then:
            then()
