"""The reductions, arg-reductions and global pools against NumPy in float64 and int64."""

import numpy as np
import pytest

from tests.support.arrays import f64, normal
from wgkernels import CallError

ONE_DEVICE = pytest.mark.parametrize("gpu", ["full"], indirect=True)
NAN, INF = np.nan, np.inf

FORMULAS = {
    "ReduceSum": np.sum,
    "ReduceMean": np.mean,
    "ReduceProd": np.prod,
    "ReduceMax": np.max,
    "ReduceMin": np.min,
    "ReduceL1": lambda x, **how: np.sum(np.abs(x), **how),
    "ReduceL2": lambda x, **how: np.sqrt(np.sum(x * x, **how)),
    "ReduceSumSquare": lambda x, **how: np.sum(x * x, **how),
    "ReduceLogSum": lambda x, **how: np.log(np.sum(x, **how)),
    "ReduceLogSumExp": np.logaddexp.reduce,
}


def check(gpu, name, data, axes, keepdims=1, **tolerances):
    exact = f64(data) if data.dtype.kind == "f" else data.astype(np.int64)
    with np.errstate(all="ignore"):
        want = np.asarray(FORMULAS[name](exact, axis=tuple(axes), keepdims=bool(keepdims)))
    want = want if data.dtype.kind == "f" else want.astype(data.dtype)
    attrs = {"axes": axes, "keepdims": keepdims}
    gpu.check_every_variant(f"ai.onnx.{name}", {"data": data}, want=want, attrs=attrs, **tolerances)


@ONE_DEVICE
@pytest.mark.parametrize("name", FORMULAS)
def test_each_reduction_of_rows_that_take_several_workgroups(gpu, name):
    check(gpu, name, 1 + normal(3, 20_000) / 100, [1])


@pytest.mark.parametrize(
    "shape, axes",
    [
        ((70_000, 3), [-1]),
        ((700, 384), [1]),
        ((301, 1001), [0, 1]),
        ((5, 100, 70), [1]),
        ((9000, 3), [0]),
        ((30, 5, 7, 12), [0, 3]),
        ((30, 5, 20, 7, 1), [4, 0, 2]),
    ],
    ids=["short rows", "rows", "everything", "columns", "long columns", "scattered rows", "scattered columns"],
)
def test_each_layout(gpu, shape, axes):
    check(gpu, "ReduceSum", normal(*shape), axes, keepdims=0)


@ONE_DEVICE
def test_more_workgroups_than_a_dispatch_axis_holds(gpu):
    data = normal(70_000, 4)
    got = gpu.run("ai.onnx.ReduceMax", {"data": data}, attrs={"axes": [1]}, tunables={"THREADS": 1})
    np.testing.assert_array_equal(got["reduced"][:, 0], data.max(1))


@ONE_DEVICE
@pytest.mark.parametrize("shape, axes", [((9, 4104), [1]), ((9, 4102), [1]), ((4000, 6), [0])])
def test_float16_is_summed_in_float32(gpu, shape, axes):
    check(gpu, "ReduceMean", 100 + normal(*shape, dtype=np.float16), axes)


@ONE_DEVICE
@pytest.mark.parametrize("name", ["ReduceL1", "ReduceProd", "ReduceMin"])
def test_int64_uses_all_its_bits(gpu, name):
    check(gpu, name, (f64(normal(70, 50)) * 2**40).astype(np.int64) | 1, [1])


