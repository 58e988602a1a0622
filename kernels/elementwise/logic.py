"""Tests, comparisons, choices and operations on bits."""

from functools import partial

from kernels.compose import ANYTHING, INTEGERS, NUMBERS, flag, text, u32
from kernels.elementwise.broadcasting import elementwise
from kernels.elementwise.formulas import Chosen

_binary = partial(elementwise, inputs=("A", "B"), output="C")
_comparison = partial(_binary, types=NUMBERS, result="bool")

LOGIC = [
    elementwise("ai.onnx.IsNaN", "Whether X is NaN.", "is_nan(a)", result="bool"),
    elementwise(
        "ai.onnx.IsInf",
        "Whether X is an infinity of a sign that is asked for.",
        "is_infinite(a) && select(params.positive, params.negative, has_minus(a)) != 0",
        result="bool",
        attributes={"detect_negative": flag(True), "detect_positive": flag(True)},
        fields=u32(negative="attrs.detect_negative", positive="attrs.detect_positive"),
    ),
    _comparison("ai.onnx.Equal", "A == B. With a NaN, it is false.", "equal(a, b)", types=ANYTHING),
    _comparison("ai.onnx.Less", "A < B. With a NaN, it is false.", "less(a, b)"),
    _comparison("ai.onnx.Greater", "A > B. With a NaN, it is false.", "less(b, a)"),
    _comparison("ai.onnx.LessOrEqual", "A <= B. With a NaN, it is false.", "less(a, b) || equal(a, b)"),
    _comparison("ai.onnx.GreaterOrEqual", "A >= B. With a NaN, it is false.", "less(b, a) || equal(a, b)"),
    elementwise(
        "ai.onnx.Where",
        "X where the condition holds, and elsewhere Y.",
        "select(c, b, a)",
        inputs={"condition": "bool", "X": "T", "Y": "T"},
        output="output",
        types=ANYTHING,
    ),
    elementwise("ai.onnx.Not", "Whether X is false.", "!a", types=["bool"]),
    _binary("ai.onnx.And", "Whether both are true.", "a & b", types=["bool"]),
    _binary("ai.onnx.Or", "Whether either is true.", "a | b", types=["bool"]),
    _binary("ai.onnx.Xor", "Whether just one is true.", "a != b", types=["bool"]),
    elementwise("ai.onnx.BitwiseNot", "Flips each bit.", "~a", types=INTEGERS),
    _binary("ai.onnx.BitwiseAnd", "The bits that both have.", "a & b", types=INTEGERS),
    _binary("ai.onnx.BitwiseOr", "The bits that either has.", "a | b", types=INTEGERS),
    _binary("ai.onnx.BitwiseXor", "The bits that just one has.", "a ^ b", types=INTEGERS),
    elementwise(
        "ai.onnx.BitShift",
        "Shifts X by Y bits, keeping the sign when going right. A negative or too large Y shifts every bit out.",
        Chosen({"attrs.direction == 'LEFT'": "shift_left(a, b)"}, otherwise="shift_right(a, b)"),
        inputs=["X", "Y"],
        output="Z",
        types=INTEGERS,
        attributes={"direction": text(required=True, values=["LEFT", "RIGHT"])},
    ),
]
