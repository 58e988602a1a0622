"""ai.onnx.DFT against numpy.fft in float64."""

import numpy as np
import pytest

import wgkernels as wk
from tests.support.arrays import f64, normal
from tests.support.onnx_cases import node_cases

OP = "ai.onnx.DFT"

# The package uses no optional feature but f16, so short lengths get the same shaders on both devices.
on_baseline = pytest.mark.parametrize("gpu", ["baseline"], indirect=True)
on_baseline_device = pytest.mark.parametrize("device", ["baseline"], indirect=True)

# By kind of transform: the input's last dimension, the attributes, and NumPy's function.
KINDS = {
    "fft": (2, {}, np.fft.fft),
    "ifft": (2, {"inverse": 1}, np.fft.ifft),
    "real fft": (1, {}, np.fft.fft),
    "real ifft": (1, {"inverse": 1}, np.fft.ifft),
    "rfft": (1, {"onesided": 1}, np.fft.rfft),
    "irfft": (2, {"inverse": 1, "onesided": 1}, np.fft.irfft),
}


def problem(kind, dims, axis, length, dtype=np.float32):
    """A random input, its attributes, and the right output."""
    components, attrs, transform = KINDS[kind]
    x = normal(*dims, components, dtype=dtype)
    signal = f64(x).view(np.complex128) if components == 2 else f64(x)
    want = np.ascontiguousarray(transform(signal, length, axis))
    return x, attrs, want.view(np.float64)


def relative_error(got, want):
    assert got.shape == want.shape
    return np.linalg.norm(f64(got) - want) / np.linalg.norm(want)


def check(gpu, kind, dims, axis, length=None, *, dtype=np.float32, bound=1e-6):
    """Holds the default variant to the bound on the L2 error, and each value of every variant to a like one."""
    x, attrs, want = problem(kind, dims, axis, length, dtype)
    inputs = {"input": x, "dft_length": length, "axis": axis}
    assert relative_error(gpu.run(OP, inputs, attrs=attrs)["output"], want) <= bound
    return gpu.check_every_variant(OP, inputs, attrs=attrs, want=want, rtol=0, atol=bound * np.abs(want).max())


@on_baseline
def test_onnx_node_cases(gpu):
    for case in node_cases("DFT"):
        inputs = dict(zip(("input", "dft_length", "axis"), case.inputs, strict=False))
        got = gpu.run(OP, inputs, attrs=case.attrs)["output"]
        assert relative_error(got, f64(case.outputs[0])) <= 1e-6, case.name


@pytest.mark.parametrize(
    "kind, dims, axis, length, variant",
    [
        ("fft", (3, 1024), 1, None, "axis_fft_shared"),
        ("ifft", (70, 64), 1, 64, "batch_axis1_fft_explicit_equal_length"),
        ("rfft", (19, 400), -2, None, "batch_axis1_tiled_real_nonpow2"),
        ("irfft", (5, 33), 1, None, "batch_runtime_axis1_fft"),
        ("real ifft", (33,), 0, None, "rank2_axis0"),
        ("real fft", (2, 20), 1, 34, "batch_axis1"),
        ("fft", (2, 3, 39), 2, 26, "rank4_axis2"),
        ("fft", (2, 60, 37), -3, None, "runtime_axis_shared_fft"),
        ("rfft", (3, 11, 2, 5), 1, 12, "general_axis_len"),
        ("irfft", (9, 4), 0, 9, "general_len"),
        ("irfft", (3, 4, 2), 1, 12, "general_len"),
        ("rfft", (3, 7), 1, 6, "general_len"),
        ("rfft", (3, 2), 1, None, "general_attr"),
        ("ifft", (3, 1), 1, None, "general_axis"),
    ],
)
@on_baseline
def test_lengths_that_fit_a_workgroup(gpu, kind, dims, axis, length, variant):
    assert variant in check(gpu, kind, dims, axis, length)


