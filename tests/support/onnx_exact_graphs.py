"""Seeded random graphs of moves and exact arithmetic on small whole numbers, so that any runtime gives the same bits.

Nodes are drawn blindly, and kept if onnxruntime runs them on all of the feeds.
"""

import random

import numpy as np
import onnx
from onnx import helper

from tests.support.onnx_models import desktop_session

DTYPES = ["float32", "float32", "float16", "int32", "int64", "uint8", "bool"]
INPUTS = {"a": ("batch", "rows", 4), "b": ("rows", "columns"), "c": ("batch", 1, "columns"), "d": ("rows", 1)}
_LARGEST_EXACT = 2048
_MOST_GROWTH = 4


def _code(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _model(nodes, inputs, outputs, weights):
    graph = helper.make_graph(
        nodes,
        "random",
        [helper.make_tensor_value_info(name, _code(dtype), shape) for name, (dtype, shape) in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [onnx.numpy_helper.from_array(array, name) for name, array in weights.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10).SerializeToString()


class _Draft:
    """A few nodes that may join the graph."""

    def __init__(self, rng, examples, prefix):
        self.rng, self.examples, self._prefix = rng, examples, prefix
        self.nodes, self.weights = [], {}

    def node(self, op, *inputs, count=1, **attrs):
        outputs = [f"{self._prefix}_{len(self.nodes)}_{index}" for index in range(count)]
        names = [each if isinstance(each, str) else self._weight(np.asarray(each)) for each in inputs]
        self.nodes.append(helper.make_node(op, names, outputs, **attrs))
        return self.rng.choice(outputs)

    def _weight(self, array):
        self.weights[name := f"{self._prefix}_w{len(self.weights)}"] = array
        return name

    def value(self):
        return self.rng.choice([*self.examples, *list(self.examples)[-2:] * 4])

    def like(self, x):
        other, dtype = self.value(), self.examples[x].dtype
        if self.rng.random() < 0.2:
            return np.asarray(self.rng.randrange(4), dtype)
        return other if self.examples[other].dtype == dtype else self.node("Cast", other, to=_code(dtype))

    def axis(self, x):
        rank = max(self.examples[x].ndim, 1)
        return self.rng.randrange(-rank, rank)

    def size(self):
        """A list of one number, which may follow from a shape."""
        rng, x = self.rng, self.value()
        if rng.random() < 0.3:
            return np.int64([rng.choice([0, 1, 2, 4, -1, -3, 2**62, -(2**63)])])
        size = self.node("Gather", self.node("Shape", x), [self.axis(x)])
        for op in rng.sample(["Add", "Sub", "Mul", "Div", "Mod", "Min", "Max"], rng.randrange(3)):
            size = self.node(op, size, [rng.choice([2, 3, -2, 5])])
        return size

    def draw(self):
        rng, node, x = self.rng, self.node, self.value()
        rank, axis = self.examples[x].ndim, self.axis(x)
        binary = ["Add", "Sub", "Mul", "Max", "Min", "Less", "Equal", "And", "Xor"]
        binary += ["MatMul"] * (self.examples[x].dtype.kind == "f")
        return rng.choice([
            *[lambda: node(rng.choice(binary), x, self.like(x))] * 5,
            lambda: node(rng.choice(["Neg", "Abs", "Relu", "Sign", "Not", "Identity"]), x),
            lambda: node("Cast", x, to=_code(rng.choice(DTYPES))),
            lambda: node("Where", node("Cast", self.value(), to=_code(bool)), x, self.like(x)),
            lambda: node("Transpose", x, perm=rng.sample(range(rank), rank) or None),
            *[lambda: node("Slice", x, self.size(), self.size(), [axis], [rng.choice([1, 1, 2, -1, -2])])] * 3,
            lambda: node("Concat", x, *(rng.choice([x, self.like(x)]) for _ in range(rng.randrange(6))), axis=axis),
            lambda: node("Split", x, count=2, axis=axis, num_outputs=2),
            lambda: node("Expand", x, node("Shape", self.value())),
            lambda: node("Reshape", x, node("Concat", *rng.sample([self.size(), [-1]], 2), axis=0)),
            lambda: node("Flatten", x, axis=axis),
            lambda: node("Unsqueeze", x, [axis]),
            lambda: node("Range", *(node("Squeeze", self.size()) for _ in range(2)), rng.choice([1, 2, -1])),
            lambda: node("ConstantOfShape", node("Shape", x), value=onnx.numpy_helper.from_array(np.float32([3]))),
            lambda: node("Mul", x, node("CastLike", self.size(), x)),
            lambda: node("Pad", x, node("Concat", self.size(), [1], axis=0), "", [axis]),
            lambda: node("ReduceSum", x, [axis], keepdims=rng.randrange(2)),
            lambda: node("CumSum", x, axis),
            lambda: node("Tile", x, [rng.choice([1, 1, 2]) for _ in range(rank)]),
        ])()  # fmt: skip


def _results(draft, result, runs):
    """One for each run, or None if the draft is unfit."""
    read = {name for node in draft.nodes for name in node.input if name in draft.examples}
    inputs = {name: (draft.examples[name].dtype, None) for name in read}
    try:
        session = desktop_session(_model(draft.nodes, inputs, [result], draft.weights))
        arrays = []
        for values in runs:
            [array] = session.run(None, {name: values[name] for name in read})
            most = _MOST_GROWTH * max(values["a"].size, values["b"].size * len(values["c"]), 8)
            if array.size > most or array.ndim > 5 or np.any(abs(array.astype(np.float32)) > _LARGEST_EXACT):
                return None
            arrays.append(array)
    except Exception:  # onnxruntime's errors share no other class.
        return None
    return arrays if 2 * sum(array.size > 0 for array in arrays) > len(arrays) else None


def exact_graph(seed, all_sizes, count=14):
    """A model, and for each (batch, rows, columns) its feeds and its outputs."""
    rng, data = random.Random(seed), np.random.default_rng(seed)
    inputs = {name: (rng.choice(DTYPES), shape) for name, shape in INPUTS.items()}
    all_feeds = []
    for sizes in all_sizes:
        named = dict(zip(["batch", "rows", "columns"], sizes, strict=True))
        shapes = {name: [named.get(dim, dim) for dim in shape] for name, shape in INPUTS.items()}
        all_feeds.append({name: data.integers(0, 4, shapes[name]).astype(inputs[name][0]) for name in inputs})
    runs, nodes, weights, made = [dict(feeds) for feeds in all_feeds], [], {}, []
    while len(made) < count:
        draft = _Draft(rng, runs[0], f"v{len(made)}")
        if arrays := _results(draft, result := draft.draw(), runs):
            nodes += draft.nodes
            weights |= draft.weights
            made.append(result)
            for values, array in zip(runs, arrays, strict=True):
                values[result] = array
    read = {name for node in nodes for name in node.input}
    outputs = [name for name in made if name not in read or rng.random() < 0.1]
    return _model(nodes, inputs, outputs, weights), all_feeds, [[values[name] for name in outputs] for values in runs]
