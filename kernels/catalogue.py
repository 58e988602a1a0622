"""Gathers the built-in operators into packages in the published format, with one `_shared` folder beside them."""

from __future__ import annotations

import json
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import ZipFile, ZipInfo

from kernels.compose import Operator

SOURCES = Path(__file__).parent
SHARED = "_shared"
MANIFEST = "manifest.json"
CASE_FILES = ("test.json", "bench.json")
TEMPLATE_SUFFIXES = (".wgsl", ".wgsl.jinja")

Files = Iterator[tuple[str, str]]
"""Paths, with their texts."""


def write_archive(file: Path) -> None:
    """It is not compressed, so that a wheel compresses it as a whole, and holds once what the manifests have in common.

    Its members bear no date, so the same sources make the same bytes.
    """
    with ZipFile(file, "w") as archive:
        for path, text in package_files().items():
            archive.writestr(ZipInfo(path), text)


def package_files() -> dict[str, str]:
    """The text of every file of every package, by its path."""
    composed = (file for operator in composed_operators() for file in _composed_files(operator))
    files: dict[str, str] = {}
    for path, text in (*_shared_files(), *_plain_files(), *composed):
        if path in files:
            raise ValueError(f"Two sources would both become {path}.")
        files[path] = text
    return files


def composed_operators() -> Iterator[Operator]:
    for module in sorted(SOURCES.glob("*/operators.py")):
        yield from import_module(f"kernels.{module.parent.name}.operators").OPERATORS


def _composed_files(operator: Operator) -> Files:
    yield f"{operator.op_id}/{MANIFEST}", _minified(operator.manifest())
    for name, template in operator.parts.items():
        yield f"{operator.op_id}/{name}", f'{{% include "{template}" %}}'


def _plain_files() -> Files:
    """What is written by hand in the folders that are named for an op id."""
    for folder in _folders():
        if "." in folder.name:
            yield from _templates(folder, under=folder.name)
            for name in (MANIFEST, *CASE_FILES):
                if (folder / name).exists():
                    document = json.loads((folder / name).read_bytes(), object_hook=_without_comment)
                    yield f"{folder.name}/{name}", _minified(document)


def _shared_files() -> Files:
    """The libraries keep their names, and a family's templates are `<family>/<name>`."""
    yield from _templates(SOURCES / SHARED, under=SHARED)
    for folder in _folders():
        if (folder / "operators.py").exists():
            yield from _templates(folder, under=f"{SHARED}/{folder.name}")


def _folders() -> list[Path]:
    return sorted(path for path in SOURCES.iterdir() if path.is_dir() and not path.name.startswith("."))


def _templates(folder: Path, under: str) -> Files:
    for file in sorted(folder.rglob("*")):
        if file.name.endswith(TEMPLATE_SUFFIXES):
            yield f"{under}/{file.relative_to(folder).as_posix()}", file.read_text(encoding="utf-8")


def _without_comment(members: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in members.items() if key != "$comment"}


def _minified(document: object) -> str:
    return json.dumps(document, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
