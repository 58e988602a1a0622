"""A kernel package once it is read: plain, frozen data."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from wgkernels.dtypes import plain_form
from wgkernels.jinja import Template, Value
from wgkernels.package.formula import Formula

Derives = Mapping[str, Formula]

TEMPLATE_SUFFIXES = (".wgsl", ".wgsl.jinja")
SHARED_FOLDER = "_shared"
"""Beside a package's sources, it holds the templates that several use."""

FAULT_LOG = "wgkernels_fault"
"""The id of the intermediate in which a shader reports bad data. To another runtime it is plain scratch."""

SCOPE_NAMES = frozenset(
    {"shapes", "ranks", "tensorDtypes", "present", "dtypes", "logicalDtypes"}
    | {"attrs", "args", "tunables", "derive", "repeat", "device", "DISPATCH_FOLD_WIDTH"}
)


class Port(NamedTuple):
    name: str
    dtype: str | None
    """A dtype, a type variable, or None where the manifest does not say."""
    optional: bool
    shape: Formula | None
    storage: str | None
    narrowing: str | None
    packed: bool

    def form(self, dtype: str) -> str:
        """How a tensor must be stored to be bound here."""
        return "uint8" if self.packed else self.storage or plain_form(dtype)


class Argument(NamedTuple):
    kind: str
    required: bool
    choices: list[Value] | None


class Attribute(NamedTuple):
    default: Value
    """None if it has no default."""
    required: bool
    choices: list[Value] | None
    kind: str | None
    """int, float, flag, string, ints, floats or strings, if the manifest declares that.

    Otherwise what can be inferred: number, bool, string, list or object. None takes anything.
    """


class Requirements(NamedTuple):
    features: tuple[str, ...]
    limits: Mapping[str, float]
    subgroup_min_size: float
    matrix_patterns: tuple[Mapping[str, Value], ...]


class Field(NamedTuple):
    name: str
    type: str
    value: Formula | None
    default: Value
    """What an absent argument stands for. None if it is required."""


class UniformBinding(NamedTuple):
    name: str
    struct_name: str
    fields: tuple[Field, ...]


class StorageBinding(NamedTuple):
    name: str
    target: str
    """A port's name or, with `scratch`, an intermediate's id."""
    scratch: bool
    writable: bool
    element_type: str | None
    length: int | str | None
    where: str


class Dispatch(NamedTuple):
    """Three axes as written, or a count of threads or workgroups to be folded into two."""

    axes: tuple[Formula, ...]
    total: Formula | None
    workgroup_size: Formula | None


class Pass(NamedTuple):
    name: str
    shader: str
    derive: Derives
    bindings: tuple[StorageBinding | UniformBinding, ...]
    dispatch: Dispatch
    view_aliases: tuple[tuple[str, str], ...]
    """Pairs of an input port and an output port."""
    submit_after: bool
    where: str


class Repeat(NamedTuple):
    times: Formula
    index_name: str | None
    steps: tuple[Pass | Repeat, ...]


class Intermediate(NamedTuple):
    dtype: str
    shape: Formula
    zeroed: bool
    faults: tuple[str, ...]
    """If it is the fault log, the message for each of the faults that a shader can report there."""


class Body(NamedTuple):
    """What a variant does, once it is chosen."""

    derive: Derives
    intermediates: Mapping[str, Intermediate]
    steps: tuple[Pass | Repeat, ...]
    passes: tuple[Pass, ...]
    """Each pass of `steps` once, in or out of repeat groups."""


class Variant(NamedTuple):
    id: str
    priority: float
    requires: Requirements
    when: tuple[Formula, ...]
    demote_when: tuple[Formula, ...]
    superseded_by: tuple[str, ...]
    tunables: Mapping[str, Value]
    shaders: frozenset[str]
    read_body: Callable[[], Body]

    @property
    def body(self) -> Body:
        """A built-in package's is read on first use, since most of its variants never run."""
        return self.read_body()


class Package(NamedTuple):
    op_id: str
    key: str
    """What caches know it by: a built-in package's op id, or else its digest."""
    digest: Callable[[], str]
    """Of the manifest and templates."""
    description: str
    inputs: Mapping[str, Port]
    outputs: Mapping[str, Port]
    args: Mapping[str, Argument]
    attributes: Mapping[str, Attribute]
    type_constraints: Mapping[str, tuple[str, ...]]
    tunables: Mapping[str, Value]
    derive: Derives
    when: tuple[Formula, ...]
    variants: tuple[Variant, ...]
    """In selection order."""
    templates: Mapping[str, Template]
    """By the path that passes name."""
    onnx: Any
    """The manifest's key of that name as it stands, since the format leaves it free."""
    is_builtin: bool = False
    """Its kernels are known to write all of their outputs, and to read nothing that they have not written."""

    def allowed_dtypes(self, port: Port) -> tuple[str, ...] | None:
        return None if port.dtype is None else self.type_constraints.get(port.dtype, (port.dtype,))