@pytest.mark.parametrize(
    "kind, dims, axis, length",
    [("fft", (5, 139), 1, None), ("rfft", (2, 74, 3), 1, None), ("irfft", (3, 38), 1, None), ("irfft", (3, 9), 1, 41)],
)
@on_baseline
def test_large_prime_factors(gpu, kind, dims, axis, length):
    check(gpu, kind, dims, axis, length)


@pytest.mark.parametrize(
    "kind, dims, axis, length, variant",
    [
        ("ifft", (2, 16384), 1, None, "batch_axis1_fft_storage_inplace"),
        ("rfft", (2, 17000), 1, 18000, "batch_axis1_fft_storage_onesided"),
        ("irfft", (8193, 3), 0, None, "general_attr"),
        ("fft", (2, 1531), 1, None, "general_attr"),
        ("fft", (713, 3), 0, None, "general_attr"),
    ],
)
@on_baseline
def test_two_levels_of_passes(gpu, kind, dims, axis, length, variant):
    assert variant in check(gpu, kind, dims, axis, length)


@pytest.mark.parametrize("gpu, length", [("baseline", 2560), ("full", 8192)], indirect=["gpu"])
def test_the_longest_lines_that_fit_a_workgroup(gpu, length):
    """With 16 KiB of workgroup memory and with 48. In between, the longer takes two passes."""
    check(gpu, "fft", (2, length), 1)


@pytest.mark.parametrize("length", [3000, 1531])
@on_baseline
def test_three_levels_of_passes(gpu, length):
    """Only lengths of millions take three by default."""
    x, _, want = problem("fft", (2, length), 1, None)
    assert relative_error(gpu.run(OP, {"input": x}, tunables={"MAX_FACTOR": 16})["output"], want) <= 1e-6


@pytest.mark.parametrize("kind, dims", [("fft", (3, 48)), ("rfft", (3, 20)), ("irfft", (3, 3))])
def test_float16_is_summed_in_float32(gpu, kind, dims):
    check(gpu, kind, dims, 1, dtype=np.float16, bound=5e-4)


