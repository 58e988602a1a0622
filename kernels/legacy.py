"""Emits the operators that are still a row of `_families/*/ops.json` or a `patch.json`. It goes when they have."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SOURCES = Path(__file__).parent
_PLACEHOLDER = re.compile(r"\{([A-Za-z_][A-Za-z0-9_]*)\}")


def legacy_files(ported: set[str]) -> Iterator[tuple[str, str]]:
    for op_id, manifest, homes in (*_members(ported), *_patched(ported)):
        yield f"{op_id}/manifest.json", json.dumps(manifest)
        for home in homes:
            for file in home.glob("*.wgsl*"):
                yield f"{op_id}/{file.name}", file.read_text(encoding="utf-8")


def _read(file: Path) -> Any:
    return json.loads(file.read_bytes(), object_hook=lambda o: {k: v for k, v in o.items() if k != "$comment"})


def _identity(op_id: str) -> dict[str, str]:
    domain, _, name = op_id.rpartition(".")
    return {"domain": domain, "name": name}


def _members(ported: set[str]) -> Iterator[tuple[str, Any, list[Path]]]:
    for table in SOURCES.glob("_families/*/ops.json"):
        rows, pattern = _read(table), _read(table.parent / "manifest.json")
        for op_id in rows:
            if not op_id.startswith("$") and op_id not in ported:
                row = _identity(op_id) | _inherited(rows, op_id)
                yield op_id, _identity(op_id) | _fill(pattern, row), [table.parent]


def _inherited(rows: dict[str, Any], name: str) -> Any:
    row = rows[name]
    return (_inherited(rows, row["$extends"]) if "$extends" in row else rows.get("$defaults", {})) | row


def _fill(value: Any, row: dict[str, Any]) -> Any:
    if isinstance(value, str):
        if _PLACEHOLDER.fullmatch(value):
            return _fill(row[value[1:-1]], row) if value[1:-1] in row else value
        return _PLACEHOLDER.sub(lambda found: _text(_fill(found[0], row)), value)
    if isinstance(value, list):
        elements: list[Any] = []
        for element in value:
            filled = _fill(element, row)
            splices = isinstance(element, str) and (filled is None or isinstance(filled, list))
            elements += (filled or []) if splices else [filled]
        return elements
    if isinstance(value, dict):
        members = ((_text(_fill(key, row)), _fill(member, row), member) for key, member in value.items())
        return {key: filled for key, filled, member in members if filled is not None or member is None}
    return value


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _patched(ported: set[str]) -> Iterator[tuple[str, Any, list[Path]]]:
    for patch in SOURCES.glob("*/patch.json"):
        if patch.parent.name not in ported:
            homes = [patch.parent]
            while (homes[0] / "patch.json").exists():
                homes.insert(0, SOURCES / _read(homes[0] / "patch.json")["$extends"])
            manifest = _read(homes[0] / "manifest.json")
            for home in homes[1:]:
                manifest = _merge(manifest, _read(home / "patch.json"))
            del manifest["$extends"]
            yield patch.parent.name, manifest | _identity(patch.parent.name), homes


def _merge(base: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    if patch.get("$replace"):
        return {key: value for key, value in patch.items() if key != "$replace"}
    if isinstance(base, list):
        members = {_label(element, position): element for position, element in enumerate(base)}
        return list(_merge(members, patch).values())
    base = base if isinstance(base, dict) else {}
    order, new_keys = list(base), list[str]()
    for key in patch:
        if key in base:
            order[order.index(key) : order.index(key)] = new_keys
            new_keys = []
        else:
            new_keys.append(key)
    merged = base | {key: _merge(base.get(key), value) for key, value in patch.items()}
    return {key: merged[key] for key in order + new_keys if merged[key] is not None or key not in patch}


def _label(element: Any, position: int) -> str:
    names = element if isinstance(element, dict) else {}
    return str(names.get("id", names.get("name", position)))
