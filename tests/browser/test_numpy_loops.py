"""What array programs cost: dispatches, programs, shaders and memory."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wgkernels as wk
import wgkernels.numpy as xp
from tests.bench.arrays.programs import PROGRAMS
from tests.browser.numpy_programs import assert_same, outcome
from tests.browser.probes import watched_device
from tests.support.arrays import normal
from wgkernels.graph.function import Function
from wgkernels.numpy.lazy import recording

ONE_DISPATCH = [
    "np.exp(-(x - 1) ** 2 / 2) * np.where(y > 0, x, y.T) + 1",
    "np.roll(x, 1, 0) + np.roll(x, -1, 1)[::-1] - 2 * x[:1]",
    "((x[:, None] - y[None]) ** 2).mean(-1)",
    "(x[:, None, :3] - y[None, :5, :3]).sum(-1).argmin(1)",
    "np.pad(x, 1)[2:, :-2] * np.concatenate([y[:, 9:], y[:, :9]], 1)",
    "x[(y > 0).astype(int), np.arange(40)] + 1",
    "x.T @ (y[0] - 1)",
    "x[1:-1] += 0.2 * (x[2:] + x[:-2] - 2 * x[1:-1]); x[0] = 0; x[:, -1] = y[0]; x",
    "x[3, ::2] = y[0, :20] * 2; x",
    "x[x < 0] = 0; x",
]


@pytest.mark.parametrize("source", ONE_DISPATCH)
async def test_a_statement_is_one_dispatch(source):
    arrays = {"x": normal(40, 40), "y": normal(40, 40)}
    async with watched_device() as (device, seen):
        uploaded = {name: xp.asarray(array, device=device) for name, array in arrays.items()}
        got = outcome(xp, source.replace("arange(40", "arange(40, device=x.device"), uploaded)
        await assert_same(got, outcome(np, source, arrays), 1e-5)
        assert seen.dispatches == 1


def count_programs(monkeypatch):
    """A list that grows with each program that is lowered."""
    lowered, lower = [], Function._lower
    monkeypatch.setattr(Function, "_lower", lambda *arguments: lowered.append(None) or lower(*arguments))
    return lowered


@pytest.mark.parametrize(
    "name, size, dispatches",
    [("gray_scott", 24, 3), ("n_body", 50, 3), ("k_means", 300, 4), ("logistic", 300, 3), ("heat", 30, 1)],
)
async def test_a_loop_that_never_reads_reuses_its_program(monkeypatch, name, size, dispatches):
    program, lowered = PROGRAMS[name], count_programs(monkeypatch)
    want = program.start(size)
    async with watched_device() as (device, seen):
        state = [xp.asarray(array, device=device) for array in want]
        for steps in (4, 20):
            await device.synchronize()
            before = len(lowered), seen.pipelines, device.memory.in_use, seen.dispatches
            for _ in range(steps):
                state, want = program.step(xp, *state), program.step(np, *want)
        await device.synchronize()
        assert (len(lowered), seen.pipelines, device.memory.in_use) == before[:3]
        assert 20 <= seen.dispatches - before[3] <= 20 * dispatches
        for got, expected in zip(state, want, strict=True):
            assert_allclose(await got.numpy(), expected, 1e-4, 1e-5)


async def test_a_changing_scalar_or_start_needs_no_new_program(monkeypatch):
    x, lowered = normal(60, 8), count_programs(monkeypatch)
    async with watched_device() as (device, seen):
        data, out = xp.asarray(x, device=device), xp.zeros((60, 8), device=device)
        for index, scale in enumerate([2.0, 0.5, 1.0, 0.0, -0.0, np.inf, np.nan, 1e-3, -7.0, 1e30]):
            if index == 2:
                before = len(lowered), seen.pipelines
            out[5 * index] = xp.roll(data[index : index + 4], index, 1).sum(0) * scale
            assert_allclose(
                (await out.numpy())[5 * index], np.roll(x[index : index + 4], index, 1).sum(0) * scale, 1e-5
            )
        assert (len(lowered), seen.pipelines) == before


async def test_an_elementwise_loop_is_cut_at_one_place(monkeypatch):
    lowered = count_programs(monkeypatch)
    async with watched_device() as (device, seen):
        x, want = xp.asarray([1, 2, 3], device=device), np.array([1, 2, 3])
        for step in range(1500):
            x, want = (x * 3 + step) % 1001, (want * 3 + step) % 1001
        assert_array_equal(await x.numpy(), want)
        assert len(lowered) <= 3
        assert seen.dispatches < 100


async def test_small_results_that_are_kept_hold_on_to_nothing_large():
    async with watched_device() as (device, _):
        u, history, in_use = xp.asarray(normal(256, 256), device=device), [], []
        for _ in range(60):
            u = u * 0.5 + xp.roll(u, 1, 0) * 0.5
            history += [(u * u).mean(), u[3, 4]]
            in_use.append(device.memory.in_use)
        assert max(in_use) < 8 * u.nbytes
        assert (np.diff([float(each) for each in history[::2]]) < 0).all()


@pytest.mark.parametrize("source", ["host", "array", "tensor"])
async def test_a_loop_holds_on_to_few_of_its_uploads(monkeypatch, source):
    frame, in_use, lowered = normal(256, 256), [], count_programs(monkeypatch)
    monkeypatch.setattr(recording, "_MOST_DROPPED_BYTES", 2 * frame.nbytes)
    async with watched_device() as (device, _):
        send = {"host": np.asarray, "array": lambda x: xp.asarray(x, device=device), "tensor": device.tensor}[source]
        total, squares = xp.zeros(frame.shape, device=device), xp.zeros(frame.shape, device=device)
        for _ in range(40):
            given = send(frame)
            total += given
            squares += (total * 0 + given) * given
            in_use.append(device.memory.in_use)
        assert max(in_use) < 14 * frame.nbytes
        assert len(lowered) <= 6
        assert_allclose(await total.numpy(), 40 * frame, 1e-5)
        assert_allclose(await squares.numpy(), 40 * frame**2, 1e-5)


async def test_all_pairs_are_never_in_memory():
    points, count = normal(1024, 3), 1024
    async with watched_device() as (device, _):
        x = xp.asarray(points, device=device)
        offsets = x[None] - x[:, None]
        distances = (offsets * offsets).sum(-1) + 0.1
        got = await (offsets * distances[..., None] ** -1.5).sum(1).numpy()
        assert device.memory.in_use + device.memory.pooled < count * count
    offsets = points[None] - points[:, None]
    assert_allclose(got, (offsets * ((offsets * offsets).sum(-1, keepdims=True) + 0.1) ** -1.5).sum(1), 1e-4, 1e-3)


async def test_a_result_too_large_for_the_device_is_refused():
    async with watched_device() as (device, _):
        line = xp.arange(20000, device=device)
        with pytest.raises(wk.CallError, match="binds at most"):
            await (line[:, None] + line).numpy()
        assert await (line[:, None] + line)[-1, -1].numpy() == 39998
