"""What a page loads besides Pyodide's engine: the standard library and the wheels, each with bytecode."""

import hashlib
import importlib.metadata
import shutil
import sys
import tomllib
import zipfile
from pathlib import Path

from wgkernels import resources
from wgkernels.cli import archives, bytecode, cache
from wgkernels.cli.errors import CommandError
from wgkernels.version import __version__

STANDARD_LIBRARY = "python_stdlib.zip"

# Bytecode for all of NumPy and the standard library would double their size, so only what these import gets it.
_PRECOMPILED = (
    *("numpy", "jinja2", "micropip"),
    *("base64", "bisect", "calendar", "dataclasses", "decimal", "email.utils", "fractions", "hashlib", "heapq"),
    "statistics",
    *("encodings.cp437", "shutil", "tempfile", "zipfile"),
)
_UNIMPORTED = ("wgkernels/cli/", "wgkernels/web/")


def archive_files() -> dict[str, bytes]:
    """By file name. The wheel of wgkernels comes last."""
    originals = [cache.pyodide() / STANDARD_LIBRARY, *map(cache.wheel, cache.RUNTIME_REQUIREMENTS)]
    members = _own_members()
    sources = {
        name: data for name, data in members.items() if name.endswith(".py") and not name.startswith(_UNIMPORTED)
    }
    try:
        paths = _precompiled(originals)
        members |= bytecode.compile_members(sources, bytecode.SITE_PACKAGES)
    except (CommandError, OSError) as error:
        print(f"Pages will start more slowly, for want of bytecode. {error}", file=sys.stderr)
        paths = originals
    name, wheel = archives.pure_wheel("wgkernels", __version__, members)
    return {**archives.read_trees({path.name: path for path in paths}), name: wheel}


def _precompiled(originals: list[Path]) -> list[Path]:
    """Copies of the standard library and the wheels."""

    def fill(target: Path) -> None:
        imported = bytecode.files_imported_by(_PRECOMPILED, originals[1:])
        for original in originals:
            home = bytecode.STANDARD_LIBRARY if original.name == STANDARD_LIBRARY else bytecode.SITE_PACKAGES
            with zipfile.ZipFile(shutil.copy(original, target), "a") as archive:
                names = [name for name in archive.namelist() if name.endswith(".py") and f"{home}/{name}" in imported]
                compiled = bytecode.compile_members({name: archive.read(name) for name in names}, home)
                archives.add_members(archive, compiled, zipfile.ZIP_DEFLATED)

    key = hashlib.sha256(repr((cache.PYODIDE_VERSION, cache.RUNTIME_REQUIREMENTS, _PRECOMPILED)).encode())
    folder = cache.entry(f"precompiled-{key.hexdigest()[:16]}", fill)
    return [folder / original.name for original in originals]


def _own_members() -> dict[str, bytes]:
    """Of the wgkernels that is running, so that an edit takes effect with no build step."""
    kernels = resources.kernels_archive()
    trees = {"wgkernels": resources.PACKAGE, "wgkernels/kernels.zip": kernels, "wgkernels/web": resources.WEB}
    metadata = ["Metadata-Version: 2.1", "Name: wgkernels", f"Version: {__version__}"]
    metadata += [f"Requires-Dist: {requirement}" for requirement in _own_requirements()]
    info = {f"wgkernels-{__version__}.dist-info/METADATA": "\n".join([*metadata, ""]).encode()}
    return archives.read_trees(trees) | info


def _own_requirements() -> list[str]:
    if resources.CHECKOUT is None:
        return importlib.metadata.requires("wgkernels") or []
    project = tomllib.loads((resources.CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return list(project["dependencies"])
