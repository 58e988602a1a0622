"""Arrays with tensors, kernels, sessions and captures, with the host, and with kernels of one's own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wgkernels as wk
import wgkernels.numpy as xp
from tests.support.arrays import normal
from wgkernels.numpy import reading


async def test_an_array_of_a_tensor_shares_its_memory(device):
    x = normal(3, 4)
    tensor, in_use = device.tensor(x), device.memory.in_use
    array = xp.asarray(tensor)
    assert device.memory.in_use == in_use
    first = array * 2
    tensor.write(x + 1)
    second = array.T + 0
    array[1] = 7
    assert_array_equal(await first.numpy(), x * 2)
    assert_array_equal(await second.numpy(), (x + 1).T)
    assert_array_equal(await tensor.numpy(), [x[0] + 1, [7] * 4, x[2] + 1])
    with pytest.raises(wk.CallError, match="constant"):
        xp.asarray(device.tensor(x, constant=True))[0] = 1


async def test_kernels_and_transforms_take_arrays(device):
    x, add = normal(4, 6), await wk.get_kernel("Add", device=device)
    array, out = xp.asarray(x, device=device), xp.ones(24, device=device)
    before = out * 3
    assert_array_equal(await add(array.T * 2, array.T).numpy(), x.T * 2 + x.T)
    add(array, 1.0, C=out.reshape(4, 6))
    assert_array_equal(await out.numpy(), x.ravel() + 1)
    assert_array_equal(await before.numpy(), np.full(24, 3))
    assert_allclose(await (await wk.fft.rfft(array[::2])).numpy(), np.fft.rfft(x[::2]), 1e-5, 1e-6)
    assert_array_equal(await device.tensor(array[1]).numpy(), x[1])
    with pytest.raises(wk.CallError, match="whole array"):
        add(array[0], 1.0, C=out[:6])


async def run_on_an_array(device, model, x):
    session = await wk.InferenceSession.create(model, device=device)
    return await session.run(None, {"x": xp.asarray(x, device=device).T + 1})


def test_a_session_takes_arrays(gpu):
    parser = pytest.importorskip("onnx.parser")
    model = parser.parse_model('<ir_version: 9, opset_import: ["" : 20]> g (float[2,3] x) => (y) { y = Neg(x) }')
    x = normal(3, 2)
    assert_array_equal(gpu.call(run_on_an_array, model.SerializeToString(), x)[0], -(x.T + 1))


async def test_a_capture_takes_and_gives_arrays(device):
    def step(u, v):
        for _ in range(3):
            u[1:] += v[:-1]
        return {"total": (u * v).sum(), "same": v}

    x, y = normal(30), normal(30)
    u, v = xp.asarray(x, device=device), xp.asarray(y, device=device)
    replay, before = await device.capture(step, u, v), u + 0
    first, second = replay(u, v), replay(u, v * 2)
    assert_array_equal(await before.numpy(), x)
    assert_allclose(float(first["total"] + 0), step(x, y)["total"], 1e-5)
    assert_allclose(float(second["total"]), step(x, y * 2)["total"], 1e-5)
    assert_allclose(await u.numpy(), x, 1e-6, 1e-6)
    assert_array_equal(await second["same"].numpy(), y * 2)


async def test_a_replay_sees_and_changes_arrays_from_outside(device):
    state, rate = xp.zeros(4, device=device), xp.ones(4, device=device) * 2
    inner = state[1:]

    def step():
        previous = state * 1
        inner[...] += rate[1:]
        return previous

    replay = await device.capture(step)
    earlier = state + 0
    rate[3] = 10
    assert_array_equal(await replay().numpy(), [0, 2, 2, 2])
    state[0] = 5
    assert_array_equal(await replay().numpy(), [5, 4, 4, 12])
    assert_array_equal(await state.numpy(), [5, 6, 6, 22])
    assert_array_equal(await earlier.numpy(), [0, 2, 2, 2])
    with pytest.raises(wk.CallError, match="cannot read"):
        await device.capture(lambda: float(state[0]))


@pytest.mark.parametrize("source", ["upload", "pending", "tensor", "assigned"])
async def test_a_capture_refuses_to_rebind_an_array_from_outside(device, source):
    def start():
        if source == "pending":
            return xp.ones(4, device=device)
        return xp.asarray(device.tensor(normal(4)) if source == "tensor" else normal(4), device=device)

    def step():
        if source == "assigned":
            state[0] += 1
        state[0] = state[0] * 2 + 1

    state = [start()]
    with pytest.raises(wk.CallError, match="in place"):
        await device.capture(step)


async def test_a_capture_may_leave_arrays_behind(device):
    x, kept = normal(4), []
    state, rate, tensor = xp.asarray(x, device=device), xp.ones(4, device=device), device.tensor(x)

    def step(u):
        kept.extend([state * 2, rate * 2, u * 2, xp.asarray(tensor) * 2, xp.asarray(x, device=device) * 2])
        state[...] += rate

    replay = await device.capture(step, xp.asarray(x, device=device))
    replay(x)
    assert_allclose(await state.numpy(), x + 2, 1e-6)
    assert_array_equal(await kept[0].numpy(), x * 2)


async def test_values_show_and_convert(device):
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    array, large = xp.asarray(x, device=device), np.arange(1100 * 1000).reshape(1100, 1000)
    assert (repr(array), str(array), str(array[1, 1])) == (repr(x), str(x), "4.0")
    assert str(xp.arange(large.size, device=device).reshape(large.shape)) == str(large)
    assert_array_equal(np.asarray(array), x, strict=True)
    assert_array_equal(np.from_dlpack(array, device="cpu"), x)


async def test_where_python_cannot_wait_it_says_what_to_await(device, monkeypatch):
    monkeypatch.setattr(reading, "can_wait", lambda: False)
    array = xp.ones((2, 3), device=device)
    for read in (np.asarray, lambda x: float(x[0, 0]), lambda x: bool(x.any()), lambda x: x[x > 0]):
        with pytest.raises(wk.CallError, match="await"):
            read(array)
    assert str(array) == "<array float32[2, 3] on the GPU>"
    array[array > 0] = 2
    assert await array.sum().numpy() == 12


async def test_what_a_gpu_lacks_is_refused():
    await wk.get_device()
    for make in (
        lambda: xp.zeros(3, xp.float64),
        lambda: xp.asarray([1.0], "float64"),
        lambda: xp.ones(2).astype("u8"),
    ):
        with pytest.raises(TypeError, match="A GPU has no"):
            make()
    with pytest.raises(ValueError, match="cannot hold"):
        xp.asarray(np.array([1e39, np.inf]))
    assert not hasattr(xp, "polyfit")
    other = await wk.request_device()
    with pytest.raises(wk.CallError, match="different devices"):
        xp.ones(2) + xp.ones(2, device=other)
    other.close()


async def test_random_numbers_have_their_distributions():
    await wk.get_device()
    rng, count = xp.random.default_rng(1), 40000
    shares, normals = await rng.random(count).numpy(), await rng.normal(2, [1, 3], (count, 2)).numpy()
    assert_allclose(np.histogram(shares, 4, (0, 1))[0] / count, 0.25, atol=0.01)
    assert_allclose([normals.mean(0), normals.std(0)], [[2, 2], [1, 3]], atol=0.06)
    assert abs(np.corrcoef(normals.T)[0, 1]) < 0.02
    assert_allclose(np.bincount(await rng.integers(-1, 2, count).numpy() + 1) / count, [1 / 3] * 3, atol=0.01)
    assert_allclose(np.mean(await rng.integers(2**40, size=count, dtype=xp.int64).numpy()), 2**39, 0.01)
    assert_allclose(np.percentile(await rng.uniform(-3, 5, count).numpy(), [0, 50, 100]), [-3, 1, 5], atol=0.08)
    assert_allclose(np.bincount(await rng.choice(3, count, p=[0.2, 0, 0.8]).numpy()) / count, [0.2, 0, 0.8], atol=0.01)
    order = await rng.permutation(500).numpy()
    assert sorted(order) == list(range(500)) != order.tolist()
    assert len(set(await rng.choice(9, 9, replace=False).numpy())) == 9
    assert_array_equal(await xp.random.default_rng(1).random(count).numpy(), shares)
    assert (await xp.random.default_rng(2).random(count).numpy() != shares).mean() > 0.99


async def test_a_kernel_from_a_few_lines(device):
    count = xp.kernel("atomicAdd(&bins[x[i]], 1u);", inputs=["x"], outputs=["bins"])
    values = np.arange(1000) ** 2 % 7
    assert_array_equal(
        await count(xp.asarray(values, device=device), output_shapes=[7]).numpy(), np.bincount(values, None, 7)
    )
    ramp = xp.kernel(
        "y[i] = twice(x[i]) * scale + f32(offset); column[i] = i % x_shape[1] + x_size;",
        inputs=["x", "scale", "offset"],
        outputs=["y", "column"],
        header="fn twice(a: f32) -> f32 { return 2 * a; }",
    )
    x = normal(3, 2)
    for scale in (0.5, 2.0):
        y, column = ramp(xp.asarray(x, device=device).T, scale, -1, output_dtypes=[float, xp.uint32])
        assert_allclose(await (y + 1).numpy(), 2 * scale * x.T, 1e-6, 1e-6)
    assert_array_equal(await column.numpy(), [[6, 7, 8]] * 2)


async def test_a_kernels_error_names_its_line(device):
    broken = xp.kernel("let a = x[i];\nlet b = a;\ny[i] = missing;", inputs=["x"], outputs=["y"], name="mine")
    with pytest.raises(wk.DeviceError, match=r"(?s)mine did not compile.*:3:8.*missing"):
        await broken(xp.ones(3, device=device)).numpy()
    with pytest.raises(wk.CallError, match="takes 1 inputs"):
        broken()
