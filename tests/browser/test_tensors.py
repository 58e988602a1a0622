"""Tensors: every dtype and storage form up and down, and all that can be done to one without a kernel."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgkernels as wk
from tests.support import toys
from tests.support.arrays import normal

INT64S = np.array([0, -1, 2**31 - 1, 2**31, -(2**31), -(2**31) - 1, 2**32 - 1, 2**32, 2**63 - 1, -(2**63)])


def sample(device, dtype, count):
    """Values that include the dtype's extremes."""
    if dtype == "float16" and "shader-f16" not in device.info.features:
        pytest.skip("the device lacks shader-f16")
    if dtype in ("bool", "complex64"):
        values = [True, False, True] if dtype == "bool" else [1 - 2j, 3j]
    elif "int" in dtype:
        values = [np.iinfo(dtype).min, np.iinfo(dtype).max, 1, 0, 77]
    else:
        values = [np.finfo(dtype).min, np.finfo(dtype).max, -0.0, 0.1, 1]
    return np.resize(np.array(values, dtype), count)


@pytest.mark.parametrize("dtype", [*toys.ALL_DTYPES, "complex64"])
async def test_every_dtype_comes_back_unchanged(device, dtype):
    for shape in [(), (0, 3), (3, 5), (2**20 + 3,)]:
        array = sample(device, dtype, int(np.prod(shape))).reshape(shape)
        tensor = device.tensor(array)
        assert (tensor.shape, tensor.dtype) == (shape, array.dtype)
        assert_array_equal(await tensor.numpy(), array, strict=True)
        assert_array_equal(await device.zeros(shape, dtype).numpy(), np.zeros_like(array), strict=True)


@pytest.mark.parametrize("dtype", toys.ALL_DTYPES)
async def test_every_dtype_passes_through_a_kernel(device, dtype):
    array, kernel = sample(device, dtype, 7), await toys.kernel(device)
    assert_array_equal(await kernel(kernel(array)).numpy(), array, strict=True)
    assert_array_equal(await kernel(array[:0]).numpy(), array[:0], strict=True)


def narrowing(storage, rule):
    port = {"dtype": "int64", "storage": storage}
    return toys.manifest(inputs={"x": port | {"narrowing": rule}}, outputs={"y": port | {"shape": "shapes.x"}})


@pytest.mark.parametrize("storage", ["int32", "uint32"])
async def test_a_saturating_port_clamps(device, storage):
    kernel = await toys.kernel(device, narrowing(storage, "saturating"))
    want = INT64S.clip(np.iinfo(storage).min, np.iinfo(storage).max)
    for given in (INT64S, INT64S.tolist(), device.tensor(INT64S), device.tensor(INT64S, constant=True)):
        assert_array_equal(await kernel(given).numpy(), want, strict=True)
    assert await kernel(np.int64(7)).numpy() == 7


@pytest.mark.parametrize("storage", ["int32", "uint32"])
async def test_a_checked_port_refuses_what_does_not_fit(device, storage):
    kernel = await toys.kernel(device, narrowing(storage, "checked"))
    fits = (np.iinfo(storage).min <= INT64S) & (np.iinfo(storage).max >= INT64S)
    good = kernel(device.tensor(INT64S[fits]))
    for value in INT64S[~fits]:
        with pytest.raises(wk.CallError, match=f"x holds {value}, which is outside the range of {storage}"):
            kernel([0, value])
        with pytest.raises(wk.CallError, match=f"x holds a value outside the range of {storage}"):
            await kernel(kernel(device.tensor(np.array([0, value])))).numpy()
    assert_array_equal(await good.numpy(), INT64S[fits], strict=True)
    assert_array_equal(await kernel(INT64S[fits]).numpy(), INT64S[fits], strict=True)


async def test_a_narrowed_output_serves_any_other_port(device):
    signed, unsigned = [await toys.kernel(device, narrowing(form, "saturating")) for form in ("int32", "uint32")]
    wide = await toys.kernel(device)
    assert_array_equal(await wide(signed(INT64S)).numpy(), INT64S.clip(-(2**31), 2**31 - 1))
    assert_array_equal(await wide(unsigned(INT64S)).numpy(), INT64S.clip(0, 2**32 - 1))
    assert_array_equal(await signed(unsigned(INT64S)).numpy(), INT64S.clip(0, 2**31 - 1))
    target = device.zeros(INT64S.shape, "int64")
    assert signed(INT64S, y=target) is target
    assert_array_equal(await target.numpy(), INT64S.clip(-(2**31), 2**31 - 1))


async def test_a_narrowed_outputs_buffer_does_not_pass_for_int64(device):
    narrowed = (await toys.kernel(device, narrowing("int32", "saturating")))(INT64S)
    with pytest.raises(wk.CallError, match=r"is held as int32.*device\.tensor"):
        _ = narrowed.buffer
    shared = device.wrap(device.tensor(narrowed).buffer, INT64S.shape, "int64")
    assert_array_equal(await shared.numpy(), INT64S.clip(-(2**31), 2**31 - 1))


