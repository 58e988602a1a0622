"""The commands that need no browser."""

import json
import subprocess
import sys

import pytest

from tests.support.packages import OP_ID, TEMPLATE, starter_json, write_sources
from wgkernels.cli import main
from wgkernels.package import load_folder


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Gives a command's exit status, output and errors."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (main(arguments), *capsys.readouterr())


def test_new_then_pack(run, tmp_path):
    assert json.loads(run("new", "my.own.Twice", "--json")[1])["folder"] == "my.own.Twice"
    status, output, _ = run("pack", "my.own.Twice", "--json", "--license", "MIT")
    report = json.loads(output)
    assert (status, report["metadata"]["license"]) == (0, "MIT")
    assert load_folder(tmp_path / report["folder"]).op_id == "my.own.Twice"


@pytest.mark.parametrize("op_id, message", [(OP_ID, "exists already"), ("Scale", "not an op id"), ("../a.B", "not an")])
def test_new_overwrites_nothing_and_takes_only_op_ids(run, tmp_path, op_id, message):
    write_sources(tmp_path / OP_ID, files={TEMPLATE: "mine"})
    status, _, errors = run("new", op_id)
    assert status == 1 and message in errors
    assert (tmp_path / OP_ID / TEMPLATE).read_text() == "mine"


def test_pack_writes_nothing_if_a_case_is_faulty(run, tmp_path):
    write_sources(tmp_path, files={"test.json": '{"cases": [{}]}'})
    assert run("pack", ".") == (1, "", "wgkernels: test.json: cases[0]: the key 'name' is missing.\n")
    assert not (tmp_path / "build").exists()


@pytest.mark.parametrize("command", ["test", "bench"])
def test_a_faulty_package_fails_before_a_browser_starts(run, command):
    status, output, errors = run(command, "no/such", "--json")
    [report] = json.loads(output)["packages"]
    assert (status, report["ok"]) == (1, False)
    assert "is not a folder" in report["error"] and report["error"] in errors


@pytest.mark.parametrize(
    "arguments, variant, dispatch",
    [
        ([], "scalar", [1, 1, 1]),
        (["--case", "a million elements"], "scalar", [4096, 1, 1]),
        (["--input", "x=float32:10,64", "--tunable", "WORKGROUP_SIZE=64", "--attr", "factor=3"], "scalar", [10, 1, 1]),
        (["--input", "x=float32[2, 256]", "--device", "apple"], "wide", [2, 1, 1]),
        (["--input", "x=float32", "--device", "apple", "--variant", "scalar"], "scalar", [1, 1, 1]),
    ],
)
def test_explain(run, tmp_path, arguments, variant, dispatch):
    [scalar] = starter_json()["variants"]
    write_sources(tmp_path, {"variants": [scalar | {"id": "wide", "requires": {"features": ["subgroups"]}}, scalar]})
    report = json.loads(run("explain", ".", "--json", *arguments)[1])
    assert (report["variant"], report["passes"][0]["dispatch"]) == (variant, dispatch)
    assert ("subgroups" in report["rejected"].get("wide", "")) == ("apple" not in arguments)
    assert "   2  @group(0) @binding(0) var<storage, read> x: array<f32>;" in run("explain", ".", *arguments)[1]


def test_explain_says_what_is_wrong_with_a_call(run, tmp_path):
    write_sources(tmp_path)
    status, _, errors = run("explain", ".", "--input", "x=int32:4")
    assert status == 1 and "x is int32, but must be float32" in errors
    with pytest.raises(SystemExit, match="2"):
        run("explain", ".", "--input", "x=4x4:a")


def test_importing_wgkernels_leaves_out_what_few_programs_use():
    code = "import sys, wgkernels; print([name for name in sys.modules if name.endswith(('.net.fetching', '.cases'))])"
    path = f"import sys; sys.path = {sys.path!r}; "
    assert subprocess.check_output([sys.executable, "-c", path + code], text=True) == "[]\n"
