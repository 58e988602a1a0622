"""Serves the output of `wgkernels site` as a plain static host would, under a sub-path, to one Chromium."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

from tests.web.visitor import Visitor
from wgkernels.cli import chromium, main

# A headless Chromium loses the device as it shows a WebGPU canvas, unless it composites on that same driver.
FLAGS = [
    "--disable-background-networking",
    "--enable-unsafe-webgpu",
    "--enable-features=Vulkan",
    "--use-vulkan=swiftshader",
    "--use-angle=swiftshader",
    "--use-webgpu-adapter=swiftshader",
    "--disable-vulkan-surface",
]


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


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
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium.find_installed(), args=FLAGS)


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
