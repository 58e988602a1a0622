"""Follows the includes of all a package's templates, within limits that they share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from wgkernels.errors import PackageError
from wgkernels.jinja import JinjaError
from wgkernels.jinja.includes import Source

MAX_INCLUDES = 10_000
MAX_CHARACTERS = 16_000_000


def files_behind(shaders: Iterable[str], files: Mapping[str, str]) -> set[str]:
    """The paths of the shaders, and of all that they include."""
    counted, paths, characters = _CountingSearches(files), set[str](), 0
    for shader in shaders:
        try:
            source = Source(shader, counted)
        except JinjaError as error:
            raise PackageError(str(error)) from None
        paths.update(source.paths)
        characters += len(source.text)
        if counted.searches > MAX_INCLUDES:
            raise PackageError(f"The templates pass the limit of {MAX_INCLUDES:,} includes in all.")
        if characters > MAX_CHARACTERS:
            raise PackageError(f"The templates pass the limit of {MAX_CHARACTERS:,} characters, with their includes.")
    return paths


class _CountingSearches(Mapping[str, str]):
    """Each include asks once whether its file exists."""

    def __init__(self, files: Mapping[str, str]) -> None:
        self._files = files
        self.searches = 0

    def __contains__(self, path: object) -> bool:
        self.searches += 1
        return path in self._files

    def __getitem__(self, path: str) -> str:
        return self._files[path]

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)
