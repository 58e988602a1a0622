"""The cache, against a mock npm registry."""

import base64
import hashlib
import io
import tarfile

import pytest

from wgkernels.cli import cache
from wgkernels.cli.errors import CommandError
from wgkernels.cli.server import LoopbackServer

TARBALL_PATH = f"/mirror/pyodide/-/pyodide-{cache.PYODIDE_VERSION}.tgz"


def make_tarball():
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        member = tarfile.TarInfo("package/pyodide.mjs")
        member.size = 4
        archive.addfile(member, io.BytesIO(b"code"))
    return file.getvalue()


@pytest.fixture
def registry(tmp_path, monkeypatch):
    tarball = make_tarball()
    server = LoopbackServer({}, {TARBALL_PATH: tarball})
    monkeypatch.setattr(cache, "PYODIDE_SHA512", base64.b64encode(hashlib.sha512(tarball).digest()).decode())
    monkeypatch.setenv("WGKERNELS_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("NPM_CONFIG_REGISTRY", raising=False)
    monkeypatch.setenv("npm_config_registry", f"{server.url}/mirror/")
    yield server
    server.close()


def test_pyodide_is_fetched_once(registry, tmp_path):
    folder = cache.pyodide()
    registry.routes.clear()
    assert cache.pyodide() == folder
    assert list(tmp_path.iterdir()) == [folder]
    assert (folder / "pyodide.mjs").read_bytes() == b"code"


@pytest.mark.parametrize("routes, message", [({}, "404"), ({TARBALL_PATH: b"<html>"}, "SHA-512")])
def test_a_bad_download_leaves_nothing_behind(registry, tmp_path, routes, message):
    registry.routes = routes
    with pytest.raises(CommandError, match=message):
        cache.pyodide()
    assert list(tmp_path.iterdir()) == []
