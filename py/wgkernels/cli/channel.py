"""Carries bytes between the desktop and the page over HTTP, which is far faster at it than Playwright."""

import os
import secrets
import sys
from collections.abc import Callable
from typing import TextIO

from wgkernels.cli.server import Route


class Channel:
    """Routes for the standard streams and for one call's bytes, under a path that only the page is told."""

    def __init__(self, *, forward_stdin: bool, on_error: Callable[[OSError], object]) -> None:
        self.path = f"/{secrets.token_urlsafe()}"
        self.data = b""
        self.result = b""
        self._on_error = on_error
        self.routes: dict[str, Route] = {
            f"{self.path}/data": lambda _: self.data,
            f"{self.path}/result": self._keep_result,
            # Not sys.stdin, whose lock a waiting thread would still hold when Python exits.
            f"{self.path}/stdin": lambda _: os.read(0, 1 << 16) if forward_stdin and sys.stdin else b"",
            f"{self.path}/stdout": lambda body: self._write(sys.stdout, body),
            f"{self.path}/stderr": lambda body: self._write(sys.stderr, body),
        }

    def _keep_result(self, body: bytes) -> bytes:
        self.result = body
        return b""

    def _write(self, stream: TextIO, body: bytes) -> bytes:
        try:
            stream.flush()
            stream.buffer.write(body)
            stream.buffer.flush()
        except OSError as error:
            self._on_error(error)
        return b""
