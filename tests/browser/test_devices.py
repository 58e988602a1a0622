"""Opening and closing devices, and what each does with its queue and its memory."""

import asyncio

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgkernels as wk
from tests.browser.probes import js, watched_device
from tests.support import toys
from tests.support.arrays import normal
from wgkernels.plan.device_info import DEFAULT_LIMITS

MAP_LATE = """(device) => {
  const create = device.createBuffer;
  const later = () => new Promise((resolve) => setTimeout(resolve, 200));
  device.createBuffer = (descriptor) => {
    const buffer = create(descriptor);
    const map = buffer.mapAsync.bind(buffer);
    return Object.assign(buffer, { mapAsync: (...range) => map(...range).then(later) });
  };
}"""


async def test_the_default_device_is_opened_once_with_all_that_the_adapter_has():
    (await wk.get_device()).close()
    first, second = await asyncio.gather(wk.get_device(), wk.get_device())
    adapter = await js("navigator.gpu.requestAdapter({powerPreference: 'high-performance'})")
    assert first is second
    assert first.info.vendor == adapter.info.vendor
    assert first.info.features == set(adapter.features)
    assert all(first.info.limits[name] == getattr(adapter.limits, name) for name in DEFAULT_LIMITS)


async def test_a_weaker_device_can_be_asked_for():
    device = await wk.request_device(without=["subgroups"], default_limits=True)
    assert not any("subgroup" in feature for feature in device.info.features)
    assert {name: device.info.limits[name] for name in DEFAULT_LIMITS} == DEFAULT_LIMITS
    device.close()
    with pytest.raises(wk.CallError, match="Did you mean 'timestamp-query'"):
        await wk.request_device(without=["timestamp_query"])


async def test_a_closed_device_says_so():
    device = await wk.request_device()
    kernel, tensor = await toys.kernel(device), device.tensor([1.0])
    read = kernel(tensor).numpy()
    device.close()
    device.close()
    for awaitable in (read, tensor.numpy(), device.synchronize()):
        with pytest.raises(wk.DeviceError, match="The device is closed"):
            await awaitable
    with pytest.raises(wk.DeviceError, match="The device is closed"):
        kernel(tensor)


@pytest.mark.parametrize(
    "scope, message",
    [
        ("({navigator: {}, isSecureContext: true})", "This browser has no WebGPU"),
        ("({navigator: {gpu: {requestAdapter: async () => null}}})", "offers no adapter. Turn on hardware"),
    ],
)
async def test_a_browser_without_a_gpu_says_what_to_do(monkeypatch, scope, message):
    scope = js(f"Object.assign({scope}, {{JSON}})")
    monkeypatch.setattr("wgkernels.browser.platform.global_scope", lambda: scope)
    with pytest.raises(wk.DeviceError, match=message):
        await wk.request_device()


async def test_calls_wait_for_one_submit_which_comes_when_python_yields():
    async with watched_device() as (device, seen):
        double = await toys.kernel(device, toys.DOUBLE)
        tensor = double([1.0])
        await device.synchronize()  # Or the submit would wait for the shader.
        submits = seen.submits
        for _ in range(20):
            tensor = double(tensor)
        assert seen.submits == submits
        await asyncio.sleep(0)
        assert (seen.submits, seen.dispatches) == (submits + 1, 21)
        assert await tensor.numpy() == 2**21


async def test_shapes_and_kernels_with_the_same_text_share_a_pipeline():
    async with watched_device() as (device, seen):
        for size in range(1, 6):
            array = normal(size)
            assert_array_equal(await (await toys.kernel(device))(array).numpy(), array)
        assert seen.pipelines == 1


async def test_a_dropped_tensors_buffer_is_used_again():
    async with watched_device() as (device, seen):
        double, tensor = await toys.kernel(device, toys.DOUBLE), device.tensor(np.ones(1024, np.float32))
        assert device.memory == (4096, 0)
        del tensor
        assert device.memory == (0, 4096)
        await double(double(normal(1024))).numpy()
        created = seen.buffers
        for _ in range(10):
            await double(double(normal(1024))).numpy()
        assert seen.buffers == created


async def test_the_browser_is_prodded_only_while_a_read_is_pending():
    async with watched_device() as (device, seen):
        js(MAP_LATE)(device.gpu_device)
        result = (await toys.kernel(device))(normal(8))
        while not seen.submits:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.05)
        assert (seen.submits, seen.prods) == (1, 0)
        await result.numpy()
        prods = seen.prods
        await asyncio.sleep(0.05)
        assert seen.prods == prods > 0
