"""The files that the page gets: archives, and folders served over HTTP."""

import http.client
import importlib.metadata
import io
import sys
import zipfile

import pytest

import wgkernels as wk
from wgkernels.cli import archives, bytecode, distribution
from wgkernels.cli.errors import CommandError
from wgkernels.cli.server import LoopbackServer


def test_the_wheel_holds_the_package_the_kernels_and_the_web_files():
    name, data = distribution.archive_files().popitem()
    wheel = zipfile.ZipFile(io.BytesIO(data))
    members = set(wheel.namelist())
    [info] = [path for path in zipfile.Path(wheel).iterdir() if path.name.endswith(".dist-info")]
    installed = importlib.metadata.PathDistribution(info)

    assert name == f"wgkernels-{installed.version}-py3-none-any.whl"
    assert sorted(requirement.split(">")[0] for requirement in installed.requires) == ["jinja2", "numpy"]
    assert set(map(str, installed.files)) == members
    assert {
        "wgkernels/py.typed",
        "wgkernels/kernels.zip",
        "wgkernels/web/runner/worker.js",
    } <= members
    assert installed.version == wk.__version__
    assert {member.split(".")[-2] for member in members if "__pycache__" in member} == {"cpython-314"}
    assert {member.compress_type for member in wheel.infolist()} == {zipfile.ZIP_DEFLATED}


def test_with_no_node_the_wheel_has_sources_alone(monkeypatch, capsys):
    def cannot_compile(*_):
        raise CommandError("No Node.")

    monkeypatch.setattr(bytecode, "compile_members", cannot_compile)
    _, data = distribution.archive_files().popitem()
    members = zipfile.ZipFile(io.BytesIO(data)).namelist()
    assert "wgkernels/__init__.py" in members and not [member for member in members if member.endswith(".pyc")]
    assert "more slowly" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege on Windows")
def test_links_are_followed_but_not_in_circles(tmp_path):
    (tmp_path / "file").write_bytes(b"data")
    (tmp_path / "link").symlink_to("file")
    assert archives.read_trees({"top": tmp_path}) == {"top/": b"", "top/file": b"data", "top/link": b"data"}
    (tmp_path / "circle").symlink_to(".")
    with pytest.raises(CommandError, match="circle is a link"):
        archives.read_trees({"top": tmp_path})


def test_the_server_gives_a_folders_files_and_nothing_beside_them(tmp_path):
    (tmp_path / "public").mkdir()
    (tmp_path / "public/a b.mjs").write_text("export {}")
    (tmp_path / "private").write_text("not served")
    server = LoopbackServer({"files": tmp_path / "public"}, {})
    connection = http.client.HTTPConnection(*server.server_address)

    def get(path):
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.getheader("Content-Type"), response.read()

    try:
        assert get("/files/a%20b.mjs?v=1") == (200, "text/javascript", b"export {}")
        for path in ["/files/../private", "/files/%2e%2e/private", f"/files/{tmp_path.as_posix()}/private", "/files/"]:
            assert get(path)[0] == 404
    finally:
        connection.close()
        server.close()