@ONE_DEVICE
@pytest.mark.parametrize("dtype, size", [(np.int32, 1000), (np.int64, 2**45)])
def test_an_integer_mean_is_truncated(gpu, dtype, size):
    check(gpu, "ReduceMean", (f64(normal(70, 7)) * size).astype(dtype), [1])


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int64])
@pytest.mark.parametrize("shape, axis", [((40, 2), 1), ((6, 20_001), 1), ((300, 6), 0)])
def test_an_integer_mean_is_exact_where_the_sum_does_not_fit(gpu, dtype, shape, axis):
    bounds = np.iinfo(dtype)
    data = np.random.default_rng(0).integers(bounds.min, bounds.max, shape, dtype)
    lines = np.moveaxis(data, axis, 1)
    lines[0], lines[1], lines[2], lines[3] = bounds.min, bounds.max, 2_000_000_000, lines[3] % 7
    totals = lines.astype(object).sum(1)
    want = np.array([abs(total) // shape[axis] * (-1 if total < 0 else 1) for total in totals], dtype)
    gpu.check_every_variant("ai.onnx.ReduceMean", {"data": data}, want=want, attrs={"axes": [axis], "keepdims": 0})


@ONE_DEVICE
@pytest.mark.parametrize("name", ["ReduceMax", "ReduceMin", "ReduceLogSum", "ReduceLogSumExp", "ReduceL2"])
def test_nans_infinities_and_extreme_sizes(gpu, name):
    rows = [[1, NAN, 3], [-INF, -INF, -INF], [INF, 1, -INF], [3e30, -4e30, 0], [3e-30, 4e-30, 0], [0, 0, 0]]
    check(gpu, name, np.float32(rows), [1], rtol=1e-5, atol=0)


@ONE_DEVICE
@pytest.mark.parametrize(
    "name, dtype, want",
    [("ReduceMax", np.int8, -128), ("ReduceMin", np.uint8, 255), ("ReduceMin", np.int64, 2**63 - 1)],
)
def test_the_extreme_of_no_values_is_the_end_of_the_range(gpu, name, dtype, want):
    inputs = {"data": np.zeros((2, 0), dtype)}
    gpu.check_every_variant(f"ai.onnx.{name}", inputs, want=np.full((2, 1), want, dtype), attrs={"axes": [1]})


@ONE_DEVICE
def test_without_axes_a_noop_still_takes_magnitudes(gpu):
    for data in (normal(3, 5), normal(), normal(0, 3)):
        attrs = {"noop_with_empty_axes": 1}
        gpu.check_every_variant("ai.onnx.ReduceL1", {"data": data}, want=np.abs(data), attrs=attrs)


@ONE_DEVICE
@pytest.mark.parametrize(
    "name, attrs, cause",
    [("ReduceSum", {"axes": [2]}, "axes"), ("ReduceSum", {"axes": [1, -1]}, "axes"), ("ArgMax", {"axis": 2}, "axis")],
)
def test_bad_axes_are_refused(gpu, name, attrs, cause):
    with pytest.raises(CallError, match=cause):
        gpu.run(f"ai.onnx.{name}", {"data": normal(2, 3)}, attrs=attrs)


@pytest.mark.parametrize(
    "name, shape, axis, dtype, last",
    [
        ("ArgMax", (3, 50_000), 1, np.float32, 0),
        ("ArgMin", (600, 40), 0, np.float32, 1),
        ("ArgMin", (300, 70), -1, np.int64, 0),
    ],
)
def test_arg_reductions_break_ties_by_index(gpu, name, shape, axis, dtype, last):
    data = (np.clip(np.round(normal(*shape)), -2, 2) * 2.0**31).astype(dtype)
    if dtype is np.float32:
        data[1:3, 5:9] = NAN
    find = np.argmax if name == "ArgMax" else np.argmin
    want = shape[axis] - 1 - find(np.flip(data, axis), axis) if last else find(data, axis)
    attrs = {"axis": axis, "keepdims": 0, "select_last_index": last}
    gpu.check_every_variant(f"ai.onnx.{name}", {"data": data}, want=want.astype(np.int64), attrs=attrs)


@ONE_DEVICE
@pytest.mark.parametrize(
    "name, attrs, formula",
    [
        ("GlobalAveragePool", {}, np.mean),
        ("GlobalMaxPool", {}, np.max),
        ("GlobalLpPool", {"p": 3}, lambda x, **how: np.cbrt(np.sum(np.abs(x) ** 3, **how))),
    ],
)
def test_global_pools(gpu, name, attrs, formula):
    x = normal(3, 512, 7, 7)
    gpu.check_every_variant(f"ai.onnx.{name}", {"X": x}, want=formula(f64(x), axis=(2, 3), keepdims=True), attrs=attrs)


@pytest.mark.parametrize("gpu", ["baseline"], indirect=True)
@pytest.mark.parametrize("shape", [(33, 128, 1), (3, 2048, 1), (2, 8192, 1), (3, 20001, 1), (2, 128, 37), (1, 1024, 5)])
def test_the_longest_line_of_each_team_for_any_length(gpu, shape):
    data, attrs = normal(*shape), {"keepdims": 0}
    data[:, -1] = 9
    for name, want, axis in [
        ("ReduceSumSquare", (f64(data) ** 2).sum(1), {"axes": [1]}),
        ("ArgMax", data.argmax(1), {"axis": 1}),
    ]:
        assert "any_length" in gpu.check_every_variant(f"ai.onnx.{name}", {"data": data}, want=want, attrs=attrs | axis)
