"""Both RotaryEmbedding operators against NumPy in float64. The contrib one is held to onnxruntime too."""

import numpy as np
import pytest

from tests.browser.one_node import both_runtimes
from tests.support.arrays import normal
from tests.support.attention import by_head, by_token, caches, rotate

STANDARD = "ai.onnx.RotaryEmbedding"
CONTRIB = "com.microsoft.RotaryEmbedding"

full_device = pytest.mark.parametrize("gpu", ["full"], indirect=True)


def scattered_positions(batch, tokens):
    return np.arange(batch * tokens).reshape(batch, tokens) * 7 % 90


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize("size, pairs, dtype", [(32, 16, np.float16), (20, 4, np.float32), (11, 3, np.float32)])
def test_by_position(gpu, size, pairs, dtype, interleaved):
    x, angles, positions = normal(2, 3, 50, size, dtype=dtype), caches(90, pairs, dtype), scattered_positions(2, 50)
    want = rotate(x, *angles.values(), positions, interleaved)
    attrs = {"interleaved": interleaved, "rotary_embedding_dim": 2 * pairs}
    gpu.check_every_variant(STANDARD, {"X": x, **angles, "position_ids": positions}, want=want, attrs=attrs)


@full_device
def test_by_token_on_enough_data_for_several_units_a_thread(gpu):
    x, angles, positions = normal(3, 1001, 35 * 10), caches(90, 5), scattered_positions(3, 1001)
    want = by_token(rotate(by_head(x, 35), *angles.values(), positions))
    inputs = {"X": x} | {name: cache[positions] for name, cache in angles.items()}
    gpu.check_every_variant(STANDARD, inputs, want=want, attrs={"num_heads": 35})


@full_device
@pytest.mark.parametrize("from_start", [False, True])
def test_the_contrib_operator_in_a_model_agrees_with_onnxruntime(gpu, from_start):
    x, angles = normal(2, 50, 48), caches(90, 8)
    positions = np.arange(31, 81)[None] if from_start else scattered_positions(2, 50)
    inputs = {"input": x, "position_ids": np.array([31]) if from_start else positions, **angles}
    want = by_token(rotate(by_head(x, 3), *angles.values(), positions))
    gpu.check_every_variant(CONTRIB, inputs, want=want)
    for (got,) in both_runtimes(gpu, CONTRIB, inputs, {}, ["output"]):
        np.testing.assert_allclose(got, want, atol=1e-6)
