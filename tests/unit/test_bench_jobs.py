"""The parts of the `jobs` group that need no browser."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from tests.bench.jobs.generation import Generation
from tests.bench.jobs.tasks import RunLoop
from tests.bench.jobs.timeline import Timeline
from tests.models import stripping


def timeline(times, python=(), compiling=()):
    marks = [{"at": at, "blocked": at, "shaders": 0, "dispatches": 2 * at, "submits": 0} for at in times]
    return Timeline(marks, compiling, python)


def test_time_in_which_python_and_compilers_overlap_counts_once():
    span = timeline(
        [0, 10, 20, 100, 200], python=[(-5, 30), (90, 120)], compiling=[[25, 60], [20, 50]]
    ).to_first_result()
    assert (span["ms"], span["split"]) == (100, {"Python": 40, "compiling": 30, "waiting": 30})


def test_the_median_run_leaves_out_the_first():
    span = timeline([0, 1, 2, 1000, 1009, 1010, 1014]).median_run()
    assert (span["ms"], span["counts"]["dispatches"]) == (4, 8)


@pytest.mark.parametrize(
    "last", [{"size": 1, "values": [np.nan]}, {"size": 1, "values": [3]}, {"size": 2, "values": [2]}]
)
def test_any_wrong_result_fails_a_job(last):
    right, largest_error = {"size": 1, "values": [2]}, RunLoop("", []).error
    assert largest_error([right, right], [right, right]) == 0
    assert not largest_error([right, last], [right, right]) < 0.1


def test_tokens_that_come_in_bursts_count_by_their_mean():
    calls = timeline([0, 1, 2, 500, 501, 502, 520, 520, 526])
    assert (calls.first_token(3)["ms"], calls.mean_token(3)["ms"]) == (18, 3)
    assert calls.mean_token(3)["counts"]["dispatches"] == 6


@pytest.mark.parametrize(
    "tokens, error",
    [([5, 7, 5, 7], 0), ([6, 1, 5, 7], 0.01), ([5, 7, 5, 8], 0.5), ([5, 7, 1, 7], np.inf), ([5, 7, 5], np.inf)],
)
def test_a_text_is_judged_up_to_where_it_leaves_the_reference(tokens, error):
    steps = [{"ids": [5, 6], "shortfalls": [0, 0.01]}, {"ids": [7, 8], "shortfalls": [0, 0.5]}]
    assert Generation("", [[1]], calls=2, count=2, cache_shape=()).error(tokens, [steps]) == error


@pytest.mark.parametrize("external", [False, True])
def test_seeded_weights_are_distributed_as_the_stripped_ones_were(tmp_path, external):
    random = np.random.default_rng(1)
    weights = {
        "f32": random.normal(5, 0.1, (300, 300)).astype(np.float32),
        "f16": random.normal(0, 3, (300, 300)).astype(np.float16),
        "u8": random.binomial(255, 0.5, (300, 300)).astype(np.uint8),
        "small": random.random(500, np.float32),
    }
    tensors = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    whole, stripped, filled = (tmp_path / name for name in ("whole.onnx", "stripped.onnx", "filled.onnx"))
    onnx.save(helper.make_model(helper.make_graph([], "g", [], [], tensors)), whole, save_as_external_data=external)
    stripping.strip(whole, stripped)
    stripping.fill(stripped, filled)

    assert stripped.stat().st_size < 5000
    assert (tmp_path / "filled.onnx.data").exists() == external
    drawn = {tensor.name: numpy_helper.to_array(tensor) for tensor in onnx.load(filled).graph.initializer}
    np.testing.assert_array_equal(drawn["small"], weights["small"])
    for name, old in weights.items():
        assert (drawn[name].shape, drawn[name].dtype) == (old.shape, old.dtype)
        new, old = np.float64(drawn[name]), np.float64(old)
        np.testing.assert_allclose([new.mean(), new.std()], [old.mean(), old.std()], rtol=0, atol=0.02 * old.std())
