"""How many steps of generation are kept in flight."""

import pytest

from wgkernels.onnx.generation import pace


@pytest.mark.parametrize("seconds, most_in_flight, usual_submit", [(0.001, 12, 4), (0.05, 4, 1)])
def test_quick_steps_run_further_ahead_and_none_is_queued_in_vain(monkeypatch, seconds, most_in_flight, usual_submit):
    steps, count, in_flight, submits, depths = pace.Pace(), 60, 1, [], []
    monkeypatch.setattr(pace.time, "perf_counter", lambda: len(depths) * seconds)
    for remaining in range(count, 0, -1):
        submits.append(steps.steps_to_queue(in_flight, remaining))
        depths.append(in_flight + submits[-1])
        steps.note_token()
        in_flight = depths[-1] - 1
    assert (submits[0], sum(submits), min(depths), max(depths)) == (0, count - 1, 1, most_in_flight)
    assert set(submits[20:40]) - {0} == {usual_submit}
