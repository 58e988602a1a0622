"""Check a package's sources, and build them into FOLDER/build/webgpu."""

import argparse
import json
from pathlib import Path

from wgkernels.cases.reading import read_cases
from wgkernels.package import load_folder
from wgkernels.package.case_files import CASE_FILES, read_case_file
from wgkernels.package.metadata import METADATA
from wgkernels.package.pack import NO_LICENSE, pack, write_build


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the folder that holds manifest.json")
    parser.add_argument("--version", type=int, default=1, metavar="N", help="the version to record (default: 1)")
    parser.add_argument("--license", default=NO_LICENSE, metavar="SPDX", help="the licence to record, such as MIT")
    parser.add_argument("--json", action="store_true", help="print the build's folder and its metadata as JSON")


def execute(options: argparse.Namespace) -> int:
    folder: Path = options.folder
    files = pack(folder, version=options.version, license=options.license)
    package = load_folder(folder)
    for name in CASE_FILES:
        if name in files:
            read_cases(read_case_file(folder, name), package)
    build = write_build(folder, files)

    if options.json:
        report = {"op_id": package.op_id, "folder": str(build), "metadata": json.loads(files[METADATA])}
        print(json.dumps(report, indent=2))
    else:
        print(f"Packed {package.op_id} into {build}: {len(files)} files.")
    return 0
