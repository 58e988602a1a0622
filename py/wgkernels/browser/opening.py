"""The three ways to come by a device."""

from __future__ import annotations

import asyncio
import importlib
from collections.abc import Iterable
from contextlib import suppress

from wgkernels.browser.adapter import describe_device, open_gpu_device
from wgkernels.browser.device import Device
from wgkernels.browser.platform import JsObject, global_scope
from wgkernels.browser.winners import Winners
from wgkernels.errors import CallError

# What a first call will need, in pieces, so that the browser's answers are taken up between them.
_SLOW_IMPORTS = ("syntax", "parser", "compile_expression", "block")

_default: asyncio.Task[Device] | None = None
_adopted: list[Device] = []


async def get_device() -> Device:
    """The default device, with every feature and the highest limits that the adapter has. Reopened if it was lost."""
    global _default
    global_scope()
    if _default is None or (_default.done() and not _opened_and_alive(_default)):
        _default = asyncio.ensure_future(request_device())
    return await asyncio.shield(_default)  # Other callers may be waiting for the same device.


async def request_device(*, without: Iterable[str] = (), default_limits: bool = False) -> Device:
    """A separate device, less the features named: what a weaker GPU would run."""
    opening = _open([without] if isinstance(without, str) else list(without), default_limits)
    device, _ = await asyncio.gather(opening, _import_the_parser())
    return device


async def _open(without: list[str], default_limits: bool) -> Device:
    gpu_device = await open_gpu_device(without, default_limits)
    info = await describe_device(gpu_device)
    return Device(gpu_device, info, await Winners.load(info), adopted=False)


async def _import_the_parser() -> None:
    """Python is idle while the GPU's process opens a device."""
    with suppress(ImportError):  # The first call will say what is missing.
        for name in _SLOW_IMPORTS:
            await asyncio.sleep(0)
            importlib.import_module(f"wgkernels.jinja.{name}")


async def adopt_device(gpu_device: JsObject) -> Device:
    """The device for a page's own `GPUDevice`, which wgkernels never destroys."""
    global_scope()
    if not hasattr(gpu_device, "createComputePipeline"):
        raise CallError(f"adopt_device takes a GPUDevice, not {gpu_device!r:.80}.")
    info = await describe_device(gpu_device)
    winners = await Winners.load(info)
    _adopted[:] = [device for device in _adopted if _is_alive(device)]
    for device in _adopted:
        if device.gpu_device == gpu_device:
            return device
    _adopted.append(Device(gpu_device, info, winners, adopted=True))
    return _adopted[-1]


def _is_alive(device: Device) -> bool:
    return device._runtime.queue.is_alive()


def _opened_and_alive(opening: asyncio.Task[Device]) -> bool:
    return not opening.cancelled() and opening.exception() is None and _is_alive(opening.result())
