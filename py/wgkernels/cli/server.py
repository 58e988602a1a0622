"""A web server on the loopback interface, for folders and for a few routes that Python answers."""

import socketserver
import sys
import threading
from collections.abc import Callable, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

Route = bytes | Callable[[bytes], bytes]
"""A response's body, or what makes it of the request's."""

# Browsers insist on these, and the mimetypes module trusts a Windows registry that often has them wrong.
_CONTENT_TYPES = {
    ".css": "text/css",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript",
    ".json": "application/json",
    ".mjs": "text/javascript",
    ".svg": "image/svg+xml",
    ".wasm": "application/wasm",
}


class LoopbackServer(socketserver.ThreadingTCPServer):
    """Serves each folder at /NAME/ and each route at its path, from a thread, until it is closed."""

    allow_reuse_address = sys.platform != "win32"  # There it would share a port that is in use.
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, folders: Mapping[str, Path], routes: Mapping[str, Route], port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.folders = {name.strip("/"): Path(folder) for name, folder in folders.items()}
        self.routes = dict(routes)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def find_file(self, url_path: str) -> Path | None:
        """The file at a URL's path, which is never outside the folders."""
        path = PurePosixPath(url_path.lstrip("/"))
        if ".." in path.parts or any(character in url_path for character in "\\:\0"):
            return None
        for name, folder in self.folders.items():
            if path.is_relative_to(name) and (file := folder / path.relative_to(name)).is_file():
                return file
        return None

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # A browser hangs up whenever it likes.
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: LoopbackServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        path = unquote(urlsplit(self.path).path)
        if path.endswith("/"):
            path += "index.html"
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if (route := self.server.routes.get(path)) is not None:
            self._respond(HTTPStatus.OK, route(body) if callable(route) else route, PurePosixPath(path).suffix)
        elif file := self.server.find_file(path):
            self._respond(HTTPStatus.OK, file.read_bytes(), file.suffix)
        else:
            self._respond(HTTPStatus.NOT_FOUND, b"")

    def do_POST(self) -> None:
        self.do_GET()

    def _respond(self, status: HTTPStatus, body: bytes, suffix: str = "") -> None:
        self.send_response(status)
        self.send_header("Content-Type", _CONTENT_TYPES.get(suffix, "application/octet-stream"))
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Standard error belongs to the user's script."""
