import numpy as np
import pytest

import wgkernels as wk
from tests.support.arrays import f64, normal

pytestmark = pytest.mark.slow_to_compile

OP = "com.microsoft.FusedGemm"

both_dtypes = pytest.mark.parametrize("dtype", [np.float32, np.float16])

ACTIVATIONS = [
    ({"activation": "Relu"}, lambda x: np.maximum(x, 0)),
    ({"activation": "LeakyRelu"}, lambda x: np.where(x < 0, 0.01 * x, x)),
    ({"activation": "LeakyRelu", "activation_alpha": 1.5}, lambda x: np.where(x < 0, 1.5 * x, x)),
    ({"activation": "LeakyRelu", "activation_alpha": 0}, lambda x: np.maximum(x, 0)),
    ({"activation": "Sigmoid"}, lambda x: np.exp(-np.logaddexp(0, -x))),
    ({"activation": "Tanh"}, np.tanh),
    ({"activation": "HardSigmoid"}, lambda x: np.clip(0.2 * x + 0.5, 0, 1)),
    ({"activation": "HardSigmoid", "activation_alpha": 2, "activation_beta": 0}, lambda x: np.clip(2 * x, 0, 1)),
]


def check_product(gpu, m, k, n, dtype, trans="", bias_shape=None, alpha=1, beta=1):
    a, b = normal(m, k, dtype=dtype), normal(k, n, dtype=dtype)
    inputs = {"A": a.T if "A" in trans else a, "B": b.T if "B" in trans else b}
    want = alpha * f64(a) @ f64(b)
    if bias_shape is not None:
        inputs["C"] = normal(*bias_shape, dtype=dtype)
        want += beta * f64(inputs["C"])
    attrs = {"transA": int("A" in trans), "transB": int("B" in trans), "alpha": alpha, "beta": beta}
    return gpu.check_every_variant(OP, inputs, attrs=attrs, want=want)


@both_dtypes
@pytest.mark.parametrize("trans", ["", "A", "B", "AB"])
@pytest.mark.parametrize("m, k, n, bias_shape", [(72, 96, 136, (136,)), (33, 65, 31, None), (3, 70, 9, (3, 9))])
def test_every_transposition(gpu, m, k, n, bias_shape, trans, dtype):
    check_product(gpu, m, k, n, dtype, trans, bias_shape)


@both_dtypes
@pytest.mark.parametrize(
    "m, k, n, trans",
    [
        (1, 1, 1, ""),
        (1, 64, 7, "B"),
        (1, 1000, 36, "A"),
        (16, 40, 260, "B"),
        (130, 3, 1, "AB"),
        (20, 4101, 12, ""),
        (2, 1032, 4104, ""),
        (3, 24, 41700, "B"),
        (5, 520, 1930, "B"),
        (3, 60, 16800, ""),
        (300, 3, 3, ""),
        (37, 2056, 1, ""),
    ],
)
def test_thin_and_deep_shapes(gpu, m, k, n, trans, dtype):
    check_product(gpu, m, k, n, dtype, trans)


@both_dtypes
@pytest.mark.parametrize("n", [12, 7])
def test_every_kind_of_bias(gpu, n, dtype):
    for shape in [(), (1,), (1, 1), (n,), (1, n), (5, 1), (5, n)]:
        check_product(gpu, 5, 8, n, dtype, bias_shape=shape, alpha=-0.5, beta=3)


@both_dtypes
def test_a_split_k_is_finished_once(gpu, dtype):
    check_product(gpu, 2, 9000, 6, dtype, bias_shape=(6,), alpha=0.25, beta=50)


@pytest.mark.parametrize("attrs, function", ACTIVATIONS)
def test_activations_hold_over_the_whole_range(gpu, attrs, function):
    magnitudes = np.float32([0, 1e-20, 1e-4, 0.12, 0.13, 0.7, 3, 20, 100, 1000, 1e30, np.nan])
    b = np.concatenate([magnitudes, -magnitudes])[None]
    with np.errstate(invalid="ignore"):
        want = function(f64(b))
    gpu.check_every_variant(OP, {"A": np.float32([[1]]), "B": b}, attrs=attrs, want=want, rtol=1e-5, atol=1e-37)


def test_float16_is_summed_in_float32(gpu):
    a, b = np.full((24, 4096), 100, np.float16), np.full((4096, 8), 1, np.float16)
    gpu.check_every_variant(OP, {"A": a, "B": b}, attrs={"alpha": 1 / 4096}, want=np.full((24, 8), 100), rtol=0, atol=0)


@both_dtypes
@pytest.mark.parametrize("trans", [0, 1])
def test_a_nan_spoils_only_its_own_row_and_column(gpu, trans, dtype):
    a, b = normal(9, 21, dtype=dtype), normal(21, 11, dtype=dtype)
    a[4, 0] = a[8, 20] = b[20, 10] = b[0, 3] = np.nan
    inputs = {"A": a.T, "B": b.T} if trans else {"A": a, "B": b}
    gpu.check_every_variant(OP, inputs, attrs={"transA": trans, "transB": trans}, want=f64(a) @ f64(b))


