"""The usual elementwise operator: each input is an operand, and they are broadcast together as in NumPy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce

from kernels.compose import FLOATS, Attribute, Check, Field, Operator, Port, f32, real
from kernels.elementwise.formulas import Chosen, Formula, has_dtype
from kernels.elementwise.kernel import TUNABLES, Kernel
from kernels.elementwise.operands import MAX_AXES, broadcast, whole


def elementwise(
    op_id: str,
    description: str,
    formula: Formula,
    *,
    int64: Formula | None = None,
    inputs: Sequence[str] | Mapping[str, str] = ("X",),
    output: str = "Y",
    types: Sequence[str] | Mapping[str, Sequence[str]] = FLOATS,
    result: str = "T",
    shaped_like: str | None = None,
    parameters: Mapping[str, float] | None = None,
    attributes: Mapping[str, Attribute] | None = None,
    fields: Sequence[Field] = (),
    checks: Sequence[Check] = (),
) -> Operator:
    """
    formula: WGSL for one element, in which the inputs are `a`, `b` and so on.
    int64: The formula where T is int64, if it differs. An int64 is a `vec2u`, on which `+` would lose the carry.
    inputs: The ports' names. Each has the type T, unless a mapping gives it another variable or a dtype.
    types: The dtypes that T stands for, or those of each variable.
    result: The output's type.
    shaped_like: The input whose shape the output has. Then `checks` must see that the others can be broadcast to it.
    parameters: Float attributes with their defaults. The formula reads `alpha` as `params.alpha`.
    attributes: Any others, by which a `Chosen` formula or a field may go.
    fields: Further fields of `params`.
    """
    ports = inputs if isinstance(inputs, Mapping) else dict.fromkeys(inputs, "T")
    value = next(name for name, dtype in ports.items() if dtype == "T")
    parameters = parameters or {}
    kernel = Kernel(
        Chosen({has_dtype(value, "int64"): int64}, otherwise=formula) if int64 else formula,
        operands=[broadcast(name) if len(ports) > 1 else whole(name) for name in ports],
        output=output,
        value=value,
        fields=[*f32(**{name: f"attrs.{name}" for name in parameters}), *fields],
    )
    stretches_any = len(ports) > 1 and not shaped_like
    return Operator(
        op_id,
        description=description,
        inputs={name: Port(dtype) for name, dtype in ports.items()},
        outputs={output: Port(result, shape=broadcast_shape(*([shaped_like] if shaped_like else ports)))},
        types=types if isinstance(types, Mapping) else {"T": types},
        attributes={**{name: real(default) for name, default in parameters.items()}, **(attributes or {})},
        tunables=TUNABLES,
        checks=[within_max_axes(output), *checks] if stretches_any else checks,
        variants=[kernel.variant()],
        onnx=kernel.for_fusion() if all(field.type == "f32" for field in fields) else {},
    )


def broadcast_shape(*ports: str) -> str:
    return reduce(lambda left, right: f"broadcastShape({left}, {right})", (f"shapes.{port}" for port in ports))


def within_max_axes(port: str) -> Check:
    return Check(f"ranks.{port} <= {MAX_AXES}", f"the inputs may have at most {MAX_AXES} axes, but have `ranks.{port}`")


def has_one_element(port: str) -> Check:
    return Check(f"not present.{port} or numel(shapes.{port}) == 1", f"`{port}` must have one element")


def same_shape(port: str, other: str) -> Check:
    return Check(f"sameShape(shapes.{port}, shapes.{other})", f"`{port}` must have the shape of `{other}`")
