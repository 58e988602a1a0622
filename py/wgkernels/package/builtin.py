"""Loads the built-in packages, from the one archive that holds them all."""

from __future__ import annotations

import atexit
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from zipfile import ZipFile

from wgkernels.errors import PackageError
from wgkernels.package.model import SHARED_FOLDER, Package
from wgkernels.package.reader import MANIFEST, read_package
from wgkernels.resources import kernels_archive
from wgkernels.wording import suggestion


def builtin_ids() -> list[str]:
    return sorted(member.removesuffix(f"/{MANIFEST}") for member in _members() if member.endswith(f"/{MANIFEST}"))


@cache
def load_builtin(name: str) -> Package:
    """The project's tests verify these, so loading one parses no more than a call needs."""
    return read_package(BuiltinFiles(name), is_builtin=True)


def builtin_folder(name: str) -> Path:
    """For the tools that take a folder. The first call unpacks every package, which a kernel's call never needs."""
    op_id = _op_id(name)
    return _unpacked() / op_id


class BuiltinFiles(Mapping[str, str]):
    """The texts of a built-in package, and the shared ones."""

    def __init__(self, name: str) -> None:
        self._prefixes = (f"{_op_id(name)}/", f"{SHARED_FOLDER}/")

    def __getitem__(self, path: str) -> str:
        for prefix in self._prefixes:
            if prefix + path in _members():
                return _text(prefix + path)
        raise KeyError(path)

    def __contains__(self, path: object) -> bool:
        return any(f"{prefix}{path}" in _members() for prefix in self._prefixes)

    def __iter__(self) -> Iterator[str]:
        return iter(sorted({member.partition("/")[2] for member in _members() if member.startswith(self._prefixes)}))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _op_id(name: str) -> str:
    for op_id in (name, f"ai.onnx.{name}"):
        if f"{op_id}/{MANIFEST}" in _members():
            return op_id
    by_short_name = [op_id for op_id in builtin_ids() if op_id.rpartition(".")[2].casefold() == name.casefold()]
    hint = f"Did you mean {by_short_name[0]!r}?" if by_short_name else suggestion(name, builtin_ids())
    raise PackageError(f"There is no built-in kernel {name!r}. {hint}")


@cache
def _archive() -> ZipFile:
    return ZipFile(kernels_archive())


@cache
def _members() -> frozenset[str]:
    return frozenset(_archive().namelist())


@cache
def _text(member: str) -> str:
    return _archive().read(member).decode()


@cache
def _unpacked() -> Path:
    folder = tempfile.mkdtemp(prefix="wgkernels-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    _archive().extractall(folder)
    return Path(folder)
