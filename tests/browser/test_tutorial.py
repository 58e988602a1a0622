"""Follows docs/authoring.md, with the real command."""

import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.packages import TEMPLATE, starter_text, write_sources
from wgkernels import resources

TUTORIAL = Path(__file__).parents[2] / "docs" / "authoring.md"

# A block is a file if the line before it ends in that file's name and a colon.
_BLOCK = re.compile(r"(?:`(?P<file>[^`\s]+)`:\n\n)?```(?P<language>\w+)\n(?P<text>.*?)```", re.DOTALL)
_ENVIRONMENT = {"PYTHONPATH": os.pathsep.join([str(resources.PACKAGE.parent), *filter(None, sys.path)])}


@pytest.fixture
def wgkernels(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "wgkernels", *arguments]
        options = {"capture_output": True, "encoding": "utf-8", "timeout": 180, "stdin": subprocess.DEVNULL}
        return subprocess.run(command, cwd=tmp_path, env=os.environ | _ENVIRONMENT, **options)

    return run


def start_server(script, cleanup):
    """Runs it on a free port in place of the tutorial's, and gives that port."""
    script.write_text(script.read_text().replace("8000", "0"))
    server = cleanup.enter_context(
        subprocess.Popen([sys.executable, "-u", script], cwd=script.parent, stdout=subprocess.PIPE)
    )
    cleanup.callback(server.kill)
    return re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline().decode())[1]


@pytest.mark.slow
def test_the_tutorial_ends_in_a_served_package_with_two_variants(wgkernels, tmp_path):
    port, printed = "8000", ""
    with ExitStack() as cleanup:
        for block in _BLOCK.finditer(TUTORIAL.read_text(encoding="utf-8")):
            if block["file"]:
                (tmp_path / block["file"]).write_text(block["text"].replace("8000", port))
            elif block["language"] == "text":
                for line in block["text"].splitlines():  # An ellipsis stands for what depends on the GPU.
                    assert re.search(".*".join(map(re.escape, line.split("…"))), printed), (line, printed)
            elif block["language"] == "sh":
                printed = ""
                for program, *arguments in map(shlex.split, block["text"].splitlines()):
                    if program == "python":
                        port = start_server(tmp_path / arguments[0], cleanup)
                        continue
                    assert program == "wgkernels"
                    process = wgkernels(*arguments)
                    assert process.returncode == 0, process.stdout + process.stderr
                    printed += process.stdout
    assert "['vec4', 'scalar']" in printed


def test_one_failing_package_fails_the_command_and_the_others_still_run(wgkernels, tmp_path):
    write_sources(tmp_path / "wrong", files={TEMPLATE: starter_text(TEMPLATE).replace("] * ", "] + ")})
    shared = {TEMPLATE: '{% include "body.wgsl" %}', "../_shared/body.wgsl": starter_text(TEMPLATE)}
    write_sources(tmp_path / "it's right", files=shared)
    process = wgkernels("test", "wrong", "absent/folder", "it's right", "--json", "--only", "default")
    report = json.loads(process.stdout)
    assert (process.returncode, report["ok"]) == (1, False)
    outcomes = [[result["status"] for result in package.get("results", [])] for package in report["packages"]]
    assert outcomes == [["failed"], [], ["passed"]]
    assert "failed    default factor" in process.stderr
