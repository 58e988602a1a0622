"""Keeps the few files of the peers that a run needs in the cache, so that it needs no node_modules."""

import json
import shutil
from pathlib import Path

from wgkernels.cli import cache
from wgkernels.cli.errors import CommandError

CHECKOUT = Path(__file__).parents[2]
ORT_BUILD = "jspi"  # Its fastest.

# By each peer's short name: its npm package, and the files wanted from it.
PEERS = {
    "ort": ("onnxruntime-web", [f"dist/ort.{ORT_BUILD}.bundle.min.mjs", f"dist/*-threaded.{ORT_BUILD}.wasm"]),
    "jax": ("@jax-js/jax", ["dist/*.js"]),
    "wllama": ("@wllama/wllama", ["esm/index.min.js", "esm/wasm/wllama.wasm"]),
}
FOR_KERNELS = ("ort", "jax")


def pinned_version(peer):
    return json.loads((CHECKOUT / "package.json").read_text())["devDependencies"][PEERS[peer][0]]


def version_and_build(peer):
    return pinned_version(peer) + (f"-{ORT_BUILD}" if peer == "ort" else "")


def folder(peer):
    """The peer's folder in the cache, filled from node_modules if it is not there."""
    package, patterns = PEERS[peer]
    version = pinned_version(peer)
    target = cache.folder() / "peers" / f"{peer}-{version_and_build(peer)}"
    if target.is_dir():
        return target
    installed = CHECKOUT / "node_modules" / package
    if not installed.is_dir() or json.loads((installed / "package.json").read_text())["version"] != version:
        raise CommandError(f"Neither {target} nor node_modules has {package} {version}. Run `npm install`.")
    draft = target.with_name(f".partial-{target.name}")
    draft.mkdir(parents=True, exist_ok=True)
    for pattern in patterns:
        for file in installed.glob(pattern):
            shutil.copy(file, draft)
    return draft.rename(target)