@pytest.mark.parametrize("seed", range(6))
@on_baseline
def test_random_shapes(gpu, seed):
    random = np.random.default_rng(seed)
    dims = random.integers(2, 14, size=random.integers(1, 5)).tolist()
    length = [None, int(random.integers(1, 30))][seed // 3]
    check(gpu, list(KINDS)[seed], dims, int(random.integers(len(dims))), length)


@on_baseline
def test_more_workgroups_than_one_dispatch_axis_holds(gpu):
    x, _, want = problem("fft", (70_000, 2), 1, None)
    assert relative_error(gpu.run(OP, {"input": x}, tunables={"TILE_POINTS": 2})["output"], want) <= 1e-6


@on_baseline
def test_one_signal_never_disturbs_another(gpu):
    x, attrs, want = problem("rfft", (19, 400), 1, None)
    x[0, 7], x[2] = np.nan, 1e30
    got = gpu.run(OP, {"input": x}, attrs=attrs)["output"]
    assert np.isnan(got[0, :, 0]).all()
    assert relative_error(got[1::2], want[1::2]) <= 1e-6


def test_a_onesided_inverse_is_real(gpu):
    spectrum = np.float32([[[10, 0], [-2, 2], [-2, 0]]])
    want = f64([[[1], [2], [3], [4]]])
    gpu.check_every_variant(OP, {"input": spectrum}, attrs={"inverse": 1, "onesided": 1}, want=want, rtol=1e-6)


@pytest.mark.parametrize(
    "shape, attrs, want",
    [
        ((0, 8, 1), {"onesided": 1}, (0, 5, 2)),
        ((2, 0, 2), {}, (2, 0, 2)),
        ((2, 0, 2), {"dft_length": 4}, (2, 4, 2)),
    ],
)
def test_empty_inputs(gpu, shape, attrs, want):
    got = gpu.run(OP, {"input": normal(*shape)}, attrs=attrs)["output"]
    np.testing.assert_array_equal(got, np.zeros(want, np.float32), strict=True)


@pytest.mark.parametrize(
    "shape, attrs, cause",
    [
        ((2, 8, 2), {"dft_length": 0}, "dft_length must be at least 1"),
        ((2, 8, 2), {"dft_length": 2.5}, "dft_length must be a whole number"),
        ((0, 8, 2), {"dft_length": 2**24 + 1}, "at most .* but is 16777217"),
        ((2, 8, 2), {"axis": -1}, "other than the last, but is -1"),
        ((2, 8, 2), {"axis": 2}, "other than the last, but is 2"),
        ((2, 8, 2), {"axis": -4}, "other than the last, but is -4"),
        ((2, 8, 3), {}, "a last axis of size 1"),
        ((2,), {}, "a signal's axis"),
        ((2, 8, 2), {"onesided": 1}, "needs a real signal"),
        ((2, 8, 1), {"onesided": 1, "inverse": 1}, "needs a complex spectrum"),
        ((2, 1, 2), {"onesided": 1, "inverse": 1}, "would have no length"),
    ],
)
def test_bad_calls_name_their_cause(gpu, shape, attrs, cause):
    with pytest.raises(wk.CallError, match=cause):
        gpu.run(OP, {"input": normal(*shape)}, attrs=attrs)


async def run_with_scalars_on_the_gpu(device, x, attrs, shape, **scalars):
    """Gives the output of each eligible variant."""
    dft = await wk.get_kernel(OP, device=device)
    inputs = {"input": x} | {name: device.tensor(value) for name, value in scalars.items()}
    options = {"attrs": attrs, "outputs": {"output": shape}}
    variants = dft.explain(inputs, **options).eligible
    return [await dft.run(inputs, variant=variant, **options)["output"].numpy() for variant in variants]


@pytest.mark.parametrize(
    "kind, dims, axis, length",
    [
        ("fft", (6, 6), np.int64(-2), None),
        ("fft", (6, 6), np.int64(0), None),  # The shapes cannot tell this from the case above.
        ("ifft", (5, 7, 3), np.int64(1), np.int32(7)),
        ("rfft", (2, 6), None, np.int64(10)),
        ("rfft", (2, 6), None, np.int64(11)),  # Nor this.
        ("irfft", (4, 3), np.int64(0), None),
    ],
)
@on_baseline_device
async def test_scalars_on_the_gpu(device, kind, dims, axis, length):
    x, attrs, want = problem(kind, dims, -2 if axis is None else axis, length)
    scalars = {name: value for name, value in (("axis", axis), ("dft_length", length)) if value is not None}
    for got in await run_with_scalars_on_the_gpu(device, x, attrs, want.shape, **scalars):
        assert relative_error(got, want) <= 1e-6


@on_baseline_device
async def test_a_length_on_the_host_with_an_axis_on_the_gpu(device):
    x, attrs, want = problem("rfft", (3,), 0, 5)
    attrs = attrs | {"dft_length": 5}
    for got in await run_with_scalars_on_the_gpu(device, x, attrs, want.shape, axis=np.int64(0)):
        assert relative_error(got, want) <= 1e-6


@pytest.mark.parametrize(
    "scalars",
    [
        {"axis": np.int64(2)},
        {"axis": np.int64(-1)},
        {"axis": np.int64(-4)},
        {"dft_length": np.int32(0)},
        {"dft_length": np.int32(5)},
        {"dft_length": np.int64(2**32 + 6)},
    ],
    ids=str,
)
@on_baseline_device
async def test_bad_scalars_on_the_gpu_are_faults(device, scalars):
    with pytest.raises(wk.CallError, match=r"ai\.onnx\.DFT: (axis is|the length) -?\d"):
        await run_with_scalars_on_the_gpu(device, normal(6, 6, 2), {}, (6, 6, 2), **scalars)


async def test_a_shape_that_no_scalars_give_is_refused(device):
    with pytest.raises(wk.CallError, match="must have the shape"):
        await run_with_scalars_on_the_gpu(device, normal(6, 6, 2), {}, (5, 5, 2), axis=np.int64(0))
