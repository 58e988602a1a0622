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
    """build/kernels/<hash of the sources>, which is whole from the moment that it exists."""
    folder = checkout / "build" / "kernels" / _content_hash(checkout / "kernels")
    if folder.is_dir():
        with suppress(OSError):  # A read-only checkout is never pruned either.
            os.utime(folder)
        return folder

    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, "draft")
        _generate(checkout, draft)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():  # Otherwise another process was first, with the same files.
                raise
        _move_unused(folder.parent, to=Path(scratch))
    return folder


def _content_hash(sources: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(sources.rglob("*")):
        if file.suffix in (".py", ".json", ".wgsl", ".jinja") and file.is_file():
            digest.update(b"%s\0%s\0" % (file.relative_to(sources).as_posix().encode(), file.read_bytes()))
    return digest.hexdigest()[:16]


def _generate(checkout: Path, folder: Path) -> None:
    """In a process of its own, since this one may have imported another package that is called `kernels`."""
    command = [sys.executable, "-E", "-B", "-X", "utf8", "-m", "kernels", str(folder)]
    process = subprocess.run(command, cwd=checkout, capture_output=True, encoding="utf-8")
    if process.returncode:
        raise PackageError(f"The built-in kernels cannot be generated from {checkout / 'kernels'}:\n{process.stderr}")


def _move_unused(builds: Path, to: Path) -> None:
    """They are moved aside before they are deleted, so that no process finds half of one."""
    for build in builds.iterdir():
        with suppress(OSError):  # Another process may be pruning too.
            if build.stat().st_mtime < time.time() - _SECONDS_KEPT:
                build.rename(to / build.name)
