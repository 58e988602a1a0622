"""com.microsoft.SkipSimplifiedLayerNormalization against NumPy in float64."""

import itertools

import numpy as np
import pytest

from tests.support.arrays import f64, normal
from wgkernels import CallError

OP = "com.microsoft.SkipSimplifiedLayerNormalization"
ALL_OUTPUTS = ("meanT", "invStdT", "residualT")
FLOATS = pytest.mark.parametrize("dtype", [np.float32, np.float16])


def reference(inputs, optional_outputs=(), epsilon=1e-12):
    total = f64(inputs["inputT"]) + f64(inputs["skipT"]) + f64(inputs.get("biasT", 0))
    with np.errstate(invalid="ignore"):  # The mean of an empty row is NaN.
        mean_square = np.sum(total**2, axis=-1, keepdims=True) / total.shape[-1]
    inverse = 1 / np.sqrt(mean_square + epsilon)
    outputs = {
        "outputT": total * inverse * f64(inputs["gammaT"]),
        "meanT": np.zeros_like(inverse),
        "invStdT": inverse,
        "residualT": total,
    }
    return {name: outputs[name] for name in ("outputT", *optional_outputs)}


def random_inputs(shape, dtype=np.float32, bias=False, skip_shape=None):
    shapes = {"inputT": shape, "skipT": skip_shape or shape, "gammaT": shape[-1:]}
    if bias:
        shapes["biasT"] = shape[-1:]
    return {name: normal(*shape, dtype=dtype) for name, shape in shapes.items()}


def check(gpu, inputs, optional_outputs=()):
    return gpu.check_every_variant(OP, inputs, want=reference(inputs, optional_outputs))


@FLOATS
@pytest.mark.parametrize("bias, residual", list(itertools.product([False, True], repeat=2)))
def test_each_choice_of_ports_has_a_vector_and_a_scalar_variant(gpu, dtype, bias, residual):
    ran = check(gpu, random_inputs((2, 3, 24), dtype, bias), ["residualT"] * residual)
    name = ("bias" if bias else "no_bias") + ("" if residual else "_output_only")
    suffix = "_f16" if dtype is np.float16 else ""
    assert list(ran) == [f"{name}_vec4{suffix}", f"{name}{suffix}"]


@pytest.mark.parametrize("kind, statistics", [("mean", ["meanT"]), ("inv", ["invStdT"]), ("both", ALL_OUTPUTS[:2])])
@pytest.mark.parametrize("ports", ["plain", "residual", "bias", "bias_residual"])
def test_statistics(gpu, kind, statistics, ports):
    inputs = random_inputs((5, 12), bias="bias" in ports)
    ran = check(gpu, inputs, [*statistics, *["residualT"] * ("residual" in ports)])
    assert list(ran) == [f"stats_{kind}_{ports}"]


@FLOATS
@pytest.mark.parametrize(
    "rows, length",
    [(37, 1), (33, 7), (9, 30), (700, 384), (3, 1001), (130, 2308), (2, 16384), (3, 8193), (2, 70000)],
)
def test_any_row_length_with_bias_and_all_four_outputs(gpu, dtype, rows, length):
    check(gpu, random_inputs((rows, length), dtype, bias=True), ALL_OUTPUTS)


@pytest.mark.parametrize("tunables", [{}, {"THREADS": 1}], ids=["packed", "a workgroup a row"])
def test_more_rows_than_a_dispatch_axis_holds(gpu, tunables):
    inputs = random_inputs((70_000, 4))
    got = gpu.run(OP, inputs, tunables=tunables)["outputT"]
    np.testing.assert_allclose(got, reference(inputs)["outputT"], rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("length", [8, 40_001])
@pytest.mark.parametrize("batch", [(), (1,)])
def test_skip_is_broadcast_over_the_batch(gpu, batch, length):
    check(gpu, random_inputs((3, 2, length), skip_shape=(*batch, 2, length)), ["residualT"])


def test_a_broadcast_skip_gives_the_known_answer(gpu):
    inputs = {"inputT": [[[0, 0]], [[2, -8]]], "skipT": [[[1, 1]]], "gammaT": [1, 1]}
    inputs = {name: np.float32(values) for name, values in inputs.items()}
    want = {
        "outputT": f64([[[1, 1]], [[0.5571, -1.2999]]]),
        "meanT": f64([[[0]], [[0]]]),
        "invStdT": f64([[[1]], [[29**-0.5]]]),
    }
    gpu.check_every_variant(OP, inputs, want=want)


@pytest.mark.parametrize("length", [7, 8, 70_000])
@pytest.mark.parametrize("value, skip", [(1000, 0), (60_000, 60_000), (1e-4, 0)])
def test_float16_is_summed_and_squared_in_float32(gpu, length, value, skip):
    ones = np.ones((1, length), np.float16)
    inputs = {"inputT": ones * value, "skipT": ones * skip, "gammaT": ones[0]}
    gpu.check_every_variant(OP, inputs, want=f64(ones))


def test_epsilon_is_added_under_the_root_and_keeps_zeros_finite(gpu):
    inputs = random_inputs((3, 8))
    inputs["inputT"][1] = inputs["skipT"][1] = 0
    check(gpu, inputs)
    gpu.check_every_variant(OP, inputs, attrs={"epsilon": 0.5}, want=reference(inputs, ["invStdT"], epsilon=0.5))


def test_a_nan_stays_in_its_row(gpu):
    inputs = random_inputs((6, 12))
    inputs["inputT"][2, 11] = np.nan
    check(gpu, inputs)


@pytest.mark.parametrize("shape", [(0, 8), (0, 2, 8), (2, 0, 8), (2, 3, 0)])
@pytest.mark.parametrize("optional_outputs", [(), ALL_OUTPUTS])
def test_a_zero_in_the_shape(gpu, shape, optional_outputs):
    check(gpu, random_inputs(shape, bias=True), optional_outputs)


@pytest.mark.parametrize(
    "port, shape, cause",
    [
        ("inputT", (8,), "inputT .* must be .batch, sequence, hidden"),
        ("skipT", (2, 1, 8), "skipT"),
        ("skipT", (3, 2, 8), "skipT"),
        ("skipT", (2, 2, 1), "skipT"),
        ("gammaT", (4,), "gammaT"),
        ("biasT", (2, 8), "biasT"),
    ],
)
def test_a_misshapen_input_is_named(gpu, port, shape, cause):
    with pytest.raises(CallError, match=cause):
        gpu.run(OP, random_inputs((2, 2, 8)) | {port: normal(*shape)})
