"""The elementwise operators: each formula over the whole range of its dtypes, and the ways that operands are read."""

import math

import numpy as np
import pytest

import wgkernels as wk
from tests.support.arrays import f64, normal
from wgkernels import CallError
from wgkernels.dtypes import DTYPES
from wgkernels.package import load_builtin

F32, F16, I64, I32, I16, I8, U32, U16, U8 = map(np.dtype, ("f4", "f2", "i8", "i4", "i2", "i1", "u4", "u2", "u1"))
BOOL = np.dtype(bool)
SPECIAL = [0, -0.0, 1, -1, 0.5, -0.5, 2, -2.5, 3, -3, 1e30, -1e30, np.inf, -np.inf, np.nan]
CLOSE = 3e-6
AS_EXP = 3e-5  # WGSL's exp(x) may be off by 3 + 2 |x| units in the last place.

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
# The shaders use no optional feature but float16.
on_one_device = pytest.mark.parametrize("gpu", ["full"], indirect=True)


def floats(dtype=F32):
    """Ordinary numbers, neighbours of 1, and numbers of every size."""
    sizes = np.geomspace(1e-30, 3e37, 1000) * np.sign(normal(1000))
    near_one = 1 + normal(300) * np.geomspace(1e-7, 0.1, 300)
    return np.concatenate([normal(1000), normal(1000) * 25, near_one, -near_one, sizes]).astype(dtype)


def integers(dtype):
    """Small numbers, and numbers of every size."""
    bits = normal(1000, dtype=np.float64).view(I64) * 0x2545F4914F6CDD1D
    values = np.concatenate([(normal(1000) * 12).astype(I64), bits >> (np.arange(1000) % 64)])
    return values % 2 == 1 if dtype == BOOL else values.astype(dtype)


def extremes(dtype):
    if dtype.kind in "fb":
        return np.array(SPECIAL).astype(dtype)
    return np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, -1, 0, 1, 2, 31, 32, 63, 64]).astype(dtype)


def operands(dtype, count):
    """Random values, and every combination of the extremes."""
    corners = np.meshgrid(*[extremes(dtype)] * count)
    samples = [floats(dtype) if dtype.kind == "f" else integers(dtype) for _ in corners]
    shuffled = [sample[np.argsort(normal(sample.size))] for sample in samples]
    return [np.concatenate([sample, corner.ravel()]) for sample, corner in zip(shuffled, corners, strict=True)]


def named(op, arrays):
    return dict(zip(load_builtin(op).inputs, arrays, strict=False))


def check(gpu, op, arrays, want, rtol=0, **attrs):
    """Float32 may be flushed to zero below its normal range, as may the last factor of a result just above it."""
    atol = 1e-35 if rtol else 0
    if arrays and getattr(arrays[0], "dtype", None) == F16 and rtol:
        rtol, atol = 1e-3, 1e-7
    op_id = load_builtin(op).op_id
    gpu.check_every_variant(op_id, named(op, arrays), want=np.asarray(want), attrs=attrs, rtol=rtol, atol=atol)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gelu(x):
    return x * np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2


def fast_gelu(x):
    return x * sigmoid(2 * math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))


def elu(x, alpha):
    return np.where(x < 0, alpha * np.expm1(x), x)


def case(op, formula, rtol=CLOSE, **attrs):
    return pytest.param(op, formula, rtol, attrs, id="-".join([op, *map(str, attrs.values())]))


