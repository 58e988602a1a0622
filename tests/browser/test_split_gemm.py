import numpy as np
import pytest

from tests.support.arrays import f64, normal

OP = "wgkernels.SplitGemm"

pytestmark = pytest.mark.parametrize("gpu", ["full"], indirect=True)


def split_product(gpu, a, b):
    gpu.require("chromium-experimental-subgroup-matrix", "shader-f16")
    return gpu.run(OP, {"A": a, "B": b}, variant="blocks_sgmat")["Y"]


@pytest.mark.parametrize("m, k, n, transposed", [(13, 75, 35, False), (1, 40, 9, True), (35, 75, 13, True)])
def test_it_is_as_fused_gemm(gpu, m, k, n, transposed):
    a, b, c = normal(m, k), normal(k, n), normal(n)
    inputs = {"A": a.T, "B": b.T, "C": c} if transposed else {"A": a, "B": b}
    attrs = {"transA": int(transposed), "transB": int(transposed), "alpha": 2, "activation": "Relu"}
    want = np.maximum(2 * f64(a) @ f64(b) + f64(c) * transposed, 0)
    gpu.check_every_variant(OP, inputs, attrs=attrs, want=want, rtol=0, atol=5e-5)


def test_rows_and_columns_may_be_of_any_size(gpu):
    rows, columns = np.float32(2.0 ** np.arange(-60, 61, 10)), np.float32(2.0 ** np.arange(-51, 52, 3))
    a, b = normal(13, 75) * rows[:, None], normal(75, 35) * columns
    a[5] = 0
    error = (split_product(gpu, a, b) - f64(a) @ f64(b)) / np.outer(f64(rows), f64(columns))
    assert np.abs(error).max() < 2e-5


def test_the_largest_floats_may_meet_the_smallest(gpu):
    a, b = np.full((13, 75), 3e38, np.float32), np.full((75, 35), 2e-38, np.float32)
    np.testing.assert_allclose(split_product(gpu, a, b), f64(a) @ f64(b), rtol=2e-6)


def test_infinities_and_nans_reach_only_their_own_sums(gpu):
    a, b = normal(13, 75), normal(75, 35)
    a[1, 74], a[2, 0], b[3, 34] = np.inf, np.nan, -np.inf
    with np.errstate(invalid="ignore"):
        want = (f64(a)[:, :, None] * f64(b)).sum(axis=1)
    np.testing.assert_allclose(split_product(gpu, a, b), want, atol=2e-5)
