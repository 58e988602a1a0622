"""A notebook's stop button raises KeyboardInterrupt wherever Python happens to be."""

import asyncio
import sys
from contextlib import contextmanager, suppress
from itertools import count

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgkernels as wk
from tests.browser.probes import watched_device
from tests.support import toys
from wgkernels.gpu import queue, transfer
from wgkernels.gpu.queue import Queue

X = np.float32([1, 2, 3])


@pytest.mark.parametrize("moment", ["before", "after"])
async def test_an_interrupted_submit_fails_its_work_and_nothing_else(monkeypatch, moment):
    submit = Queue._submit

    def interrupted_submit(queue, batch):
        if moment == "after":
            submit(queue, batch)
        raise KeyboardInterrupt

    async with watched_device() as (device, _):
        double, earlier = await toys.kernel(device, toys.DOUBLE), device.tensor(X)
        await device.synchronize()
        read = double(earlier).numpy()
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Queue, "_submit", interrupted_submit)
            _ = earlier.buffer
        with pytest.raises(wk.DeviceError, match="Python was interrupted"):
            await read
        assert_array_equal(await double(earlier).numpy(), 2 * X)


async def test_an_interrupted_readback_fails_that_read_and_keeps_the_value(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(asyncio.get_event_loop(), "_keyboard_interrupt_handler", lambda: None)
    async with watched_device() as (device, _):
        result = (await toys.kernel(device, toys.DOUBLE))(X)
        with monkeypatch.context() as patch, pytest.raises(wk.DeviceError, match="Python was interrupted"):
            patch.setattr(transfer, "_copy_out", interrupt)
            await result.numpy()
        assert_array_equal(await result.numpy(), 2 * X)


@contextmanager
def interrupt_in_the_queue(moment):
    """Python looks for signals as a function starts, and as a built-in one returns. Gives a list of where it struck."""
    moments, struck = count(), []

    def strike(frame, event, _):
        if event in ("call", "c_return") and frame.f_globals is vars(queue) and next(moments) == moment:
            struck.append(frame.f_code.co_name)
            raise KeyboardInterrupt

    sys.setprofile(strike)
    try:
        yield struck
    finally:
        sys.setprofile(None)


@pytest.mark.parametrize("has_failure", [False, True])
async def test_no_interrupt_of_a_batch_gives_a_wrong_value_or_stalls_later_work(monkeypatch, has_failure):
    monkeypatch.setattr(asyncio.get_event_loop(), "_keyboard_interrupt_handler", lambda: None)
    monkeypatch.setattr(queue, "_REQUEST_LIFETIME", 0)  # As if the next cell came later.
    places = []
    for moment in count():
        async with watched_device() as (device, _):
            double, broken = await toys.kernel(device, toys.DOUBLE), await toys.kernel(device, toys.UNCOMPILABLE)
            earlier = double(X)
            await earlier.numpy()
            result, failed = double(earlier), broken(earlier) if has_failure else None
            read = asyncio.ensure_future(earlier.numpy())
            with interrupt_in_the_queue(moment) as struck:
                while not (struck or read.done()):
                    await asyncio.sleep(0.001)
            await asyncio.gather(earlier.numpy(), read, return_exceptions=True)
            with suppress(wk.DeviceError):
                assert_array_equal(await result.numpy(), 4 * X)
            if has_failure:
                with pytest.raises(wk.DeviceError, match=r"did not compile|Python was interrupted"):
                    await failed.numpy()
            assert_array_equal(await double(earlier).numpy(), 4 * X)
        if not struck:
            break
        places += struck
    assert {"_flush_as_requested", "flush", "_settle_reported", "_finish"} <= set(places)
