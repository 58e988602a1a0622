"""The one browser that the tests share."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.browser.harness import REQUIREMENTS, wire
from wgkernels.cli import cache
from wgkernels.cli.errors import PageCrashedError
from wgkernels.cli.page import PyodidePage

TIMEOUT_SECONDS = 120

_TESTS = Path(__file__).parents[2]
_PREPARE = """
import sys
sys.path.insert(0, "/project")
from tests.browser.harness import guest, rewriting
rewriting.install()
"""


class PyodideTraceback(Exception):
    """Shown as the cause of an error that is raised again on the desktop."""


class Session:
    """Starts the browser when it is first needed, and again after a hang or a crash."""

    def __init__(self):
        self.adapter = None
        self._page = None
        self._cleanup = ExitStack()

    def page(self):
        if self._page is None:
            with ExitStack() as cleanup:
                page = cleanup.enter_context(PyodidePage(wheels=[cache.wheel(name) for name in REQUIREMENTS]))
                page.copy_in({"tests": _TESTS}, "/project")
                page.run(_PREPARE, timeout=TIMEOUT_SECONDS)
                self._page, self.adapter, self._cleanup = page, page.adapter, cleanup.pop_all()
        return self._page

    def close(self):
        self._page = None
        self._cleanup.close()

    def call(self, item, function, *arguments):
        """Await `function(*arguments)` in Pyodide for the test `item`, and end as that call ends."""
        __tracebackhide__ = True
        match self._exchange(item, wire.dumps((item.nodeid, function, arguments))):
            case "returned", value:
                return value
            case "skipped", reason:
                raise pytest.skip.Exception(reason, _use_item_location=True)
            case "xfailed", reason:
                pytest.xfail(reason)
            case "lost", cause:
                self.close()
                pytest.fail(f"{cause} The next test gets a new browser.", pytrace=False)
            case "raised", error_class, message, traceback:
                if not issubclass(error_class, Exception):  # A SystemExit, say, must not stop pytest.
                    pytest.fail(traceback, pytrace=False)
                # __new__ takes a message, whatever the class's constructor wants.
                raise error_class.__new__(error_class, message) from PyodideTraceback(f"\n{traceback}")

    def _exchange(self, item, request):
        marker = item.get_closest_marker("timeout")
        timeout = marker.args[0] if marker else TIMEOUT_SECONDS
        try:
            return wire.loads(self.page().run("await guest.answer(data)", data=request, timeout=timeout))
        except (TimeoutError, PageCrashedError) as error:
            return "lost", error
