"""Keeps Pyodide, its wheels, the demo's editor and a tokenizer in a cache folder. Once filled, it needs no network."""

import base64
import hashlib
import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from wgkernels.cli.archives import pure_wheel
from wgkernels.cli.errors import CommandError

PYODIDE_VERSION = "314.0.8"
PYODIDE_SHA512 = "74Wq1kXOC+CCEzAfxuRAO701nAcCMLjf8NrwvWpu8S41dVMXwXmLQ05dYB+F4e46AdnGo0oq7YHSVUpHsoarLQ=="
PYODIDE_PYTHON = "3.14"
_PYODIDE_PLATFORM = "pyemscripten_2026_0_wasm32"

# Version 5 is the one that loads from plain files: 6 needs a bundler.
_CODEMIRROR_VERSION = "5.65.20"
_CODEMIRROR_SHA512 = "i5dLDDxwkFCbhjvL2pNjShsojoL3XHyDwsGv1jqETUoW+lzpBKKqNTUWgQwVAOa0tUm4BwekT455ujafi8payA=="
_CODEMIRROR_FILES = ("LICENSE", "lib/", "mode/python/", "mode/clike/", "addon/edit/matchbrackets.js")

_TOKENIZERS_VERSION = "0.2.0"
_TOKENIZERS_SHA512 = "LidMHe1FpcSYH4vcSjXooda34pC0M8m1gmDOv7SQi6Iv+ib1zX7J3sHBCC9/3FPCkn2k1b55FneVqMRxrr99pg=="
_TOKENIZERS_FILES = ("LICENSE", "dist/tokenizers.mjs")

RUNTIME_REQUIREMENTS = ("numpy==2.6.0rc1", "jinja2==3.1.6", "markupsafe==3.0.4", "micropip==0.11.1")


def folder() -> Path:
    if chosen := os.environ.get("WGKERNELS_CACHE"):
        return Path(chosen).expanduser().absolute()
    user_caches = {
        "win32": os.environ.get("LOCALAPPDATA") or "~/AppData/Local",
        "darwin": "~/Library/Caches",
    }
    user_cache = user_caches.get(sys.platform) or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(user_cache).expanduser() / "wgkernels"


def pyodide() -> Path:
    """The folder that holds Pyodide."""
    return entry(f"pyodide-{PYODIDE_VERSION}", _fetch_pyodide)


def codemirror() -> Path:
    """The folder that holds the parts of CodeMirror that the demo uses."""
    return _npm_parts("codemirror", _CODEMIRROR_VERSION, _CODEMIRROR_SHA512, _CODEMIRROR_FILES)


def tokenizers() -> Path:
    """The folder that holds Hugging Face's tokenizers for JavaScript."""
    return _npm_parts("@huggingface/tokenizers", _TOKENIZERS_VERSION, _TOKENIZERS_SHA512, _TOKENIZERS_FILES)


def wheel(requirement: str) -> Path:
    """The wheel for Pyodide of a requirement such as "jinja2==3.1.6", without its dependencies."""
    fetch = _fetch_markupsafe if requirement.startswith("markupsafe==") else _fetch_wheel
    name = f"{_PYODIDE_PLATFORM}/{requirement.replace('==', '-')}"
    place = entry(name, lambda target: fetch(requirement, target))
    for path in place.glob("*.whl"):
        return path
    raise CommandError(f"{place} has lost its wheel. Delete that folder, and it is fetched again.")


def entry(name: str, fill: Callable[[Path], None]) -> Path:
    """A folder of the cache. It appears whole or not at all, so runs may be interrupted, or overlap."""
    place = folder() / name
    if place.is_dir():
        return place
    print(f"Putting {place.name} into {folder()}", file=sys.stderr, flush=True)
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=place.parent, prefix=".partial-") as scratch:
            filled = Path(scratch, "entry")
            filled.mkdir()
            fill(filled)
            filled.rename(place)
    except OSError as error:
        if not place.is_dir():  # Otherwise another run got there first.
            raise CommandError(f"Cannot put {place.name} into {folder()}: {error}") from error
    return place


def _fetch_pyodide(target: Path) -> None:
    for path, data in _npm_files("pyodide", PYODIDE_VERSION, PYODIDE_SHA512):
        (target / PurePosixPath(path).name).write_bytes(data)


def _npm_parts(name: str, version: str, sha512: str, prefixes: tuple[str, ...]) -> Path:
    def fill(target: Path) -> None:
        for path, data in _npm_files(name, version, sha512):
            if path.startswith(prefixes):
                (target / PurePosixPath(path).name).write_bytes(data)

    return entry(f"{PurePosixPath(name).name}-{version}", fill)


def _npm_files(name: str, version: str, sha512: str) -> Iterator[tuple[str, bytes]]:
    tarball = _npm_tarball(name, version)
    digest = base64.b64encode(hashlib.sha512(tarball).digest()).decode()
    if digest != sha512:
        raise CommandError(f"The npm registry's {name} {version} has SHA-512 {digest}, not {sha512}.")
    with tarfile.open(fileobj=io.BytesIO(tarball)) as archive:
        for member in archive:
            if file := archive.extractfile(member):
                yield member.name.removeprefix("package/"), file.read()


def _npm_tarball(name: str, version: str) -> bytes:
    file_name = f"{PurePosixPath(name).name}-{version}.tgz"
    # npm knows the user's registry, proxy and certificates, but the command must also work without Node.
    if npm := shutil.which("npm"):
        with tempfile.TemporaryDirectory() as scratch:
            run_tool([npm, "pack", f"{name}@{version}", "--pack-destination", scratch])
            return next(Path(scratch).iterdir()).read_bytes()
    settings = {key.lower(): value for key, value in os.environ.items()}
    registry = settings.get("npm_config_registry") or "https://registry.npmjs.org"
    with urllib.request.urlopen(f"{registry.rstrip('/')}/{name}/-/{file_name}", timeout=60) as response:
        return bytes(response.read())


def _fetch_wheel(requirement: str, target: Path, platform: str = _PYODIDE_PLATFORM) -> None:
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
    wanted = ["--platform", platform, "--python-version", PYODIDE_PYTHON]
    run_tool([*download, *wanted, "--dest", str(target), requirement])


def _fetch_markupsafe(requirement: str, target: Path) -> None:
    """MarkupSafe has no wheel for Pyodide, but any of its wheels works once its optional C module is gone."""
    _fetch_wheel(requirement, target, platform="manylinux2014_x86_64")
    [native] = target.iterdir()
    with zipfile.ZipFile(native) as archive:
        members = {name: archive.read(name) for name in archive.namelist() if "_speedups" not in name}
    native.unlink()
    name, version = requirement.split("==")
    file_name, data = pure_wheel(name, version, members)
    (target / file_name).write_bytes(data)


def run_tool(command: list[str]) -> None:
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        raise CommandError(f"`{' '.join(command)}` failed:\n{result.stderr.strip()}")
