"""Long use and large data: memory stays flat, and within its stated bounds."""

import asyncio
import gc
import tracemalloc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgkernels as wk
from tests.browser.probes import js, watched_device
from tests.support import toys
from wgkernels.gpu.pool import MAX_POOLED_BUFFERS
from wgkernels.gpu.runtime import MAX_LAUNCHES

MIB = 2**20


async def footprint(device, seen):
    await device.synchronize()
    await asyncio.sleep(0)
    gc.collect()
    return {
        "buffers": seen.buffers - seen.destroyed,
        "bytes": sum(device.memory),
        "JavaScript objects held by Python": js("pyodide._module._hiwire_num_refs()"),
        "Python objects": len(gc.get_objects()),
        "heap": tracemalloc.get_traced_memory()[0],
    }


@pytest.mark.timeout(300)
@pytest.mark.slow
async def test_memory_is_flat_over_100_000_calls_on_1_000_shapes():
    async def use(rounds):
        for _ in range(rounds):
            for tensor in tensors:
                result = add(tensor, tensor)
            assert_array_equal(await add(result, np.ones(result.shape, np.float32)).numpy(), 3)

    async with watched_device() as (device, seen):
        add = await toys.kernel(device, toys.ADD)
        tensors = [device.tensor(np.ones((1 + index // 40, 1 + index % 40), np.float32)) for index in range(1000)]
        await use(3)
        tracemalloc.start()
        try:
            await use(3)
            before = await footprint(device, seen)
            await use(100)
            after = await footprint(device, seen)
        finally:
            tracemalloc.stop()
    # A leak of one object in each round, or of two bytes in each call, would exceed these.
    slack = {"JavaScript objects held by Python": 20, "Python objects": 50, "heap": 100_000}
    assert {
        name: after[name] - before[name] for name in before if after[name] > before[name] + slack.get(name, 0)
    } == {}


async def test_caches_and_pool_keep_to_their_bounds():
    async with watched_device() as (device, seen):
        double = await toys.kernel(device, toys.DOUBLE)
        for size in range(1, MAX_LAUNCHES + 200):
            double(np.ones(size, np.float32))
        await device.synchronize()
        assert device.memory.in_use <= (MAX_LAUNCHES + 1) * 256  # Each plan's uniforms.

        crowd = [device.tensor(np.float32(0)) for _ in range(MAX_POOLED_BUFFERS + 200)]
        del crowd
        await asyncio.sleep(0)
        assert seen.buffers - seen.destroyed <= MAX_LAUNCHES + MAX_POOLED_BUFFERS + 1

        crowd = [device.zeros(16 * MIB) for _ in range(5)]
        del crowd
        await asyncio.sleep(0)
        assert 0 < device.memory.pooled <= device.info.limits["maxBufferSize"]
        await device.synchronize()


@pytest.mark.parametrize("size, calls, most", [(1, 5000, 128), (MIB, 300, 1 + 64)])
async def test_a_loop_that_never_awaits_submits_in_bounded_batches(size, calls, most):
    step = toys.each("y[0] = x[0] + 1;", count=1)
    async with watched_device() as (device, seen):
        increment, tensor = await toys.kernel(device, toys.manifest(toys.variant("v", step))), device.zeros(size)
        for _ in range(calls):
            tensor = increment(tensor)
        assert seen.largestSubmit <= most and seen.dispatches >= calls - most
        assert seen.buffers < 10
        assert (await tensor.numpy())[0] == calls


async def test_a_dropped_device_is_collected():
    device = await wk.request_device()
    await (await toys.kernel(device))([1]).numpy()
    reference = weakref.ref(device)
    del device
    await asyncio.sleep(0)
    gc.collect()
    assert reference() is None


def pieces(array):
    """Each part of an array, with the values that it is to hold."""
    for start in range(0, array.size, MIB):
        yield array[start : start + MIB], np.arange(start, min(start + MIB, array.size), dtype=np.int32)


def address(array):
    return array.__array_interface__["data"][0]


@pytest.mark.timeout(300)
@pytest.mark.slow
async def test_a_gibibyte_goes_up_and_comes_back_from_above_2_gib_in_the_heap():
    device = await wk.request_device()
    # SwiftShader refuses the whole of its limit.
    size = min(1024 * MIB, device.info.limits["maxStorageBufferBindingSize"] - 4096) // 4
    ballast = [np.empty(size, np.int32)]
    while address(ballast[-1]) < 2**31:
        ballast.append(np.empty(size, np.int32))
    for part, values in pieces(ballast[-1]):
        part[:] = values

    tracemalloc.start()
    try:
        tensor = device.tensor(ballast[-1])
        assert tracemalloc.get_traced_memory()[1] < MIB
        part[:] = 0
        del part, ballast[-1]
        result = await tensor.numpy()
        assert tracemalloc.get_traced_memory()[1] < result.nbytes + MIB
    finally:
        tracemalloc.stop()
        device.close()
    assert address(result) + result.nbytes > 2**31
    assert result.size == size and all(np.array_equal(part, values) for part, values in pieces(result))


async def test_widening_takes_no_whole_copy():
    device, array = await wk.get_device(), np.ones(16 * MIB, np.int8)
    tracemalloc.start()
    try:
        result = await device.tensor(array).numpy()
        assert tracemalloc.get_traced_memory()[1] < 2 * array.nbytes
    finally:
        tracemalloc.stop()
    assert np.array_equal(result, array)
