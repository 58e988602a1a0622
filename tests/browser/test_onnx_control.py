"""Branches, loops, sequences, and shapes that follow from data, against desktop onnxruntime."""

import asyncio
import re

import numpy as np
import pytest

import wgkernels as wk
from tests.support.arrays import normal
from tests.support.onnx_graphs import make_model

WEIGHTS = {"zero": np.int64(0), "one": np.int64(1), "first": [0], "half": np.float32(0.5), "yes": True}
WEIGHTS |= {"w": normal(3, 3) / 2, "start": np.zeros(3, np.float32)}
INPUTS = "float[N, 3] x, bool flag, int64 n"


def branches(then, otherwise, output="float[] r"):
    return f"then_branch = a () => ({output}) {{ {then} }}, else_branch = b () => ({output}) {{ {otherwise} }}"


def body(inputs, outputs, nodes):
    return f"body = g (int64 i, bool c, {inputs}) => (bool d, {outputs}) {{ {nodes} }}"


_ROWS = (
    "body = g (float[] s, float[] a, float[] b) => (float[] t, float[] u) { p = Mul(s, a)  t = Add(p, b)  u = Neg(t) }"
)
_SHARING = branches("t = Transpose(w)  r = MatMul(x, t)", "t = Transpose(w)  r = Neg(t)")
_GUARDING = branches("r = Gather(x, n)", "r = Identity(start)")
_SHAPES = branches("s = Shape(x)  r = Concat<axis = 0>(s, s)", "r = Shape(w)", "int64[] r")
_HALVING = "t = Mul(s, half)  m = ReduceMax<keepdims = 0>(t)  d = Greater(m, half)"
_GROWING = "d = Identity(c)  f = Cast<to = 1>(i)  row = Add(x, f)  t = Concat<axis = 0>(s, row)"
_COUNTING = "l = Add(k, one)  d = Less(l, n)  t = MatMul(s, w)"
_NESTED = f"d = Identity(c)  odd = Less(i, one)  t = If<{branches('r = Add(s, x)', 'r = MatMul(s, w)')}>(odd)"
_APPENDING = "d = Identity(c)  f = Cast<to = 1>(i)  v = Mul(x, f)  t = SequenceInsert(s, v)"

GRAPHS = {
    "branches that share a weight": f"y = If<{_SHARING}>(flag)",
    "a branch that a shape decides": f"s = Shape(x)  k = Gather(s, zero)  c = Less(n, k)  y = If<{_GUARDING}>(c)",
    "a branch that data decides": f"m = ReduceSum<keepdims = 0>(x)  c = Less(m, half)  y = If<{_SHARING}>(c)",
    "a branch that gives a shape": f"z = If<{_SHAPES}>(flag)  y = Expand(half, z)",
    "a loop until data says": f"""
        a = Abs(x)  y, z = Loop<{body("float[] s", "float[] t, float m", _HALVING)}>("", yes, a)
    """,
    "a loop whose state grows": f"y, z = Loop<{body('float[] s', 'float[] t, float f', _GROWING)}>(n, flag, x)",
    "a loop with its own counter": f"""
        z, y = Loop<{body("int64 k, float[] s", "int64 l, float[] t", _COUNTING)}>("", yes, zero, x)
    """,
    "a branch in a loop": f"y = Loop<{body('float[] s', 'float[] t', _NESTED)}>(n, yes, x)",
    "a scan both ways": f"""
        t0 = Transpose(x)  y, z = Scan<
            num_scan_inputs = 2, scan_input_axes = [0, -1], scan_input_directions = [1, 0], scan_output_axes = [1],
            scan_output_directions = [1], {_ROWS}
        >(start, x, t0)
    """,
    "a sequence that a loop fills": f"""
        e = SequenceConstruct(x)  z = Loop<{body("seq(float[]) s", "seq(float[]) t", _APPENDING)}>(n, yes, e)
        y = ConcatFromSequence<axis = -1, new_axis = 1>(z)
    """,
    "a sequence cut, changed and joined": """
        a = SplitToSequence<keepdims = 0>(x)  last = SequenceAt(a, zero)  b = SequenceErase(a)
        c = SequenceInsert(b, start, zero)  d = SequenceInsert(c, last)  y = ConcatFromSequence<axis = 0>(d)
        length = SequenceLength(d)  z = Range(zero, length, one)
    """,
    "a map over a sequence": """
        two = Add(one, one)  a = SplitToSequence(x, two)
        y = SequenceMap<body = g (float[] p, float[] q) => (float[] r) { r = MatMul(p, q) }>(a, w)
    """,
    "an optional": "o = Optional(x)  z = OptionalHasElement(o)  y = OptionalGetElement(o)",
    "a shape that the GPU computes": """
        e = Exp(x)  m = ReduceMax<keepdims = 0>(e)  k = Cast<to = 7>(m)  y = Range(zero, k, one)
    """,
    "sizes that follow from data": """
        big = Greater(x, half)  at = NonZero(big)  rows = Transpose(at)  y = GatherND(x, rows)
        r = Round(x)  z = Unique(r)
    """,
}
FEEDS = [
    {"x": normal(rows, 3) * 2, "flag": np.array(flag), "n": np.array(n, np.int64)}
    for rows, flag, n in [(2, True, 1), (5, False, 3), (3, True, 20), (2, True, 0), (2, False, 1)]
]


