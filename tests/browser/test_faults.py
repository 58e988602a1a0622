"""Real faults, from a real browser: each is reported, none hangs, and no result is wrong in silence."""

import asyncio
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgkernels as wk
from tests.browser.probes import js, watched_device
from tests.support import toys
from tests.support.hostile import HOSTILE
from tests.support.toys import each, manifest, variant

X = np.float32([1, 2, 3])


async def test_a_lost_device_fails_every_read_and_is_replaced():
    device = await wk.get_device()
    double, tensor = await toys.kernel(device, toys.DOUBLE), device.tensor(X)
    submitted = double(tensor).numpy()
    assert tensor.buffer
    queued = double(X).numpy()
    device.gpu_device.destroy()
    for read in (submitted, queued, tensor.numpy(), device.synchronize()):
        with pytest.raises(wk.DeviceError, match=r"device was lost \(destroyed.*get_device\(\)"):
            await read
    for use in (double, lambda t: t.buffer, lambda t: device.tensor(X)):
        with pytest.raises(wk.DeviceError, match="device was lost"):
            use(tensor)
    with pytest.raises(wk.DeviceError, match="device was lost"):
        await tensor.numpy()
    assert_array_equal(await (await toys.kernel(None, toys.DOUBLE))(X).numpy(), 2 * X)


async def test_a_device_that_was_lost_just_now_is_not_handed_out():
    lost = await wk.get_device()
    lost.gpu_device.destroy()
    assert (await wk.get_kernel(wk.list_kernels()[0])).device is not lost
    assert_array_equal(await (await wk.get_device()).tensor(X).numpy(), X)


# No test may fill a real GPU. Each large buffer asks the driver for 256 GiB instead, and so meets its real refusal.
STARVE = """(device) => {
  const create = device.createBuffer;
  device.createBuffer = ({ size, usage }) => {
    if (size < 2 ** 20) return create({ size, usage });
    device.createTexture({ size: [8192, 8192, 256], format: "rgba32float", usage: GPUTextureUsage.COPY_SRC });
    return create({ size: 2 ** 50, usage });
  };
  return () => (device.createBuffer = create);
}"""


@pytest.mark.parametrize("starved", ["upload", "output", "read"])
async def test_running_out_of_memory_fails_only_what_the_submit_wrote(starved):
    async with watched_device() as (device, _):
        double, large = await toys.kernel(device, toys.DOUBLE), np.ones(2**18, np.float32)
        kept, resident = double(X), device.tensor(large)
        await kept.numpy()
        assert device.memory.pooled > 0

        relieve = js(STARVE)(device.gpu_device)
        bystander, uploaded, intact = double(kept), device.tensor(X), kept.numpy()
        read = (resident if starved == "read" else double(large if starved == "upload" else resident)).numpy()
        with pytest.raises(
            wk.DeviceError, match=r"could not allocate 1,048,576 bytes \(1 MiB\), with [\d,]+ bytes.* in use"
        ):
            await read
        assert_array_equal(await intact, 2 * X)
        await asyncio.sleep(0)
        assert device.memory.pooled <= 256  # The buffer that `intact` came through.
        relieve()

        for failed in (bystander, double(bystander)):
            with pytest.raises(wk.DeviceError, match="could not allocate"):
                await failed.numpy()
        assert_array_equal(await uploaded.numpy(), X)
        assert_array_equal(await double(resident).numpy(), 2 * large)


async def test_an_allocation_that_the_driver_refuses_is_reported():
    device = await wk.get_device()
    if device.info.architecture != "swiftshader":
        pytest.skip("only SwiftShader refuses a buffer that is within its limits")
    with pytest.raises(wk.DeviceError, match=r"could not allocate 1,073,741,824 bytes.*OUT_OF_DEVICE_MEMORY"):
        await device.zeros(2**28).numpy()
    assert_array_equal(await device.tensor(X).numpy(), X)


