"""The longest sequences that the recurrent operators take."""

import pytest

from wgkernels import CallError
from wgkernels.package import load_builtin
from wgkernels.plan import Request, Spec, make_plan
from wgkernels.plan.profiles import PROFILES


def plan_lstm(steps, hidden):
    shapes = {"X": (steps, 1, 8), "W": (1, 4 * hidden, 8), "R": (1, 4 * hidden, hidden), "B": (1, 8 * hidden)}
    inputs = {name: Spec(shape, "float32") for name, shape in shapes.items()}
    return make_plan(load_builtin("LSTM"), Request(inputs), PROFILES["default"])


@pytest.mark.parametrize("steps, hidden, variant", [(524_288, 8, "resident"), (4096, 257, "stepwise")])
def test_the_longest_sequence_is_planned_and_a_longer_one_refused(steps, hidden, variant):
    assert plan_lstm(steps, hidden).variant == variant
    with pytest.raises(CallError, match=f"has {steps + 1} steps, but one call takes at most {steps}"):
        plan_lstm(steps + 1, hidden)
