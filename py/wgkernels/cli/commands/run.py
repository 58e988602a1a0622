"""Run a Python script in Pyodide, on the GPU."""

import argparse
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from wgkernels.cli import cache, script_runner
from wgkernels.cli.errors import CommandError
from wgkernels.cli.page import PyodidePage

_WORKING_FOLDER = "/home/pyodide"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s SCRIPT.py [--file PATH]... [-- ARG...]"
    parser.epilog = "What follows -- reaches the script as sys.argv[1:]."
    parser.add_argument("script", type=Path, metavar="SCRIPT.py", help="the script; it may await at the top level")
    parser.add_argument(
        "--file",
        type=Path,
        action="append",
        default=[],
        dest="files",
        metavar="PATH",
        help="a file or folder to copy into the script's working folder, under its base name",
    )


def execute(options: argparse.Namespace) -> int:
    script: Path = options.script
    if script.is_dir():
        raise CommandError(f"{script} is a folder, not a script.")
    files = by_base_name([script, *options.files])

    with PyodidePage(folders={"tokenizers": cache.tokenizers()}, forward_stdin=True) as page:
        print(f"adapter: {page.adapter}", file=sys.stderr, flush=True)
        page.copy_in(files, _WORKING_FOLDER)
        page.run(Path(script_runner.__file__).read_text(encoding="utf-8"))
        argv = [script.name, *options.passed_on]
        status: int = page.run(f"await run_script({argv!a})")
    return status


def by_base_name(paths: Iterable[Path]) -> dict[str, Path]:
    """Name each path as the script will see it, refusing any that is missing or would hide another."""
    named: dict[str, Path] = {}
    for path in paths:
        if not path.exists():
            raise CommandError(f"{path} does not exist.")
        # Unlike resolve(), abspath() names "." after its folder and a link after itself.
        name = os.path.basename(os.path.abspath(path))
        if not named.setdefault(name, path).samefile(path):
            raise CommandError(f"{named[name]} and {path} would both be called {name} in the script's folder.")
    return named