@pytest.mark.parametrize("count", [1, 4, 7])
async def test_a_packed_port_gets_four_bytes_a_word(device, count):
    document = toys.one_pass(
        "y[i] = extractBits(x[i / 4u], i % 4u * 8u, 8u);",
        inputs={"x": {"dtype": "uint8", "layout": "packed"}},
        outputs={"y": {"dtype": "uint8", "shape": "shapes.x"}},
    )
    kernel, array = await toys.kernel(device, document), np.arange(255, 255 - count, -1).astype(np.uint8)
    for given in (array, device.tensor(array), device.tensor(array, constant=True)):
        assert_array_equal(await kernel(given).numpy(), array, strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "int64"])
async def test_write_replaces_just_the_elements_given(device, dtype):
    want = sample(device, dtype, 9).reshape(3, 3)
    tensor = device.tensor(want)
    for start, count in [(0, 9), (0, 1), (1, 1), (1, 4), (2, 3), (8, 1), (9, 0)]:
        before, old = tensor.numpy(), want.copy()
        values = np.arange(count).astype(dtype) + 10 * start
        tensor.write(device.tensor(values) if start % 2 else values, start=start)
        want.flat[start : start + count] = values
        assert_array_equal(await tensor.numpy(), want)
        assert_array_equal(await before, old)


@pytest.mark.parametrize(
    "misuse, message",
    [
        (lambda t: t.write(np.zeros(2, np.int32)), "the dtypes must be the same"),
        (lambda t: t.write([1, 2], start=5), "Cannot write 2 elements at 5 into float32"),
        (lambda t: t.write([1], start=-1), "do not fit"),
        (lambda t: t.device.tensor(t, constant=True).write([1]), "it is constant"),
        (lambda t: t.device.tensor(t, constant=True).buffer, "cannot be shared"),
        (lambda t: t.reshape(4, -1), r"Cannot reshape float32\[2, 3\] to \(4, -1\)"),
        (lambda t: t.reshape(-1, -1), "whole numbers"),
        (lambda t: t.view(np.complex64), "does not divide evenly"),
        (lambda t: t.view(np.uint8), "another width"),
        (lambda t: t.device.zeros(3, float), r"float64, which WebGPU does not have.*astype\(np.float32\)"),
        (np.argmax, r"await tensor.numpy\(\)"),
        (np.asarray, r"await tensor.numpy\(\)"),
        (bool, r"await tensor.numpy\(\)"),
        (list, r"await tensor.numpy\(\)"),
        (lambda t: t == 0, r"await tensor.numpy\(\)"),
        (lambda t: np.argmax(t.numpy()), r"has not arrived.*await tensor.numpy\(\)"),
        (pickle.dumps, "cannot be pickled"),
    ],
)
async def test_a_misused_tensor_says_what_would_work(misuse, message):
    with pytest.raises(wk.CallError, match=message):
        misuse((await wk.get_device()).zeros((2, 3)))


async def test_reshape_and_view_share_memory(device):
    array = normal(3, 4)
    tensor = device.tensor(array)
    in_use = device.memory.in_use
    flat, pairs, bits = tensor.reshape(-1), tensor.view(np.complex64), tensor.reshape((2, 6)).view(np.uint32)
    assert device.memory.in_use == in_use
    flat.write([7], start=5)
    array.flat[5] = 7
    assert_array_equal(await pairs.numpy(), array.view(np.complex64), strict=True)
    assert_array_equal(await pairs.view(np.float32).numpy(), array, strict=True)
    assert_array_equal(await bits.numpy(), array.reshape(2, 6).view(np.uint32), strict=True)


async def test_a_closed_tensor_says_so_and_its_views_and_reads_live_on(device):
    kernel, tensor = await toys.kernel(device), device.tensor([1.0, 2.0])
    view, read = tensor.reshape(2, 1), tensor.numpy()
    tensor.close()
    tensor.close()
    for use in (kernel, copy.copy, wk.Tensor.numpy, lambda t: t.buffer, lambda t: kernel(view.reshape(2), y=t)):
        with pytest.raises(wk.CallError, match="it is closed"):
            use(tensor)
    assert repr(tensor) == "<Tensor float32[2] closed>"
    assert_array_equal(await read, [1, 2])
    assert_array_equal(await view.numpy(), [[1], [2]])


async def test_a_copy_has_its_own_memory(device):
    tensor = device.tensor([1, 2])
    copies = [copy.copy(tensor), copy.deepcopy({"t": tensor})["t"], device.tensor(tensor)]
    tensor.write([0, 0])
    for duplicate in copies:
        assert_array_equal(await duplicate.numpy(), [1, 2])
