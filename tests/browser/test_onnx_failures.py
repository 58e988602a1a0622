"""A run that meets a failure says so, and leaves the session as good as new."""

import asyncio

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgkernels as wk
from tests.browser.probes import js, watched_device
from tests.browser.test_faults import STARVE
from tests.support import toys
from tests.support.onnx_graphs import make_model

WIDTH = 256
TABLE = np.repeat(np.arange(4, dtype=np.uint8), WIDTH).reshape(4, WIDTH)


@pytest.fixture
def model():
    """It has work on weights alone, a fault log, a kept pass, a register and a number that follows from a shape."""
    nodes = """
        turned = Transpose(ones)  rows = Gather(table, ids)  sums = MatMulInteger(rows, turned)
        count = Size(ids)  term = Cast<to = 6>(count)  y = Add(sums, term)
    """
    weights = {"table": TABLE, "ones": np.ones((WIDTH, WIDTH), np.int8)}
    return make_model(nodes, "int64[N] ids", weights=weights).SerializeToString()


async def check(session, count):
    ids = np.arange(count) % len(TABLE)
    [y] = await session.run(None, {"ids": ids})
    assert_array_equal(y, np.int32(TABLE[ids]) * WIDTH + count)


async def test_a_run_that_finds_no_memory(model):
    async with watched_device() as (device, _):
        session = await wk.InferenceSession.create(model, device=device)
        await check(session, 5)
        relieve = js(STARVE)(device.gpu_device)
        with pytest.raises(wk.DeviceError, match="could not allocate"):
            await check(session, 1024)
        relieve()
        for count in (1024, 5):
            await check(session, count)


async def test_a_first_run_in_the_submit_of_a_broken_shader(model):
    async with watched_device() as (device, _):
        broken = await toys.kernel(device, toys.UNCOMPILABLE)
        session = await wk.InferenceSession.create(model, device=device)
        await session.prepare({"ids": (512,)})
        [y] = await session.run(None, {"ids": [0] * 512}, on_device=True)
        broken(np.float32([1]))
        with pytest.raises(wk.DeviceError, match="did not compile"):
            await y.numpy()
        await check(session, 512)


async def test_a_broken_shader_right_before_or_after_opening_spoils_no_weight(model):
    async with watched_device() as (device, _):
        broken = await toys.kernel(device, toys.UNCOMPILABLE)
        broken(np.float32([1]))
        session = await wk.InferenceSession.create(model, device=device)
        with pytest.raises(wk.DeviceError, match="did not compile"):
            await broken(np.float32([1])).numpy()
        await check(session, 5)


async def test_a_fault_stays_with_its_own_run_among_others(model):
    async with watched_device() as (device, _):
        session = await wk.InferenceSession.create(model, device=device)
        for _ in range(2):
            runs = [check(session, 3), session.run(None, {"ids": [0, 9, 1]}), check(session, 3)]
            before, fault, after = await asyncio.gather(*runs, return_exceptions=True)
            assert (before, type(fault), after) == (None, wk.CallError, None)


@pytest.mark.parametrize("earlier_runs", range(2))
async def test_a_device_that_is_lost_during_a_run(model, earlier_runs):
    async with watched_device() as (device, _):
        session = await wk.InferenceSession.create(model, device=device)
        for _ in range(earlier_runs):
            await check(session, 5)
        run = asyncio.ensure_future(check(session, 5))
        await asyncio.sleep(0)
        device.gpu_device.destroy()
        for work in (run, check(session, 5), session.prepare({"ids": (512,)})):
            with pytest.raises(wk.DeviceError, match="device was lost"):
                await work