FUNCTIONS = [
    case("Abs", np.abs, 0),
    case("Acos", np.arccos),
    case("Acosh", np.arccosh),
    case("Asin", np.arcsin),
    case("Asinh", np.arcsinh),
    case("Atan", np.arctan),
    case("Atanh", np.arctanh),
    case("Ceil", np.ceil, 0),
    case("Celu", lambda x: elu(x / 2, 1) * 2, alpha=2),
    case("Cos", np.cos),
    case("Cosh", np.cosh, AS_EXP),
    case("Elu", lambda x: elu(x, 0.5), alpha=0.5),
    case("Erf", np.vectorize(math.erf)),
    case("Exp", np.exp, AS_EXP),
    case("Expm1", np.expm1, AS_EXP),
    case("Floor", np.floor, 0),
    case("Gelu", gelu, AS_EXP),
    case("Gelu", fast_gelu, AS_EXP, approximate="tanh"),
    case("HardSigmoid", lambda x: np.clip(x / 4 + 0.75, 0, 1), alpha=0.25, beta=0.75),
    case("HardSwish", lambda x: x * np.clip(x / 6 + 0.5, 0, 1)),
    case("Identity", lambda x: x, 0),
    case("IsInf", np.isinf, 0),
    case("IsInf", np.isneginf, 0, detect_positive=0),
    case("IsNaN", np.isnan, 0),
    case("LeakyRelu", lambda x: np.where(x < 0, 0.01 * x, x)),
    case("Log", np.log),
    case("Log1p", np.log1p),
    case("Mish", lambda x: x * np.tanh(np.logaddexp(0, x)), AS_EXP),
    case("Neg", np.negative, 0),
    case("Reciprocal", np.reciprocal),
    case("Relu", lambda x: np.maximum(x, 0), 0),
    case("Round", np.rint, 0),
    case("Selu", lambda x: 3 * elu(x, 2), alpha=2, gamma=3),
    case("Shrink", lambda x: np.where(abs(x) > 2, x - np.sign(x), 0), bias=1, lambd=2),
    case("Sigmoid", sigmoid, AS_EXP),
    case("Sign", np.sign, 0),
    case("Sin", np.sin),
    case("Sinh", np.sinh, AS_EXP),
    case("Softplus", lambda x: np.logaddexp(0, x), AS_EXP),
    case("Softsign", lambda x: x / (1 + abs(x))),
    case("Sqrt", np.sqrt),
    case("Swish", lambda x: x * sigmoid(x / 2), AS_EXP, alpha=0.5),
    case("Tan", np.tan),
    case("Tanh", np.tanh),
    case("ThresholdedRelu", lambda x: np.where(x > 1, x, 0), 0),
    case("com.microsoft.FastGelu", fast_gelu, AS_EXP),
    case("com.microsoft.Gelu", gelu, AS_EXP),
    case("com.microsoft.QuickGelu", lambda x: x * sigmoid(1.702 * x), AS_EXP),
]


@on_one_device
@pytest.mark.parametrize("op, formula, rtol, attrs", FUNCTIONS)
def test_a_function_has_a_small_relative_error_everywhere(gpu, op, formula, rtol, attrs):
    (x,) = operands(F32, 1)
    check(gpu, op, [x], formula(f64(x)), rtol, **attrs)


@on_one_device
def test_the_sine_is_right_next_to_multiples_of_pi(gpu):
    x = (np.pi * np.concatenate([np.arange(2000), np.rint(np.geomspace(2000, 1e7, 2000))])).astype(F32)
    check(gpu, "Sin", [x], np.sin(f64(x)), CLOSE)


@on_one_device
@pytest.mark.parametrize("op, formula", [("Gelu", gelu), ("Exp", np.exp), ("Log", np.log)])
def test_a_function_is_right_for_every_float16(gpu, op, formula):
    x = np.arange(2**16).astype(np.uint16).view(F16)
    x = x[~np.isnan(x)]
    check(gpu, op, [x], formula(f64(x)), CLOSE)


def truncated(a, b):
    if a.dtype.kind == "f":
        return a / b
    return (a - np.fmod(a, b)) // b


def exact(op, formula, *dtypes, **attrs):
    label = "-".join([op, *map(str, attrs.values())])
    return [pytest.param(op, formula, dtype, attrs, id=f"{label}-{dtype}") for dtype in dtypes]


EXACT = [
    *exact("Abs", np.abs, I64, I8),
    *exact("Neg", np.negative, I64, I16),
    *exact("Sign", np.sign, I64, I32, U32),
    *exact("Relu", lambda x: np.maximum(x, x.dtype.type(0)), I64, I8),
    *exact("Not", np.invert, BOOL),
    *exact("BitwiseNot", np.invert, I64, U16, U8),
    *exact("Add", np.add, F32, I64, U16, U8),
    *exact("Sub", np.subtract, F16, I64, U32),
    *exact("Mul", np.multiply, I64, I16),
    *exact("Div", truncated, F16, I64, I32, U32),
    *exact("Mod", np.mod, F32, I64, I8, U32),
    *exact("Mod", np.fmod, F32, I64, I32, fmod=1),
    *exact("PRelu", lambda x, slope: np.where(x < 0, x * slope, x), I64, I32),
    *exact("Max", np.maximum, F32, I64),
    *exact("Min", np.minimum, F32, I64, U32),
    *exact("Sum", np.add, F32),
    *exact("Equal", np.equal, F32, I64, BOOL),
    *exact("Less", np.less, F32, I64),
    *exact("Greater", np.greater, U32),
    *exact("LessOrEqual", np.less_equal, F32),
    *exact("GreaterOrEqual", np.greater_equal, I64),
    *exact("And", np.logical_and, BOOL),
    *exact("Or", np.logical_or, BOOL),
    *exact("Xor", np.logical_xor, BOOL),
    *exact("BitwiseAnd", np.bitwise_and, I64),
    *exact("BitwiseOr", np.bitwise_or, I8),
    *exact("BitwiseXor", np.bitwise_xor, U32),
    *exact("BitShift", np.left_shift, I64, I8, direction="LEFT"),
    *exact("BitShift", np.right_shift, I64, I32, U8, direction="RIGHT"),
]


