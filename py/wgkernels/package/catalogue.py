"""Built-in operators that share one manifest pattern, and differ by a row in their family's table."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import Any

from wgkernels.package.document import parse_json
from wgkernels.package.families import fill_named
from wgkernels.package.reader import MANIFEST
from wgkernels.resources import KERNELS

FAMILIES = KERNELS / "_families"
TABLE = "ops.json"
_DEFAULTS = "$defaults"
_BASE = "$extends"


@cache
def member_folders() -> dict[str, Path]:
    """By op id, `_families/<family>/<op id>`: a path that stands for the member's sources, and need not exist."""
    tables = sorted(FAMILIES.glob(f"*/{TABLE}"))
    return {op_id: table.parent / op_id for table in tables for op_id in _rows(table) if not op_id.startswith("$")}


def is_member(folder: Path) -> bool:
    return folder.resolve().parent.parent == FAMILIES and member_folders().get(folder.name) == folder.resolve()


def member_manifest(folder: Path) -> str:
    """The text of the ordinary manifest that a family's pattern and this member's row make."""
    rows = _rows(folder.parent / TABLE)
    domain, _, name = folder.name.rpartition(".")
    identity = {"domain": domain, "name": name}
    row = parse_json(TABLE, json.dumps(identity | _inherited(rows, folder.name)))
    pattern = parse_json(MANIFEST, (folder.parent / MANIFEST).read_text(encoding="utf-8"))
    return json.dumps(identity | fill_named(pattern, row.mapping()).mapping())


def _inherited(rows: dict[str, Any], name: str) -> dict[str, Any]:
    """A row, over the row that it extends, or else over the defaults."""
    row: dict[str, Any] = rows[name]
    base: dict[str, Any] = _inherited(rows, row[_BASE]) if _BASE in row else rows.get(_DEFAULTS, {})
    return base | row


@cache
def _rows(table: Path) -> dict[str, Any]:
    rows: dict[str, Any] = json.loads(table.read_bytes())
    return rows
