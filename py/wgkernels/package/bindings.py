"""Reads a pass's bindings, filling in all that the manifest leaves to defaults."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from wgkernels.jinja import normalize
from wgkernels.package.document import Node
from wgkernels.package.formula import Formula
from wgkernels.package.model import Field, Port, StorageBinding, UniformBinding
from wgkernels.wording import suggestion

MAX_BINDINGS = 64
MAX_FIELDS = 256

_BINDING_KEYS = ("name", "scratch", "arg", "buffer", "elementType", "length", "struct", "structName")
_FIELD_KEYS = ("name", "type", "value", "default", "required", "internal")


class Bindable(NamedTuple):
    """All that the passes of one variant may bind."""

    handles: Node
    inputs: Mapping[str, Port]
    outputs: Mapping[str, Port]
    intermediates: tuple[str, ...]
    known: dict[Hashable, StorageBinding | UniformBinding]
    """The bindings read so far, which variants share: by name, and for storage by the intermediates too."""


def check_handles(handles: Node) -> Node:
    for _, binding in handles.members():
        binding.only(_BINDING_KEYS)
    return handles


def read_bindings(items: Node, bindable: Bindable) -> tuple[StorageBinding | UniformBinding, ...]:
    if len(items.elements()) > MAX_BINDINGS:
        raise items.fault(f"there are more bindings than the limit of {MAX_BINDINGS}.")
    bindings = tuple(_read_item(item, bindable) for item in items.elements())
    _require_distinct(items, [binding.name for binding in bindings], "bindings")
    return bindings


def _read_item(item: Node, bindable: Bindable) -> StorageBinding | UniformBinding:
    if not isinstance(item.value, str):
        return _read_binding(item.only(_BINDING_KEYS), None, bindable)
    anywhere, here = item.value, (item.value, bindable.intermediates)
    binding = bindable.known.get(anywhere) or bindable.known.get(here)
    if binding is None:
        binding = _read_named(item, bindable)
        bindable.known[anywhere if isinstance(binding, UniformBinding) else here] = binding
    return binding


def _read_named(item: Node, bindable: Bindable) -> StorageBinding | UniformBinding:
    name = item.value
    if name in bindable.handles:
        return _read_binding(bindable.handles[name], name, bindable)
    if name in bindable.inputs or name in bindable.outputs:
        return _read_binding(item.replaced({"arg": name}), None, bindable)
    if name in bindable.intermediates:
        return _read_binding(item.replaced({"scratch": name}), None, bindable)
    known = [*bindable.handles.mapping(), *bindable.inputs, *bindable.outputs, *bindable.intermediates]
    raise item.fault(f"{name!r} is not a binding, a port or an intermediate. {suggestion(name, known)}")


def _read_binding(binding: Node, handle: str | None, bindable: Bindable) -> StorageBinding | UniformBinding:
    default_name = handle or binding.get("arg").value or binding.get("scratch").value
    name = (binding.get("name", default_name) if default_name else binding["name"]).identifier()
    if "struct" in binding:
        binding.get("buffer", "uniform").choice(("uniform",))
        return UniformBinding(name, binding.get("structName", "Params").identifier(), _read_fields(binding["struct"]))

    scratch = "scratch" in binding or ("arg" not in binding and name in bindable.intermediates)
    if scratch:
        target = binding.get("scratch", name).choice(bindable.intermediates)
    else:
        target = binding.get("arg", name).choice([*bindable.inputs, *bindable.outputs])
    may_write = scratch or target in bindable.outputs
    access = binding.get("buffer", "storage" if may_write else "read-only-storage")
    writable = access.choice(("storage", "read-only-storage")) == "storage"
    if writable and not may_write:
        raise access.fault(f"{target!r} is only an input. To update it in place, list it among the outputs too.")
    element_type = binding["elementType"].text() if "elementType" in binding else None
    return StorageBinding(name, target, scratch, writable, element_type, _read_length(binding), binding.where)


def _read_length(binding: Node) -> int | str | None:
    length = normalize(binding.get("length").value)
    if length is None or (type(length) is int and length > 0) or (isinstance(length, str) and length.startswith("$")):
        return length
    raise binding["length"].fault("expected a positive integer or '$name'.")


def _read_fields(struct: Node) -> tuple[Field, ...]:
    if not 0 < len(struct.elements()) <= MAX_FIELDS:
        raise struct.fault(f"a struct has 1 to {MAX_FIELDS} fields.")
    fields = tuple(_read_field(field.only(_FIELD_KEYS)) for field in struct.elements())
    _require_distinct(struct, [field.name for field in fields], "fields")
    return fields


def _read_field(field: Node) -> Field:
    may_be_absent = field.get("internal", False).flag() or not field.get("required", True).flag()
    return Field(
        name=field["name"].identifier(),
        type=field["type"].choice(("u32", "i32", "f32")),
        value=Formula(field["value"]) if "value" in field else None,
        default=normalize(field["default"].number()) if "default" in field else 0 if may_be_absent else None,
    )


def _require_distinct(owner: Node, names: list[str], noun: str) -> None:
    if len(set(names)) < len(names):
        raise owner.fault(f"two {noun} are named {max(names, key=names.count)!r}.")