@on_one_device
@pytest.mark.parametrize("op, formula, dtype, attrs", EXACT)
def test_an_exact_operator_matches_numpy(gpu, op, formula, dtype, attrs):
    arrays = operands(dtype, len(load_builtin(op).inputs))
    if op in ("Div", "Mod") and arrays[1].dtype.kind != "f":
        arrays = [arrays[0], np.where(arrays[1], arrays[1], 1)]
    check(gpu, op, arrays, formula(*arrays), **attrs)


@on_one_device
def test_a_quotient_is_correctly_rounded(gpu):
    whole = np.arange(1, 200, dtype=F32)
    a, b = (np.concatenate(parts) for parts in zip(operands(F32, 2), (7 * whole, whole), strict=True))
    a[abs(a / b) < np.finfo(F32).tiny] = 0
    check(gpu, "Div", [a, b], a / b)


@on_one_device
@pytest.mark.parametrize(
    "op, formula, rtol, attrs",
    [
        case("Pow", np.power, AS_EXP),
        case("PRelu", lambda x, slope: np.where(x < 0, x * slope, x)),
        case("SwiGLU", lambda a, b: (a * sigmoid(a)).astype(F32) * b, AS_EXP),
        case("wgkernels.Atan2", np.arctan2),
    ],
)
def test_a_function_of_two_floats(gpu, op, formula, rtol, attrs):
    a, b = operands(F32, 2)
    check(gpu, op, [a, b], formula(f64(a), f64(b)), rtol, **attrs)


@on_one_device
@pytest.mark.parametrize("approximate, activation", [("none", gelu), ("tanh", fast_gelu)])
def test_a_gate_of_gelu(gpu, approximate, activation):
    a, b = 2 * normal(5001), normal(5001)
    check(gpu, "GeGLU", [a, b], activation(f64(a)) * b, AS_EXP, approximate=approximate)


@on_one_device
def test_a_mean_does_not_overflow(gpu):
    a, b = (np.append(abs(floats()), F32.type(3e38)) for _ in range(2))
    check(gpu, "Mean", [a, b], (3 * f64(a) + b) / 4, CLOSE, weight=3)


@on_one_device
@pytest.mark.parametrize("base, exponent", [(F32, F32), (F32, I64), (I64, I32), (I32, F32), (I32, U8)])
def test_whole_powers_are_exact(gpu, base, exponent):
    x, y = np.meshgrid(np.arange(-5, 6), np.arange(40 if base.kind == "i" else 10))
    check(gpu, "Pow", [x.astype(base), y.astype(exponent)], (x**y).astype(base))


@on_one_device
def test_an_integer_power_is_rounded_towards_zero(gpu):
    x, y = np.array([2, -1, -1, 1, 49, 50, 1000], I32), np.array([-1, -3, -2, -9, 0.5, 0.5, 1 / 3], F32)
    check(gpu, "Pow", [x, y], [0, -1, 1, 1, 7, 7, 10])


@on_one_device
@pytest.mark.parametrize("dtype, low, high", [(F32, -1, 2), (I64, -(2**40), None), (F32, None, 0), (U8, None, None)])
def test_clip(gpu, dtype, low, high):
    (x,) = operands(dtype, 1)
    bounds = [None if bound is None else np.array(bound, dtype) for bound in (low, high)]
    check(gpu, "Clip", [x, *bounds], x if dtype == U8 else np.clip(x, *bounds))


