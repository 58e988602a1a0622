"""The helper functions of expressions and templates."""

import itertools
import math
import re

import numpy as np
import pytest

from wgkernels.jinja import FUNCTION_NAMES, UNDEFINED, Expression, JinjaError

SCOPE = {"s": [2, 3, 5], "u": UNDEFINED, "o": {"k": None}, "device": {"features": frozenset()}}

RESULTS = [
    ("[ceil(2.1), ceil(-2.1), floor(2.9), floor(-2.1), ceil(1 / 0)]", [3, -2, 2, -3, math.inf]),
    ("[pow(2, 10), pow(2, -1), pow(10, 400), pow(-10, 401), pow(0, -1)]", [1024, 0.5, math.inf, -math.inf, math.inf]),
    ("[min(3, 1.5, 2), max(3, 1.5, 2), min(4), max(1, 1 / 0)]", [1.5, 3, 4, math.inf]),
    ("[min(1, u), max(0 / 0, 1), ceil(u), floor(0 / 0), pow(-8, 0.5), pow(1, u), ceilDiv(0, 0)]", [math.nan] * 7),
    ("[ceilDiv(7, 2), ceilDiv(8, 2), ceilDiv(-7, 2), ceilDiv(0, 3), ceilDiv(1, 0)]", [4, 4, -3, 0, math.inf]),
    ("[log2ceil(-4), log2ceil(1), log2ceil(2), log2ceil(1024), log2ceil(1025)]", [0, 0, 1, 10, 11]),
    ("[pow2ceil(0), pow2ceil(1), pow2ceil(3), pow2ceil(64)]", [1, 1, 4, 64]),
    ("[numel(s), numel([]), numel([4, 0]), numel(fill(65536, 4))]", [30, 1, 0, 2**64]),
    ("[dim(s, 0), dim(s, -1), dim(s, 4), dim([7], 1), dim(s, 2 / 2), dim([], 0)]", [2, 5, 3, 7, 3, None]),
    ("[outer(s, 2), inner(s, 0), rows(s, 1), rows(s, -1), outer(s, 3), rows([], 0)]", [6, 15, 10, 6, 1, 1]),
    (
        "[prefix(s, 2), prefix(s, -1), prefix(s, 9), suffix(s, 2), suffix(s, -1)]",
        [[2, 3], [], [2, 3, 5], [5], [2, 3, 5]],
    ),
    (
        "[fill(1, 3), fill([0], 2), fill(1, 0), reversedAxes(3), reversedAxes(0)]",
        [[1, 1, 1], [[0], [0]], [], [2, 1, 0], []],
    ),
    ("[moveAxis(s, 0, 2), moveAxis(s, -1, 0), moveAxis(s, 0, -2)]", [[3, 5, 2], [5, 2, 3], [3, 2, 5]]),
    ("[permuteShape(s, [2, 0, 1]), permuteShape(s, [-1, 1, 0])]", [[5, 2, 3], [5, 3, 2]]),
    ("[broadcastShape(s, [3, 1]), matmulShape(s, [5]), broadcastable(s, [3, 1])]", [[2, 3, 5], [2, 3], False]),
    ("[sameShape(s, [2, 3, 5]), sameShape(s, [2, 3]), sameShape([], []), sameShape(u, u)]", [True, False, True, False]),
    ("[hasAxis([0, -1], 2, 3), hasAxis([2], -1, 3), hasAxis([0], 1, 3), hasAxis(u, 0, 3)]", [True, True, False, False]),
    ("[axisValue([7, 8], [0, -1], 2, 3, 1), axisValue([7], [0, 2], 2, 3, 1), axisValue(u, u, 0, 3, 1)]", [8, 1, 1]),
    ("[isUniqueIntList([-1, 2], -3, 3), isUniqueIntList([], 0, 0)]", [True, True]),
    ("[isUniqueIntList([-1, 2], -3, 3, 3), isUniqueIntList([3], 0, 3), isUniqueIntList([1, 1], 0, 3)]", [False] * 3),
    ("[isUniqueIntList(u, 0, 3), isUniqueIntList([0.5], 0, 3), isUniqueIntList([1], u, 3)]", [False] * 3),
    ('[has(o, "k"), has(o, "items"), has(u, "k"), has(none, "k")]', [True, False, False, False]),
    ('[pick([[0, "a"], [[], "b"], [2, "c"], [true, "d"]], "e"), pick([[false, 1]], 2)]', ["c", 2]),
    ('[dtypeBytes("uint8"), dtypeBytes("f16"), dtypeBytes("int64"), dtypeBytes("vec2<u32>")]', [4, 2, 8, 8]),
    ('[onnxDtypeCode("float32"), onnxDtypeCode("bool"), onnxDtypeCode("float16")]', [1, 9, 10]),
    ('[f16Ok("f32"), f16Ok(u), f16Ok("f16"), f16Ok("float16")]', [True, True, False, False]),
    ("[floor(8 / 2)|string, pick([], 8 / 2)|string, (8 / 2)|string]", ["4", "4", "4.0"]),
]


@pytest.mark.parametrize("text, want", RESULTS)
def test_result(text, want):
    assert repr(Expression(text).evaluate(SCOPE)) == repr(want)  # By repr, so that 4.0 is not 4, and NaN is NaN.


def test_every_function_is_in_the_table():
    assert {name for text, _ in RESULTS for name in re.findall(r"(\w+)\(", text)} == FUNCTION_NAMES


@pytest.mark.parametrize(
    "text, message",
    [
        ("dim(u, 0)", "dim: expected a list, not undefined"),
        ("dim(s, 0.5)", "dim: expected an integer, not 0.5"),
        ("dim(s)", "dim cannot take the arguments [[2, 3, 5]]"),
        ("min(s)", "min: expected a number, not [2, 3, 5]"),
        ("numel([u])", "numel: expected a list of numbers"),
        ("moveAxis(s, 3, 0)", "axis 3 is out of range for rank 3"),
        ("permuteShape(s, [0, 0, 1])", "not a permutation"),
        ("permuteShape(s, [0, 1])", "not a permutation"),
        ("pick([[true, 1], [u > 0, 2]], 3)", "cannot compute undefined > 0"),
        ('dtypeBytes("float64")', '"float64" is not one of float32'),
        ('onnxDtypeCode("f32")', '"f32" is not one of float32'),
    ],
)
def test_error_names_the_cause(text, message):
    with pytest.raises(JinjaError, match=re.escape(message)):
        Expression(text).evaluate(SCOPE)


def result_or_none(compute, *arguments):
    try:
        return compute(*arguments)
    except (JinjaError, ValueError):
        return None


@pytest.mark.parametrize(
    "text, reference",
    [
        ("broadcastShape(a, b)", lambda a, b: list(np.broadcast_shapes(a, b))),
        ("matmulShape(a, b)", lambda a, b: list(np.matmul(np.zeros(a), np.zeros(b)).shape)),
        ("broadcastable(a, b) or none", lambda a, b: np.broadcast_to(np.zeros(a), b) is not None),
    ],
)
def test_shapes_agree_with_numpy(text, reference):
    expression = Expression(text)
    shapes = [list(shape) for rank in range(4) for shape in itertools.product([0, 1, 2], repeat=rank)]
    for a, b in itertools.product(shapes, shapes):
        assert result_or_none(expression.evaluate, {"a": a, "b": b}) == result_or_none(reference, a, b), (a, b)
