"""What a specification calls an error is a CallError, even where only the GPU can see it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgkernels as wk
from tests.browser.probes import watched_device
from tests.support import toys

X = np.arange(24, dtype=np.float32).reshape(3, 8)
GOOD, BAD = np.array([2, -3]), np.array([0, 3])


def ones(*shape):
    return np.ones(shape, np.float32)


QKV = {"query": ones(1, 2, 8), "key": ones(1, 2, 8), "value": ones(1, 2, 8)}
PAST = {"past_key": ones(1, 1, 3, 8), "past_value": ones(1, 1, 3, 8)}
ANGLES = {"cos_cache": ones(5, 4), "sin_cache": ones(5, 4)}
RNN = {"X": ones(4, 1, 2), "W": ones(1, 2, 2), "R": ones(1, 2, 2)}
GROUPS = {"num_heads": 1, "kv_num_heads": 1, "total_sequence_length": 5}

# The operator, its other inputs and attributes, the port and its shape, and values that are just good and just bad.
CASES = [
    ("Gather", {"data": X}, {}, "indices", [2], [2, -3], [3, -4, 2**32, 1 - 2**32]),
    ("Gather", {"data": np.uint8([130, 132])}, {}, "indices", [], np.int32([1]), np.int32([2, -(2**31)])),
    ("Gather", {"data": ones(0, 4)}, {}, "indices", [1], [], [0]),
    ("GatherElements", {"data": X}, {"axis": 1}, "indices", [3, 1], [7, -8], [8, -9]),
    ("GatherND", {"data": X}, {}, "indices", [1, 2], [2], [3, -4]),
    ("Scatter", {"data": X, "updates": ones(1, 8)}, {}, "indices", [1, 8], [2], [3]),
    ("ScatterElements", {"data": X, "updates": ones(1, 8)}, {"reduction": "add"}, "indices", [1, 8], [-3], [-4]),
    ("ScatterND", {"data": X, "updates": ones(1, 8)}, {}, "indices", [1, 1], [2], [3, 2**32]),
    ("MaxUnpool", {"X": ones(1, 1, 2)}, {"kernel_shape": [2], "strides": [2]}, "I", [1, 1, 2], [3], [4, -1]),
    ("TensorScatter", {"past_cache": ones(1, 5, 4), "update": ones(1, 2, 4)}, {}, "write_indices", [1], [3], [4, -1]),
    ("ReverseSequence", {"input": X}, {}, "sequence_lens", [8], [0, 3], [4, -1]),
    ("RoiAlign", {"X": ones(2, 1, 3, 3), "rois": ones(1, 4)}, {}, "batch_indices", [1], [1], [2, -1]),
    ("RotaryEmbedding", {"X": ones(1, 1, 2, 8), **ANGLES}, {}, "position_ids", [1, 2], [4], [5, -1, 2**32]),
    ("com.microsoft.RotaryEmbedding", {"input": ones(1, 2, 8), **ANGLES}, {}, "position_ids", [1], [3], [4, -1]),
    ("Attention", dict.fromkeys("QKV", ones(1, 1, 2, 8)), {}, "nonpad_kv_seqlen", [1], [0, 2], [3, -1]),
    ("com.microsoft.MultiHeadAttention", QKV, {"num_heads": 1}, "key_padding_mask", [1], *np.int32([[0, 2], [3, -1]])),
    ("com.microsoft.GroupQueryAttention", QKV | PAST, GROUPS, "seqlens_k", [1], np.int32([1, 4]), np.int32([5, 0, -1])),
    ("RNN", RNN, {}, "sequence_lens", [1], *np.int32([[0, 4], [5, -1]])),
    ("Div", {"A": np.int32([6, 7])}, {}, "B", [2], np.int32([-1]), np.int32([0])),
    ("Mod", {"A": np.arange(5000)}, {}, "B", [1], [2**32], [0]),
    ("Pow", {"X": np.int32([2, 0])}, {}, "Y", [2], [0, 2**31], [-1, -(2**32)]),
    ("Pow", {"X": np.int64([2, 0])}, {}, "Y", [2], np.float32([-0.0, 0.5]), np.float32([-0.5, -2])),
    ("Pow", {"X": np.int32([0])}, {}, "Y", [1], np.uint32([2**31]), np.int8([-1])),
]


@pytest.mark.parametrize("op, inputs, attrs, port, shape, good, bad", CASES, ids=[case[0] for case in CASES])
async def test_a_value_out_of_range_fails_every_output_of_its_call(device, op, inputs, attrs, port, shape, good, bad):
    kernel = await wk.get_kernel(op, device=device)

    def outputs(value):
        dtype = value.dtype if isinstance(value, np.generic) else np.int64
        return kernel.run(inputs | {port: device.tensor(np.full(shape, value, dtype))}, attrs=attrs).values()

    failing = [tensor for value in bad for tensor in outputs(value)]
    sound = [tensor for value in good for tensor in outputs(value)]
    for tensor in failing:
        with pytest.raises(wk.CallError, match=rf"{op}: .*({port}|position)"):
            await tensor.numpy()
    for tensor in sound:
        await tensor.numpy()


async def test_a_fault_reaches_what_is_computed_from_it_and_nothing_else(device):
    gather, add, arg_max = [await wk.get_kernel(name, device=device) for name in ("Gather", "Add", "ArgMax")]
    before, failed, after = gather(X, GOOD), gather(X, add(GOOD, np.array(1))), gather(X, GOOD)
    for _ in range(2):  # Before and after the fault has come to light.
        with pytest.raises(
            wk.CallError, match="Gather: indices holds 3, which is out of range for an axis of length 3"
        ):
            await arg_max(gather(add(failed, after), np.array([0]))).numpy()
        assert_array_equal(await add(before, after).numpy(), 2 * X[GOOD])
    await device.synchronize()
    failed.write(X[:2])
    assert_array_equal(await failed.numpy(), X[:2])


async def test_a_replay_fails_only_the_outputs_that_follow_from_the_fault(device):
    gather, neg = [await wk.get_kernel(name, device=device) for name in ("Gather", "Neg")]
    inner = await device.capture(lambda a, b, x: (neg(gather(X, a)), gather(X, b), neg(x)), BAD, GOOD, X[:2])
    outer = await device.capture(lambda a, b, x: inner(a, b, x), GOOD, GOOD, X[:2])
    known = gather(X, BAD)
    await device.synchronize()
    for replay in (inner, outer):
        calls = [(BAD, GOOD, X[:2]), (GOOD, BAD, X[:2]), (GOOD, GOOD, gather(X, BAD)), (GOOD, GOOD, known)]
        for failing, results in zip([0, 1, 2, 2], [replay(*call) for call in calls], strict=True):
            for index, want in enumerate([-X[GOOD], X[GOOD], -X[:2]]):
                if index == failing:
                    with pytest.raises(wk.CallError, match="Gather: indices holds 3"):
                        await results[index].numpy()
                else:
                    assert_array_equal(await results[index].numpy(), want)


async def test_each_of_very_many_calls_in_one_submit_has_its_own_log(device):
    gather = await wk.get_kernel("Gather", device=device)
    table, zero = device.tensor(X), device.tensor(np.array([0]))
    replay = await device.capture(lambda last: [gather(table, last if n == 590 else zero) for n in range(600)], [0])
    results = replay([3])
    with pytest.raises(wk.CallError, match="Gather"):
        await results.pop(590).numpy()
    assert_array_equal([await read for read in [result.numpy() for result in results]], [X[:1]] * 599)


async def test_a_fault_that_only_javascript_would_see_is_raised_by_synchronize(device):
    gather = await wk.get_kernel("Gather", device=device)
    assert gather(X, BAD).buffer
    with pytest.raises(wk.CallError, match="Gather"):
        await device.synchronize()
    await device.synchronize()


async def test_the_check_takes_no_dispatch_and_no_submit_of_its_own():
    async with watched_device() as (device, seen):
        gather = await wk.get_kernel("Gather", device=device)
        assert_array_equal(await gather(X, GOOD).numpy(), X[GOOD])
        assert (seen.dispatches, seen.submits) == (1, 1)


@pytest.fixture
def model():
    from tests.support.onnx_graphs import make_model

    nodes = "rows = Gather(table, ids) y = ArgMax(rows)"
    return make_model(nodes, "int64[2] ids", weights={"table": X}).SerializeToString()


async def test_a_session_reports_a_fault_on_any_run_and_recovers(device, model):
    session = await wk.InferenceSession.create(model, device=device)
    for _ in range(2):
        for _ in range(2):
            with pytest.raises(wk.CallError, match="Gather"):
                await session.run(None, {"ids": BAD})
        assert_array_equal((await session.run(None, {"ids": GOOD}))[0], X[GOOD].argmax(0, keepdims=True))


async def test_a_package_of_ones_own_can_report_a_fault(device):
    log = {"id": "wgkernels_fault", "dtype": "int32", "shape": 4, "zeroInit": True, "description": "one\nx has $value."}
    step = toys.each("y[i] = x[i]; if (x[i] < 0) { log[0] = 2; log[1] = x[i]; }", ["x", "y"])
    step["bindings"].append({"name": "log", "scratch": "wgkernels_fault"})
    kernel = await toys.kernel(device, toys.manifest(toys.variant("only", step, intermediates=[log])))
    with pytest.raises(wk.CallError, match=r"test\.Toy: x has -7\."):
        await kernel(np.int32([1, -7])).numpy()
    assert_array_equal(await kernel(np.int32([1, 7])).numpy(), [1, 7])
