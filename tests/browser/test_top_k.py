"""ai.onnx.TopK against NumPy's stable sort."""

import numpy as np
import pytest

from tests.support.arrays import f64, normal
from wgkernels import CallError

pytestmark = pytest.mark.parametrize("gpu", ["baseline"], indirect=True)


def check(gpu, x, k, axis=-1, largest=1):
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)  # NaNs come last, and tie.
    indices = np.argsort(-ranks if largest else ranks, axis, kind="stable").take(np.arange(k), axis)
    want = {"Values": np.take_along_axis(x, indices, axis), "Indices": indices}
    attrs = {"K": k, "axis": axis, "largest": largest}
    gpu.check_every_variant("ai.onnx.TopK", {"X": x}, want=want, attrs=attrs, rtol=0, atol=0)


@pytest.mark.parametrize(
    "shape, k, axis",
    [
        ((500, 7), 2, -1),
        ((3, 100, 9), 100, 1),
        ((2, 2500), 1, 1),
        ((2, 9001), 300, 1),
        ((2, 9000), 4000, 1),
        ((3, 5), 0, 1),
    ],
)
def test_any_k_with_many_ties(gpu, shape, k, axis):
    check(gpu, np.round(normal(*shape) * 8), k, axis)


@pytest.mark.parametrize("largest", [0, 1])
def test_a_nan_is_largest_and_the_zeros_tie(gpu, largest):
    check(gpu, np.float32([0, np.nan, -np.inf, -0.0, np.inf, -np.nan, 0, -1]), 8, largest=largest)


def test_int64_uses_all_its_bits(gpu):
    check(gpu, (f64(normal(30, 50)) * 2**33).astype(np.int64), 4, largest=0)


def test_more_than_a_line_holds_is_refused(gpu):
    with pytest.raises(CallError, match="K must be from 0 to 3"):
        gpu.run("ai.onnx.TopK", {"X": normal(2, 3)}, attrs={"K": [4]})
