"""Sends steps to the browser. One that hangs or loses the GPU is recorded as failed, and the browser is replaced."""

import pickle
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path, PurePosixPath

from wgkernels.cli.errors import CodeError, CommandError, PageCrashedError
from wgkernels.cli.page import PyodidePage
from wgkernels.package.model import SHARED_FOLDER

from . import peers

HERE = Path(__file__).parent
PACKAGES = PurePosixPath("/tmp/packages")
SECONDS_ON_HARDWARE = 15
SECONDS_ON_SOFTWARE = 180

START = """
import pickle
from js import bench
from tests.bench.contenders import Contenders
contenders = Contenders(bench)
"""
STEP = "await contenders.step(*pickle.loads(data))"


def copy_sources(page):
    """Lets the page import this folder's modules."""
    page.copy_in(
        {f"tests/bench/{file.relative_to(HERE).as_posix()}": file for file in HERE.rglob("*.py")}, "/tmp/source"
    )
    page.run("import sys; sys.path.insert(0, '/tmp/source')")


class Session(ExitStack):
    """Use it in a `with` block. `packages` are the folders that trials name."""

    def __init__(self, options, peer_names=(), packages=()):
        super().__init__()
        self._heater = options.heater
        self._timeout = options.timeout
        self._folders = {"bench": HERE / "js"} | {f"peers/{name}": peers.folder(name) for name in peer_names}
        self._packages = {
            folder: PACKAGES / str(index) / Path(folder).resolve().name for index, folder in enumerate(packages)
        }
        self._page = None
        self.adapter = None

    def ceilings(self, names):
        result = self.step("ceilings", names=names)
        return result if "rates" in result else {"rates": {}, "failures": dict.fromkeys(names, result["cause"])}

    def ours(self, trial, **timing):
        package = trial.package and str(self._packages[trial.package])
        return self.step("ours", trial=replace(trial, package=package), **timing)

    def step(self, name, **arguments):
        """Calls a method of `Contenders` in the browser."""
        if not self._page:
            self._start()
        timeout = self._timeout or (SECONDS_ON_SOFTWARE if self.adapter["software"] else SECONDS_ON_HARDWARE)
        start = time.monotonic()
        try:
            result = self._page.run(STEP, data=pickle.dumps((name, arguments)), timeout=timeout)
        except (TimeoutError, PageCrashedError, CodeError) as error:
            result = {"status": "failed", "cause": str(error), "restart": True}
        if result.pop("restart", False):
            print("Restarting the browser.", file=sys.stderr)
            self.close()
            self._page = None
        return result | {"took_seconds": time.monotonic() - start}

    def _start(self):
        page = self.enter_context(PyodidePage(folders=self._folders, modules=["/bench/index.js"]))
        copy_sources(page)
        for folder, copy in self._packages.items():
            source = Path(folder).resolve()
            beside = {path.name: path for path in (source, source.parent / SHARED_FOLDER) if path.is_dir()}
            page.copy_in(beside, str(copy.parent))
        page.run(START)
        adapter = page.run(f"await contenders.start(heater={self._heater})")
        if self.adapter not in (None, adapter):
            raise CommandError(f"The browser came back on another adapter: {adapter}")
        self._page, self.adapter = page, adapter
