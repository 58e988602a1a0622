import math

import pytest

from tests.bench.goals import Goal
from tests.bench.overheads import figure
from tests.bench.report import overhead_value


@pytest.mark.parametrize(
    ("goal", "value", "reached", "met"),
    [
        (Goal("copy", 0.8), 0.8, "80% of copy", True),
        (Goal("copy", 0.8), 0.8004, "80% of copy", True),
        (Goal("copy", 0.8), 0.72, "72% of copy", False),
        (Goal("copy", 0.8), 0.7958, "79.6% of copy", False),
        (Goal("copy", 0.8), 0.7997, "79.97% of copy", False),
        (Goal("ort", 1.5), 1.499, "1.499x ORT", False),
    ],
)
def test_a_miss_never_reads_like_its_goal(goal, value, reached, met):
    verdict = goal.judge({goal.score: value})
    assert (verdict["reached"], verdict["met"]) == (reached, met)


def test_the_narrowest_miss_is_judged():
    assert Goal("copy", 0.8).judge({"copy": math.nextafter(0.8, 0)})["met"] is False


@pytest.mark.parametrize(("value", "shown"), [(1000.4, "1000.4 ms"), (999.7, "1000 ms"), (1058.2, "1058 ms")])
def test_a_missed_overhead_never_reads_like_its_goal(value, shown):
    assert overhead_value(figure("First result", value, "ms", most=1000)) == shown