async def run_each(device, model, all_feeds):
    session = await wk.InferenceSession.create(model, device=device)
    await session.prepare(all_feeds[0] | {"x": all_feeds[0]["x"].shape})
    await session.profile(all_feeds[0])
    return [await session.run(None, feeds) for feeds in all_feeds]


def assert_same(got, want):
    if isinstance(want, list):
        for pair in zip(got, want, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5, strict=True)


@pytest.mark.parametrize("name", GRAPHS)
def test_a_graph_agrees_with_onnxruntime(gpu, name):
    onnxruntime = pytest.importorskip("onnxruntime", reason="desktop onnxruntime gives the expected values")
    nodes = GRAPHS[name]
    model = make_model(
        nodes, INPUTS, "y, z" if re.search(r"\bz\b", nodes) else "y", weights=WEIGHTS
    ).SerializeToString()
    desktop = onnxruntime.InferenceSession(model)
    assert_same(gpu.call(run_each, model, FEEDS), [desktop.run(None, feeds) for feeds in FEEDS])


async def run_once(device, model, feeds, on_device=False):
    session = await wk.InferenceSession.create(model, device=device)
    results = await session.run(None, feeds, on_device=on_device)
    return [[await tensor.numpy() for tensor in results[0]]] if on_device else results


@pytest.mark.parametrize("on_device", [False, True])
def test_a_sequence_is_fed_and_given_as_a_list(gpu, on_device):
    model = make_model("a = SequenceInsert(s, x, zero)  y = Identity(a)", "seq(float[]) s, float[3] x", weights=WEIGHTS)
    feeds = {"s": [normal(2), normal(1, 4)], "x": normal(3)}
    assert_same(gpu.call(run_once, model.SerializeToString(), feeds, on_device), [[feeds["x"], *feeds["s"]]])


def test_an_optional_input_may_be_left_out(gpu):
    model = make_model("y = OptionalHasElement(o)  z = Identity(o)", "optional(float[3]) o", "y, z").SerializeToString()
    assert gpu.call(run_once, model, {}) == [False, None]
    assert_same(gpu.call(run_once, model, {"o": WEIGHTS["start"]}), [np.array(True), WEIGHTS["start"]])


