"""Reads what a manifest promises its callers: ports, attributes, arguments and tunables."""

from __future__ import annotations

from collections.abc import Mapping

from wgkernels.dtypes import DTYPES
from wgkernels.jinja import Value, normalize
from wgkernels.package.document import Node
from wgkernels.package.formula import Formula
from wgkernels.package.model import Argument, Attribute, Port

MAX_PORTS = 256

_PORT_KEYS = ("dtype", "optional", "shape", "storage", "narrowing", "layout", "rank", "onnx")

ITEM_KINDS: Mapping[str | None, str | None] = {"ints": "int", "floats": "float", "strings": "string", "list": None}
"""For each kind of list, the kind of its items."""

NON_FINITE = ("Infinity", "-Infinity", "NaN")
"""How JSON files write these numbers."""

# Each type that `onnx.attributeTypes` may declare, with the kind of a default that agrees with it.
_DECLARED_KINDS = {
    **dict.fromkeys(("int", "float", "flag"), "number"),
    **dict.fromkeys(("ints", "floats", "strings"), "list"),
    "string": "string",
}
_ONNX_LISTS = frozenset(
    {"axes", "perm", "starts", "ends", "pads", "strides", "dilations", "kernel_shape"}
    | {"output_padding", "output_shape", "activations", "activation_params"}
)

Constraints = Mapping[str, tuple[str, ...]]


def read_type_constraints(manifest: Node) -> Constraints:
    constraints = {}
    for variable, dtypes in manifest.get("typeConstraints", {}).members():
        constraints[variable] = tuple(dtype.choice(DTYPES) for dtype in dtypes.elements())
        if not constraints[variable]:
            raise dtypes.fault("it allows no dtype.")
    return constraints


def read_ports(ports: Node, constraints: Constraints, *, are_inputs: bool) -> dict[str, Port]:
    if isinstance(ports.value, list):
        raise ports.fault("ports in a list belong to manifest spec 1.0. Only 2.0 and 2.1 are supported.")
    if len(ports.mapping()) > MAX_PORTS:
        raise ports.fault(f"there are more ports than the limit of {MAX_PORTS}.")
    return {name: _read_port(name, port.only(_PORT_KEYS), constraints, are_inputs) for name, port in ports.members()}


def _read_port(name: str, port: Node, constraints: Constraints, is_input: bool) -> Port:
    dtype = port["dtype"].choice([*constraints, *DTYPES]) if "dtype" in port else None
    allowed = constraints.get(dtype, (dtype,)) if dtype else ()

    storage = port["storage"].choice(("int32", "uint32")) if "storage" in port else None
    if storage and allowed != ("int64",):
        raise port["storage"].fault("only a port that takes just int64 can be stored in 32 bits.")
    narrowing = port["narrowing"].choice(("checked", "saturating")) if storage and is_input else None
    if "narrowing" in port and not storage:
        raise port["narrowing"].fault("it needs 'storage'.")

    packed = "layout" in port and port["layout"].choice(("packed",)) == "packed"
    if packed and not (is_input and allowed == ("uint8",)):
        raise port["layout"].fault("only an input that takes just uint8 can be packed.")

    shape = Formula(port["shape"]) if "shape" in port and not is_input else None
    return Port(name, dtype, port.get("optional", False).flag(), shape, storage, narrowing, packed)


def read_attributes(manifest: Node) -> dict[str, Attribute]:
    declared = manifest.get("attributes", {})
    constraints = manifest.get("attributeConstraints", {}).only(declared.mapping())
    types = _attribute_types(manifest)
    attributes = {}
    for name, attribute in declared.members():
        constraint = constraints.get(name, {}).only(("required", "values"))
        default, choices = normalize(attribute.only(("default",)).get("default").value), _choices(constraint, "values")
        kind = _attribute_kind(name, types.get(name), default, choices)
        attributes[name] = Attribute(default, constraint.get("required", False).flag(), choices, kind)
    return attributes


def _attribute_types(manifest: Node) -> Mapping[str, Value]:
    """The format leaves `onnx` free, so what is not understood there is no fault."""
    onnx = manifest.get("onnx").value
    types = onnx.get("attributeTypes") if isinstance(onnx, dict) else None
    return types if isinstance(types, dict) else {}


def _attribute_kind(name: str, declared: Value, default: Value, choices: list[Value] | None) -> str | None:
    inferred = None if default in NON_FINITE else kind_of(default)
    if isinstance(declared, str) and declared in _DECLARED_KINDS and inferred in (None, _DECLARED_KINDS[declared]):
        return declared
    if default is None and choices:
        kinds = set(map(kind_of, choices))
        return kinds.pop() if len(kinds) == 1 else None
    return "list" if default is None and name in _ONNX_LISTS else inferred


def kind_of(value: Value) -> str | None:
    return {bool: "bool", int: "number", float: "number", str: "string", list: "list", dict: "object"}.get(type(value))


def read_args(manifest: Node) -> dict[str, Argument]:
    return {
        name: Argument(
            kind=arg.only(("kind", "required", "oneOf", "onnx"))["kind"].choice(
                ("u32", "i32", "f32", "bool", "string")
            ),
            required=arg.get("required", True).flag(),
            choices=_choices(arg, "oneOf"),
        )
        for name, arg in manifest.get("args", {}).members()
    }


def read_tunables(owner: Node) -> dict[str, Value]:
    """A manifest writes `{"default": 4}`. A variant may write that, or just the value."""
    tunables = {}
    for name, tunable in owner.get("tunables", {}).members():
        value = tunable.only(("default",))["default"] if isinstance(tunable.value, dict) else tunable
        if not isinstance(value.value, bool | int | float | str):
            raise value.fault("a tunable is a number, a string, true or false.")
        tunables[name] = normalize(value.value)
    return tunables


def _choices(owner: Node, key: str) -> list[Value] | None:
    return [normalize(choice.value) for choice in owner[key].elements()] if key in owner else None
