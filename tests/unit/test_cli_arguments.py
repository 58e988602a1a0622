"""What the command refuses before it starts a browser."""

from pathlib import Path

import pytest

from wgkernels.cli import chromium, main, parse
from wgkernels.cli.commands.run import by_base_name
from wgkernels.cli.errors import CommandError


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ["script.py", "a/data.npy", "b/data.npy"]:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()


def test_everything_after_two_dashes_is_the_scripts():
    options = parse(["run", "--file", "a", "script.py", "--file", "b", "--", "--file", "--", "-h"])
    assert (options.script, options.files) == (Path("script.py"), [Path("a"), Path("b")])
    assert options.passed_on == ["--file", "--", "-h"]


def test_other_commands_keep_what_follows_two_dashes():
    assert parse(["test", "--", "MaxPool"]).packages == ["MaxPool"]


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["missing.py"], "missing.py does not exist"),
        (["a"], "a is a folder"),
        (["script.py", "--file", "missing"], "missing does not exist"),
        (["script.py", "--file", "a/data.npy", "--file", "b/data.npy"], "would both be called data.npy"),
    ],
)
def test_a_bad_path_is_named(capsys, arguments, message):
    assert main(["run", *arguments]) == 1
    assert message in capsys.readouterr().err


def test_paths_go_by_their_base_names(tmp_path):
    paths = [Path("."), Path("a/"), Path("script.py"), tmp_path / "script.py"]
    assert list(by_base_name(paths)) == [tmp_path.name, "a", "script.py"]


def test_a_wrong_chromium_is_not_replaced_by_another(monkeypatch):
    monkeypatch.setenv("CHROMIUM", "a/nothing")
    with pytest.raises(CommandError, match=r"\$CHROMIUM is a/nothing"):
        chromium.find_installed()
