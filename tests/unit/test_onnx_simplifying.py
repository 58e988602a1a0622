"""A simplified graph gives what ONNX's reference gives for the nodes as they were written."""

import random

import numpy as np
import pytest
from onnx import helper, numpy_helper

from tests.support.arrays import normal
from tests.support.onnx_exports import END, NETWORKS, Tracer
from tests.support.onnx_graphs import evaluate, make_model, prepared
from wgkernels.onnx.model.reading import read_graph
from wgkernels.onnx.rewriting.simplifying import simplify
from wgkernels.steps import finish

BRANCHES = "then_branch = a () => (float[] p) { p = Exp(x) }, else_branch = b () => (float[] q) { q = Abs(x) }"


def check(model, all_feeds):
    """Gives the simplified graph, once its results and all that it claims of shapes and dtypes have proved right."""
    graph = finish(read_graph(model.SerializeToString()))
    finish(simplify(graph))
    names = list(dict.fromkeys([*graph.output_names, *(name for node in graph.nodes for name in node.outputs)]))
    nodes = [
        helper.make_node(node.op_id.removeprefix("ai.onnx."), node.inputs, node.outputs, **node.attrs)
        for node in graph.nodes
    ]
    weights = [numpy_helper.from_array(array, name) for name, array in graph.constants.items()]
    outputs = list(map(helper.make_empty_tensor_value_info, names))
    body = helper.make_graph(nodes, "simpler", model.graph.input, outputs, weights)
    simpler = helper.make_model(body, opset_imports=model.opset_import)
    for feeds in all_feeds:
        values = dict(zip(names, evaluate(simpler, feeds), strict=True))
        for name, want in zip(graph.output_names, evaluate(model, feeds), strict=True):
            np.testing.assert_allclose(values[name], want, rtol=1e-5, atol=1e-5, strict=True)
        sizes = {}
        for name, value in values.items():
            assert graph.dtypes.get(name, value.dtype.name) == value.dtype.name
            for claim, size in zip(graph.shapes.get(name, value.shape), value.shape, strict=True):
                assert size == (claim if isinstance(claim, int) else sizes.setdefault(claim, size)), name
    return graph


class RandomGraph:
    """Moves two tensors about by sizes that it measures. Each step is valid for any shape."""

    def __init__(self, seed):
        self.random, self.t = random.Random(seed), Tracer(18)
        self.ranks = {"x": 3, "z": 3}

    def model(self):
        steps = [self.regroup, self.transpose, self.cut, self.join, self.add, self.spread, self.reduce, self.pad]
        for _ in range(8):
            name = self.random.choice(list(self.ranks)[-3:])
            result, rank = self.random.choice(steps)(name, self.ranks[name])
            self.ranks[result] = rank
        last = list(self.ranks)[-1]
        return self.t.model("float[n, m, 4] x, float[n, m, 4] z", y=last, shape=self.t.Shape(last))

    def sizes(self, x, rank):
        return [self.t.size(x, axis - rank * self.random.randrange(2)) for axis in range(rank)]

    def regroup(self, x, rank):
        sizes = self.sizes(x, rank)
        self.random.shuffle(sizes)
        if rank > 2:
            sizes[:2] = [self.t.Mul(*sizes[:2])]
        sizes.insert(self.random.randrange(len(sizes)), 1)
        if self.random.random() < 0.5:
            sizes[self.random.randrange(len(sizes))] = -1
        return self.t.Reshape(x, self.t.dims(*sizes)), len(sizes)

    def transpose(self, x, rank):
        return self.t.Transpose(x, perm=self.random.sample(range(rank), rank)), rank

    def cut(self, x, rank):
        axis = self.random.randrange(rank)
        size = self.t.size(x, axis)
        end = self.random.choice([END, 3, size, self.t.Div(self.t.Add(size, 1), 2), self.t.size("z", 1)])
        return self.t.Slice(x, [0], self.t.dims(end), [axis], [self.random.choice([1, 1, 2])]), rank

    def join(self, x, rank):
        return self.t.Concat(x, self.t.Mul(x, self.random.choice([1.0, 2.0])), axis=self.random.randrange(rank)), rank

    def add(self, x, rank):
        if x in "xz":
            return self.t.Add("x", "z"), rank
        return self.t.Add(x, self.t.Cast(self.t.Range(0, self.t.size(x, -1), 1), to=1)), rank

    def spread(self, x, rank):
        wanted = self.t.dims(self.random.choice([1, 2, self.t.size("z", 0)]), -1, *self.sizes(x, rank)[1:])
        ones = self.t.Div(wanted, wanted)
        return self.t.Expand(x, self.t.Where(self.t.Equal(wanted, -1), ones, wanted)), rank + 1

    def pad(self, x, rank):
        return self.t.Pad(
            x, [self.random.randrange(3), self.random.randrange(2)], "", [self.random.randrange(rank)]
        ), rank

    def reduce(self, x, rank):
        keeps = int(rank == 1 or self.random.random() < 0.5)
        return self.t.ReduceMean(x, [self.random.randrange(-rank, rank)], keepdims=keeps), rank - 1 + keeps


