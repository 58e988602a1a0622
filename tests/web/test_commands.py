"""What `site` and `serve` refuse."""

import socket

from wgkernels.cli import main
from wgkernels.cli.commands import site


def test_site_updates_its_own_files_and_never_the_users(tmp_path, monkeypatch, capsys):
    def write_site(**files):
        monkeypatch.setattr(site, "site_files", lambda _: files)
        return main(["site", str(tmp_path)])

    def contents():
        return [(tmp_path / name).read_bytes() for name in ("page", "script", "mine")]

    (tmp_path / "mine").write_bytes(b"mine")
    assert write_site(page=b"1", script=b"1") == write_site(page=b"2", script=b"2") == 0
    assert write_site(page=b"3", mine=b"3") == 1
    assert contents() == [b"2", b"2", b"mine"]

    (tmp_path / "script").write_bytes(b"edited")
    assert write_site(page=b"3", script=b"3") == 1
    assert contents() == [b"2", b"edited", b"mine"]
    assert "script is your own, or was edited" in capsys.readouterr().err


def test_site_names_a_file_that_is_in_its_way(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(["site", str(tmp_path / "file")]) == 1
    assert "Cannot write the site into" in capsys.readouterr().err


def test_serve_names_a_port_that_is_taken(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert main(["serve", "--port", str(port)]) == 1
    assert f"Cannot listen on port {port}" in capsys.readouterr().err