@on_one_device
@pytest.mark.parametrize(
    "source, target",
    [(F32, F16), (F32, I64), (F32, I32), (F32, U8), (F32, BOOL), (F16, I64), (I64, F32), (I64, I8), (I64, BOOL),
     (I32, I64), (I32, F32), (I8, U32), (U32, I64), (U32, F32), (BOOL, F32), (BOOL, I64), (I32, U16), (U16, F32)],
)  # fmt: skip
def test_cast(gpu, source, target):
    gpu.require(*["shader-f16"] * (target == F16))
    x = np.tile(*operands(source, 1), 3)
    if source.kind == "f" and target.kind in "iu":
        x = x[(f64(x) > np.iinfo(target).min) & (f64(x) < np.iinfo(target).max)]
    check(gpu, "Cast", [x], x.astype(target), to=DTYPES[target.name].onnx_code)


@on_one_device
@pytest.mark.parametrize("source, target", [(F32, I32), (F32, U32), (F32, I64), (F32, U8), (F16, I64), (F16, I16)])
def test_a_float_that_no_integer_holds_is_cast_to_the_end_of_the_range(gpu, source, target):
    sizes = np.array([np.inf, 1e30, 2.0**63, 2.0**63 - 2**39, 2.0**32, 2.0**31, 2.0**31 - 128, 300.5, 0.5])
    with np.errstate(over="ignore"):
        x = np.array([np.nan, *sizes, *-sizes]).astype(source)
    bounds = np.iinfo(target if target.itemsize >= 4 else I32)
    want = [0, *(int(min(max(value, bounds.min), bounds.max)) for value in x[1:].tolist())]
    check(gpu, "Cast", [x], np.int64(want).astype(target), to=DTYPES[target.name].onnx_code)


@on_one_device
@pytest.mark.parametrize("source, target, bits", [(I32, I8, 4), (I8, I8, 4), (F32, U8, 4), (I64, U8, 2)])
def test_a_cast_to_fewer_bits_wraps_round(gpu, source, target, bits):
    x = np.arange(-40, 40)
    least = -(2 ** (bits - 1)) if target == I8 else 0
    want = (x - least) % 2**bits + least
    check(gpu, "Cast", [x.astype(source)], want.astype(target), to=DTYPES[target.name].onnx_code, bits=bits)


@on_one_device
def test_cast_like(gpu):
    x = integers(I32)
    check(gpu, "CastLike", [x, np.zeros(0, U8)], x.astype(U8))


@on_one_device
@pytest.mark.parametrize("source, target", [(F32, U32), (F16, I16), (F16, U16), (U16, I16), (I8, U8)])
def test_bit_cast(gpu, source, target):
    (x,) = operands(source, 1)
    check(gpu, "BitCast", [x], x.view(target), to=DTYPES[target.name].onnx_code)


def data(shape, dtype):
    values = normal(*shape, dtype=np.float64) * (2**40 if dtype == I64 else 8)
    return np.asarray(values > 0 if dtype == BOOL else values).astype(dtype)


@pytest.mark.parametrize(
    "a, b, dtype",
    [
        ((33, 8, 64), (64,), F32),
        ((33, 8, 64), (8, 1), F16),
        ((33, 7, 67), (7, 1), F32),
        ((67,), (33, 7, 67), F16),
        ((4, 6, 16, 64), (4, 1, 1, 64), I64),
        ((41, 1, 9), (51, 1), I64),
        ((2, 1, 4, 1, 1, 3, 1, 8), (3, 1, 2, 5, 1, 3, 1), F32),
        ((), (1_100_003,), F32),
        ((), (), F32),
        ((3, 0, 5), (5,), F32),
    ],
)
def test_operands_are_broadcast(gpu, a, b, dtype):
    a, b = data(a, dtype), data(b, dtype)
    check(gpu, "Sub", [a, b], a - b)


@on_one_device
@pytest.mark.parametrize("dtype", [F32, F16, I64])
def test_where_broadcasts_all_three(gpu, dtype):
    arrays = [data((5, 1, 1, 24), BOOL), data((5, 3, 24, 24), dtype), data((24, 1), dtype)]
    check(gpu, "Where", arrays, np.where(*arrays))


@on_one_device
def test_more_workgroups_than_a_dispatch_axis_holds(gpu):
    x = normal(4 * 70_000)
    np.testing.assert_array_equal(gpu.run("ai.onnx.Neg", {"X": x}, tunables={"THREADS": 1})["Y"], -x)


def split_gelu(x, bias):
    values, gates = np.split(x + bias, 2, -1)
    return values * gelu(gates)