@pytest.mark.parametrize("seeds", [range(start, start + 25) for start in (0, 25, 50)])
def test_random_graphs_on_feeds_that_ignore_the_names_of_dimensions(seeds):
    shapes = [((2, 3), (2, 3)), ((1, 5), (3, 1)), ((3, 1), (1, 2)), ((1, 1), (1, 1))]
    for seed in seeds:
        check(RandomGraph(seed).model(), [{"x": normal(*x, 4), "z": normal(*z, 4)} for x, z in shapes])


@pytest.mark.parametrize("network", NETWORKS)
def test_a_network_as_pytorch_exports_it(network):
    assert check(*NETWORKS[network](18)).shapes


@pytest.mark.parametrize(
    "nodes, left",
    [
        ("a = Exp(x)  b = Exp(x)  y = Add(a, b)", "Exp Add"),
        ("a = Add(x, one)  b = Add(x, another_one)  y = Mul(a, b)", "Add Mul"),
        ("a = Softmax<axis = 0>(x)  b = Softmax<axis = 1>(x)  y = Add(a, b)", "Softmax Softmax Add"),
        ("a = Cast<to = 1>(x)  b = Mul(one, a)  c = Dropout(b)  d = CastLike(c, x)  y = Exp(d)", "Exp"),
        ("a = Mul(x, deep_one)  y = Exp(a)", "Mul Exp"),
        ("a = Transpose<perm = [1, 0]>(x)  b = Transpose<perm = [1, 0]>(a)  y = Exp(b)", "Exp"),
        ("s = Shape(x)  a = Reshape(x, s)  b = Expand(a, s)  c = Slice(b, zero, end)  y = Exp(c)", "Exp"),
        ("a = Slice(x, back, before, zero, back)  y = Exp(a)", "Slice Exp"),
        ("s = Shape<start = 1>(x)  f = Cast<to = 1>(s)  r = Sqrt(f)  y = Div(x, r)", "Div"),
        ("s = Shape<end = 1>(x)  t = Concat<axis = 0>(s, two, two)  y = Reshape(x, t)", "Reshape"),
        ("a = Exp(x)  y = Identity(a)", "Exp Identity"),
        (f"s = Shape<start = 1>(x)  c = Equal(s, two)  y = If<{BRANCHES}>(c)", "Abs Identity"),
    ],
)
def test_what_is_left(nodes, left):
    weights = {"one": np.float32(1), "another_one": np.float32(1), "deep_one": np.ones((1, 1, 1), np.float32)}
    weights |= {"zero": [0], "two": [2], "end": [END], "back": [-1], "before": [-END]}
    graph = check(make_model(nodes, "float[n, 4] x", weights=weights), [{"x": normal(3, 4)}])
    assert [node.op_id.removeprefix("ai.onnx.") for node in graph.nodes] == left.split()


def test_a_measured_size_of_zero_is_copied_by_a_reshape():
    nodes = "n = Shape<end = 1>(z)  s = Concat<axis = 0>(n, rest)  r = Reshape(x, s)  y = Shape(r)"
    model = make_model(nodes, "float[n, 4] x, float[m] z", weights={"rest": [-1]})
    check(model, [{"x": normal(3, 4), "z": normal(length)} for length in (0, 2)])


def test_random_nodes_are_not_shared():
    graph = prepared(make_model("a = RandomNormalLike(x)  b = RandomNormalLike(x)  y = Add(a, b)", "float[4] x"))
    assert len(graph.nodes) == 3


def test_what_a_branch_computes_is_not_used_outside_it():
    model = make_model(f"z = If<{BRANCHES}>(c)  e = Exp(x)  y = Add(z, e)", "float[4] x, bool c")
    graph = finish(read_graph(model.SerializeToString()))
    finish(simplify(graph))
    assert sum(node.op_id == "ai.onnx.Exp" for node in graph.all_nodes()) == 2
