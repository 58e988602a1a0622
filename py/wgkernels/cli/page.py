"""A headless Chromium page whose worker runs Pyodide, with wgkernels installed."""

from __future__ import annotations

import asyncio
import json
import sys
from collections.abc import Coroutine, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from wgkernels import resources
from wgkernels.cli import archives, cache, chromium, distribution
from wgkernels.cli.channel import Channel
from wgkernels.cli.errors import CodeError, PageCrashedError
from wgkernels.cli.server import LoopbackServer

if TYPE_CHECKING:
    from playwright.async_api import Page

T = TypeVar("T")

_BOOT_SECONDS = 180


class PyodidePage:
    """Use it in a `with` block. What the worker prints goes to this process's stdout and stderr.

    `folders` are served at /NAME/. `wheels` are loaded without their dependencies: see `cache.wheel`.
    `modules` are URLs of JavaScript modules that the worker imports, in order, before it starts Pyodide.
    After a `TimeoutError` or a `PageCrashedError`, close the page and open another.
    """

    url: str
    """The origin that serves the page and the folders."""
    adapter: str
    """Names the WebGPU adapter, for people."""
    _page: Page

    def __init__(
        self,
        *,
        folders: Mapping[str, Path] | None = None,
        wheels: Sequence[Path] = (),
        modules: Sequence[str] = (),
        forward_stdin: bool = False,
    ) -> None:
        self._folders = dict(folders or {})
        self._wheels = list(wheels)
        self._modules = list(modules)
        self._channel = Channel(forward_stdin=forward_stdin, on_error=self._abort)
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            # Playwright's blocking API has no timeout for a script, and would claim the thread's event loop.
            self._runner = cleanup.enter_context(asyncio.Runner(loop_factory=asyncio.new_event_loop))
            self._loop = self._runner.get_loop()
            self._aborted: asyncio.Future[Exception] = self._loop.create_future()
            settings = self._serve(cleanup)
            self._open(cleanup)
            self.adapter = self._request("boot", settings, _BOOT_SECONDS)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def run(self, code: str, *, data: bytes = b"", timeout: float | None = None) -> Any:
        """Run Python, which may await and finds `data` among its globals. Globals last from call to call.

        Gives the value of a final expression: bytes as they are, and anything else by way of JSON.
        """
        self._channel.data = data
        text = self._request("run", {"code": code, "hasData": bool(data)}, timeout)
        return self._channel.result if text is None else json.loads(text)

    def evaluate(self, expression: str, argument: object = None, *, timeout: float | None = None) -> Any:
        """Evaluate JavaScript in the worker, where `pyodide` is a global. A function is called with `argument`."""
        return self._request("evaluate", {"expression": expression, "argument": argument}, timeout)

    def copy_in(self, paths: Mapping[str, Path], folder: str) -> None:
        """Copy files and folders into a folder of Pyodide's file system, each under the name given."""
        self._channel.data = archives.zip_bytes(archives.read_trees(paths))
        self._request("unzip", {"folder": folder}, None)
        self._channel.data = b""

    def _serve(self, cleanup: ExitStack) -> dict[str, object]:
        """Start the server, and give the settings that lead the worker to what it serves."""
        supplied = {path.name: path.read_bytes() for path in self._wheels} | distribution.archive_files()
        routes = {f"/pyodide/{name}": data for name, data in supplied.items()}
        *wheels, own_wheel = (path for path in routes if path.endswith(".whl"))

        folders = {"web": resources.WEB, "pyodide": cache.pyodide(), **self._folders}
        server = LoopbackServer(folders, {**routes, **self._channel.routes})
        cleanup.callback(server.close)
        self.url = server.url
        return {
            "channel": self._channel.path,
            "modules": self._modules,
            "wheels": [self.url + path for path in wheels],
            "ownWheel": self.url + own_wheel,
            "terminals": {"stdout": sys.stdout.isatty(), "stderr": sys.stderr.isatty()},
        }

    def _open(self, cleanup: ExitStack) -> None:
        playwright = self._runner.run(chromium.start_playwright())
        cleanup.callback(lambda: self._runner.run(playwright.stop()))  # This closes the browser too.
        self._page = self._wait(chromium.open_page(playwright, f"{self.url}/web/runner/index.html"), _BOOT_SECONDS)
        crash = PageCrashedError("The page crashed. It may have run out of memory.")
        self._page.on("crash", lambda _: self._abort(crash))

    def _request(self, action: str, arguments: object, timeout: float | None) -> Any:
        sent = self._page.evaluate("([action, args]) => request(action, args)", [action, arguments])
        match self._wait(sent, timeout):
            case {"crash": cause}:
                raise PageCrashedError(f"Pyodide crashed: {cause}")
            case {"exit": status}:
                raise SystemExit(status)
            case {"error": traceback}:
                raise CodeError(traceback)
            case reply:
                return reply.get("value")

    def _wait(self, work: Coroutine[Any, Any, T], timeout: float | None) -> T:
        from playwright.async_api import Error

        try:
            return self._runner.run(self._unless_aborted(work, timeout))
        except Error as error:
            raise PageCrashedError(f"The browser crashed or was closed: {error.message.splitlines()[0]}") from error

    async def _unless_aborted(self, work: Coroutine[Any, Any, T], timeout: float | None) -> T:
        task = asyncio.ensure_future(work)
        rivals: list[asyncio.Future[Any]] = [task, self._aborted]
        try:
            await asyncio.wait(rivals, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
            if self._aborted.done():
                raise self._aborted.result()
            if not task.done():
                raise TimeoutError(f"The page gave no answer in {timeout} seconds.")
            return task.result()
        finally:
            task.cancel()

    def _abort(self, error: Exception) -> None:
        """Make the request in progress, and every later one, raise `error`. Any thread may call this."""

        def keep_first() -> None:
            if not self._aborted.done():
                self._aborted.set_result(error)

        self._loop.call_soon_threadsafe(keep_first)
