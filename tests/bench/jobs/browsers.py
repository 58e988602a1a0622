"""New browsers, which have compiled nothing and have not imported wgkernels."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from unittest import mock

from wgkernels.cli.errors import CodeError, PageCrashedError
from wgkernels.cli.page import PyodidePage

from .. import peers
from ..session import HERE, copy_sources

# NVIDIA's driver and Mesa's keep compiled shaders on disk, which would spare each later browser a visitor's wait.
NO_SHADER_CACHE = {"__GL_SHADER_DISK_CACHE": "0", "MESA_SHADER_CACHE_DISABLE": "true"}
CORES_PER_START = 2

START = """
import pickle, numpy
from tests.bench.jobs import guest, scaling_probes
"""
CALL = "pickle.dumps(await {}(*pickle.loads(data)))"


class Browser(PyodidePage):
    def call(self, function, *arguments, timeout):
        """Awaits a function such as "guest.ours" in Pyodide. A failure or a hang gives a status and a cause."""
        try:
            return pickle.loads(self.run(CALL.format(function), data=pickle.dumps(arguments), timeout=timeout))
        except (TimeoutError, PageCrashedError, CodeError) as error:
            lines = str(error).strip().splitlines()
            last_frame = max((index for index, line in enumerate(lines) if line.startswith("  ")), default=-1)
            return {"status": "failed", "cause": " ".join(lines[last_frame + 1 :] or lines), "traceback": str(error)}


class NewBrowsers(ExitStack):
    """Use it in a `with` block. Starting takes seconds, so several start together, but never while one is in use."""

    def __init__(self, models_folder, peer_names, count):
        """`count` is about how many will be asked for."""
        super().__init__()
        self._folders = {"bench": HERE / "js", "models": models_folder}
        self._folders |= {f"peers/{name}": peers.folder(name) for name in peer_names}
        self._idle = []
        self._to_come = count
        self.adapter = None

    def __enter__(self):
        self._start_some()
        self.adapter = self._idle[0].call("guest.describe_adapter", timeout=None)
        return self

    @contextmanager
    def take(self):
        if not self._idle:
            self._start_some()
        with ExitStack() as cleanup:
            yield cleanup.push(self._idle.pop())

    def _start_some(self):
        count = max(1, min(self._to_come, os.cpu_count() // CORES_PER_START))
        self._to_come -= count
        with mock.patch.dict(os.environ, NO_SHADER_CACHE), ThreadPoolExecutor(count) as threads:
            starts = [threads.submit(self._start_one) for _ in range(count)]
        self._idle = [start.result() for start in starts]

    def _start_one(self):
        browser = self.enter_context(Browser(folders=self._folders, modules=["/bench/jobs.js"]))
        copy_sources(browser)
        browser.run(START)
        return browser
