"""Serves the output of `wgkernels site` as a plain static host would, under a sub-path, to Chromium."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

from tests.web.visitor import Visitor
from wgkernels.cli import chromium, main

FLAGS = ["--disable-background-networking", "--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"]

# A headless Chromium loses the device as it shows a WebGPU canvas, unless it composites on that same driver,
# which makes all else slow.
CANVAS_FLAGS = [
    "--enable-features=Vulkan",
    "--use-vulkan=swiftshader",
    "--use-angle=swiftshader",
    "--disable-vulkan-surface",
]


_faults = {}


class QuietHandler(SimpleHTTPRequestHandler):
    def do_GET(self):
        answer = next((fault for part, fault in _faults.items() if part in self.path), SimpleHTTPRequestHandler.do_GET)
        answer(self)

    def log_message(self, *_):
        pass


@pytest.fixture
def host_faults():
    """Maps a part of a path to a function that answers such requests in the host's place."""
    yield _faults
    _faults.clear()


@pytest.fixture(scope="package")
def site_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("host") / "some place" / "demo"
    assert main(["site", str(folder)]) == 0
    return folder


@pytest.fixture(scope="package")
def site_url(site_folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=site_folder.parents[1])) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/some%20place/demo/"
        server.shutdown()


@pytest.fixture(scope="package")
def launch():
    with sync_playwright() as playwright:
        yield partial(playwright.chromium.launch, executable_path=chromium.find_installed())


@pytest.fixture(scope="package")
def browser(launch):
    return launch(args=FLAGS)


@pytest.fixture
def canvas_visitor(launch, site_url):
    with launch(args=FLAGS + CANVAS_FLAGS) as browser, Visitor(browser, site_url) as visitor:
        yield visitor


@pytest.fixture
def visitor(browser, site_url):
    """A fresh tab."""
    with Visitor(browser, site_url) as visitor:
        yield visitor


@pytest.fixture(scope="module")
def _lasting_visitor(browser, site_url):
    with Visitor(browser, site_url) as visitor:
        yield visitor


@pytest.fixture
def regular(_lasting_visitor):
    """A tab that a module's tests share, since Python takes seconds to start."""
    yield _lasting_visitor
    _lasting_visitor.assert_no_faults()
