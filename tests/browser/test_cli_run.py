"""`wgkernels run`, as a process. Each test starts a browser, so each checks several things."""

import json
import os
import re
import signal
import subprocess
import sys
import textwrap

import pytest

from wgkernels import resources


@pytest.fixture
def start(tmp_path):
    """Starts the command on a script, in `tmp_path`, with a pipe on each stream."""
    processes = []
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job would pass on that it ignores Ctrl-C.

    def start(source, *arguments):
        (tmp_path / "my script.py").write_text(textwrap.dedent(source), encoding="utf-8")
        command = [sys.executable, "-m", "wgkernels", "run", "my script.py", *arguments]
        python_path = os.pathsep.join([str(resources.PACKAGE.parent), *filter(None, sys.path)])
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        processes.append(subprocess.Popen(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": python_path}, **pipes))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


def finish(process, stdin=None):
    stdout, stderr = process.communicate(stdin, timeout=120)
    return process.returncode, stdout, stderr.decode().splitlines()


def test_a_script_gets_its_arguments_files_and_streams(start, tmp_path):
    (tmp_path / "inputs/données/empty").mkdir(parents=True)
    (tmp_path / "inputs/données/bytes.bin").write_bytes(bytes(range(256)))
    (tmp_path / "inputs/helper.py").write_text("ANSWER = 42")
    arguments = ["--file", 'it\'s "é" 😀', "--", ""]
    script = """
        import asyncio, atexit, importlib.metadata, json, os, sys
        import helper, js

        async def leave():
            sys.exit(3)

        print(json.dumps({
            "name": __name__,
            "argv": sys.argv,
            "helper": helper.ANSWER,
            "folder": sorted(os.listdir("données")),
            "stdin": sys.stdin.read(),
            "installer": importlib.metadata.distribution("wgkernels").read_text("INSTALLER"),
            "has_gpu": bool(await js.navigator.gpu.requestAdapter()),
        }), flush=True)
        sys.stdout.buffer.write(open("données/bytes.bin", "rb").read())
        atexit.register(print, "no newline", end="", file=sys.stderr)
        await asyncio.gather(leave())
    """
    process = start(script, "--file", "inputs/données/", "--file", "inputs/helper.py", "--", *arguments)
    status, stdout, (adapter, *stderr) = finish(process, "one\ntwö".encode())

    report, copied = stdout.split(b"\n", 1)
    assert json.loads(report) == {
        "name": "__main__",
        "argv": ["my script.py", *arguments],
        "helper": 42,
        "folder": ["bytes.bin", "empty"],
        "stdin": "one\ntwö",
        "installer": "micropip",
        "has_gpu": True,
    }
    assert copied == bytes(range(256))
    assert re.fullmatch(r"adapter: (?!none)\w+.*", adapter)
    assert (status, stderr) == (3, ["no newline"])


def test_a_traceback_shows_only_the_script(start):
    script = """\
        async def fail():
            raise KeyError("lost")
        await fail()
    """
    status, stdout, stderr = finish(start(script))
    frames = re.findall(r'File ".*/(.*)", line (\d+)', "\n".join(stderr))
    assert (status, stdout, stderr[-1]) == (1, b"", "KeyError: 'lost'")
    assert frames == [("my script.py", "3"), ("my script.py", "2")]
    assert '    raise KeyError("lost")' in stderr


def test_a_first_result_compiles_no_module_from_source(start):
    script = """
        import contextlib, js, sys

        sys.addaudithook(lambda event, args: event == "compile" and str(args[1]).endswith(".py") and print(args[1]))
        import wgkernels as wk

        with contextlib.suppress(wk.ModelError):
            await wk.InferenceSession.create(js.location.href)
        print(await (await wk.get_kernel("Softmax"))([3.0, 3.0]).numpy())
    """
    assert finish(start(script))[:2] == (0, b"[0.5 0.5]\n")


def test_a_crash_is_reported(start):
    status, stdout, stderr = finish(start("import os; print('before'); os.abort()"))
    assert (status, stdout.splitlines()[0]) == (1, b"before")
    assert stderr[-1].startswith("wgkernels: Pyodide crashed")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_output_flows_from_a_busy_script_and_ctrl_c_stops_it(start):
    process = start("print('busy')\nwhile True: pass")
    assert process.stdout.readline() == b"busy\n"
    process.send_signal(signal.SIGINT)
    status, _, stderr = finish(process)
    assert (status, stderr[1:]) == (130, [])
