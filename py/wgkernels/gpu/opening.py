"""The three ways to come by a device."""

from __future__ import annotations

import asyncio
import importlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from wgkernels.browser.platform import JsObject, global_scope
from wgkernels.errors import CallError, DeviceError
from wgkernels.gpu.adapter import describe_device, find_adapter, lacks_half_casts, open_gpu_device
from wgkernels.gpu.cores import load_cores
from wgkernels.gpu.device import Device
from wgkernels.gpu.subgroups import verify_subgroups
from wgkernels.gpu.winners import Winners
from wgkernels.plan import DeviceInfo

_default: asyncio.Task[Device] | None = None
_adopted: list[Device] = []


async def get_device() -> Device:
    """The default device, with every feature and the highest limits that the adapter has. Reopened if it was lost."""
    global _default
    global_scope()
    if _default is None or (_default.done() and not default_is_open()):
        _default = asyncio.ensure_future(request_device())
    return await asyncio.shield(_default)  # Other callers may be waiting for the same device.


def default_is_open() -> bool:
    """Whether `get_device` would answer without waiting."""
    if _default is None or not _default.done() or _default.cancelled() or _default.exception():
        return False
    return _is_alive(_default.result())


def default_device() -> Device:
    """For callers that cannot wait."""
    if _default is None or not default_is_open():
        raise DeviceError("No GPU is open. Write `await wgkernels.get_device()` first.")
    return _default.result()


async def request_device(*, without: Iterable[str] = (), default_limits: bool = False) -> Device:
    """A separate device, less the features named: what a weaker GPU would run."""
    left_out = [without] if isinstance(without, str) else list(without)
    adapter = await find_adapter()
    _import_during_next_wait("wgkernels.jinja.parser")
    gpu_device = await open_gpu_device(adapter, left_out, default_limits)
    return Device(gpu_device, *await _examine(gpu_device), adopted=False)


async def adopt_device(gpu_device: JsObject) -> Device:
    """The device for a page's own `GPUDevice`, which wgkernels never destroys."""
    global_scope()
    if not hasattr(gpu_device, "createComputePipeline"):
        raise CallError(f"adopt_device takes a GPUDevice, not {gpu_device!r:.80}.")
    if known := _adopted_already(gpu_device):
        return known
    findings = await _examine(gpu_device)
    if known := _adopted_already(gpu_device):  # By another task, meanwhile.
        return known
    _adopted.append(Device(gpu_device, *findings, adopted=True))
    return _adopted[-1]


def _adopted_already(gpu_device: JsObject) -> Device | None:
    _adopted[:] = [device for device in _adopted if _is_alive(device)]
    return next((device for device in _adopted if device.gpu_device == gpu_device), None)


async def _examine(gpu_device: JsObject) -> tuple[DeviceInfo, Winners, bool]:
    reported = describe_device(gpu_device)
    findings = asyncio.gather(
        verify_subgroups(gpu_device, reported),
        Winners.load(reported),
        load_cores(reported),
        lacks_half_casts(gpu_device),
    )
    _import_during_next_wait("wgkernels.jinja.block")
    info, winners, cores, lacks_casts = await findings
    info = replace(info, measured_cores=cores)
    return info, winners if info.features == reported.features else await Winners.load(info), lacks_casts


def _import_during_next_wait(module: str) -> None:
    """Python is idle while the GPU's process opens a device or compiles a probe, and a first call needs the parser."""

    def load() -> None:
        with suppress(ImportError):  # That call will say what is missing.
            importlib.import_module(module)

    asyncio.get_event_loop().call_soon(load)


def _is_alive(device: Device) -> bool:
    return device._runtime.queue.is_alive()
