"""Loads packages from folders: an author's sources, or a built package."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from wgkernels.errors import PackageError
from wgkernels.package.builtin import builtin_folder
from wgkernels.package.document import MAX_FILE_BYTES, decode, require_size
from wgkernels.package.metadata import (
    BUILD_FOLDER,
    MAX_PACKAGE_BYTES,
    METADATA,
    read_built_package,
    read_metadata,
)
from wgkernels.package.model import SHARED_FOLDER, TEMPLATE_SUFFIXES, Package
from wgkernels.package.reader import MANIFEST, read_package
from wgkernels.package.verify import verify

_SHORT_NAME = re.compile(r"\w[\w.-]*")


def load_folder(folder: Path) -> Package:
    """Sources, a built package, or a folder that holds one in build/webgpu."""
    folder = package_folder(folder)
    if not (folder / METADATA).is_file():
        return verify(read_package(SourceFiles(folder)))
    metadata = read_metadata(read_file(folder, METADATA))
    contents = {}
    for path in metadata.runtime_files:
        contents[path] = read_file(folder, path)
        require_size(folder, sum(map(len, contents.values())), MAX_PACKAGE_BYTES)
        if not metadata.matches(path, contents[path]):
            raise PackageError(f"{folder / path} does not match its SHA-256 in {METADATA}. Pack the sources again.")
    return read_built_package(metadata, contents)


def find_package(name: str | os.PathLike[str]) -> Path:
    """The folder of a package that is named by its path or, failing that, by a built-in op id."""
    if isinstance(name, str) and _SHORT_NAME.fullmatch(name) and not Path(name).is_dir():
        return builtin_folder(name)
    return package_folder(Path(name))


def package_folder(folder: Path) -> Path:
    """Where the manifest lies. Sources win over a build beside them, which may be stale."""
    for candidate in (folder, folder / BUILD_FOLDER):
        if (candidate / MANIFEST).is_file():
            return candidate
    if not folder.is_dir():
        raise PackageError(f"{folder} is not a folder.")
    raise PackageError(f"{folder} has no {MANIFEST}, neither at its top nor in {BUILD_FOLDER}.")


def read_file(folder: Path, path: str, limit: int = MAX_FILE_BYTES) -> bytes:
    file = folder / path
    try:
        if not file.resolve().is_relative_to(folder.resolve()):
            raise PackageError(f"{file} links to a file outside its package.")
        require_size(file, file.stat().st_size, limit)
        if not file.is_file():
            raise PackageError(f"{file} is not a plain file.")
        return file.read_bytes()
    except OSError as error:
        raise PackageError(f"{file} cannot be read: {error.strerror}.") from None


def source_path(folder: Path, path: str) -> Path:
    """Where one of a package's files lies: in its folder, or else in the shared one beside it."""
    return folder / path if (folder / path).exists() else _shared_folder(folder) / path


def _shared_folder(folder: Path) -> Path:
    return folder.resolve().parent / SHARED_FOLDER


def _is_template_path(path: str) -> bool:
    is_inside = {"", ".", ".."}.isdisjoint(path.split("/")) and not path.startswith(f"{BUILD_FOLDER}/")
    return is_inside and path.endswith(TEMPLATE_SUFFIXES)


class SourceFiles(Mapping[str, str]):
    """The texts of a source folder, and of the `_shared` folder beside it, each found and read when first wanted."""

    def __init__(self, folder: Path) -> None:
        self._folders = (folder, _shared_folder(folder))
        self._homes = {MANIFEST: folder}
        self._texts: dict[str, str] = {}

    def __contains__(self, path: object) -> bool:
        if isinstance(path, str) and path not in self._homes and _is_template_path(path):
            for folder in self._folders:
                if os.path.lexists(f"{folder}/{path}"):  # With strings, since `pathlib` takes several times as long.
                    self._homes[path] = folder
                    break
        return path in self._homes

    def __getitem__(self, path: str) -> str:
        if path not in self:
            raise KeyError(path)
        if path not in self._texts:
            self._texts[path] = decode(path, read_file(self._homes[path], path))
        return self._texts[path]

    def __iter__(self) -> Iterator[str]:
        paths = {file.relative_to(folder).as_posix() for folder in self._folders for file in folder.rglob("*")}
        return iter([MANIFEST, *sorted(filter(_is_template_path, paths))])

    def __len__(self) -> int:
        return sum(1 for _ in self)
