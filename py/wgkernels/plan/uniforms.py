"""Lays out a uniform struct: its WGSL type and its bytes."""

from __future__ import annotations

import itertools
import math

from wgkernels.errors import CallError
from wgkernels.jinja import Value, describe
from wgkernels.jinja.limits import spend
from wgkernels.package.model import Field, UniformBinding
from wgkernels.plan.budget import STEPS_PER_FIELD
from wgkernels.plan.model import Uniform
from wgkernels.plan.scope import Scope
from wgkernels.plan.settings import FLOAT32_OVERFLOW, fits_word
from wgkernels.tracing import Number, example_of

_LETTERS = {"u32": "I", "i32": "i", "f32": "f"}


def struct_declaration(binding: UniformBinding) -> str:
    taken = {field.name for field in binding.fields}
    spare_names = (name for index in itertools.count() if (name := f"_pad{index}") not in taken)
    members = [f"{field.name}: {field.type}" for field in binding.fields]
    members += [f"{name}: u32" for name in itertools.islice(spare_names, -len(members) % 4)]
    return f"struct {binding.struct_name} {{ {', '.join(members)} }};"


def filled_uniform(binding: UniformBinding, scope: Scope, op_id: str) -> Uniform:
    spend(STEPS_PER_FIELD * len(binding.fields))
    words = [_word(field, _value(field, scope), f"{op_id}: {binding.name}.{field.name}") for field in binding.fields]
    return Uniform("".join(_LETTERS[field.type] for field in binding.fields), words)


def _value(field: Field, scope: Scope) -> Value:
    return field.value.evaluate(scope) if field.value else scope["args"].get(field.name, field.default)


def _word(field: Field, value: Value, what: str) -> Number:
    if value is None and field.value is None:
        raise CallError(f"{what} has no value. Pass the argument {field.name}.")
    if field.type == "f32":
        if type(example_of(value)) not in (int, float) or math.isnan(example_of(value)):
            raise CallError(f"{what} must be a number, but is {describe(value)}.")
        return value if -FLOAT32_OVERFLOW < value < FLOAT32_OVERFLOW else math.copysign(math.inf, value)
    if not fits_word(value, field.type):
        raise CallError(f"{what} must be a whole number within 32 bits ({field.type}), but is {describe(value)}.")
    return value
