"""Lays out a uniform struct: its WGSL type and its bytes."""

from __future__ import annotations

import itertools
import math
import struct

from wgkernels.errors import CallError
from wgkernels.jinja import Value, describe
from wgkernels.jinja.limits import spend
from wgkernels.package.model import Field, UniformBinding
from wgkernels.plan.budget import STEPS_PER_FIELD
from wgkernels.plan.scope import Scope
from wgkernels.plan.settings import INTEGER_RANGES


def struct_declaration(binding: UniformBinding) -> str:
    taken = {field.name for field in binding.fields}
    spare_names = (name for index in itertools.count() if (name := f"_pad{index}") not in taken)
    members = [f"{field.name}: {field.type}" for field in binding.fields]
    members += [f"{name}: u32" for name in itertools.islice(spare_names, -len(members) % 4)]
    return f"struct {binding.struct_name} {{ {', '.join(members)} }};"


def uniform_bytes(binding: UniformBinding, scope: Scope, op_id: str) -> bytes:
    spend(STEPS_PER_FIELD * len(binding.fields))
    words = [_word(field, _value(field, scope), f"{op_id}: {binding.name}.{field.name}") for field in binding.fields]
    return b"".join(words) + bytes(-len(words) % 4 * 4)


def _value(field: Field, scope: Scope) -> Value:
    return field.value.evaluate(scope) if field.value else scope["args"].get(field.name, field.default)


def _word(field: Field, value: Value, what: str) -> bytes:
    if value is None and field.value is None:
        raise CallError(f"{what} has no value. Pass the argument {field.name}.")
    if field.type == "f32":
        if type(value) not in (int, float) or math.isnan(value):
            raise CallError(f"{what} must be a number, but is {describe(value)}.")
        try:
            return struct.pack("<f", float(value))
        except OverflowError:
            return struct.pack("<f", math.copysign(math.inf, value))
    valid = INTEGER_RANGES[field.type]
    if type(value) is not int or value not in valid:
        raise CallError(f"{what} must be a whole number within 32 bits ({field.type}), but is {describe(value)}.")
    return value.to_bytes(4, "little", signed=field.type == "i32")
