"""MatMulNBits, against the product with weights that NumPy has unpacked."""

import numpy as np
import pytest

import wgkernels as wk
from tests.support.arrays import f64, normal
from tests.support.onnx_graphs import make_model, signature

OP = "com.microsoft.MatMulNBits"

full_device = pytest.mark.parametrize("gpu", ["full"], indirect=True)


def pack(levels, bits):
    """Along the last axis, lowest bits first."""
    fields = np.unpackbits(levels[..., None].astype(np.uint8), axis=-1, count=bits, bitorder="little")
    return np.packbits(fields.reshape(*levels.shape[:-1], -1), axis=-1, bitorder="little")


def problem(a_shape, n, bits, block_size, zeros, biased, dtype, reordered=False, a=None):
    random, k = np.random.default_rng(0), a_shape[-1]
    blocks = -(-k // block_size)
    levels = random.integers(0, 2**bits, (n, blocks, block_size))
    inputs = {"A": normal(*a_shape, dtype=dtype), "B": pack(levels, bits), "scales": normal(n, blocks, dtype=dtype)}
    if a is not None:
        inputs["A"] = a
    zero_points = np.full((n, blocks), 2 ** (bits - 1))
    if zeros == "packed":
        zero_points = random.integers(0, 2**bits, (n, blocks))
        inputs["zero_points"] = pack(zero_points, bits)
    elif zeros == "float":
        zero_points = inputs["zero_points"] = (zero_points + normal(n, blocks)).astype(dtype)
    block_of = np.arange(k, dtype=np.int32) // block_size
    if reordered:
        block_of = inputs["g_idx"] = random.permutation(block_of)
    weights = (levels.reshape(n, -1)[:, :k] - f64(zero_points)[:, block_of]) * f64(inputs["scales"])[:, block_of]
    want = f64(inputs["A"]) @ weights.T
    if biased:
        inputs["bias"] = normal(n, dtype=dtype)
        want += inputs["bias"]
    return inputs, {"K": k, "N": n, "bits": bits, "block_size": block_size}, want


PROBLEMS = [
    ((1, 2, 192), 72, 4, 32, None, False, np.float16),
    ((3, 81), 35, 4, 16, "packed", True, np.float16),
    ((1, 80), 70, 2, 16, None, True, np.float16),
    ((2, 320), 40, 4, 64, "float", False, np.float32),
    ((70, 44), 40, 8, 16, "packed", False, np.float16),
    ((2200,), 136, 8, 128, "float", False, np.float32),
]


@full_device
@pytest.mark.parametrize("a_shape, n, bits, block_size, zeros, biased, dtype", PROBLEMS)
def test_it_matches_numpy(gpu, a_shape, n, bits, block_size, zeros, biased, dtype):
    inputs, attrs, want = problem(a_shape, n, bits, block_size, zeros, biased, dtype)
    gpu.check_every_variant(OP, inputs, attrs=attrs, want=want)


@pytest.mark.parametrize("gpu", ["baseline"], indirect=True)
def test_every_port_fits_the_default_limits(gpu):
    inputs, attrs, want = problem((20, 64), 8, 4, 32, "packed", True, np.float32)
    gpu.check_every_variant(OP, inputs, attrs=attrs, want=want)


def levels_and_steps(shape):
    """Their product loses nothing when it is rounded to bytes, so every variant agrees on it."""
    levels = np.clip(np.rint(normal(*shape) * 40), -126, 126)
    levels[..., ::32] = -127
    steps = np.repeat(np.exp(normal(*shape[:-1], -(-shape[-1] // 32))), 32, axis=-1)
    return levels, steps[..., : shape[-1]]


@pytest.mark.parametrize("gpu", ["baseline"], indirect=True)
@pytest.mark.parametrize(
    "row",
    [
        ((70, 160), 72, 4, 32, None, False),
        ((2, 5, 236), 67, 4, 64, "packed", True),
        ((20, 64), 8, 4, 32, None, True),
        ((20, 64), 8, 4, 32, "packed", False),
    ],
)
def test_an_accuracy_level_of_4_rounds_each_32_values_of_a_to_bytes(gpu, row):
    levels, steps = levels_and_steps(row[0])
    inputs, attrs, want = problem(*row, np.float32, a=levels * steps)
    attrs["accuracy_level"] = 4
    variants = gpu.check_every_variant(OP, inputs, attrs=attrs, want=want)
    [dots] = [variant for variant in variants if "dots" in variant]
    inputs["A"] += 0.4 * steps * (levels > -127)
    inputs["A"].flat[40], want.reshape(-1, row[1])[0] = np.nan, np.nan
    got = gpu.run(OP, inputs, attrs=attrs, variant=dots)["Y"]
    np.testing.assert_allclose(got, want, atol=1e-5 * np.nanmax(np.abs(want)))


def check_blocks(gpu, variant, inputs, attrs, want, precision):
    """With one core, a small product chooses what a large one would."""
    got = gpu.run(OP, inputs, attrs=attrs, variant=variant, tunables={"CORES": 1, "FEW_SHADERS": 0})["Y"]
    np.testing.assert_allclose(got, want, atol=precision * np.abs(want).max())


@full_device
@pytest.mark.parametrize("m, k, n", [(250, 160, 36), (30, 1316, 27)], ids=["medium", "split"])
def test_every_size_of_block_by_dots(gpu, m, k, n):
    levels, steps = levels_and_steps((m, k))
    inputs, attrs, want = problem((m, k), n, 4, 64, "packed", True, np.float32, a=levels * steps)
    check_blocks(gpu, "dots_zeros_bias", inputs, attrs | {"accuracy_level": 4}, want, 1e-5)


@full_device
@pytest.mark.parametrize("m, k, n", [(30, 160, 28), (60, 1312, 28), (70, 160, 60)], ids=["medium", "tall", "large"])
def test_every_size_of_block_on_matrices(gpu, m, k, n):
    gpu.require("chromium-experimental-subgroup-matrix")
    check_blocks(gpu, "blocks_sgmat", *problem((m, k), n, 4, 32, None, False, np.float16), 1e-3)


REORDERED = [((5, 96), 12, 4, 32, zeros, zeros == "packed") for zeros in (None, "packed", "float")]


@pytest.mark.parametrize("gpu", ["baseline"], indirect=True)
@pytest.mark.parametrize("row", [*REORDERED, ((3, 41), 7, 8, 16, "packed", False), ((3, 41), 7, 8, 16, None, True)])
def test_g_idx_names_the_block_of_each_weight(gpu, row):
    inputs, attrs, want = problem(*row, np.float32, reordered=True)
    gpu.check_every_variant(OP, inputs, attrs=attrs | {"weight_prepacked": 0}, want=want)


@pytest.mark.parametrize(
    "row, reordered",
    [*((row[:-1], False) for row in PROBLEMS[:-1]), *((row, True) for row in REORDERED if "packed" not in row)],
)
def test_the_expected_values_are_onnxruntimes(row, reordered):
    """onnxruntime refuses the last problem: 8 bits with float zero points. With g_idx, it ignores packed ones."""
    onnxruntime = pytest.importorskip("onnxruntime")
    inputs, attrs, want = problem(*row, np.float32, reordered)
    ports = [name if name in inputs else '""' for name in ("A", "B", "scales", "zero_points", "g_idx", "bias")]
    node = f"y = {OP}<{', '.join(f'{name} = {value}' for name, value in attrs.items())}>({', '.join(ports)})"
    session = onnxruntime.InferenceSession(make_model(node, signature(inputs)).SerializeToString())
    np.testing.assert_allclose(session.run(None, inputs)[0], want, atol=1e-5 * np.abs(want).max())


@full_device
@pytest.mark.parametrize(
    "change, cause",
    [
        ({"K": 48}, "must be K, which is 48"),
        ({"block_size": 24}, "block_size"),
        ({"bits": 8}, r"must be \[4, 2, 32\]"),
        ({"scales": np.ones(3, np.float32)}, "scales"),
        ({"zero_points": np.ones(8, np.uint8)}, "zero_points"),
        ({"g_idx": np.zeros(63, np.int32)}, "must name a block for each of the 64"),
        ({"g_idx": np.full(64, 2, np.int32)}, "g_idx holds 2, but a column has 2 blocks"),
    ],
)
def test_what_does_not_fit_is_refused(gpu, change, cause):
    inputs, attrs, _ = problem((1, 64), 4, 4, 32, None, False, np.float32)
    (attrs if change.keys() <= attrs.keys() else inputs).update(change)
    with pytest.raises(wk.CallError, match=cause):
        gpu.run(OP, inputs, attrs=attrs)
