"""What a session does on the GPU from run to run, and what it says of wrong calls."""

import asyncio
import gc
import tracemalloc

import numpy as np
import pytest

import wgkernels as wk
from tests.browser.probes import watched_device
from tests.support.arrays import f64, normal
from tests.support.onnx_graphs import make_model

full_device = pytest.mark.parametrize("device", ["full"], indirect=True)

WIDTH = 8
WEIGHT = np.arange(WIDTH, dtype=np.float32)


@pytest.fixture
def model():
    """y = -(x + WEIGHT), flattened by way of its shape, and total = x + WEIGHT."""
    nodes = "total = Add(x, w)  negated = Neg(total)  s = Shape(negated)  n = ReduceProd(s)  y = Reshape(negated, n)"
    outputs = f"float[?] y, float[rows, {WIDTH}] total"
    return make_model(nodes, f"float[rows, {WIDTH}] x", outputs, weights={"w": WEIGHT}).SerializeToString()


@pytest.fixture
def graph(request):
    """The model that a test's `graph` parameter describes, with `make_model`'s arguments."""
    nodes, inputs, outputs, weights = request.param
    return make_model(nodes, inputs, outputs, weights=weights()).SerializeToString()


def with_graph(nodes, inputs, outputs="y", weights=dict):
    return pytest.mark.parametrize("graph", [(nodes, inputs, outputs, weights)], indirect=True, ids=[""])


async def check(session, rows):
    x = normal(rows, WIDTH)
    y, total = await session.run(None, {"x": x})
    np.testing.assert_array_equal(total, x + WEIGHT, strict=True)
    np.testing.assert_array_equal(y, -total.ravel(), strict=True)


@full_device
async def test_inputs_and_outputs_are_described_as_in_onnxruntime(device, model):
    session = await wk.InferenceSession.create(model, device=device)
    [x], [y, _] = session.get_inputs(), session.get_outputs()
    assert (x.name, x.type, x.shape, y.name, y.shape) == ("x", "tensor(float)", ["rows", WIDTH], "y", [None])


async def test_each_run_is_right_as_shapes_come_and_go(device, model):
    session = await wk.InferenceSession.create(model, device=device)
    for rows in (2, 2, 3, 2, 0, 3, 0, 0, 3):
        await check(session, rows)


async def test_only_the_outputs_asked_for_are_computed(model):
    async with watched_device() as (device, seen):
        session, x = await wk.InferenceSession.create(model, device=device), normal(2, WIDTH)
        [total] = await session.run(["total"], {"x": x})
        assert seen.dispatches == 1
        y, again, _ = await session.run(["y", "total", "y"], {"x": x})
        np.testing.assert_array_equal([total, again, -y.reshape(2, -1)], [x + WEIGHT] * 3)


async def test_a_length_that_was_not_seen_needs_no_plan_no_shader_and_one_submit(model, monkeypatch):
    async with watched_device() as (device, seen):
        session = await wk.InferenceSession.create(model, device=device)
        await check(session, 2)
        monkeypatch.delattr("wgkernels.onnx.running.lowering.Lowering.lower")
        monkeypatch.delattr("wgkernels.gpu.family.Family.learn")
        submits, pipelines = seen.submits, seen.pipelines
        for rows in range(3, 70):
            await check(session, rows)
        assert (seen.submits, seen.pipelines, seen.stalls) == (submits + 67, pipelines, 0)


async def test_memory_shrinks_again_after_a_large_run(model):
    async with watched_device() as (device, _):
        session = await wk.InferenceSession.create(model, device=device)
        for rows in (1 << 18, *range(2, 300)):
            await session.run(["y"], {"x": np.ones((rows, WIDTH), np.float32)})
        assert device.memory.in_use < 1 << 16


async def test_a_prepared_run_plans_and_compiles_nothing(model, monkeypatch):
    async with watched_device() as (device, seen):
        session, reports = await wk.InferenceSession.create(model, device=device), []
        await session.prepare({"x": (9, WIDTH)}, progress=lambda *report: reports.append(report))
        assert seen.dispatches == 0
        assert reports and reports == [(done, len(reports)) for done in range(1, len(reports) + 1)]
        monkeypatch.delattr("wgkernels.gpu.family.Family.learn")
        pipelines = seen.pipelines
        await check(session, 9)
        assert seen.pipelines == pipelines
        for shapes, message in [({}, "Give a shape for the input 'x'"), ({"x": (9,)}, "must have the shape")]:
            with pytest.raises(wk.CallError, match=message):
                await session.prepare(shapes)


