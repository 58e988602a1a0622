"""Results depend on the order of calls alone: not on buffer reuse, on tasks, or on what memory held before."""

import asyncio

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgkernels as wk
from tests.browser.probes import watched_device
from tests.support import toys
from tests.support.toys import each, manifest, variant

X = np.float32([1, 2, 3])


async def test_an_upload_never_overtakes_queued_work_on_a_reused_buffer(device):
    double, array = await toys.kernel(device, toys.DOUBLE), X.copy()
    for _ in range(2):  # The second time, the pool is stocked.
        reads = []
        for value in range(50):
            array[:] = value
            reads.append(double(double(array)).numpy())
        array[:] = -1
        assert_array_equal(await asyncio.gather(*reads), [[4 * value] * 3 for value in range(50)])


async def test_one_tensor_can_be_two_inputs(device):
    tensor = device.tensor(X)
    assert_array_equal(await (await toys.kernel(device, toys.ADD))(tensor, tensor).numpy(), 2 * X)


async def test_twenty_tasks_at_once(device):
    async def count_up(start):
        add, total = await toys.kernel(device, toys.ADD), device.tensor(X + start)
        for step in range(10):
            total = add(total, X)
            if (start + step) % 3 == 0:
                total = await total.numpy()
            await asyncio.sleep(0)
        return await add(total, X).numpy()

    assert_array_equal(await asyncio.gather(*map(count_up, range(20))), [12 * X + start for start in range(20)])


@pytest.mark.parametrize("yields", [0, 1, 2])
async def test_a_cancelled_read_disturbs_no_other(device, yields):
    double = await toys.kernel(device, toys.DOUBLE)
    tensor = double(X)
    cancelled, other = asyncio.ensure_future(tensor.numpy()), double(tensor).numpy()
    for _ in range(yields):
        await asyncio.sleep(0)
    cancelled.cancel()
    assert_array_equal(await double(-X).numpy(), -2 * X)
    assert_array_equal(await other, 4 * X)
    assert_array_equal(await tensor.numpy(), 2 * X)


async def test_an_exception_in_mid_call_changes_and_leaks_nothing():
    ports = {"x": {"dtype": "T"}, "z": {"dtype": "int64", "storage": "int32", "narrowing": "checked"}}
    async with watched_device() as (device, _):
        kernel = await toys.kernel(device, toys.one_pass("y[i] = x[i] + f32(z[i]);", ("x", "z", "y"), inputs=ports))
        result = kernel(X, [1, 1, 1])
        in_use = device.memory.in_use
        with pytest.raises(wk.CallError, match="outside the range"):
            kernel(-X, [2**40, 0, 0], y=result)  # By then x is uploaded.
        assert_array_equal(await kernel(result, [1, 1, 1]).numpy(), X + 2)
        await asyncio.sleep(0)
        assert device.memory.in_use <= in_use + 256  # The second plan's uniforms.


async def test_a_thousand_reads_share_a_submit():
    async with watched_device() as (device, seen):
        tensors = [device.tensor(np.int32(value)) for value in range(1000)]
        await device.synchronize()
        before = seen.submits

        async def read(tensor):
            return await tensor.numpy()

        assert await asyncio.gather(*(tensor.numpy() for tensor in tensors)) == list(range(1000))
        assert await asyncio.gather(*map(read, tensors)) == list(range(1000))
        assert seen.submits - before == 2


async def test_a_tensor_of_another_device_is_refused(device):
    kernel = await toys.kernel(device)
    await kernel(device.tensor(X)).numpy()
    async with watched_device() as (other, _):
        foreign = other.tensor(X)
        for use in (kernel, device.tensor, device.tensor(X).write, lambda tensor: kernel(X, y=tensor)):
            with pytest.raises(wk.CallError, match="it belongs to another device"):
                use(foreign)


async def test_nothing_takes_a_pooled_buffer_for_zeros():
    async def soil_the_pool():
        tensors = [device.tensor(np.full(64, np.nan, np.float32)) for _ in range(16)]
        del tensors
        await device.synchronize()

    scratch = [{"id": "s", "dtype": "float32", "shape": 3, "zeroInit": True}]
    narrowed = {"dtype": "int64", "storage": "int32", "narrowing": "checked"}
    async with watched_device() as (device, _):
        unwritten = await toys.kernel(device, toys.one_pass(""))
        summing = await toys.kernel(
            device, manifest(variant("v", each("y[i] = s[i] + x[i];", "xsy"), intermediates=scratch))
        )
        idle = await toys.kernel(device, manifest(variant("v", each("", count=0))))
        checked = await toys.kernel(device, manifest(inputs={"x": narrowed}, outputs={"y": narrowed | {"shape": [1]}}))
        for kernel in (unwritten, summing, idle, checked):  # An outside package's buffers are all cleared.
            kernel._package = kernel._package._replace(is_builtin=True)
        for call, want in [
            (lambda: unwritten(X), [np.nan] * 3),  # This shows that the pool is dirty.
            (lambda: device.zeros(3), 0 * X),
            (lambda: summing(X), X),
            (lambda: idle(X), 0 * X),
            (lambda: checked(device.tensor(np.int64([5]))), [5]),
        ]:
            await soil_the_pool()
            assert_array_equal(await call().numpy(), want)
