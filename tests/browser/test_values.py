"""Numbers, lists and dtypes as NumPy's users write them, run on built-in operators."""

import operator
import re
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgkernels as wk

GRID = np.arange(6, dtype=np.float32).reshape(2, 3)
BIG = 2**24
SIGNAL, WINDOWS = np.float32([[[1, 3, 2, 4]]]), {"kernel_shape": 2, "strides": 2}


@pytest.mark.parametrize(
    "op, inputs, attrs, want",
    [
        ("ReduceSum", [GRID], {"axes": 0}, GRID.sum(0, keepdims=True)),
        ("ReduceSum", [GRID, np.int32(1)], {"keepdims": False}, GRID.sum(1)),
        ("Slice", [GRID, 0, 1], {}, GRID[0:1]),
        ("Slice", [GRID, -1, -(10**30), 1, -1], {}, GRID[:, ::-1]),
        ("MaxPool", [[[[1, 3, 2, 4]]]], WINDOWS, np.float32([[[3, 4]]])),
        ("Add", [[1], [0.5]], {}, np.float32([1.5])),
        ("Div", [[1], [2]], {}, np.float32([0.5])),
        ("Div", [[1], -0.0], {}, np.float32([-np.inf])),
        ("Sqrt", [[4]], {}, np.float32([2])),
        ("Equal", [[BIG + 1], [BIG]], {}, np.array([False])),
        ("Cast", [[123456789]], {"to": 7}, np.int64([123456789])),
        ("Mod", [np.int32([123456789]), [10]], {}, np.int32([9])),
        ("Add", [np.int64([2**40]), np.int32([-1])], {}, np.int64([2**40 - 1])),
        ("ReverseSequence", [GRID, np.int32([2, 1, 2])], {}, np.float32([[3, 1, 5], [0, 4, 2]])),
        ("Range", [0, 3], {}, np.float32([0, 1, 2])),
        ("Range", [np.int32(0), 1, 0.5], {}, np.float32([0, 0.5])),
        ("Range", [np.int32(BIG), np.int32(BIG + 4), np.int32(1)], {}, np.arange(BIG, BIG + 4, dtype=np.int32)),
        ("Range", [np.int64(0), 3], {}, np.int64([0, 1, 2])),
        ("Range", [np.array(0, np.int16), 3], {}, np.int16([0, 1, 2])),
        ("Range", [BIG, BIG + 4], {}, np.arange(BIG, BIG + 4, dtype=np.int32)),
        ("Range", [2**40, 2**40 + 2], {}, np.int64([2**40, 2**40 + 1])),
        ("Range", [np.int32(0), 2], {"dtype": 1}, np.float32([0, 1])),
    ],
)
async def test_a_call_gives_what_numpy_would(op, inputs, attrs, want):
    kernel = await wk.get_kernel(op)
    for _ in range(2):  # The second call finds the first one's plan.
        assert_array_equal(await kernel(*inputs, **attrs).numpy(), want, strict=True)


async def test_equal_values_of_other_types_do_not_share_a_launch(device):
    softmax, arange = [await wk.get_kernel(op, device=device) for op in ("Softmax", "Range")]
    x = device.tensor(GRID)
    for call in (lambda axis: softmax(x, axis=axis), lambda axis: softmax.run({"input": x}, attrs={"axis": axis})):
        call(1)
        with pytest.raises(wk.CallError, match="axis must be a whole number, but is True"):
            call(True)
    assert [arange(start, 2 * BIG, BIG).dtype for start in (BIG, float(BIG), BIG)] == ["int32", "float32", "int32"]


@pytest.mark.parametrize("dtype", ["uint32", "int32", "int64"])
async def test_indices_come_and_go_in_the_dtype_asked_for(device, dtype):
    pool, unpool = [await wk.get_kernel(op, device=device) for op in ("MaxPool", "MaxUnpool")]
    want, target = np.array([[[1, 3]]], dtype), device.zeros((1, 1, 2), dtype)
    for asked in (wk.Spec(want.shape, dtype), {"shape": [1, 1, 2], "dtype": dtype}, {"dtype": dtype}, target) * 2:
        y, indices = pool.run({"x": SIGNAL}, attrs=WINDOWS, outputs={"indices": asked}).values()
        assert (indices is target) == (asked is target)
        assert_array_equal(await indices.numpy(), want, strict=True)
        assert_array_equal(await pool(SIGNAL, indices=asked, **WINDOWS)[1].numpy(), want, strict=True)
        for given in (indices, want):
            assert_array_equal(await unpool(y, given, **WINDOWS).numpy(), [[[0, 3, 0, 4]]])


@pytest.mark.parametrize(
    "output, message",
    [
        ({"shape": [3], "dtype": "float32"}, "must have the shape (2, 3), not (3,)"),
        ({"dtype": "int32"}, "must have the same dtype"),
        ({"dims": [2, 3]}, "the output Y may have a shape and a dtype, but has 'dims'."),
    ],
)
async def test_an_output_described_wrongly_is_refused(output, message):
    relu = await wk.get_kernel("Relu")
    assert relu.run({"X": GRID}, outputs={"Y": {"shape": [2, 3]}})["Y"].shape == (2, 3)
    with pytest.raises(wk.CallError, match=re.escape(message)):
        relu.run({"X": GRID}, outputs={"Y": output})


async def test_tensors_in_one_list_are_refused_with_the_cure(device):
    concat, x = await wk.get_kernel("Concat", device=device), device.tensor(GRID)
    with pytest.raises(wk.CallError, match=r"input0 is a list of Tensors.*kernel\(\*items\)"):
        concat([x, x], axis=0)


async def test_tensors_are_keys_but_cannot_be_compared(device):
    t, u = device.tensor(GRID), device.tensor(GRID)
    for compare in (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge):
        for pair in ((t, u), (t, 0), (0.5, t), (t, GRID), (GRID, t), (t, t.numpy())):
            with pytest.raises(wk.CallError, match=r"await tensor\.numpy\(\)"):
                compare(*pair)
    for table in ({}, weakref.WeakKeyDictionary()):
        table.update({t: 1, u: 2})
        assert (table[t], table[u]) == (1, 2)
    assert t not in (None, "t")
