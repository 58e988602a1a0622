"""A replay gives what its function would, or an error."""

import asyncio

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgkernels as wk
from tests.browser.probes import watched_device
from tests.browser.test_calls import NARROWED, PREPARED
from tests.support import toys

X = np.float32([1, 2, 3])
NARROWED_OUTPUT = NARROWED | {"shape": "shapes.x"}


async def arithmetic(device):
    return [await toys.kernel(device, document) for document in (toys.DOUBLE, toys.ADD, toys.INCREMENT_IN_PLACE)]


async def test_a_replay_gives_fresh_tensors_in_the_functions_own_structure(device):
    (double, add, _), weights = await arithmetic(device), device.tensor(10 * X)

    def function(x, z):
        total = add(add(double(x), z), weights)
        return {"total": total, "more": (total.reshape(3, 1), [x, weights, None])}

    replay = await device.capture(function, X, device.tensor(X))
    first, second = replay(device.tensor(-X), [4, 5, 6]), replay(X[::-1], X)
    assert_array_equal(await first["total"].numpy(), 8 * X + [4, 5, 6])
    assert_array_equal(await second["total"].numpy(), 2 * X[::-1] + 11 * X)
    column, [same, copy, nothing] = first["more"]
    assert (type(first["more"]), column.shape, nothing) == (tuple, (3, 1), None)
    assert_array_equal(await same.numpy(), -X)
    copy.write(X)
    assert_array_equal(await weights.numpy(), 10 * X)
    weights.write(0 * X)
    assert_array_equal(await replay(X, X)["total"].numpy(), 3 * X)


async def test_a_replay_is_one_submit_in_few_buffers_that_it_frees():
    async with watched_device() as (device, seen):
        _, add, _ = await arithmetic(device)
        ones = device.tensor(np.ones(2**14, np.float32))

        def chain(x):
            for _ in range(200):
                x = add(x, ones)
            return x

        await chain(ones).numpy()
        before = device.memory.in_use
        for drop in (wk.Replay.close, lambda replay: None):
            replay = await device.capture(chain, ones)
            submits, dispatches = seen.submits, seen.dispatches
            result = replay(ones)
            assert (device.memory.in_use - before) // 2**16 == 3
            drop(replay)
            del replay
            assert (device.memory.in_use - before) // 2**16 == 1
            device.tensor(np.zeros(2**14, np.float32))
            await asyncio.sleep(0)
            assert (seen.submits - submits, seen.dispatches - dispatches) == (1, 200)
            assert_array_equal(await result.numpy(), 201)
            del result


async def test_a_long_replay_is_split_over_submits():
    async with watched_device() as (device, seen):
        *_, increment = await arithmetic(device)
        replay = await device.capture(lambda x: [increment(x) for _ in range(2500)][-1], X)
        assert_array_equal(await replay(-X).numpy(), 2500 - X)
        assert seen.largestSubmit < 1100


async def test_writes_reach_outside_tensors_and_inputs(device):
    (_, add, increment), state, given = await arithmetic(device), device.zeros(3), device.tensor(X)
    replay = await device.capture(lambda x: state.write(add(state, increment(x))), given)
    assert_array_equal(await state.numpy(), X + 1)
    assert_array_equal(await given.numpy(), X)
    assert replay(given) is replay(given) is None
    assert_array_equal(await given.numpy(), X + 2)
    assert_array_equal(await state.numpy(), 3 * X + 4)
    with pytest.raises(wk.CallError, match="shares its buffer"):
        replay(state.reshape(3))
    with pytest.raises(wk.CallError, match="it is constant"):
        replay(device.tensor(X, constant=True))


async def test_host_values_of_the_capture_are_the_same_in_each_replay(device):
    _, add, increment = await arithmetic(device)

    def function(x):
        counted = increment(device.tensor(X)), increment(X), increment(device.zeros(3))
        return add(add(add(add(x, 100 * X), counted[0]), counted[1]), counted[2])

    replay = await device.capture(function, X)
    for _ in range(2):
        noise = [device.tensor(-X) for _ in range(8)]
        assert_array_equal(await replay(noise[0]).numpy(), 101 * X + 3)


