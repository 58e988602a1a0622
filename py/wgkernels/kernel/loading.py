"""The ways to come by a kernel."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wgkernels.browser.device import Device
from wgkernels.browser.opening import get_device
from wgkernels.errors import CallError, PackageError
from wgkernels.kernel.kernel import Kernel
from wgkernels.package import Package, builtin_ids, load_builtin, load_folder, read_package, verify
from wgkernels.package.document import decode
from wgkernels.package.reader import MANIFEST


def list_kernels() -> list[str]:
    """The op ids that ship in the wheel."""
    return builtin_ids()


async def get_kernel(name: str, *, device: Device | None = None) -> Kernel:
    """A built-in kernel, by op id. "ai.onnx." may be left off."""
    return await _on_device(load_builtin(name), device)


async def get_local_kernel(path: str | os.PathLike[str], *, device: Device | None = None) -> Kernel:
    """The kernel in a folder of Python's file system: its sources, or a built package."""
    return await _on_device(load_folder(Path(path)), device)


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
    return await _on_device(verify(read_package(texts)), device)


async def _on_device(package: Package, device: Device | None) -> Kernel:
    if device is not None and not isinstance(device, Device):
        raise CallError(
            f"device must be what `await get_device()` or `await adopt_device()` gives, not {device!r:.80}."
        )
    return Kernel(package, device or await get_device())
