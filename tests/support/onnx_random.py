"""Seeded random graphs, whose every size but the width varies from run to run."""

import random

import numpy as np

from tests.support.onnx_graphs import make_model

WIDTH = 16

# Each makes {y} of {x}, which are both [batch, some tokens, WIDTH]. The names of its other values start with {_}.
BLOCKS = [
    "{_}s = Sigmoid({x})  {_}g = Mul({x}, {_}s)  {y} = Add({_}g, bias)",
    "{_}p = MatMul({x}, weight)  {_}b = Add({_}p, bias)  {y} = Tanh({_}b)",
    "{_}p = MatMul({x}, weight)  {_}r = Add({_}p, {x})  {y} = LayerNormalization({_}r, bias, bias)",
    "{y} = Softmax<axis = 1>({x})",
    "{_}m = ReduceMean({x}, one)  {y} = Sub({x}, {_}m)",
    "{_}c = CumSum({x}, axis)  {y} = Sin({_}c)",
    "{y} = Concat<axis = 1>(past, {x})",
    "{_}c = Concat<axis = 1>({x}, {x})  {_}n = Shape<start = 1, end = 2>({x})  {_}e = Add({_}n, start)"
    "  {_}a = Min(start, {_}n)  {y} = Slice({_}c, {_}a, {_}e, one)",
    "{_}s = Shape({x})  {_}n = Gather({_}s, axis)  {_}f = Cast<to = 1>({_}n)  {_}r = Sqrt({_}f)  {y} = Div({x}, {_}r)",
    "{_}s = Shape({x})  {_}n = Gather({_}s, axis)  {_}r = Range(origin, {_}n, axis)  {_}f = Cast<to = 1>({_}r)"
    "  {_}u = Unsqueeze({_}f, one)  {_}c = Cos({_}u)  {y} = Mul({x}, {_}c)",
    "{_}t = Transpose<perm = [0, 2, 1]>({x})  {_}c = Conv<pads = [1, 1], strides = [2]>({_}t, filters)"
    "  {y} = Transpose<perm = [0, 2, 1]>({_}c)",
    "{_}s = Shape<end = 2>({x})  {_}d = Concat<axis = 0>({_}s, heads)  {_}h = Reshape({x}, {_}d)"
    "  {_}q = Transpose<perm = [0, 2, 1, 3]>({_}h)  {_}k = Transpose<perm = [0, 2, 3, 1]>({_}h)"
    "  {_}p = MatMul({_}q, {_}k)  {_}w = Softmax({_}p)  {_}o = MatMul({_}w, {_}q)"
    "  {_}j = Transpose<perm = [0, 2, 1, 3]>({_}o)  {_}z = Shape({x})  {y} = Reshape({_}j, {_}z)",
]


def random_model(seed, blocks=4):
    """Consecutive seeds go through all of the blocks."""
    chosen = [BLOCKS[(seed * blocks + index) * 5 % len(BLOCKS)] for index in range(blocks)]
    random.Random(seed).shuffle(chosen)
    nodes = "  ".join(block.format(x=f"v{at}", y=f"v{at + 1}", _=f"v{at}_") for at, block in enumerate(chosen))
    rng = np.random.default_rng(seed)
    weights = {
        "weight": rng.standard_normal((WIDTH, WIDTH), np.float32) / 4,
        "filters": rng.standard_normal((WIDTH, WIDTH, 3), np.float32) / 7,
        "bias": rng.standard_normal(WIDTH, np.float32),
        "one": np.int64([1]),
        "axis": np.int64(1),
        "origin": np.int64(0),
        "heads": np.int64([2, -1]),
    }
    inputs = f"float[batch, tokens, {WIDTH}] v0, float[batch, earlier, {WIDTH}] past, int64[1] start"
    return make_model(nodes, inputs, f"v{blocks}", weights=weights).SerializeToString()


def random_feeds(seed, count):
    """Sizes on both sides of each power of two, where plans change."""
    rng = np.random.default_rng(seed)
    edges = [max(2**power + offset, 1) for power in range(9) for offset in (-1, 0, 1)]
    for _ in range(count):
        batch, tokens, earlier = rng.choice([1, 1, 2, 5]), rng.choice(edges), rng.choice([0, *edges[:18]])
        yield {
            "v0": rng.standard_normal((batch, tokens, WIDTH), np.float32),
            "past": rng.standard_normal((batch, earlier, WIDTH), np.float32),
            "start": rng.integers(0, 9, 1, np.int64),
        }