def test_a_zero_beta_leaves_the_bias_unread(gpu):
    a, b = normal(5, 8), normal(8, 12)
    inputs = {"A": a, "B": b, "C": np.full(12, np.nan, np.float32)}
    gpu.check_every_variant(OP, inputs, attrs={"beta": 0}, want=f64(a) @ f64(b))


@both_dtypes
@pytest.mark.parametrize("m, k, n", [(0, 8, 8), (8, 8, 0), (2, 0, 2), (40, 0, 8), (0, 0, 0)])
def test_a_dimension_may_be_zero(gpu, m, k, n, dtype):
    check_product(gpu, m, k, n, dtype, bias_shape=(n,))


async def test_one_tensor_may_be_both_operands_but_not_the_output(device):
    gemm, array = await wk.get_kernel(OP, device=device), normal(8, 8)
    square = device.tensor(array)
    np.testing.assert_allclose(await gemm(square, square).numpy(), f64(array) @ f64(array), atol=1e-5)
    with pytest.raises(wk.CallError, match="Y shares its buffer with the input A"):
        gemm.run({"A": square, "B": array}, outputs={"Y": square})


def check_blocks(gpu, variant, dtype, m, k, n, cores, **tunables):
    """Fewer cores make a small product choose what a large one would."""
    a, b = normal(m, k, dtype=dtype), normal(k, n, dtype=dtype)
    got = gpu.run(OP, {"A": a, "B": b}, variant=variant, tunables={"CORES": cores, "FEW_SHADERS": 0} | tunables)["Y"]
    precision = 10 * np.finfo(np.float32).eps if dtype == np.float32 else np.finfo(np.float16).eps
    np.testing.assert_allclose(got, f64(a) @ f64(b), rtol=precision, atol=1e-4)


@pytest.mark.parametrize(
    "m, k, n, cores",
    [
        (7, 72, 136, 1),
        (130, 72, 8, 1),
        (250, 40, 380, 1),
        (250, 104, 36, 1),
        (60, 104, 36, 1),
        (30, 72, 36, 1),
        (7, 136, 136, 8),
        (7, 136, 8, 4),
        (7, 1300, 136, 1),
        (130, 40, 24, 1),
        (70, 3, 136, 1),
        (70, 5, 136, 1),
    ],
    ids=["flat", "slim", "large", "medium", "half", "small", "deep", "deepest", "streamed", "narrow", "k3", "k5"],
)
def test_every_size_of_block(gpu, m, k, n, cores):
    check_blocks(gpu, "notrans", np.float32, m, k, n, cores)


@pytest.mark.parametrize(
    "m, k, n, cores",
    [
        (7, 2056, 136, 1),
        (130, 104, 8, 1),
        (130, 104, 264, 1),
        (70, 104, 136, 2),
        (70, 104, 28, 1),
        (30, 104, 264, 1),
        (70, 2056, 136, 8),
        (30, 104, 28, 1),
        (30, 104, 36, 8),
        (14, 2056, 56, 1),
    ],
)
def test_every_size_of_block_on_matrices(gpu, m, k, n, cores):
    gpu.require("chromium-experimental-subgroup-matrix")
    check_blocks(gpu, "notrans_sgmat", np.float16, m, k, n, cores)


def test_a_deep_and_wide_b_is_cut_into_slices_of_wide_blocks(gpu):
    check_blocks(gpu, "gemv_plain", gpu.narrowest_float, 3, 3080, 136, 2)


@pytest.mark.parametrize("rows_past, columns_past", [(1, 1), (16, -5), (0, 9)])
def test_an_edge_past_whole_blocks(gpu, rows_past, columns_past):
    gpu.require("chromium-experimental-subgroup-matrix")
    quick_to_compile = {"TILE_M": 16, "TILE_N": 16, "BLOCK_M": 32, "BLOCK_N": 32}
    check_blocks(gpu, "notrans_sgmat", np.float16, 128 + rows_past, 104, 256 + columns_past, 1, **quick_to_compile)


def test_more_blocks_than_one_dispatch_axis_holds(gpu):
    a, b = normal(65540, 4), normal(4, 4)
    tunables = {"BLOCK_M": 16, "BLOCK_N": 32, "BLOCK_K": 4, "K_TEAMS": 1, "TILE_M": 4, "TILE_N": 4}
    got = gpu.run(OP, {"A": np.tile(a, (16, 1)), "B": b}, tunables=tunables)["Y"]
    np.testing.assert_allclose(got, np.tile(f64(a) @ f64(b), (16, 1)), atol=1e-5)