@full_device
@with_graph("bigger = Add(shape, step)  y = Reshape(x, bigger)", "float[12] x, int64[2] shape, int64[2] step")
async def test_a_fed_value_that_decides_a_shape_is_part_of_what_is_replayed(device, graph):
    session, x = await wk.InferenceSession.create(graph, device=device), normal(12)
    for shape in [(2, 6), (2, 6), (3, 4), (2, 6), (3, 4), (3, 4)]:
        [y] = await session.run(None, {"x": x, "shape": device.tensor(np.int64(shape) - 1), "step": [1, 1]})
        np.testing.assert_array_equal(y, x.reshape(shape), strict=True)


@with_graph(
    "a = Flatten(x)  b = Unsqueeze(a, axes)  c = Identity(b)  d = Dropout(c)  y = Squeeze(d, axes)",
    "float[2, 3, 4] x",
    weights=lambda: {"axes": np.int64([0])},
)
async def test_reshapes_copy_nothing(graph):
    async with watched_device() as (device, seen):
        session, x = await wk.InferenceSession.create(graph, device=device), normal(2, 3, 4)
        np.testing.assert_array_equal((await session.run(None, {"x": x}))[0], x.reshape(2, 12), strict=True)
        assert seen.dispatches == 0


@with_graph(" ".join(f"v{step + 1} = Neg(v{step})" for step in range(40)), "float[N] v0", "v40")
async def test_buffers_are_reused_once_their_values_are_dead(graph):
    async with watched_device() as (device, _):
        session, x = await wk.InferenceSession.create(graph, device=device), normal(1 << 14)
        for _ in range(4):
            np.testing.assert_array_equal((await session.run(None, {"v0": x}))[0], x)
        # The upload, the capture's input and two values, the result and its readback; and small change.
        assert sum(device.memory) < 7 * x.nbytes


@with_graph("y = Gather(table, ids)", "int64[N] ids", weights=lambda: {"table": np.ones((1 << 10, 1 << 10), "f4")})
async def test_weights_go_up_once_leave_the_heap_and_go_with_the_session(graph):
    async with watched_device() as (device, _):
        await wk.InferenceSession.create(graph, device=device)  # Loads the code and the kernel.
        gc.disable()
        tracemalloc.start()
        try:
            session = await wk.InferenceSession.create(graph, device=device)
            held, _ = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
            gc.enable()
        assert held < len(graph) / 16
        for rows in (1, 1, 2):
            assert (await session.run(None, {"ids": [0] * rows}))[0].sum() == rows << 10
        assert 1 <= device.memory.in_use / (4 << 20) < 1.1
        session.close()
        assert device.memory.in_use < 1 << 16
        with pytest.raises(wk.CallError, match="it is closed"):
            await session.run(None, {"ids": [0]})


@with_graph(
    "turned = Transpose(w)  y = MatMulInteger(x, turned)",
    "uint8[N, 256] x",
    weights=lambda: {"w": np.ones((256, 256), np.int8)},
)
async def test_work_on_weights_alone_is_done_once(graph):
    async with watched_device() as (device, seen):
        session, dispatches = await wk.InferenceSession.create(graph, device=device), []
        await device.synchronize()
        assert seen.dispatches == 1, "the transposition was not done on opening"
        for rows in (1600, 1601):  # Enough for a wide GPU to repack the weights.
            before = seen.dispatches
            [y] = await session.run(None, {"x": np.ones((rows, 256), np.uint8)})
            dispatches.append(seen.dispatches - before)
            assert (y == 256).all()
        assert dispatches[1] < dispatches[0], "the weights were repacked again"


@with_graph(
    "product = MatMulInteger(x, w)  sum = Add(product, bias)  y = Abs(sum)",
    "uint8[N, 256] x",
    weights=lambda: {"w": np.ones((256, 256), np.int8), "bias": np.ones((512, 256), np.int32)},
)
async def test_closing_lets_go_of_fused_and_repacked_weights_without_a_collection(graph):
    async with watched_device() as (device, _):
        gc.disable()
        try:
            session = await wk.InferenceSession.create(graph, device=device)
            assert ((await session.run(None, {"x": np.ones((512, 256), np.uint8)}))[0] == 257).all()
            session.close()
            assert device.memory.in_use < 1 << 15
        finally:
            gc.enable()


@full_device
async def test_a_profile_times_each_node_that_calls_a_kernel(device, model):
    session = await wk.InferenceSession.create(model, device=device)
    times = await session.profile({"x": normal(1 << 12, WIDTH)})
    assert [(node.name, node.op_id) for node in times] == [("total", "ai.onnx.Add"), ("negated", "ai.onnx.Neg")]
    assert all(0 < node.seconds < 60 for node in times)


@full_device
@with_graph("y = Add(x, w)  same = Identity(x)", "float[8] x", "y, same, w", lambda: {"w": WEIGHT})
async def test_results_may_stay_on_the_gpu_and_are_the_callers_own(device, graph):
    session, x = await wk.InferenceSession.create(graph, device=device), device.zeros(WIDTH)
    kept = []
    for _ in range(4):
        y, same, weight = await session.run(None, {"x": x}, on_device=True)
        for tensor in (same, weight):
            tensor.write(normal(WIDTH))
        kept.append(x)
        x = y
    np.testing.assert_array_equal([await tensor.numpy() for tensor in kept], np.outer(range(4), WEIGHT))


