"""One plan serves many shapes, and gives for each what a plan of its own would."""

from contextlib import contextmanager

import numpy as np
import pytest

import wgkernels as wk
from tests.browser.probes import js, watched_device
from tests.support import toys
from tests.support.arrays import normal
from tests.support.onnx_graphs import make_model
from tests.support.onnx_random import random_feeds, random_model
from wgkernels.gpu.family import Family


@contextmanager
def counted_plans():
    plans, learn = [], Family.learn
    Family.learn = lambda *arguments: plans.append(arguments[1]) or learn(*arguments)
    try:
        yield plans
    finally:
        Family.learn = learn


async def run_there_and_back(device, model, all_feeds):
    """The results of two sessions that meet the shapes in opposite orders, and the plans that the second makes."""
    first = await wk.InferenceSession.create(model, device=device)
    there = [(await first.run(None, feeds))[0] for feeds in all_feeds]
    second = await wk.InferenceSession.create(model, device=device)
    device._runtime.forget_plans()
    back = [(await second.run(None, feeds))[0] for feeds in all_feeds[::-1]]
    with counted_plans() as plans:
        for feeds in all_feeds:
            await second.run(None, feeds)
    return there, back[::-1], len(plans)


@pytest.mark.parametrize("gpu", ["full"], indirect=True)
@pytest.mark.slow_to_compile
@pytest.mark.parametrize("seed", range(6))
def test_a_random_graph_on_random_shapes(gpu, seed):
    onnxruntime = pytest.importorskip("onnxruntime")
    model, all_feeds = random_model(seed), list(random_feeds(seed, 14))
    there, back, plans = gpu.call(run_there_and_back, model, all_feeds)
    desktop = onnxruntime.InferenceSession(model)
    for got, again, feeds in zip(there, back, all_feeds, strict=True):
        np.testing.assert_allclose(got, desktop.run(None, feeds)[0], rtol=1e-4, atol=2e-4, strict=True)
        np.testing.assert_array_equal(again, got, "the bits depend on which shapes came before")
    assert plans == 0


@pytest.fixture
def layers():
    """Ten equal layers, each with a cache that grows."""
    layer = (
        "present{0} = Concat<axis = 0>(past{0}, v{0})  m{0} = ReduceMax<keepdims = 0>(present{0}, zero)"
        "  s{0} = Sigmoid(m{0})  g{0} = Mul(s{0}, m{0})  v{1} = Sub(v{0}, g{0})"
    )
    nodes = "  ".join(layer.format(index, index + 1) for index in range(10))
    inputs = ", ".join(["float[1, 8] v0", *(f"float[earlier, 8] past{index}" for index in range(10))])
    outputs = ", ".join(["v10", *(f"present{index}" for index in range(10))])
    return make_model(nodes, inputs, outputs, weights={"zero": np.int64([0])}).SerializeToString()


async def test_a_growing_cache_is_planned_once_for_all_layers_and_earlier_results_stay(layers):
    async with watched_device() as (device, seen):
        session = await wk.InferenceSession.create(layers, device=device)
        want_caches = list(normal(10, 2, 8))
        caches, results, wanted, shaders = list(want_caches), [], [], set()
        with counted_plans() as plans:
            for step in range(25):
                x, dispatches = normal(1, 8) * step, seen.dispatches
                feeds = {"v0": x} | {f"past{index}": cache for index, cache in enumerate(caches)}
                y, *caches = await session.run(None, feeds, on_device=True)
                await device.synchronize()
                assert seen.dispatches - dispatches <= 30
                for index, cache in enumerate(want_caches):
                    want_caches[index] = np.concatenate([cache, x])
                    most = want_caches[index].max(0)
                    x = x - most / (1 + np.exp(-most))
                results.append(y)
                wanted.append(x)
                shaders.add(seen.pipelines)
        assert (len(plans), len(shaders)) == (3, 1)
        np.testing.assert_allclose([await y.numpy() for y in results], wanted, rtol=1e-4, atol=1e-4)


async def test_a_moving_slice_and_a_changing_attribute_are_planned_twice():
    async with watched_device() as (device, seen):
        cut, leaky = [await wk.get_kernel(name, device=device) for name in ("Slice", "LeakyRelu")]
        x = normal(64, 6)
        tensor = device.tensor(x)
        with counted_plans() as plans:
            steps = [(start, start / 128) for start in range(1, 50)]
            results = [leaky(cut(tensor, [start], [start + 7]), alpha=alpha) for start, alpha in steps]
            by_run = [leaky.run({"X": x[:start]}, attrs={"alpha": alpha})["Y"] for start, alpha in steps]
        for (start, alpha), result, other in zip(steps, results, by_run, strict=True):
            want = np.where(x < 0, x * np.float32(alpha), x)
            np.testing.assert_array_equal(await result.numpy(), want[start : start + 7])
            np.testing.assert_array_equal(await other.numpy(), want[:start])
        assert (len(plans), seen.pipelines) == (6, 2)
        with pytest.raises(wk.CallError, match="alpha must be a number that float32 can hold, but is 1e"):
            leaky(tensor, alpha=1e60)


async def test_pending_shaders_compile_in_the_background_unless_a_submit_cannot_wait():
    async with watched_device() as (device, seen):
        double, add, increment = [
            await toys.kernel(device, each) for each in (toys.DOUBLE, toys.ADD, toys.INCREMENT_IN_PLACE)
        ]
        x = np.float32([1, 2, 3])
        np.testing.assert_array_equal(await add(double(x), x).numpy(), 3 * x)
        assert (seen.pipelines, seen.stalls) == (2, 0)
        total = device.tensor(x)
        increment(total)
        assert total.buffer
        assert (seen.pipelines, seen.stalls) == (3, 1)
        np.testing.assert_array_equal(await total.numpy(), x + 1)


@pytest.fixture
def long_chain():
    nodes = "  ".join(f"v{step + 1} = Softmax(v{step})" for step in range(300))
    return make_model(nodes, "float[rows, columns] v0", "v300").SerializeToString()


async def test_opening_and_planning_give_the_page_its_turns(long_chain, monkeypatch):
    monkeypatch.setattr("wgkernels.browser.turns._SECONDS_BETWEEN_PAUSES", 0)
    await wk.get_device()
    page = js("""{
      const page = { turns: 0 };
      const count = () => page.done || scheduler.postTask(() => count(page.turns++));
      count();
      page;
    }""")
    session = await wk.InferenceSession.create(long_chain)
    opened = page.turns
    await session.prepare({"v0": (2, 3)})
    page.done = True
    assert opened > 5 and page.turns - opened > 100
