"""The demo on a host that fails, and Pyodide's other packages on a mock of its distribution."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.browser.mock_hub import MockHub
from tests.web.visitor import outcome
from wgkernels.cli import archives, cache, main


def unavailable(request):
    request.send_error(503)


def cut_off(request):
    with request.send_head() as file:
        request.wfile.write(file.read(100_000))


@pytest.mark.parametrize(
    "name, fault, cause",
    [
        ("pyodide.asm.wasm", unavailable, "answered 503"),
        ("pyodide.asm.wasm", cut_off, "did not load"),
        ("wgkernels-", cut_off, "connection failed"),
    ],
)
def test_a_file_that_fails_is_named_and_can_be_tried_again(visitor, host_faults, name, fault, cause):
    host_faults[f"/pyodide/{name}"] = fault
    page = visitor.go("#normalization")
    card = page.get_by_role("region", name="The GPU", exact=True)
    expect(card.get_by_role("alert")).to_contain_text(re.compile(f"{re.escape(name)}.*{cause}"))
    expect(page.locator(".view").get_by_role("alert")).to_contain_text("could not start")
    expect(page.locator("body")).not_to_contain_text("WebGPU")
    host_faults.clear()
    card.get_by_role("button", name="Try again").press("Enter")
    assert outcome(page.locator(".view")) == ("Done",)
    visitor.forget_faults()


def test_only_pyodides_other_packages_come_from_its_cdn(site_folder):
    packages = json.loads((site_folder / "pyodide/pyodide-lock.json").read_text())["packages"]
    local = {name for name, package in packages.items() if (site_folder / "pyodide" / package["file_name"]).exists()}
    assert local == {"wgkernels", "numpy", "jinja2", "markupsafe", "micropip"}
    cdn = f"https://cdn.jsdelivr.net/pyodide/v{cache.PYODIDE_VERSION}/full/"
    assert packages["scipy"]["file_name"].startswith(f"{cdn}scipy-")


def test_another_package_loads_from_the_distribution_with_the_sites_numpy(browser, site_folder, site_url):
    name = json.loads((cache.pyodide() / "pyodide-lock.json").read_text())["packages"]["scipy"]["file_name"]
    members = {"scipy.py": b"import numpy; ANSWER = 42", "scipy-1.dist-info/METADATA": b"Name: scipy\nVersion: 1"}
    load = """async () => {
      const pyodide = await (await import("./pyodide.mjs")).loadPyodide();
      await pyodide.loadPackage("scipy", { checkIntegrity: false });
      return pyodide.runPython("import scipy; scipy.ANSWER");
    }"""
    distribution = MockHub()
    distribution.files[f"/full/{name}"] = archives.pure_wheel("scipy", "1", members)[1]
    try:
        assert main(["site", str(site_folder / "mirrored"), "--packages", f"{distribution.url}/full"]) == 0
        with browser.new_page() as page:
            page.goto(f"{site_url}mirrored/pyodide/")
            assert page.evaluate(load) == 42
    finally:
        distribution.close()
    assert distribution.log == [(f"/full/{name}", None)]