async def test_kept_passes_are_not_repeated_and_outlive_their_cache():
    async with watched_device() as (device, seen):
        prepared, weights = await toys.kernel(device, PREPARED), device.tensor(X, constant=True)
        replay = await device.capture(lambda x: prepared(x, weights), X)
        frozen = await device.capture(lambda x: prepared(x, device.tensor(x, constant=True)), X)
        with pytest.raises(wk.DeviceError):  # A failure empties every cache.
            await (await toys.kernel(device, toys.UNCOMPILABLE))(X).numpy()
        before = seen.dispatches
        assert_array_equal(await replay(-X).numpy(), 9 * X + np.arange(3))
        assert seen.dispatches - before == 1
        assert_array_equal(await frozen(-X).numpy(), -11 * X + np.arange(3))


async def test_tensors_that_escape_keep_their_values(device):
    (double, *_), escaped = await arithmetic(device), []

    def function(x):
        escaped.extend([x, double(x), device.tensor(X)])
        escaped.append(double(escaped[1]))
        return escaped[-1]

    replay = await device.capture(function, X)
    assert_array_equal(await replay(-X).numpy(), -4 * X)
    replay.close()
    for tensor, factor in zip(escaped, [1, 2, 1, 4], strict=True):
        assert_array_equal(await double(tensor).numpy(), 2 * factor * X)


async def test_replays_nest_and_check_narrowed_values_each_time(device):
    narrow = await toys.kernel(device, toys.DOUBLE | {"inputs": {"x": NARROWED}, "outputs": {"y": NARROWED_OUTPUT}})
    small, large = np.int64([1, -2]), np.int64([1, 2**40])
    inner = await device.capture(narrow, small)
    outer = await device.capture(lambda a, b: (inner(a), inner(inner(b))), small, small)
    for failing in (inner(large), outer(large, small)[0]):
        with pytest.raises(wk.CallError, match="outside the range of int32"):
            await failing.numpy()
    assert_array_equal(await inner(inner(small)).numpy(), 4 * small)
    assert_array_equal([await tensor.numpy() for tensor in outer(small, -small)], [2 * small, -4 * small])


async def test_failures_pass_through_a_replay_and_do_not_stay(device):
    (double, add, _), broken = await arithmetic(device), await toys.kernel(device, toys.UNCOMPILABLE)
    with pytest.raises(wk.DeviceError, match="did not compile"):
        await device.capture(lambda x: double(broken(x)), X)
    weights, target = device.tensor(X), device.zeros(3)
    replay = await device.capture(lambda x: double(add(x, weights), y=target), X)
    for failed in (replay(broken(X)), target):
        with pytest.raises(wk.DeviceError, match="did not compile"):
            await failed.numpy()
    assert_array_equal(await replay(X).numpy(), 4 * X)
    weights.write(broken(X))
    for _ in range(2):  # Before and after the failure has come to light.
        with pytest.raises(wk.DeviceError, match="did not compile"):
            await replay(X).numpy()
    weights.write(-X)
    assert_array_equal(await replay(3 * X).numpy(), 4 * X)


async def test_a_profile_names_the_passes_of_a_replay(device):
    if "timestamp-query" not in device.info.features:
        pytest.skip("needs timestamp-query")
    double, *_ = await arithmetic(device)
    replay = await device.capture(lambda x: double(double(x)), X)
    async with device.profile() as profile:
        replay(X)
    assert [row.calls for row in profile.passes if row.kernel == "test.Toy (only)"] == [2]


async def test_what_cannot_be_replayed_is_refused(device):
    (double, add, _), state = await arithmetic(device), [device.tensor(X)]

    async def asynchronous(x):
        return x

    def rebinding(x):
        state[0] = add(state[0], x)

    for function, message in [
        (asynchronous, "cannot be async"),
        (rebinding, r"state\.write"),
        (lambda x: x.numpy(), "cannot read a tensor back"),
        (lambda x: x.buffer, "cannot share a buffer"),
        (lambda x: (x, 3), "returns tensors.*not 3"),
        (X, "takes a function"),
    ]:
        with pytest.raises(wk.CallError, match=message):
            await device.capture(function, X)
    assert_array_equal(await state[0].numpy(), 2 * X)

    replay = await device.capture(double, X)
    for inputs, message in [
        ((), "takes 1 inputs.*got 0"),
        ((X[:2],), r"float32\[3\] as input 0, but got float32\[2\]"),
        ((device.zeros(3, "int32"),), r"but got int32\[3\]"),
        ((np.float64(X),), "astype"),
    ]:
        with pytest.raises(wk.CallError, match=message):
            replay(*inputs)
    replay.close()
    with pytest.raises(wk.CallError, match="it is closed"):
        replay(X)
