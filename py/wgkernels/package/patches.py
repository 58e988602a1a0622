"""Built-in operators that are written as their differences from another: a JSON merge patch of its manifest.

Three rules go beyond RFC 7386, since a manifest's order matters and its variants are a list:

- A new key goes just before the patch's next key that is not new, or else last.
- An object with `"$replace": true` takes the old one's place whole.
- An object patches a list as if each element were a member, named by its `id`, its `name` or else its position.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from wgkernels.errors import PackageError
from wgkernels.package.document import parse_json
from wgkernels.package.reader import MANIFEST
from wgkernels.resources import KERNELS

PATCH = "patch.json"
_BASE = "$extends"
_REPLACE = "$replace"


def is_patch(folder: Path) -> bool:
    return folder.resolve().parent == KERNELS and (folder / PATCH).is_file()


def lineage(folder: Path) -> list[Path]:
    """The folders that make up an operator, from the one with a manifest to its own. Later templates hide earlier."""
    if not is_patch(folder):
        return [folder]
    return [*lineage(KERNELS / _read(folder, PATCH)[_BASE]), folder]


def patched_manifest(folder: Path) -> str:
    """The text of the ordinary manifest that the patches make."""
    root, *descendants = lineage(folder)
    manifest = _read(root, MANIFEST)
    for descendant in descendants:
        manifest = merge(manifest, _read(descendant, PATCH))
    del manifest[_BASE]
    domain, _, name = folder.name.rpartition(".")
    return json.dumps(manifest | {"domain": domain, "name": name})


def merge(base: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    if patch.get(_REPLACE):
        return {key: value for key, value in patch.items() if key != _REPLACE}
    if isinstance(base, list):
        members = {_label(element, position): element for position, element in enumerate(base)}
        return list(merge(members, patch).values())
    base = base if isinstance(base, dict) else {}
    order, new_keys = list(base), list[str]()
    for key, value in patch.items():
        if key in base:
            order[order.index(key) : order.index(key)] = new_keys
            new_keys = []
        elif value is None:
            raise PackageError(f"{PATCH} removes {key!r}, which the manifest does not have.")
        else:
            new_keys.append(key)
    merged = base | {key: merge(base.get(key), value) for key, value in patch.items()}
    return {key: merged[key] for key in order + new_keys if merged[key] is not None or key not in patch}


def _label(element: Any, position: int) -> str:
    names = element if isinstance(element, dict) else {}
    return str(names.get("id", names.get("name", position)))


def _read(folder: Path, file: str) -> dict[str, Any]:
    return parse_json(file, (folder / file).read_text(encoding="utf-8")).mapping()
