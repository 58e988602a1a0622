"""The parts of the `jobs` group that need no browser."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from tests.bench.jobs.measuring import largest_error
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
    right = {"size": 1, "values": [2]}
    assert largest_error([right, right], [right, right]) == 0
    assert not largest_error([right, last], [right, right]) < 0.1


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
