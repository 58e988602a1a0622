"""Generates the built-in packages in a checkout, so that an edit under kernels/ takes effect with no build step."""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from wgkernels.errors import PackageError

# A process that began before an edit goes on reading the packages that it began with.
_SECONDS_KEPT = 24 * 60 * 60


def generated_kernels(checkout: Path) -> Path:
    """build/kernels/<hash of the sources>.zip, which is whole from the moment that it exists."""
    archive = checkout / "build" / "kernels" / f"{_content_hash(checkout / 'kernels')}.zip"
    if archive.is_file():
        with suppress(OSError):  # A read-only checkout is never pruned either.
            os.utime(archive)
        return archive

    archive.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=archive.parent) as scratch:
        draft = Path(scratch, "draft.zip")
        _generate(checkout, draft)
        with suppress(FileExistsError):  # Another process was first, with the same files.
            draft.rename(archive)
    _remove_unused(archive.parent)
    return archive


def _content_hash(sources: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(sources.rglob("*")):
        if file.suffix in (".py", ".json", ".wgsl", ".jinja") and file.is_file():
            digest.update(b"%s\0%s\0" % (file.relative_to(sources).as_posix().encode(), file.read_bytes()))
    return digest.hexdigest()[:16]


def _generate(checkout: Path, archive: Path) -> None:
    """In a process of its own, since this one may have imported another package that is called `kernels`."""
    command = [sys.executable, "-E", "-B", "-X", "utf8", "-m", "kernels", str(archive)]
    process = subprocess.run(command, cwd=checkout, capture_output=True, encoding="utf-8")
    if process.returncode:
        raise PackageError(f"The built-in kernels cannot be generated from {checkout / 'kernels'}:\n{process.stderr}")


def _remove_unused(builds: Path) -> None:
    for archive in builds.glob("*.zip"):
        with suppress(OSError):  # Another process may be pruning too.
            if archive.stat().st_mtime < time.time() - _SECONDS_KEPT:
                archive.unlink()
