"""Holds a shader to the workgroup size that its dispatch counts on. A smaller one would leave results unwritten."""

from __future__ import annotations

import math
import re
from functools import lru_cache

from wgkernels.errors import PackageError
from wgkernels.package.formula import Formula
from wgkernels.plan.scope import Scope
from wgkernels.plan.shader import COMMENT
from wgkernels.tracing import pinned

_OF_MAIN = re.compile(r"@workgroup_size\s*\(([^@{]*)\)\s*(?:@[^{]*?)?\bfn\s+main\b")
_LITERAL = re.compile(r"(\d{1,10})[iu]?")
_OVERRIDE = re.compile(r"\boverride\s+(\w+)([^;]*)")
_WORD = re.compile(r"\w+")


def require_workgroup_size(wgsl: str, size: Formula, scope: Scope) -> str:
    """Gives the shader, with an assertion added if only its compiler can tell."""
    declared, wanted = _declared_size(wgsl), pinned(size.evaluate(scope))
    if isinstance(declared, str):
        return f"{wgsl}\n{declared} == {wanted}; // The dispatch's workgroupSize.\n"
    if declared not in (None, wanted):
        raise PackageError(f"{size.node.where} is {wanted}, but the shader's @workgroup_size has {declared} threads.")
    return wgsl


@lru_cache(maxsize=256)
def _declared_size(wgsl: str) -> int | str | None:
    """The number of threads, or else an assertion about it that lacks only the comparison. None if it has no size."""
    code = COMMENT.sub(" ", wgsl)
    if not (attribute := _OF_MAIN.search(code)):
        return None
    sizes = [_value_of(size.strip(), code) for size in re.split(r",(?![^(]*\))", attribute[1]) if size.strip()]
    if all(literals := [_LITERAL.fullmatch(size) for size in sizes]):
        return math.prod(int(literal[1]) for literal in literals if literal)
    return _without_overrides("const_assert " + " * ".join(f"u32({size})" for size in sizes), code)


def _without_overrides(statement: str, code: str) -> str:
    """An assertion cannot read an override. No pipeline sets one, so a constant of its default stands for each."""
    unread = dict(_OVERRIDE.findall(code))
    twins = {name: f"default_of_{name}" for name in unread}
    lines = [statement]
    for line in lines:
        lines += [f"const {name} {unread.pop(name)};" for name in _WORD.findall(line) if name in unread]
    return _WORD.sub(lambda word: twins.get(word[0], word[0]), "\n".join(reversed(lines)))


def _value_of(size: str, code: str) -> str:
    """Looks a constant's name up."""
    found = size.isidentifier() and re.findall(rf"\b(?:const|override)\s+{size}\b[^=;]*=\s*([^;]*?)\s*;", code)
    return str(found[0]) if found and len(found) == 1 else size
