"""Data as users have it: each gives the result of a clean array, or says why not."""

import array
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgkernels as wk
from tests.browser.probes import js
from tests.support import toys

GRID = np.arange(12, dtype=np.float32).reshape(3, 4)


@pytest.mark.parametrize(
    "make, want",
    [
        (lambda: GRID.T, GRID.T),
        (lambda: GRID[::-1, ::2], GRID[::-1, ::2]),
        (lambda: np.broadcast_to(GRID[0], (2, 4)), GRID[[0, 0]]),
        (lambda: GRID.astype(">f4"), GRID),
        (lambda: np.frombuffer(b"\0" + GRID.tobytes(), np.float32, offset=1), GRID.ravel()),
        (lambda: np.rec.fromarrays([GRID.astype(np.int8), GRID]).f1, GRID),
        (lambda: np.array([-2, 3], ">i2"), np.array([-2, 3], np.int16)),
        (lambda: np.float32(2), np.float32(2)),
        (lambda: array.array("f", [1, 2]), np.float32([1, 2])),
        (lambda: 2, np.float32(2)),
        (lambda: [[0.5], [np.inf]], np.float32([[0.5], [np.inf]])),
        (list, np.float32([])),
        (lambda: js("new Float32Array([9, 1, 2]).subarray(1)"), np.float32([1, 2])),
        (lambda: js("new Uint8ClampedArray([1, 255])"), np.uint8([1, 255])),
        (lambda: js("new BigInt64Array([-1n, 2n ** 62n])"), np.int64([-1, 2**62])),
        (lambda: js("[[0.5, 1], [2, 3]]"), np.float32([[0.5, 1], [2, 3]])),
    ],
)
async def test_data_of_any_layout_is_taken_as_it_reads(make, want):
    kernel = await toys.kernel(None)
    assert_array_equal(await kernel(make()).numpy(), want, strict=True)


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda: np.zeros(2), "x is float64, which WebGPU does not have. Convert it with .astype(np.float32)."),
        (lambda: js("new Float64Array(2)"), "x is float64"),
        (lambda: np.zeros(2, np.uint64), "astype(np.uint32)"),
        (lambda: np.ma.masked_less(GRID, 3), "x is a masked array"),
        (lambda: list(np.ma.masked_less(GRID, 3)), "x is a masked array"),
        (lambda: [[1, 2], [3]], "Are its rows all of one length?"),
        (lambda: [1, None], "must be a Tensor, an array, a number or a list of numbers, not [1, None]."),
        (lambda: "12", "not '12'."),
        (lambda: [1e300], "cannot hold"),
        (lambda: [1j], "cannot hold"),
        (lambda: js("Promise.resolve(1)"), "Put `await` before it."),
        (lambda: js("({})"), "must be a Tensor"),
        (lambda: wk.Spec(2, "float32"), "x is a Spec, which has no data. Only explain takes one."),
    ],
)
async def test_data_that_is_ambiguous_is_refused_with_the_cure(make, message):
    kernel = await toys.kernel(None)
    with pytest.raises(wk.CallError, match=re.escape(message)):
        kernel(make())


async def test_what_was_not_awaited_says_so(device):
    kernel, coroutine = await toys.kernel(device), wk.get_device()
    for value in (coroutine, device.zeros(2).numpy(), [device.zeros(2).numpy()]):
        with pytest.raises(wk.CallError, match="x is a result that has not arrived yet"):
            kernel(value)
    with pytest.raises(AttributeError, match=r"await tensor\.numpy\(\)"):
        device.zeros(2).numpy().sum()
    await coroutine


async def test_a_list_takes_the_dtype_of_the_array_beside_it(device):
    add = await toys.kernel(device, toys.ADD)
    assert_array_equal(await add([1, 2], np.int32([3, 4])).numpy(), np.int32([4, 6]), strict=True)
    with pytest.raises(wk.CallError, match="x has values that int32 cannot hold"):
        add([1.5, 2], np.int32([3, 4]))


@pytest.mark.parametrize("values, dtype", [([True], "bool"), ([1], "int32"), ([2**40], "int64"), (0.5, "float32")])
async def test_a_list_with_no_port_takes_the_usual_dtype(values, dtype):
    assert_array_equal(await (await wk.get_device()).tensor(values).numpy(), np.array(values, dtype), strict=True)


async def test_float16_needs_the_feature():
    device = await wk.request_device(without=["shader-f16"])
    with pytest.raises(wk.CallError, match=r"lacks shader-f16. Convert it with \.astype\(np\.float32\)"):
        device.tensor(np.zeros(2, np.float16))
    device.close()
