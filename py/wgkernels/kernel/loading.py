"""The ways to come by a kernel."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from wgkernels.errors import CallError, PackageError
from wgkernels.gpu.device import Device
from wgkernels.gpu.opening import get_device
from wgkernels.kernel.kernel import Benchmarks, Kernel
from wgkernels.kernel.space import benchmarks_in
from wgkernels.package import Package, builtin_ids, load_builtin, load_folder, read_package, verify
from wgkernels.package.builtin import builtin_folder
from wgkernels.package.document import decode
from wgkernels.package.folder import package_folder
from wgkernels.package.reader import MANIFEST


def list_kernels() -> list[str]:
    """The op ids that ship in the wheel."""
    return builtin_ids()


async def get_kernel(
    name: str,
    *,
    version: int | None = None,
    revision: str | None = None,
    token: str | None = None,
    expected_op_id: str | None = None,
    trust_remote_code: bool = False,
    endpoint: str | None = None,
    device: Device | None = None,
) -> Kernel:
    """A kernel that is built in ("ai.onnx.MaxPool", or just "MaxPool"), on the Hub ("org/op id"), or at a URL.

    One on the Hub needs a `version` or a `revision`; `endpoint` names a mirror, and `token` goes to its origin alone.
    One at a URL needs `expected_op_id`. Unless it is from webgpu-kernels, either needs `trust_remote_code=True`.
    """
    if not isinstance(name, str):
        raise PackageError(f"A kernel's name is a string, not {name!r:.80}. For a folder, use get_local_kernel.")
    if "/" not in name and not name.startswith("."):
        package = _builtin(name, version, revision, expected_op_id)
        return await _on_device(package, lambda: benchmarks_in(builtin_folder(name)), device)

    # Most programs use only built-in kernels, and should not wait for these imports.
    from wgkernels.net.address import locate
    from wgkernels.net.fetching import fetch_package

    address = locate(
        name,
        version=version,
        revision=revision,
        token=token,
        expected_op_id=expected_op_id,
        trust_remote_code=trust_remote_code,
        endpoint=endpoint,
    )
    return await _on_device(*await fetch_package(address), device)


def _builtin(name: str, version: int | None, revision: str | None, expected_op_id: str | None) -> Package:
    package = load_builtin(name)
    if revision is not None or version not in (None, 1):
        raise PackageError(f"{name} is built in, at version 1. The Hub's is 'webgpu-kernels/{package.op_id}'.")
    if expected_op_id not in (None, package.op_id):
        raise PackageError(f"{name} is {package.op_id}, but expected_op_id is {expected_op_id!r}.")
    return package


async def get_local_kernel(path: str | os.PathLike[str], *, device: Device | None = None) -> Kernel:
    """The kernel in a folder of Python's file system: its sources, or a built package."""
    folder = package_folder(Path(path))
    return await _on_device(load_folder(folder), partial(benchmarks_in, folder.absolute()), device)


async def make_kernel(
    manifest: Mapping[str, Any], templates: Mapping[str, str], *, device: Device | None = None
) -> Kernel:
    """The kernel that a manifest and its templates, by file name, make."""
    if not isinstance(templates, Mapping) or not all(isinstance(text, str) for text in templates.values()):
        raise PackageError("templates must be a dict from file names to their texts.")
    try:
        files = {**templates, MANIFEST: json.dumps(manifest)}
        texts = {path: decode(path, text.encode()) for path, text in files.items()}
    except (TypeError, ValueError) as error:
        raise PackageError(f"The manifest must be JSON data, and the templates text: {error}") from None
    return await _on_device(verify(read_package(texts)), None, device)


async def _on_device(package: Package, benchmarks: Benchmarks | None, device: Device | None) -> Kernel:
    return Kernel(package, await chosen_device(device), benchmarks)


async def chosen_device(device: Device | None) -> Device:
    if device is not None and not isinstance(device, Device):
        raise CallError(
            f"device must be what `await get_device()` or `await adopt_device()` gives, not {device!r:.80}."
        )
    return device or await get_device()