async def test_a_shader_error_fails_all_that_depends_on_its_submit():
    async with watched_device() as (device, _):
        broken, double = await toys.kernel(device, toys.UNCOMPILABLE), await toys.kernel(device, toys.DOUBLE)
        earlier, overwritten = double(X), device.tensor(X)
        await device.synchronize()
        direct = broken(earlier, y=overwritten)
        assert earlier.buffer  # What follows is in another submit, made before the failure is known.
        derived, independent = double(double(direct)), double(earlier)
        partly_written = device.tensor(direct)
        partly_written.write([0], start=1)

        for tensor in (derived, direct, partly_written):
            with pytest.raises(wk.DeviceError, match=r"(?s)main of test\.Toy \(only\) did not compile.*nonsense"):
                await tensor.numpy()
        with pytest.raises(wk.DeviceError, match="did not compile"):
            _ = direct.buffer
        assert_array_equal(await independent.numpy(), 4 * X)

        overwritten.write(X)
        double(X, y=derived)
        assert_array_equal(await overwritten.numpy(), X)
        assert_array_equal(await derived.numpy(), 2 * X)
        await device.synchronize()


async def test_a_failure_that_nobody_reads_is_raised_once_by_synchronize():
    async with watched_device() as (device, _):
        (await toys.kernel(device, toys.UNCOMPILABLE))(X)
        with pytest.raises(wk.DeviceError, match="did not compile"):
            await device.synchronize()
        await device.synchronize()


async def test_a_binding_that_is_too_short_for_its_shader_is_reported():
    async with watched_device() as (device, _):
        kernel = await toys.kernel(device, toys.one_pass("y[i] = x[i];", [{"arg": "x", "length": 8}, "y"]))
        with pytest.raises(wk.DeviceError, match="too small"):
            await kernel(X).numpy()
        assert_array_equal(await kernel([1] * 8).numpy(), [1] * 8)


async def test_a_variant_that_failed_to_compile_is_skipped_with_one_warning_unless_forced():
    async with watched_device() as (device, _):
        kernel = await toys.kernel(device, manifest(variant("fast", each("nonsense;")), variant("safe")))
        with pytest.raises(wk.DeviceError, match=r"\(fast\) did not compile"):
            await kernel(X).numpy()
        with warnings.catch_warnings(record=True, action="always") as caught:
            for array in (X, X, X[:2]):
                assert_array_equal(await kernel(array).numpy(), array)
        (warning,) = caught
        assert "runs safe, because fast is broken here" in str(warning.message)
        assert warning.filename == __file__
        assert kernel.explain({"x": X}).rejected["fast"].startswith("needs to compile")
        with pytest.raises(wk.DeviceError, match=r"\(fast\) did not compile"):
            await kernel.run({"x": X}, variant="fast")["y"].numpy()


async def test_a_sole_variant_that_failed_for_one_shape_still_serves_others():
    async with watched_device() as (device, _):
        body = '"const_assert " ~ numel(shapes.x) ~ " < 3; y[i] = x[i];"'
        kernel = await toys.kernel(device, manifest(variant("only", each("", derive={"body": body}))))
        with pytest.raises(wk.DeviceError, match="did not compile"):
            await kernel(X).numpy()
        assert_array_equal(await kernel(X[:2]).numpy(), X[:2])


async def test_a_tensor_past_the_binding_limit_is_refused_before_any_allocation():
    async with watched_device() as (device, seen):
        grow = await toys.kernel(device, manifest(outputs={"y": {"shape": [2**25 + 1]}}))
        huge = np.broadcast_to(np.float32(0), 2**25 + 1)
        for attempt in (
            lambda: grow(X),
            lambda: grow(huge),
            lambda: device.tensor(huge),
            lambda: device.zeros(huge.shape),
        ):
            with pytest.raises(wk.CallError, match=r"takes 134,217,732 bytes.*binds at most 134,217,728 bytes"):
                attempt()
        with pytest.raises(wk.CallError, match="too large for 32-bit indices"):
            device.zeros((2**16, 2**16))
        assert seen.buffers == 0
        assert_array_equal(await device.tensor(X).numpy(), X)


async def test_more_workgroups_than_one_axis_holds(device):
    array = np.arange(65535 * 64 + 100, dtype=np.int32)
    assert_array_equal(await (await toys.kernel(device, toys.DOUBLE))(array).numpy(), 2 * array)


async def test_the_runtimes_own_passes_fold_too():
    array = np.arange(65535 * 256 + 100, dtype=np.int32)
    device = await wk.get_device()
    assert np.array_equal(await device.tensor(device.tensor(array)).numpy(), array)


async def test_hostile_packages_leave_pyodide_standing():
    for make in HOSTILE.values():
        document, template = make()
        with pytest.raises(wk.PackageError, match="limit"):
            (await wk.make_kernel(document, {"each.wgsl.jinja": template})).explain({"x": X})
