"""What the `test` and `bench` commands share: running packages' cases in the browser."""

import argparse
import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wgkernels.cases.reading import read_cases
from wgkernels.cli.page import PyodidePage
from wgkernels.errors import PackageError
from wgkernels.package import builtin_ids, load_folder
from wgkernels.package.builtin import builtin_folder
from wgkernels.package.case_files import read_case_file
from wgkernels.package.folder import find_package, source_path
from wgkernels.package.reader import MANIFEST

_RUNNER = """
import json, sys
from wgkernels import KernelError, cases

async def run_cases(action, folder, settings, to_stderr):
    def show(line):
        print(line, file=sys.stderr if to_stderr else sys.stdout, flush=True)

    try:
        report = await getattr(cases, action)(folder, progress=show, **settings)
    except KernelError as error:
        return {"ok": False, "error": str(error)}
    show(report.summary)
    return report.as_dict()

await run_cases(*json.loads(data))
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "packages", nargs="*", metavar="PACKAGE", help="a folder or a built-in op id (default: all built in with cases)"
    )
    parser.add_argument("--only", metavar="TEXT", help="run just the cases whose names contain this")
    parser.add_argument("--json", action="store_true", help="print the reports as JSON, and progress to stderr")


def run(options: argparse.Namespace, action: str, file: str, settings: Mapping[str, object]) -> int:
    names: list[str] = options.packages or [op for op in builtin_ids() if (builtin_folder(op) / file).is_file()]
    reports: list[dict[str, Any]] = [{"package": name} for name in names]
    runnable = []
    for report in reports:  # Faults in the files are found before the browser is started.
        try:
            folder = find_package(report["package"]) if options.packages else builtin_folder(report["package"])
            runnable.append((report, _files_to_send(folder, file)))
        except PackageError as error:
            _add_outcome(report, {"ok": False, "error": str(error)})

    if runnable:
        with PyodidePage() as page:
            print(f"adapter: {page.adapter}", file=sys.stderr, flush=True)
            for index, (report, files) in enumerate(runnable):
                home = f"/tmp/packages/{index}"
                page.copy_in(files, home)
                request = [action, home, {"only": options.only, **settings}, options.json]
                _add_outcome(report, page.run(_RUNNER, data=json.dumps(request).encode()))

    ok = all(report["ok"] for report in reports)
    if options.json:
        print(json.dumps({"ok": ok, "packages": reports}, indent=2))
    return 0 if ok else 1


def _files_to_send(folder: Path, file: str) -> dict[str, Path]:
    """Just what the package is made of: its folder may hold much else, and its shared templates lie outside it."""
    package = load_folder(folder)
    read_cases(read_case_file(folder, file), package)
    templates = {path for template in package.templates.values() for path in template.files}
    return {path: source_path(folder, path) for path in (MANIFEST, file, *templates)}


def _add_outcome(report: dict[str, Any], outcome: Mapping[str, Any]) -> None:
    report.update(outcome)
    if "error" in outcome:
        print(f"wgkernels: {report['package']}: {outcome['error']}", file=sys.stderr, flush=True)
