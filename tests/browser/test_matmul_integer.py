"""ai.onnx.MatMulInteger against ONNX's node cases and NumPy in int64. Every comparison is exact."""

import numpy as np
import pytest

from tests.support.onnx_cases import node_cases
from wgkernels import CallError

pytestmark = pytest.mark.slow_to_compile

OP = "ai.onnx.MatMulInteger"
PORTS = ("a", "b", "a_zero_point", "b_zero_point")
U8, I8 = np.uint8, np.int8


def operands(*shapes, dtypes=(U8, I8)):
    """Random inputs over the whole range of each type. The shapes follow PORTS, with None for one left out."""
    random = np.random.default_rng(len(repr(shapes)))
    return {
        port: random.integers(0, 256, shape, U8).view(dtype)
        for port, shape, dtype in zip(PORTS, shapes, dtypes * 2, strict=False)
        if shape is not None
    }


def reference(inputs):
    a, b, a_zero, b_zero = (np.asarray(inputs.get(port, 0), np.int64) for port in PORTS)
    if a_zero.ndim == 1 and a.ndim > 1:
        a_zero = a_zero[:, None]
    return np.asarray((a - a_zero) @ (b - b_zero)).astype(np.int32)


def check(gpu, inputs, want=None):
    return gpu.check_every_variant(OP, inputs, want=reference(inputs) if want is None else want, rtol=0, atol=0)


def test_onnx_node_cases(gpu):
    for case in node_cases("MatMulInteger"):
        check(gpu, dict(zip(PORTS, case.inputs, strict=False)), case.outputs[0])


@pytest.mark.parametrize("a_zero", [None, ()])
@pytest.mark.parametrize("b_zero", [None, (), (37,)])
def test_every_choice_of_zero_points(gpu, a_zero, b_zero):
    check(gpu, operands((3, 45), (45, 37), a_zero, b_zero))


@pytest.mark.parametrize("a_zero, b_zero", [(None, None), ((), None), (None, ()), ((1,), (1,))])
@pytest.mark.parametrize("a_batch, b_batch", [((), (3,)), ((3,), (3,)), ((2, 3), (2, 3))])
def test_batches(gpu, a_batch, b_batch, a_zero, b_zero):
    check(gpu, operands((*a_batch, 17, 45), (*b_batch, 45, 37), a_zero, b_zero, dtypes=(I8, U8)))


SHAPES = {
    "several blocks": [(70, 128), (128, 132), (), ()],
    "several odd blocks": [(131, 67), (67, 69), (), ()],
    "stacked rows": [(2, 35, 45), (45, 37), (), ()],
    "per row": [(35, 45), (45, 37), (35,), (37,)],
    "per row, as a column": [(35, 45), (45, 37), (35, 1), (1, 37)],
    "per column of each matrix": [(3, 17, 45), (3, 45, 37), (), (3, 1, 37)],
    "per column of each matrix, alone": [(3, 17, 45), (3, 45, 37), None, (3, 1, 37)],
    "everything stretched, with a split K": [(2, 1, 2, 5, 1101), (3, 2, 1101, 7), (2, 1, 1, 5, 1), (3, 1, 1, 7)],
    "dot": [(1101,), (1101,), None, None],
    "dot with a zero point": [(1101,), (1101,), None, ()],
    "vector by matrices": [(45,), (3, 45, 37), (), ()],
    "matrices by vector": [(2, 35, 44), (44,), (2, 35, 1), ()],
    "matrix by columns": [(35, 44), (3, 44, 1), (35,), (3, 1, 1)],
    "no K": [(3, 0), (0, 37), (), ()],
    "no rows": [(0, 5), (5, 4), (0,), ()],
    "no matrices": [(3, 5), (0, 5, 4), (), ()],
}


@pytest.mark.parametrize("name", SHAPES)
def test_shapes(gpu, name):
    check(gpu, operands(*SHAPES[name]))


@pytest.mark.parametrize("a_type", [U8, I8])
@pytest.mark.parametrize("b_type", [U8, I8])
def test_extreme_values_stay_exact_and_wrap_as_int32(gpu, a_type, b_type):
    """Odd sums far past 2^24, which f32 would round, and past 2^31."""

    def extremes(dtype):
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        lines = np.array([low, low + 1, high, high, low], dtype)
        return np.repeat(lines[:, None], 33101, axis=1), np.array([high, high, low, high, low], dtype)

    (a, a_zero), (b, b_zero) = extremes(a_type), extremes(b_type)
    check(gpu, {"a": a, "b": b.T, "a_zero_point": a_zero, "b_zero_point": b_zero})


def test_a_pair_of_products_does_not_saturate(gpu):
    check(gpu, {"a": U8([[255, 255]]), "b": I8([[127], [127]])}, np.int32([[64770]]))


def test_a_vector_of_zero_points_for_a_square_matrix_goes_by_row(gpu):
    inputs = {"a": U8([[11, 12], [23, 24]]), "b": U8([[1, 2], [3, 4]]), "a_zero_point": U8([10, 20])}
    check(gpu, inputs, np.int32([[7, 10], [15, 22]]))


def test_more_products_than_one_axis_of_workgroups(gpu):
    inputs = operands((66000, 1, 3), (66000, 3, 2), (), ())
    np.testing.assert_array_equal(gpu.run(OP, inputs)["y"], reference(inputs))


def test_a_product_large_enough_for_the_largest_blocks(gpu):
    inputs = operands((1500, 70), (70, 1400), (1500,), (1400,))
    np.testing.assert_array_equal(gpu.run(OP, inputs)["y"], reference(inputs))


@pytest.mark.parametrize(
    "shapes, cause",
    [
        ([(2, 3), (5, 4)], "has 3 values, and a column of the second 5"),
        ([(), (5, 4)], "at least one axis"),
        ([(2, 2, 3), (3, 3, 4)], "broadcast"),
        ([(2, 3), (3, 4), (3,)], "one for each row"),
        ([(2, 3), (3, 4), (2, 3)], "one for each row"),
        ([(2, 3), (3, 4), None, (3, 1)], "one for each column"),
    ],
)
def test_shapes_that_do_not_fit_are_refused(gpu, shapes, cause):
    with pytest.raises(CallError, match=cause):
        gpu.run(OP, operands(*shapes))
