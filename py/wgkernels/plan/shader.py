"""Renders a pass's template into WGSL."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping

from wgkernels.dtypes import DTYPES
from wgkernels.errors import CallError, PackageError
from wgkernels.jinja import UNDEFINED, JinjaError, RaisedError, Value, describe
from wgkernels.jinja.limits import spend
from wgkernels.lru import LruCache
from wgkernels.package import Package
from wgkernels.package.model import Pass, StorageBinding, UniformBinding
from wgkernels.plan.budget import spend_on_copy
from wgkernels.plan.scope import Scope
from wgkernels.plan.uniforms import struct_declaration
from wgkernels.tracing import Trace, Traced, pinned

MAX_CACHED_CHARACTERS = 8 << 20

COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_USES_F16 = re.compile(r"\bf16\b|(?<![\w.])(?:0[xX][\da-fA-F.]++[pP][+-]?\d++|\.?\d[\d.]*+(?:[eE][+-]?\d++)?)h\b")
_ENDS_A_HALF = re.compile(r"h(?<=[\d.]h)")  # Far quicker to look for.
_ENABLES_F16 = re.compile(r"^[ \t]*+enable\b[^;\n]*\bf16\b", re.MULTILINE)

# Most new shapes change only uniforms, so a render is known by the values that its template reads.
_rendered: LruCache[str] = LruCache(MAX_CACHED_CHARACTERS)


def template_scope(step: Pass, scope: Scope, forms: Mapping[str, str]) -> Scope:
    """`forms` gives what each storage binding holds, by the binding's name."""
    structs = dict.fromkeys(struct_declaration(b) for b in step.bindings if isinstance(b, UniformBinding))
    variables = [
        f"@group(0) @binding({index}) {_variable(binding, scope, forms)};"
        for index, binding in enumerate(step.bindings)
    ]
    declarations = "\n".join([*structs, *variables])
    spend_on_copy(len(declarations) + len(scope))
    return scope | {"env": {"wgsl": {"resourceDeclarations": declarations}, "device": scope["device"]}}


def render(package: Package, step: Pass, scope: Scope) -> str:
    """A render that never looks at the traced numbers in its scope serves for all values of them."""
    template = package.templates[step.shader]
    traces: set[Trace] = set()
    places: dict[int, int] = {}

    def stand_in(value: Value) -> object:
        if type(value) is not Traced:
            return {"": repr(value)}
        traces.add(value.trace)
        # Python takes a number to equal itself without asking it, as when it compares two lists.
        return {"": places.setdefault(id(value), len(places))}

    try:
        values = json.dumps([scope.get(name, UNDEFINED) for name in template.names], default=stand_in)
        spend_on_copy(len(values))
        key = (package.key, step.shader, values)
        wgsl = _rendered.get(key)
        if wgsl is None:
            uses = [trace.uses for trace in traces]
            wgsl = _enable_f16(template.render(scope))
            if uses == [trace.uses for trace in traces]:
                _rendered.put(key, wgsl, len(wgsl) + len(values))
    except RaisedError as error:
        raise CallError(f"{package.op_id}: {error}") from None
    except JinjaError as error:
        raise PackageError(f"{package.op_id}: {error}") from None
    return wgsl


def _enable_f16(wgsl: str) -> str:
    if _ENABLES_F16.match(wgsl) or ("f16" not in wgsl and not _ENDS_A_HALF.search(wgsl)):
        return wgsl
    spend(len(wgsl))  # These searches are slow.
    code = COMMENT.sub(" ", wgsl)
    return f"enable f16;\n{wgsl}" if _USES_F16.search(code) and not _ENABLES_F16.search(code) else wgsl


def _variable(binding: StorageBinding | UniformBinding, scope: Scope, forms: Mapping[str, str]) -> str:
    if isinstance(binding, UniformBinding):
        return f"var<uniform> {binding.name}: {binding.struct_name}"
    element = element_type(binding, scope) if binding.element_type else DTYPES[forms[binding.name]].wgsl
    if not isinstance(element, str):
        raise PackageError(f"{binding.where}: {binding.element_type} is {describe(element)}, not a WGSL type.")
    if binding.length is not None:
        length = pinned(_resolve(binding.length, scope))
        if type(length) is not int or length <= 0:
            raise PackageError(f"{binding.where}: {binding.length} is {describe(length)}, not a positive integer.")
        element += f", {length}u"
    return f"var<storage, {'read_write' if binding.writable else 'read'}> {binding.name}: array<{element}>"


def element_type(binding: StorageBinding, scope: Scope) -> Value:
    return binding.element_type and _resolve(binding.element_type, scope)


def _resolve(value: str | int, scope: Scope) -> Value:
    return scope.get(value[1:]) if isinstance(value, str) and value.startswith("$") else value