@full_device
async def test_runs_may_overlap(device, model):
    session = await wk.InferenceSession.create(model, device=device)
    await asyncio.gather(*(check(session, rows) for rows in (2, 2, 2, 3, 2, 3)))


@full_device
@with_graph(
    "twice = Add(x, x)  flat = Reshape(twice, size)  y = Reshape(flat, shape)",
    "float[6] x, int64[1] size, int64[2] shape",
)
@pytest.mark.parametrize("on_gpu", [(), ("x",), ("size",), ("x", "size", "shape")], ids=" ".join)
async def test_feeds_are_read_before_a_runs_first_wait(device, graph, on_gpu):
    session = await wk.InferenceSession.create(graph, device=device)
    for _ in range(3):
        x = normal(6)
        feeds = {"x": x.copy(), "size": np.int64([6]), "shape": np.int64([2, 3])}
        feeds |= {name: device.tensor(feeds[name]) for name in on_gpu}
        run = asyncio.ensure_future(session.run(None, feeds))
        await asyncio.sleep(0)
        for value in feeds.values():
            if isinstance(value, wk.Tensor):
                value.write(np.ones(value.shape, value.dtype))
                value.close()
            else:
                value.fill(1)
        np.testing.assert_array_equal((await run)[0], 2 * x.reshape(2, 3), strict=True)


@with_graph("y = Gather(table, ids)", "int64[N] ids", weights=lambda: {"table": np.ones((256, 1024), "f4")})
@pytest.mark.parametrize("earlier_runs", range(3))
async def test_a_session_that_is_closed_during_a_run_finishes_it_and_stays_closed(graph, earlier_runs):
    async with watched_device() as (device, _):
        session = await wk.InferenceSession.create(graph, device=device)
        for _ in range(earlier_runs):
            await session.run(None, {"ids": [0]})
        run = asyncio.ensure_future(session.run(None, {"ids": [0]}))
        await asyncio.sleep(0)
        assert not run.done()
        session.close()
        assert (await run)[0].sum() == 1024
        assert device.memory.in_use < 1 << 16
        with pytest.raises(wk.CallError, match="it is closed"):
            await session.run(None, {"ids": [0]})


@full_device
@with_graph("y = Add(a, b)", "int64[N] a, int64[N] b")
async def test_a_feed_may_be_a_list_or_any_array_of_pyodides_integers(device, graph):
    session = await wk.InferenceSession.create(graph, device=device)
    for a in ([1, 2], np.array([1, 2]), np.array([2, 0, 1], ">i8")[::-2]):
        [y] = await session.run(None, {"a": a, "b": [1 << 40, 0]})
        np.testing.assert_array_equal(y, np.int64([(1 << 40) + 1, 2]), strict=True)


@full_device
@pytest.mark.parametrize(
    "names, feeds, message",
    [
        (None, {}, "The feeds lack 'x'"),
        (None, {"X": 1}, "no input 'X'"),
        (None, [1], "The feeds are a dict with the keys 'x'"),
        (None, {"x": f64([WEIGHT])}, r"must be float32, but is float64. Convert it with .astype\(np.float32\)"),
        (None, {"x": WEIGHT}, r"must have the shape \['rows', 8\], but has \[8\]"),
        (None, {"x": [[1, 2]]}, r"must have the shape \['rows', 8\], but has \[1, 2\]"),
        (None, {"x": "text"}, "must be a Tensor, an array"),
        (["totl"], {"x": [WEIGHT]}, "no output 'totl'.*total"),
        ("y", {"x": [WEIGHT]}, "a list of output names, or None"),
    ],
)
async def test_a_wrong_call_names_its_cause_and_harms_nothing(device, model, names, feeds, message):
    session = await wk.InferenceSession.create(model, device=device)
    with pytest.raises(wk.CallError, match=message):
        await session.run(names, feeds)
    await check(session, 1)


@full_device
@with_graph("y = Add(a, b)", "float[N] a, float[M] b")
async def test_shapes_that_do_not_fit_name_the_node(device, graph):
    session = await wk.InferenceSession.create(graph, device=device)
    for _ in range(2):
        with pytest.raises(wk.CallError, match=r"the Add node 'y' on float32\[2\], float32\[3\]"):
            await session.run(None, {"a": normal(2), "b": normal(3)})


async def test_onnxruntimes_way_to_open_a_model_says_what_to_write():
    with pytest.raises(wk.CallError, match=r"await InferenceSession\.create"):
        wk.InferenceSession("model.onnx")
