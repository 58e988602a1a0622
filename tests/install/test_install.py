"""Installs the project in each way that users do, outside the checkout. This needs a package index."""

import io
import json
import os
import re
import subprocess
import sys
import urllib.request
import venv
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

SCRIPT = """
import wgkernels as wk

pool = await wk.get_kernel("MaxPool")
print(await pool([[[1.0, 5.0, 7.0, 2.0]]], kernel_shape=[2], strides=[2]).numpy())
"""


def run(*command, folder):
    process = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, timeout=600)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, CHECKOUT, folder=folder)
    return {"wheel": next(folder.glob("*.whl")), "sdist": next(folder.glob("*.tar.gz")), "git": CHECKOUT}


def test_the_wheel_is_pure_typed_and_under_a_megabyte(sources):
    wheel = sources["wheel"]
    assert wheel.name.endswith("-py3-none-any.whl")
    assert wheel.stat().st_size < 1_000_000
    assert "wgkernels/py.typed" in zipfile.ZipFile(wheel).namelist()


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_run_and_serve_work_in_a_fresh_environment(sources, kind, tmp_path):
    environment = tmp_path / "my environment"
    venv.create(environment)
    programs = environment / ("Scripts" if sys.platform == "win32" else "bin")
    url = sources[kind].as_uri().replace("file://", "git+file://localhost" if kind == "git" else "file://")
    requirement = f"wgkernels[cli] @ {url}"
    run(sys.executable, "-m", "pip", "--python", environment, "install", "--no-compile", requirement, folder=tmp_path)

    (tmp_path / "script.py").write_text(SCRIPT)
    assert run(programs / "wgkernels", "run", "script.py", folder=tmp_path) == "[[[5. 7.]]]\n"

    without_node = ENVIRONMENT | {"PATH": str(programs)}
    options = {"cwd": tmp_path, "env": without_node, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([programs / "wgkernels", "serve"], **options) as server:
        try:
            check_demo(re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0])
        finally:
            server.terminate()


def check_demo(url):
    def fetch(path, content_type=""):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url + path, timeout=30) as response:
            assert response.headers["Content-Type"].startswith(content_type)
            return response.read()

    for path in re.findall(r'(?:href|src)="(.*?)"', fetch("", "text/html").decode()):
        assert fetch(path, "text/javascript" if path.endswith(".js") else "")
    assert fetch("pyodide/pyodide.asm.wasm", "application/wasm")
    assert fetch("demo/python/session.py")
    wheel = json.loads(fetch("pyodide/pyodide-lock.json"))["packages"]["wgkernels"]["file_name"]
    kernels = zipfile.ZipFile(io.BytesIO(fetch(f"pyodide/{wheel}"))).read("wgkernels/kernels.zip")
    assert "ai.onnx.DFT/manifest.json" in zipfile.ZipFile(io.BytesIO(kernels)).namelist()
