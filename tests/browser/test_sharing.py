"""A page's own `GPUDevice` and `GPUBuffer`s."""

import asyncio

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgkernels as wk
from tests.browser.probes import js, watched_device
from tests.support import toys

X = np.float32([1, 2, 3])


def write_from_page(device, buffer, values):
    js(f"(device, buffer) => device.queue.writeBuffer(buffer, 0, new Float32Array({values}))")(
        device.gpu_device, buffer
    )


def pages_buffer(device, values, usage="STORAGE | COPY_SRC | COPY_DST"):
    create = f"""(device) => {{
      const {{ STORAGE, COPY_SRC, COPY_DST }} = GPUBufferUsage;
      return device.createBuffer({{ size: {4 * len(values)}, usage: {usage} }});
    }}"""
    buffer = js(create)(device.gpu_device)
    write_from_page(device, buffer, values)
    return buffer


async def read_from_page(device, buffer, count):
    read = """async (device, buffer, size) => {
      const staging = device.createBuffer({ size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
      const encoder = device.createCommandEncoder();
      encoder.copyBufferToBuffer(buffer, 0, staging, 0, size);
      device.queue.submit([encoder.finish()]);
      await staging.mapAsync(GPUMapMode.READ);
      return [...new Float32Array(staging.getMappedRange())];
    }"""
    return list(await js(read)(device.gpu_device, buffer, 4 * count))


async def test_a_pages_buffer_is_read_and_written_in_the_order_of_the_calls(device):
    double, buffer = await toys.kernel(device, toys.DOUBLE), pages_buffer(device, [1, 2, 3, 9])
    wrapped = device.wrap(buffer, 3, "float32")
    result, read = double(wrapped), wrapped.numpy()
    write_from_page(device, buffer, [0, 0, 0])
    double(result, y=wrapped)
    assert await read_from_page(device, buffer, 4) == [4, 8, 12, 9]
    assert_array_equal(await read, X)


async def test_a_pages_buffer_is_converted_before_the_page_changes_it(device):
    port = {"dtype": "int64", "storage": "uint32", "narrowing": "saturating"}
    kernel = await toys.kernel(device, toys.manifest(inputs={"x": port}, outputs={"y": port | {"shape": [1]}}))
    buffer = pages_buffer(device, [1, 0])
    result = kernel(device.wrap(buffer, 1, "int64"))
    write_from_page(device, buffer, [0, 0])
    assert await result.numpy() == np.float32(1).view(np.uint32)


async def test_a_buffer_that_cannot_be_copied_from_is_still_read(device):
    assert_array_equal(
        await device.wrap(pages_buffer(device, [1, 2, 3], "STORAGE | COPY_DST"), 3, "float32").numpy(), X
    )


async def test_a_buffer_wrapped_twice_is_one_buffer(device):
    buffer = pages_buffer(device, [1, 2, 3])
    whole, again, head = (device.wrap(buffer, size, "float32") for size in (3, 3, 2))
    with pytest.raises(wk.CallError, match="shares its buffer"):
        (await toys.kernel(device))(whole, y=again)
    whole.write(head, start=1)
    assert_array_equal(await again.numpy(), [1, 1, 2])


async def test_what_the_page_holds_is_never_reused_or_destroyed():
    async with watched_device() as (device, _):
        double = await toys.kernel(device, toys.DOUBLE)
        given, own = double(X).buffer, pages_buffer(device, [1, 2, 3] * 64)
        device.wrap(own, 64, "float32").close()
        await asyncio.gather(*(double(-X).numpy() for _ in range(8)))
        assert await wk.adopt_device(device.gpu_device) is device
        device.close()
        await asyncio.sleep(0)
        assert await read_from_page(device, given, 3) == [2, 4, 6]
        assert await read_from_page(device, own, 3) == [1, 2, 3]
        again = await wk.adopt_device(device.gpu_device)
        assert_array_equal(await again.wrap(given, 3, "float32").numpy(), 2 * X)


async def test_errors_stay_with_whoever_made_them():
    async with watched_device() as (device, _):
        device.gpu_device.pushErrorScope("validation")
        with pytest.raises(wk.DeviceError, match="did not compile"):
            await (await toys.kernel(device, toys.UNCOMPILABLE))(X).numpy()
        assert not await device.gpu_device.popErrorScope()

        device.gpu_device.pushErrorScope("validation")
        result = (await toys.kernel(device, toys.DOUBLE))(X)
        pages_buffer(device, [1], "STORAGE")
        assert_array_equal(await result.numpy(), 2 * X)
        assert "CopyDst" in (await device.gpu_device.popErrorScope()).message


async def test_a_buffer_that_cannot_serve_says_why():
    async with watched_device() as (device, _):
        mapped = js("(d) => d.createBuffer({size: 12, usage: GPUBufferUsage.STORAGE, mappedAtCreation: true})")
        for buffer, message in [
            (X, "wrap takes a GPUBuffer"),
            (pages_buffer(device, [1, 2, 3], "COPY_DST"), "GPUBufferUsage.STORAGE"),
            (pages_buffer(device, [1, 2]), "takes 12 bytes, but the buffer has 8 bytes"),
            (mapped(device.gpu_device), "The buffer is mapped"),
        ]:
            with pytest.raises(wk.CallError, match=message):
                device.wrap(buffer, 3, "float32")
        with pytest.raises(wk.CallError, match="adopt_device takes a GPUDevice"):
            await wk.adopt_device(device)

        destroyed, foreign = pages_buffer(device, [1, 2, 3]), pages_buffer(await wk.get_device(), [1, 2, 3])
        destroyed.destroy()
        for buffer, message in [(destroyed, "destroyed"), (foreign, "cannot be used with")]:
            with pytest.raises(wk.DeviceError, match=message):
                await device.wrap(buffer, 3, "float32").numpy()


async def test_a_failure_that_is_known_already_is_reported_when_it_reaches_a_pages_buffer(device):
    gather, wrapped = await wk.get_kernel("Gather", device=device), device.wrap(pages_buffer(device, [0]), 1, "float32")
    failed = gather(X, [7])
    with pytest.raises(wk.CallError, match="indices holds 7"):
        await failed.numpy()
    wrapped.write(failed)
    with pytest.raises(wk.CallError, match="indices holds 7"):
        await device.synchronize()