@on_one_device
@pytest.mark.parametrize(
    "op, formula, width",
    [
        ("BiasGelu", lambda x, bias: gelu(x + bias), 72),
        ("FastGelu", lambda x, bias: fast_gelu(x + bias), 72),
        ("BiasSplitGelu", split_gelu, 72),
        ("BiasSplitGelu", split_gelu, 70),
        ("BiasAdd", lambda x, bias, skip: x + bias + skip, 72),
    ],
)
def test_an_operator_with_a_bias(gpu, op, formula, width):
    op = f"com.microsoft.{op}"
    inputs = named(op, [normal(3, 51, width), normal(width), normal(3, 51, width)])
    gpu.check_every_variant(op, inputs, want=formula(*map(f64, inputs.values())))


@on_one_device
@pytest.mark.parametrize("op, dtype", [("ComplexMul", F32), ("ComplexMulConj", F32), ("ComplexMul", F16)])
def test_complex_products(gpu, op, dtype):
    a, b = normal(67, 65, 2, dtype=dtype), normal(65, 2, dtype=dtype)
    product = (f64(a) @ [1, 1j]) * (f64(b) @ [1, -1j if op == "ComplexMulConj" else 1j])
    gpu.check_every_variant(f"com.microsoft.{op}", {"A": a, "B": b}, want=np.stack([product.real, product.imag], -1))


@pytest.mark.parametrize("device", ["full"], indirect=True)
async def test_a_correlation_never_leaves_the_gpu(device, monkeypatch):
    pattern = normal(64)
    signals = np.stack([np.roll(pattern, shift) for shift in (3, 40)])
    multiply = await wk.get_kernel("com.microsoft.ComplexMulConj", device=device)

    with monkeypatch.context() as patch:
        patch.delattr(wk.Tensor, "numpy")
        spectra = [await wk.fft.rfft(device.tensor(array)) for array in (signals, pattern)]
        product = multiply(*(spectrum.view(np.float32).reshape(*spectrum.shape, 2) for spectrum in spectra))
        correlation = await wk.fft.irfft(product.view(np.complex64).reshape(2, 33))

    want = [[f64(signal) @ np.roll(pattern, lag) for lag in range(64)] for signal in signals]
    np.testing.assert_allclose(await correlation.numpy(), want, atol=1e-4)


@on_one_device
@pytest.mark.parametrize("value", [np.array([np.iinfo(I64).max]), np.array([np.nan], F32)])
def test_constant_of_shape(gpu, value):
    check(gpu, "ConstantOfShape", [[3, 1667], value], np.full((3, 1667), value[0]))


@on_one_device
@pytest.mark.parametrize(
    "start, limit, delta, dtype",
    [(-3, 2000, 0.25, F32), (2**31 - 1, -(2**31), -900_001, I32), (2**45, -(2**45), -(2**33) - 1, I64), (4, 1, 1, I32)],
)
def test_range(gpu, start, limit, delta, dtype):
    want = np.arange(start, limit, delta).astype(dtype)
    check(gpu, "Range", [start, limit, delta], want, dtype=DTYPES[dtype.name].onnx_code)


@on_one_device
@pytest.mark.parametrize("k, attrs", [(-2, {}), (5, {"dtype": 7}), (2**40, {})])
def test_eye_like(gpu, k, attrs):
    check(gpu, "EyeLike", [normal(70, 90)], np.eye(70, 90, k, I64 if attrs else F32), k=k, **attrs)


@on_one_device
@pytest.mark.parametrize(
    "op, arrays, attrs, cause",
    [
        ("Add", [normal(2, 3), normal(4)], {}, r"\[2, 3\]"),
        ("Add", [normal(*[1] * 9), normal(4)], {}, "at most 8 axes, but have 9"),
        ("PRelu", [normal(3), normal(2, 3)], {}, "must broadcast to X"),
        ("Clip", [normal(3), normal(3)], {}, r"min float32\[3\] must have one element"),
        ("BitCast", [normal(3)], {"to": 7}, "as wide as"),
        ("Range", [0, 5, 0], {}, "delta must not be 0"),
        ("Range", [2**60, 2**60 + 5, 1], {"dtype": 7}, "must lie within 2"),
        ("Range", [2**40, 2**40 + 5, 1], {"dtype": 6}, "does not fit in"),
        ("com.microsoft.BiasSplitGelu", [normal(2, 5), normal(5)], {}, "last axis of even length"),
        ("com.microsoft.ComplexMul", [normal(2, 3), normal(2, 3)], {}, "a real and an imaginary part"),
    ],
)
def test_a_call_that_makes_no_sense_is_refused(gpu, op, arrays, attrs, cause):
    with pytest.raises(CallError, match=cause):
        gpu.run(op, named(op, arrays), attrs=attrs)
