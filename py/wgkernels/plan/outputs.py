"""Works out the shapes and dtypes of a call's outputs, before any variant is chosen."""

from __future__ import annotations

from collections.abc import Mapping

from wgkernels.dtypes import DTYPES
from wgkernels.errors import CallError
from wgkernels.package import Package
from wgkernels.package.formula import Formula, FormulaError
from wgkernels.package.model import Port
from wgkernels.plan.device_info import DeviceInfo
from wgkernels.plan.model import Request
from wgkernels.plan.reasons import Message, blame, broken_condition, refusal
from wgkernels.plan.scope import Scope, derives_behind, make_scope, ports_of, with_workable_derives
from wgkernels.plan.spec import Spec, as_shape
from wgkernels.tracing import pinned
from wgkernels.wording import listing

DTYPE_ATTRIBUTES = ("to", "dtype", "output_datatype", "output_dtype")
"""ONNX's attributes that hold the code of an output's dtype."""

_FEATURELESS = DeviceInfo()


def infer_outputs(package: Package, request: Request, settings: Scope) -> dict[str, Spec]:
    wanted = [
        port
        for name, port in package.outputs.items()
        if name in request.outputs or (name in request.inputs if name in package.inputs else not port.optional)
    ]
    known = {name: given for name, given in request.outputs.items() if isinstance(given, Spec)} | dict(request.inputs)
    shapeless = {name: Spec((), given) for name, given in request.outputs.items() if isinstance(given, str)}
    scope = make_scope(package, shapeless | known, settings, _FEATURELESS)
    for name in shapeless.keys() - known.keys():
        del scope["shapes"][name], scope["ranks"][name]
    dtypes = {port.name: _dtype(package, port, shapeless | known, scope, request.attrs) for port in wanted}
    shapes = {
        name: given.shape if isinstance(given, Spec) else given
        for name, given in (*request.outputs.items(), *request.inputs.items())
        if isinstance(given, tuple) and name in dtypes
    }
    scope["shapes"] |= {name: list(shape) for name, shape in shapes.items()}
    scope["ranks"] |= {name: len(shape) for name, shape in shapes.items()}
    scope["present"] |= dict.fromkeys(dtypes, True)

    on_gpu = [name for name in request.inputs if name in package.attributes]
    formulas = {port.name: port.shape for port in wanted if port.shape and not on_gpu}
    derived = with_workable_derives(scope, package.derive, derives_behind(package, list(formulas.values())))
    for port in wanted:
        given = shapes.get(port.name)
        if port.name not in formulas:
            if given is None:
                reason = broken_condition(package, _with_dtypes(package, scope, dtypes))
                if isinstance(reason, Message):  # Giving the shape would not help.
                    raise refusal(package, request.inputs, reason)
                raise _shape_needed(package, port, on_gpu)
            continue
        try:
            shapes[port.name] = as_shape(formulas[port.name].evaluate(derived), f"the shape of {port.name}")
        except (FormulaError, CallError) as error:
            fault = _first_fault(package, formulas, derived, error)
            raise blame(package, request.inputs, _with_dtypes(package, scope, dtypes), fault) from None
        if given not in (None, shapes[port.name]):
            raise CallError(f"{package.op_id}: {port.name} must have the shape {shapes[port.name]}, not {given}.")
    return {port.name: Spec(shapes[port.name], dtypes[port.name]) for port in wanted}


def _with_dtypes(package: Package, scope: Scope, dtypes: Mapping[str, str]) -> Scope:
    """Clauses may read the outputs' dtypes, which are known even where their shapes are not."""
    typed = make_scope(package, {name: Spec.trusted((), dtype) for name, dtype in dtypes.items()}, {}, _FEATURELESS)
    return scope | {key: typed[key] | scope[key] for key in ("tensorDtypes", "dtypes", "logicalDtypes")}


def _first_fault(package: Package, formulas: Mapping[str, Formula], scope: Scope, error: Exception) -> str:
    """A skipped derive shows up only as an unknown name, so its own error is the one to report."""
    try:
        for name in derives_behind(package, list(formulas.values())):
            package.derive[name].evaluate(scope)
    except FormulaError as cause:
        return str(cause)
    return str(error)


def _shape_needed(package: Package, port: Port, on_gpu: list[str]) -> CallError:
    cause = f"{listing(on_gpu)} is on the GPU, where it cannot decide a shape" if on_gpu else "the manifest has no rule"
    return CallError(f"{package.op_id}: give the shape of {port.name}, as outputs={{{port.name!r}: shape}}: {cause}.")


def _dtype(package: Package, port: Port, known: Mapping[str, Spec], scope: Scope, given: Mapping[str, object]) -> str:
    if port.dtype is None:
        return known[port.name].dtype if port.name in known else "float32"
    if port.dtype not in package.type_constraints:
        return port.dtype
    allowed = package.type_constraints[port.dtype]
    bound: str | None = scope["logicalDtypes"].get(port.dtype)
    attrs = scope["attrs"]
    naming = [name for name in DTYPE_ATTRIBUTES if name in attrs and (attrs[name] or name == "to")]
    follows_onnx = package.is_builtin or package.op_id.startswith("ai.onnx.")
    if naming and follows_onnx and (bound is None or given.get(naming[0]) is not None):
        by_code = {DTYPES[dtype].onnx_code: dtype for dtype in allowed}
        code = pinned(attrs[naming[0]])
        if not isinstance(code, int) or code not in by_code:
            choices = listing((f"{code} ({dtype})" for code, dtype in by_code.items()), "or")
            raise CallError(f"{package.op_id}: the attribute {naming[0]} must be {choices}, but is {code!r}.")
        if bound not in (None, by_code[code]):
            other = next(name for name in known if ports_of(package)[name].dtype == port.dtype)
            raise CallError(f"{package.op_id}: {naming[0]} is {code} ({by_code[code]}), but {other} is {bound}.")
        return by_code[code]
    from_inputs = [known[name].dtype for name in package.inputs if name in known and known[name].dtype in allowed]
    if dtype := bound or (allowed[0] if len(allowed) == 1 else next(iter(from_inputs), None)):
        return dtype
    raise CallError(f"{package.op_id}: nothing settles the dtype of {port.name}. Give a Tensor for it in outputs.")
