"""Chains of elementwise calls and views, fused into generated shaders, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wgkernels as wk
from tests.browser.probes import watched_device
from tests.support.arrays import normal
from wgkernels.dtypes import DTYPES
from wgkernels.graph.function import Function
from wgkernels.graph.fusion.planning import LARGE
from wgkernels.graph.model import Results
from wgkernels.package import load_builtin
from wgkernels.steps import finish


class Calls:
    """`calls.Add(a, b)` adds a call to a graph, and gives its first output."""

    def __init__(self, builder):
        self.builder = builder

    def __getattr__(self, name):
        def call(*inputs, **attrs):
            ports = {port: value for port, value in zip(load_builtin(name).inputs, inputs, strict=False) if value}
            return next(iter(self.builder.call(load_builtin(name).op_id, ports, attrs).values()))

        return call


class Program:
    """Runs `describe(calls, *values)` on arrays, with all of their sizes traced."""

    def __init__(self, device, describe):
        self.device, self.describe, self.function = device, describe, Function(device._runtime)
        self.builds = 0

    async def __call__(self, *arrays):
        def build(builder, numbers):
            self.builds += 1
            sizes = iter(numbers)
            inputs = [builder.input([next(sizes) for _ in array.shape], array.dtype.name) for array in arrays]
            results = self.describe(Calls(builder), *inputs)
            yield
            return Results(results if isinstance(results, list) else [results])

        numbers = tuple(size for array in arrays for size in array.shape)
        instance = finish(self.function.plan(None, numbers, build))
        results = instance.run([self.device.tensor(array)._storage for array in arrays])
        results = [await result.numpy() for result in results]
        return results[0] if len(results) == 1 else results


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def random_step(rng, arrays):
    """A function of calls and the earlier values, and what NumPy makes of it. It always reads the latest value."""
    x, axis = arrays[-1], int(rng.integers(arrays[-1].ndim))
    others = [place for place, each in enumerate(arrays) if each.ndim <= x.ndim and broadcasts(each.shape, x.shape)]
    other, order, size = int(rng.choice(others)), rng.permutation(x.ndim).tolist(), x.shape[axis]
    start, step, parts = int(rng.integers(-size, size)), int(rng.choice([1, 2, -1, -3])), min(size, 2)
    end, stretched = 99999 if step > 0 else -99999, [2 if each == 1 else each for each in x.shape]
    merged, y = (*x.shape[:axis], -1, 1), arrays[other]
    steps = [
        (lambda c, v: c.Sigmoid(v[-1]), sigmoid(x)),
        (lambda c, v: c.LeakyRelu(v[-1], alpha=0.25), np.where(x < 0, x / 4, x)),
        (lambda c, v: c.Add(v[-1], v[other]), x + y),
        (lambda c, v: c.Mul(v[other], c.Tanh(v[-1])), y * np.tanh(x)),
        (lambda c, v: c.Where(c.Less(v[-1], v[other]), v[-1], v[other]), np.minimum(x, y)),
        (lambda c, v: c.Transpose(v[-1], perm=order), x.transpose(order)),
        (
            lambda c, v: c.Slice(v[-1], starts=[start], ends=[end], axes=[axis - x.ndim], steps=[step]),
            x[(slice(None),) * axis + (slice(start, end, step),)],
        ),
        (lambda c, v: c.Split(v[-1], axis=axis, num_outputs=parts, part=parts - 1), np.array_split(x, parts, axis)[-1]),
        (lambda c, v: c.Expand(v[-1], shape=stretched), np.broadcast_to(x, stretched)),
        (lambda c, v: c.Concat(c.Neg(v[-1]), v[-1], axis=axis), np.concatenate([-x, x], axis)),
        (lambda c, v: v[-1].reshape(merged), x.reshape(merged)),
        (lambda c, v: v[-1].reshape(x.shape[::-1]), x.reshape(x.shape[::-1])),
    ]
    return steps[rng.integers(len(steps))]


def broadcasts(shape, to):
    return all(size in (1, full) for size, full in zip(shape[::-1], to[::-1], strict=False))


@pytest.mark.parametrize("shape, count", [((3, 4, 5), 25), ((6, 2, 8), 15), ((8, 256, 256), 8), ((4, 602, 230), 4)])
async def test_random_chains_match_numpy(shape, count):
    async with watched_device() as (device, seen):
        for seed in range(count):
            rng = np.random.default_rng([seed, *shape])
            inputs = [normal(shape[0], 1, shape[2]), normal(shape[2]), normal(shape[1], 1), normal(*shape)]
            arrays, steps = list(inputs), []
            for _ in range(7):
                step, result = random_step(rng, arrays)
                steps.append(step)
                arrays.append(result)

            def describe(calls, *values, steps=steps):
                values = list(values)
                for step in steps:
                    values.append(step(calls, values))
                return calls.Neg(values[-1])

            assert_allclose(await Program(device, describe)(*inputs), -arrays[-1], 1e-5, 1e-6, err_msg=f"seed {seed}")
        assert seen.dispatches < (2 if np.prod(shape) < LARGE else 3) * count  # A large transposition runs apart.


def rotate_half(c, x, cos, sin):
    first, second = (c.Split(x, axis=-1, num_outputs=2, part=part) for part in range(2))
    return c.Add(c.Mul(x, cos), c.Mul(c.Concat(c.Neg(second), first, axis=-1), sin))


def causal_mask(c, x):
    positions = c.Range(start=0, limit=x.shape[0], delta=1, dtype=7)
    ones = c.ConstantOfShape(None, c.Slice(x.reshape(-1), starts=[0], ends=[1]), input=list(x.shape))
    return c.Where(c.Less(positions.reshape(-1, 1), positions), ones, x)


def shared_and_costly(c, x):
    y = x
    for _ in range(6):
        y = c.Tanh(y)
    return [c.Neg(y), c.Abs(y)]


def many_times(operation, count):
    def describe(c, x):
        for _ in range(count):
            x = operation(c, x)
        return x

    return describe


def total(c, *values):
    result = values[0]
    for value in values[1:]:
        result = c.Add(result, value)
    return result


def repeated(function, count, x):
    return function(repeated(function, count - 1, x)) if count else x


CHAINS = {
    "a diamond": (lambda c, x: c.Mul(x, c.Sigmoid(x)), lambda x: x * sigmoid(x), [(5, 7)], 1),
    "many diamonds": (
        many_times(lambda c, x: c.Add(x, c.Sigmoid(x)), 40),
        lambda x: repeated(lambda x: x + sigmoid(x), 40, x),
        [(9,)],
        1,
    ),
    "longer than the bound": (many_times(lambda c, x: c.Neg(x), 401), np.negative, [(9,)], 3),
    "rotary embedding": (
        rotate_half,
        lambda x, cos, sin: x * cos + np.concatenate([-x[..., 4:], x[..., :4]], -1) * sin,
        [(2, 3, 5, 8), (5, 8), (5, 8)],
        1,
    ),
    "a mask": (causal_mask, lambda x: np.where(np.tri(6), x, x[0, 0]), [(6, 6)], 1),
    "a range of floats": (
        lambda c, x: c.Mul(x, c.Range(start=0.5, limit=-2.0, delta=-0.5)),
        lambda x: x * np.arange(0.5, -2, -0.5),
        [(2, 5)],
        1,
    ),
    "bounds": (
        lambda c, x, high: c.Clip(c.Abs(x), None, high),
        lambda x, high: np.minimum(abs(x), high[0]),
        [(7,), (1, 1)],
        1,
    ),
    "as many bindings as there are": (total, lambda *arrays: sum(arrays), [(4,)] * 7, 1),
    "more": (total, lambda *arrays: sum(arrays), [(4,)] * 13, 2),
    "a result in the middle": (lambda c, x: [y := c.Exp(x), c.Neg(y)], lambda x: [np.exp(x), -np.exp(x)], [(4,)], 2),
    "shared and cheap": (lambda c, x: [c.Neg(y := c.Exp(x)), c.Abs(y)], lambda x: [-np.exp(x), np.exp(x)], [(4,)], 2),
    "shared and costly": (shared_and_costly, lambda x: [-(y := repeated(np.tanh, 6, x)), abs(y)], [(4,)], 3),
    "round another kernel": (
        lambda c, x: c.Abs(c.Neg(c.MatMul(y := c.Relu(c.Neg(x)), y))),
        lambda x: abs(np.maximum(-x, 0) @ np.maximum(-x, 0)),
        [(4, 4)],
        3,
    ),
    "an empty part": (lambda c, x, y: c.Neg(c.Concat(c.Abs(x), y, axis=0)), lambda x, y: -y, [(0, 3), (2, 3)], 2),
}


@pytest.mark.parametrize("name", CHAINS)
async def test_a_chain_takes_so_many_dispatches(name):
    describe, reference, shapes, dispatches = CHAINS[name]
    inputs = [normal(*shape) for shape in shapes]
    async with watched_device() as (device, seen):
        assert_allclose(await Program(device, describe)(*inputs), reference(*inputs), 1e-5, 1e-6)
        assert seen.dispatches == dispatches


async def test_a_stencil_on_what_was_never_in_memory_does_not_double_its_shader_with_each_step():
    def step(c, x):
        return c.Add(c.Slice(x, starts=[1], ends=[2**31]), c.Slice(x, starts=[0], ends=[-1]))

    def describe(c, x):
        return many_times(step, 40)(c, c.Expand(x, shape=[2 * LARGE]))

    got = await Program(await wk.get_device(), describe)(np.float32([3]))
    assert_array_equal(got, np.full(2 * LARGE - 40, 3 * 2**40, np.float32), strict=True)


async def test_an_index_past_32_bits_is_refused():
    def last_sums(*shape):
        def describe(c, x):
            sums = c.Add(x.reshape(-1, 1), x).reshape(shape)
            return c.Slice(sums, starts=[-1, -3][-len(shape) :], ends=[2**40] * len(shape))

        return Program(device, describe)(np.arange(70_000, dtype=np.float32))

    device = await wk.get_device()
    assert_array_equal(await last_sums(70_000, 70_000), [[139_996, 139_997, 139_998]])
    for shape in [(35_000, 140_000), (-1,)]:
        with pytest.raises(wk.CallError, match="can count only to"):
            await last_sums(*shape)


async def test_what_is_planned_while_plans_are_forgotten_is_not_kept(device):
    def describe(c, x):
        if program.builds == 1:
            device._runtime.forget_plans()  # As a tuning would, during a pause.
            program.function.find(None, (4,))  # As another run would.
        return c.Neg(x)

    program, x = Program(device, describe), normal(3)
    for _ in range(3):
        assert_array_equal(await program(x), -x)
    assert program.builds == 2


async def test_one_program_and_one_shader_serve_every_length():
    async with watched_device() as (device, seen):
        program, before = Program(device, rotate_half), seen.pipelines
        for length in (5, 64, 8, 3, 2, 130):
            x, cos, sin = normal(2, 3, length, 8), normal(length, 8), normal(length, 8)
            assert_allclose(await program(x, cos, sin), CHAINS["rotary embedding"][1](x, cos, sin), 1e-5, 1e-6)
        assert (program.builds, seen.pipelines - before) == (1, 1)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int64", "bool", "float16"])
@pytest.mark.parametrize("count", [12, 1 << 18])
async def test_a_narrow_dtype_within_a_chain_rounds_or_wraps(device, dtype, count):
    if dtype == "float16" and "shader-f16" not in device.info.features:
        pytest.skip("the device has no float16")
    x = np.resize(np.array([0, 1, -1, 127, 128, 255, -129, 2049, 40000, 65519, 65520, -70000], np.int32), count)

    def describe(c, x):
        narrow = c.Cast(x, to=DTYPES[dtype].onnx_code)
        doubled = c.Not(narrow) if dtype == "bool" else narrow if dtype == "float16" else c.Add(narrow, narrow)
        return [c.Cast(doubled, to=1), c.Identity(doubled)]

    with np.errstate(over="ignore"):
        narrow = x.astype(dtype)
    doubled = ~narrow if dtype == "bool" else narrow if dtype == "float16" else narrow + narrow
    widened, kept = await Program(device, describe)(x)
    assert_array_equal(widened, doubled.astype(np.float32), strict=True)
    assert_array_equal(kept, doubled, strict=True)


async def test_a_call_that_writes_in_place_keeps_its_order(device):
    def describe(c, x, y):
        before = c.Neg(x)
        c.builder.call("ai.onnx.Abs", {"X": y}, outputs={"Y": x})
        return c.Add(before, x)

    x, y = normal(9), normal(9)
    assert_allclose(await Program(device, describe)(x, y), abs(y) - x, 1e-6)


async def test_dividing_integers_by_zero_is_still_a_fault(device):
    program = Program(device, lambda c, a, b: c.Slice(c.Neg(c.Div(c.Abs(a), b)), starts=[0], ends=[1]))
    with pytest.raises(wk.CallError, match="divided by zero"):
        await program(np.array([4, 4], np.int32), np.array([2, 0], np.int32))


async def test_a_call_that_fails_its_checks_is_not_fused_away(device):
    program = Program(device, lambda c, x, bound: c.Neg(c.Clip(x, bound)))
    with pytest.raises(wk.CallError, match="must have one element"):
        await program(normal(3), normal(3))
