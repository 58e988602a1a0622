"""A package's test.json and bench.json, which hold data and so may be larger than its other files."""

from __future__ import annotations

from pathlib import Path

from wgkernels.errors import PackageError
from wgkernels.package.document import Node, decode, parse_json
from wgkernels.package.folder import read_file

TESTS = "test.json"
BENCHMARKS = "bench.json"
CASE_FILES = (TESTS, BENCHMARKS)
MAX_CASE_FILE_BYTES = 32 << 20
MAX_CASE_FILE_VALUES = 4_000_000


def read_case_file(folder: Path, name: str) -> Node:
    if not (folder / name).exists():
        raise PackageError(f"{folder.resolve().name} has no {name}.")
    return parse_case_file(name, decode(name, read_file(folder, name, MAX_CASE_FILE_BYTES), MAX_CASE_FILE_BYTES))


def parse_case_file(name: str, text: str) -> Node:
    return parse_json(name, text, MAX_CASE_FILE_VALUES)
