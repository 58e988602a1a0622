"""A trace, wherever its guards hold, gives what the plain code would."""

import math
import operator
import random

import pytest

from wgkernels import tracing
from wgkernels.jinja import Expression, JinjaError
from wgkernels.tracing import Specializations, Trace

OPERATIONS = [
    *(operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod),
    *(tracing.minimum, tracing.maximum, tracing.ceil_div),
    lambda a, b: math.ceil(a / b),
    lambda a, b: math.floor(a * 0.3 + b),
    lambda a, b: abs(a - b),
    lambda a, b: a * b // b,
    lambda a, b: a if a < b else -b,
    lambda a, b: a + 1 if a >= b * 0.5 else b,
    lambda a, b: b * 2 if a == b else a,
    lambda a, b: a or b,
    lambda a, b: int(a % 3) + b,
]


def served(specializations, numbers, compute):
    """What `compute` gives, from an earlier trace if one serves, and whether one did."""
    for _, (result,) in specializations.matches(numbers):
        return result, True
    trace = Trace()
    return specializations.add(None, trace, (compute([trace.input(number) for number in numbers]),))[0], False


@pytest.mark.parametrize("seed", range(60))
def test_random_arithmetic_and_branches(seed):
    rng = random.Random(seed)
    steps = [(rng.choice(OPERATIONS), rng.randrange(7 + at), rng.randrange(7 + at)) for at in range(8)]

    def compute(inputs):
        values = [*inputs, 0, 1, 4, -3]
        try:
            for operation, a, b in steps:
                values.append(operation(values[a], values[b]))
        except ZeroDivisionError:
            return "undefined"
        return tuple(values)

    specializations = Specializations(1000)
    for _ in range(150):
        numbers = tuple(rng.randint(-4, 9) for _ in range(3))
        assert served(specializations, numbers, compute)[0] == compute(numbers)


@pytest.mark.parametrize(
    "text, most_traces",
    [
        ("[ceilDiv(a, 4) * b, min(a, b, 7), max(a - b, 0), (a - b) | abs]", 1),
        ("[a % 4, a // 3, (a - b) // 2, ceil(a / 3), floor(b / 2), (a / 2) | int]", 2),
        ("[pow2ceil(a), log2ceil(b), pow2ceil(x * 3)]", 1),
        ("[a / 4, (a - b) % 3, x * a, x // 1]", 24),
        ("1 if a < b else 2 if a == b else 3", 3),
        ("broadcastShape([a, 1], [1, b]) + [numel([a, b, 2]) // 2]", 1),
        ("broadcastShape([a], [b])", 6),
        ("[a ~ '', (a / b) ~ '', [4, 5][a % 2], x is integer, pow(2, a)]", 400),
    ],
)
def test_expressions_are_traced_with_few_guards(text, most_traces):
    def compute(inputs):
        try:
            result = Expression(text).evaluate(dict(zip("abx", inputs, strict=True)))
        except JinjaError:
            return "refused"
        return tuple(result) if isinstance(result, list) else result

    rng, specializations = random.Random(0), Specializations(1000)
    for _ in range(400):
        numbers = (rng.randint(0, 12), rng.randint(0, 12), rng.choice([0.25, 1.5, -2.75]))
        assert served(specializations, numbers, compute)[0] == compute(numbers)
    assert len(specializations) <= most_traces


def test_a_reshape_and_its_reverse_give_the_same_number():
    trace = Trace()
    batch, tokens = trace.input(2), trace.input(9)
    assert batch * tokens * 384 // (tokens * 32 * batch) == 12
    assert tokens * 384 * batch // (batch * 384) is tokens


@pytest.mark.parametrize("special", [math.nan, math.inf, -math.inf, 2**63 - 1])
def test_a_special_number_serves_only_itself(special):
    specializations = Specializations(8)
    for number in (special, 1.5, special, 2.5):
        assert repr(served(specializations, (number,), lambda inputs: inputs[0] + 1)[0]) == repr(number + 1)
