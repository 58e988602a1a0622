"""The building blocks of the built-in operators. Each is a typed value that turns into a part of a manifest."""

from kernels.compose.contract import (
    ANYTHING,
    FLOATS,
    INTEGERS,
    NUMBERS,
    SIGNED,
    Argument,
    Attribute,
    Port,
    flag,
    integer,
    integers,
    real,
    reals,
    text,
    texts,
)
from kernels.compose.expressions import (
    Check,
    Condition,
    Derive,
    Expression,
    Rule,
    first_match,
    has_shape,
    merged,
    quoted,
)
from kernels.compose.forms import Form, forms
from kernels.compose.operator import Operator
from kernels.compose.passes import (
    Binding,
    Dispatch,
    Field,
    Pass,
    Repeat,
    Requires,
    Scratch,
    Step,
    Storage,
    Uniform,
    Variant,
    f32,
    fault_log,
    grid,
    i32,
    only_if,
    read,
    threads,
    u32,
    workgroups,
    write,
)

__all__ = [
    "ANYTHING", "FLOATS", "INTEGERS", "NUMBERS", "SIGNED", "Argument", "Attribute", "Binding", "Check", "Condition",
    "Derive", "Dispatch", "Expression", "Field", "Form", "Operator", "Pass", "Port", "Repeat", "Requires", "Rule",
    "Scratch", "Step", "Storage", "Uniform", "Variant", "f32", "fault_log", "first_match", "flag", "forms", "grid",
    "has_shape", "i32", "integer", "integers", "merged", "only_if", "quoted", "read", "real", "reals", "text", "texts",
    "threads", "u32", "workgroups", "write",
]  # fmt: skip
