"""Builds the names that a manifest's expressions can see."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress

from wgkernels.dtypes import DTYPES
from wgkernels.errors import CallError
from wgkernels.jinja import Value
from wgkernels.package import Package
from wgkernels.package.formula import Formula, FormulaError
from wgkernels.package.model import Derives, Port
from wgkernels.plan.budget import spend_on_copy
from wgkernels.plan.device_info import DISPATCH_FOLD_WIDTH, DeviceInfo, scope_value
from wgkernels.plan.spec import Spec
from wgkernels.wording import listing

Scope = dict[str, Value]


def ports_of(package: Package) -> Mapping[str, Port]:
    return {**package.outputs, **package.inputs}


def bind_type_variables(package: Package, specs: Mapping[str, Spec]) -> dict[str, Port]:
    """Checks each tensor's dtype against its port, and gives the port that settles each type variable."""
    ports = ports_of(package)
    settled_by: dict[str, Port] = {}
    for name, spec in specs.items():
        port = ports[name]
        allowed = package.allowed_dtypes(port) or DTYPES
        if spec.dtype not in allowed:
            cure = "Pass its float32 pairs, from .view(np.float32)" if spec.dtype == "complex64" else "Convert it first"
            raise CallError(f"{package.op_id}: {name} is {spec.dtype}, but must be {listing(allowed, 'or')}. {cure}.")
        if port.dtype and port.dtype in package.type_constraints:
            first = settled_by.setdefault(port.dtype, port).name
            if specs[first].dtype != spec.dtype:
                raise CallError(
                    f"{package.op_id}: {first} is {specs[first].dtype} and {name} is {spec.dtype}, "
                    "but they must have the same dtype."
                )
    return settled_by


def make_scope(package: Package, specs: Mapping[str, Spec], settings: Scope, info: DeviceInfo) -> Scope:
    """`settings` holds `attrs`, `args` and `tunables`."""
    ports = ports_of(package)
    stored = {name: ports[name].storage or spec.dtype for name, spec in specs.items()}
    settled_by = bind_type_variables(package, specs)
    return {
        **settings,
        "shapes": {name: list(spec.shape) for name, spec in specs.items()},
        "ranks": {name: len(spec.shape) for name, spec in specs.items()},
        "tensorDtypes": stored,
        "present": {name: name in specs for name in ports},
        "dtypes": {variable: DTYPES[stored[port.name]].wgsl for variable, port in settled_by.items()},
        "logicalDtypes": {variable: specs[port.name].dtype for variable, port in settled_by.items()},
        "derive": {},
        "repeat": {},
        "device": scope_value(info),
        "DISPATCH_FOLD_WIDTH": DISPATCH_FOLD_WIDTH,
    }


def with_derives(outer: Scope, derives: Derives) -> Scope:
    """A scope one level down from `outer`."""
    scope = _copy(outer)
    for name, formula in derives.items():
        _add_derive(scope, name, formula)
    return scope


def with_workable_derives(outer: Scope, derives: Derives, names: Iterable[str]) -> Scope:
    """As `with_derives`, for the derives named, skipping any that fail."""
    scope = _copy(outer)
    for name in names:
        with suppress(FormulaError):
            _add_derive(scope, name, derives[name])
    return scope


def derives_behind(package: Package, formulas: list[Formula]) -> list[str]:
    """The derives that the formulas depend on, in the manifest's order."""
    needed: set[str] = set()
    pending = list(formulas)
    while pending:
        names = pending.pop().names
        if "derive" in names:
            return list(package.derive)
        found = (package.derive.keys() & names) - needed
        needed |= found
        pending += [package.derive[name] for name in found]
    return [name for name in package.derive if name in needed]


def _copy(scope: Scope) -> Scope:
    spend_on_copy(len(scope) + len(scope["derive"]))
    return scope | {"derive": dict(scope["derive"])}


def _add_derive(scope: Scope, name: str, formula: Formula) -> None:
    scope[name] = scope["derive"][name] = formula.evaluate(scope)
