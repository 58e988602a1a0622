"""Finds Chromium, and starts it so that WebGPU reaches the machine's GPU."""

from __future__ import annotations

import asyncio
import contextlib
import glob
import os
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from wgkernels.cli.errors import CommandError

if TYPE_CHECKING:
    from playwright.async_api import Browser, Page, Playwright

_PROGRAMS = (
    "chromium-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"%ProgramFiles%\Google\Chrome\Application\chrome.exe",
    r"%LocalAppData%\Google\Chrome\Application\chrome.exe",
)

_FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    # Headless Chromium leaves the GPU alone unless told. Where there is none, the first flag allows SwiftShader.
    "--enable-unsafe-webgpu",
    "--enable-gpu",
    "--ignore-gpu-blocklist",
    # Subgroup matrices, f16 on NVIDIA's Vulkan driver, and timestamps that are not rounded.
    "--enable-dawn-features=allow_unsafe_apis,vulkan_enable_f16_on_nvidia",
    "--disable-dawn-features=timestamp_quantization",
)

_NATIVE_DRIVER_FLAGS = {
    "linux": ("--enable-features=Vulkan", "--use-angle=vulkan", "--use-vulkan=native", "--disable-vulkan-surface"),
    "darwin": ("--use-angle=metal",),
    "win32": ("--use-angle=d3d11",),
}

_LINUX_GPU_DEVICES = ("/dev/dri/renderD*", "/dev/nvidia*", "/dev/dxg")
_ADAPTER_SECONDS = 30

# The first request can come before the GPU process is up, and get null.
_HAS_ADAPTER = "async () => Boolean((await navigator.gpu?.requestAdapter()) ?? (await navigator.gpu?.requestAdapter()))"


def find_installed() -> str | None:
    """The program that $CHROMIUM names, else a Chromium or Chrome installed on this machine."""
    if chosen := os.environ.get("CHROMIUM"):
        if program := shutil.which(os.path.expanduser(chosen)):
            return program
        raise CommandError(f"$CHROMIUM is {chosen}, which is not a program.")
    return next(filter(None, (shutil.which(os.path.expandvars(name)) for name in _PROGRAMS)), None)


async def start_playwright() -> Playwright:
    try:
        from playwright.async_api import async_playwright
    except ModuleNotFoundError as error:
        raise CommandError("Driving Chromium takes Playwright: install wgkernels with its [cli] extra.") from error
    return await async_playwright().start()


async def open_page(playwright: Playwright, url: str) -> Page:
    """Open `url` in a new Chromium, with the first set of flags that gives it a WebGPU adapter."""
    preferred, fallback = _flag_sets()
    browser = await _launch(playwright, preferred)
    # Chromium retries for ever, with no error, when it is told to use a Vulkan driver that it cannot.
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_ADAPTER_SECONDS):
            page = await _visit(browser, url)
            if await page.evaluate(_HAS_ADAPTER):
                return page
    await browser.close()
    return await _visit(await _launch(playwright, fallback), url)


def _flag_sets() -> tuple[list[str], list[str]]:
    plain = list(_FLAGS)
    native = [*_FLAGS, *_NATIVE_DRIVER_FLAGS.get(sys.platform, ())]
    may_have_gpu = sys.platform != "linux" or any(map(glob.glob, _LINUX_GPU_DEVICES))
    return (native, plain) if may_have_gpu else (plain, native)


async def _launch(playwright: Playwright, flags: list[str]) -> Browser:
    from playwright.async_api import Error

    program = find_installed() or playwright.chromium.executable_path
    if not Path(program).exists():
        raise CommandError("Found no Chromium. Install it, name it in $CHROMIUM, or run `playwright install chromium`.")
    try:
        # Ctrl-C is Python's to handle, which then closes the browser in good order.
        return await playwright.chromium.launch(executable_path=program, args=flags, handle_sigint=False)
    except Error as error:
        raise CommandError(f"Cannot start {program}: {error.message}") from error


async def _visit(browser: Browser, url: str) -> Page:
    page = await browser.new_page()
    await page.goto(url, timeout=0)
    return page
