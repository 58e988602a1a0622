"""The part of `npm run setup` that fills the cache and sees to it that there is a Chromium."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.browser.harness import REQUIREMENTS
from wgkernels.cli import cache, chromium
from wgkernels.cli.errors import CommandError


def playwright_has_chromium() -> bool:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        return Path(playwright.chromium.executable_path).exists()


def install_playwrights_chromium() -> bool:
    playwright = [sys.executable, "-m", "playwright"]
    if subprocess.run([*playwright, "install", "chromium", "--no-shell"]).returncode != 0:
        return False
    # On Linux it needs system libraries, which Playwright can install where there is apt.
    return not shutil.which("apt-get") or subprocess.run([*playwright, "install-deps", "chromium"]).returncode == 0


def install_debians_chromium() -> bool:
    if not shutil.which("apt-get"):
        return False
    apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    if os.geteuid() != 0:
        apt.insert(0, "sudo")
    steps = (["update"], ["install", "--yes", "--no-install-recommends", "chromium"])
    return all(subprocess.run([*apt, *step]).returncode == 0 for step in steps)


def main() -> None:
    cache.pyodide()
    cache.codemirror()
    cache.tokenizers()
    for requirement in (*cache.RUNTIME_REQUIREMENTS, *REQUIREMENTS):
        cache.wheel(requirement)

    if chromium.find_installed() or playwright_has_chromium():
        return
    print("Installing Chromium", file=sys.stderr, flush=True)
    if not (install_playwrights_chromium() or install_debians_chromium()):
        raise CommandError("Could not install Chromium. Install it or Chrome, or name its program in $CHROMIUM.")


if __name__ == "__main__":
    try:
        main()
    except CommandError as error:
        sys.exit(str(error))