def test_float64_is_fed_and_given_where_it_is_only_cast(gpu):
    model = make_model("f = Cast<to = 1>(x)  n = Neg(f)  y = Cast<to = 11>(n)", "double[3] x", "double[3] y")
    x = np.float64([0.1, 1e300, -3])
    assert_same(gpu.call(run_once, model.SerializeToString(), {"x": x}), [np.float64([-np.float32(0.1), -np.inf, 3])])


@pytest.mark.parametrize(
    "nodes, message",
    [
        ("s = SequenceConstruct(x)  y = SequenceAt(s, n)", "SequenceAt node 'y'. The position 1 is out of range"),
        ("y = Add(x, w)", r"Add cannot take A float32\[2, 3\], B .*: \[2, 3\] and \[3, 3\] do not broadcast\.$"),
        ("s = SequenceEmpty()  y = ConcatFromSequence<axis = 0>(s)", "The sequence is empty"),
        ("y = SplitToSequence(x, first)", r"sizes that add up to 2, but is \[0\]"),
        (f"c = Less(x, half)  y = If<{_SHARING}>(c)", r"If node 'y' on bool\[2, 3\]. Its condition must have one"),
        (f"y, z = Scan<num_scan_inputs = 2, {_ROWS}>(start, x, w)", "Gather"),
    ],
)
def test_a_misuse_is_an_error_that_names_the_node(gpu, nodes, message):
    with pytest.raises(wk.CallError, match=message):
        gpu.call(run_once, make_model(nodes, INPUTS, weights=WEIGHTS).SerializeToString(), FEEDS[0])


async def cancel_then_run(device, model, feeds):
    session = await wk.InferenceSession.create(model, device=device)
    await session.run(None, feeds)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(session.run(None, feeds | {"n": np.array(2**62, np.int64)}), 0.3)
    return await session.run(None, feeds)


def test_a_loop_without_end_can_be_cancelled(gpu):
    nodes = f"y = Loop<{body('float[] s', 'float[] t', 'd = Identity(c)  t = Neg(s)')}>(n, yes, x)"
    model = make_model(nodes, INPUTS, weights=WEIGHTS).SerializeToString()
    assert_same(gpu.call(cancel_then_run, model, FEEDS[1]), [-FEEDS[1]["x"]])


async def runs_without_waiting(device, model, feeds):
    """A coroutine that never waits ends at its first step."""
    session = await wk.InferenceSession.create(model, device=device)
    await session.run(None, feeds)
    with pytest.raises(StopIteration):
        session.run(None, feeds, on_device=True).send(None)


@pytest.mark.parametrize("name", ["branches that share a weight", "a branch that a shape decides"])
def test_a_branch_on_a_feed_or_a_shape_reads_nothing_back(gpu, name):
    gpu.call(runs_without_waiting, make_model(GRAPHS[name], INPUTS, weights=WEIGHTS).SerializeToString(), FEEDS[0])


async def random_runs(device, model):
    sessions = [await wk.InferenceSession.create(model, device=device) for _ in range(2)]
    return [[await session.run(None, {}) for _ in range(2)] for session in sessions]


def test_random_numbers_are_new_in_each_run_and_the_same_for_a_seed(gpu):
    nodes = "y = RandomNormal<shape = [64], seed = 3.0>()  z = RandomNormal<shape = [64]>()"
    (first, second), (again, _) = gpu.call(random_runs, make_model(nodes, "", "y, z").SerializeToString())
    np.testing.assert_array_equal(first[0], again[0])
    assert all(np.all(a != b) for a, b in [(first[0], second[0]), (first[1], second[1]), (first[1], again[1])])


def test_a_feed_overrides_a_weight_that_is_listed_as_an_input(gpu):
    model = make_model("t = Transpose(w)  y = Neg(t)", "float[3, 3] w", weights=WEIGHTS).SerializeToString()
    for feeds in ({}, {"w": normal(3, 3) + 1}):
        assert_same(gpu.call(run_once, model, feeds), [-(WEIGHTS | feeds)["w"].T])
