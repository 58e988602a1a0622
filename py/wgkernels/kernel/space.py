"""The values that a package suggests for its tunables. Only tuning needs them, so only tuning reads them."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wgkernels.errors import CallError
from wgkernels.package import Package
from wgkernels.package.case_files import BENCHMARKS, read_case_file
from wgkernels.package.document import Node
from wgkernels.plan.settings import resolve_tunables

Space = dict[str, list[Any]]


def checked_space(package: Package, space: Any) -> Space:
    """The space in plain values, which a record can hold."""
    if not isinstance(space, Mapping):
        raise CallError(f"space must be a dict from tunables to lists of values, not {space!r:.80}.")
    checked = {}
    for name, values in space.items():
        if isinstance(values, str | Mapping) or not hasattr(values, "__len__") or not len(values):
            raise CallError(f"space must give {name} a list of values to try, not {values!r:.80}.")
        checked[name] = [resolve_tunables(package, {name: value})[name] for value in values]
    return checked


def suggested_space(package: Package, benchmarks: Node | None) -> Space:
    if benchmarks is None:
        return {}
    space = benchmarks.get("tunableSpace", {})
    try:
        return checked_space(package, space.mapping())
    except CallError as error:
        raise space.fault(str(error)) from None


async def benchmarks_in(folder: Path) -> Node | None:
    return read_case_file(folder, BENCHMARKS) if (folder / BENCHMARKS).exists() else None
