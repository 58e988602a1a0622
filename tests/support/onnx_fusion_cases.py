"""Graphs that fuse, graphs that nearly do, and the kernels that each must end up calling."""

import re
from typing import NamedTuple

import numpy as np

from tests.support.arrays import normal
from tests.support.onnx_graphs import make_model, signature


class Case(NamedTuple):
    """A tuple among the `inputs` or `weights` is the shape of random values."""

    nodes: str
    inputs: dict
    weights: dict
    calls: str
    outputs: str = "y"
    opset: int = 17

    def build(self):
        """The model, and its feeds."""
        feeds, weights = (
            {name: _array(value) for name, value in values.items()} for values in (self.inputs, self.weights)
        )
        return make_model(self.nodes, signature(feeds), self.outputs, weights=weights, opset=self.opset), feeds


def _array(value):
    if isinstance(value, tuple):
        return normal(*value)
    return np.float32(value) if isinstance(value, float) else value


def _layer_norm(x="x", axis=-1):
    return f"""
        mean = ReduceMean<axes = [{axis}]>({x})  centered = Sub({x}, mean)  squares = Pow(centered, two)
        variance = ReduceMean<axes = [{axis}]>(squares)  lifted = Add(variance, epsilon)  spread = Sqrt(lifted)
        standard = Div(centered, spread)  scaled = Mul(standard, gain)  y = Add(scaled, shift)
    """


def _rms_norm(x="x"):
    return f"""
        squares = Mul({x}, {x})  mean = ReduceMean(squares, last)  lifted = Add(mean, epsilon)  root = Sqrt(lifted)
        inverse = Div(one, root)  unit = Mul({x}, inverse)  y = Mul(gain, unit)
    """


def _gelu(x="x"):
    return f"a = Div({x}, root2)  b = Erf(a)  c = Add(b, one)  d = Mul({x}, c)  y = Mul(d, half)"


def _attention(axis=-1):
    return f"""
        qt = Transpose<perm = [0, 2, 1, 3]>(q)  kt = Transpose<perm = [0, 2, 3, 1]>(k)
        vt = Transpose<perm = [0, 2, 1, 3]>(v)  products = MatMul(qt, kt)  scaled = Div(products, divisor)
        scores = Add(scaled, mask)  shares = Softmax<axis = {axis}>(scores)  mixed = MatMul(shares, vt)
        y = Transpose<perm = [0, 2, 1, 3]>(mixed)
    """


def _guarded(attention):
    """As PyTorch's exporter guards a softmax."""
    guard = r"bad = IsNaN(shares)  safe = Where(bad, filler, shares)  \1 = MatMul(safe,"
    return re.sub(r"(\w+) = MatMul\(shares,", guard, attention)


_TANH_GELU = """
    halved = Mul(x, half)  cube = Pow(x, three)  a = Mul(cube, small)  b = Add(x, a)  c = Mul(b, slope)
    d = Tanh(c)  e = Add(d, one)  y = Mul(halved, e)
"""
_HEAD_MAJOR_ATTENTION = """
    kt = Transpose<perm = [0, 1, 3, 2]>(k)  qs = Mul(q, factor)  scores = MatMul(qs, kt)
    shares = Softmax(scores)  y = MatMul(shares, v)
"""
_FOLDED_KEY_ATTENTION = """
    qt = Transpose<perm = [0, 2, 1, 3]>(q)  kh = Transpose<perm = [0, 2, 1, 3]>(k)
    leading = Shape<end = 2>(kh)  keys = Shape<start = 2, end = 3>(kh)  width = Shape<start = 3>(kh)
    three = Concat<axis = 0>(rest, keys, width)  four = Concat<axis = 0>(leading, width, keys)
    folded = Reshape(kh, three)  swapped = Transpose<perm = [0, 2, 1]>(folded)  kt = Reshape(swapped, four)
    number = Cast<to = 1>(width)  root = Sqrt(number)  scale = Reciprocal(root)  half = Sqrt(scale)
    qs = Mul(qt, half)  ks = Mul(kt, half)  scores = MatMul(qs, ks)  shares = Softmax(scores)
    vt = Transpose<perm = [0, 2, 1, 3]>(v)  mixed = MatMul(shares, vt)  y = Transpose<perm = [0, 2, 1, 3]>(mixed)
"""


def _heads(y, shape):
    return f"{y}p = MatMul(x, w{y})  {y}r = Reshape({y}p, {shape})  {y} = Transpose<perm = [0, 2, 1, 3]>({y}r)"


def _turned(x, y):
    return f"""
        {x}1 = Slice({x}, zero, half, last)  {x}2 = Slice({x}, half, end, last)  {x}n = Neg({x}2)
        {x}t = Concat<axis = -1>({x}n, {x}1)  {x}c = Mul({x}, cos)  {x}s = Mul({x}t, sin)  {y} = Add({x}c, {x}s)
    """


def _repeated(x):
    return f"{x}u = Unsqueeze({x}, two)  {x}e = Expand({x}u, twice)  {x}x = Reshape({x}e, all_heads)"


_ANGLES = "both = Concat<axis = -1>(angles, angles)  cos = Cos(both)  sin = Sin(both)"
_DECODER = f"""
    {_ANGLES} {_heads("q", "four_heads")} {_heads("k", "two_heads")} {_heads("v", "two_heads")}
    {_turned("q", "query")} {_turned("k", "key")}
    keys = Concat<axis = -2>(past_k, key)  values = Concat<axis = -2>(past_v, v)
    {_repeated("keys")} {_repeated("values")}  count = Shape<start = 2, end = 3>(keysx)
    cut = Slice(seen, zero, count, last)  mask = Where(cut, nothing, hidden)
    transposed = Transpose<perm = [0, 1, 3, 2]>(keysx)  products = MatMul(query, transposed)
    scaled = Mul(products, factor)  scores = Add(scaled, mask)  shares = Softmax(scores)
    mixed = MatMul(shares, valuesx)  y = Transpose<perm = [0, 2, 1, 3]>(mixed)
"""
_ATAN2 = """
    slope = Div(b, a)  angle = Atan(slope)  above = Greater(b, nothing)  up = Add(angle, pi)  down = Sub(angle, pi)
    behind = Where(above, up, down)  left = Less(a, nothing)  y = Where(left, behind, angle)
"""
_CONV = "c = Conv<pads = [1, 1, 1, 1]>(x, w)"
_BATCH_NORM = "BatchNormalization<epsilon = 0.25>(c, gain, shift, mean, variance)"

_ROWS, _IMAGE, _HEADS = (2, 3, 8), (1, 4, 5, 5), (2, 5, 3, 8)
_NORM = {"two": 2.0, "epsilon": 0.25, "gain": (8,), "shift": (8,)}
_RMS = {"last": np.int64([-1]), "epsilon": 0.25, "one": 1.0, "gain": (8,)}
_GELU = {"root2": 2**0.5, "one": 1.0, "half": 0.5}
_LINEAR = {"w": (8, 8), "bias": (8,)}
_FILTERS = {"w": (4, 4, 3, 3)}
_STATISTICS = {"gain": (4,), "shift": (4,), "mean": (4,), "variance": np.float32([0.5, 1, 2, 0])}
_QKV = {"q": _HEADS, "k": _HEADS, "v": _HEADS}
# As BERT masks its padding. The second text is nothing else, so its tokens attend to all alike.
_PADDING = np.float32([[0, 0, 0, 1, 1], [1, 1, 1, 1, 1]]).reshape(2, 1, 1, 5) * np.finfo(np.float32).min
# The first query sees no key, and the last has a score of NaN.
_BLIND = np.float32(np.where(np.tri(5, k=-1), 0, -np.inf))
_BLIND[4, 2] = np.nan
# With no mask, the first query's products are all minus infinity.
_BLIND_QKV = _QKV | {"q": np.ones(_HEADS, np.float32), "k": np.linspace(1, 2, 240, dtype=np.float32).reshape(_HEADS)}
_BLIND_QKV["q"][0, 0, 0, 0] = -np.inf
_CUTS = {"zero": np.int64([0]), "half": np.int64([4]), "end": np.int64([2**63 - 1]), "last": np.int64([-1])}
_DECODER_INPUTS = {"x": _ROWS, "angles": (1, 1, 3, 4), "past_k": (2, 2, 4, 8), "past_v": (2, 2, 4, 8)}
_DECODER_INPUTS["seen"] = np.tri(3, 9, 4, bool)[None, None]
_DECODER_WEIGHTS = _CUTS | {
    "wq": (8, 32),
    "wk": (8, 16),
    "wv": (8, 16),
    "factor": 0.05,
    "nothing": 0.0,
    "hidden": -np.inf,
}
_DECODER_WEIGHTS |= {"four_heads": [0, 0, 4, 8], "two_heads": [0, 0, 2, 8], "all_heads": [2, 4, -1, 8]}
_DECODER_WEIGHTS |= {"two": [2], "twice": [1, 1, 2, 1, 1], "nothing": 0.0, "hidden": -np.inf}

FUSED = {
    "a scale for each column": Case(
        "p = MatMul(x, w)  s = Add(p, bias)  y = Mul(gain, s)", {"x": _ROWS}, _LINEAR | {"gain": (8,)}, "Linear"
    ),
    "atan2": Case(_ATAN2, {"a": _ROWS, "b": (8,)}, {"nothing": 0.0, "pi": np.pi}, "Atan2"),
    "rotary embedding": Case(
        f"{_ANGLES} {_turned('x', 'y')}",
        {"x": _HEADS, "angles": (1, 1, 3, 4)},
        _CUTS,
        "Cos Sin RotaryEmbedding",
    ),
    "rotary embedding from a table": Case(
        f"rows = Gather(table, at)  cos = Unsqueeze(rows, one)  sin = Neg(cos) {_turned('x', 'y')}",
        {"x": _HEADS, "at": np.int64([[0, 1, 2], [5, 4, 1]])},
        _CUTS | {"table": np.tile(normal(6, 4), 2), "one": [1]},
        "Gather Neg RotaryEmbedding",
    ),
    "a decoder's attention": Case(
        _DECODER, _DECODER_INPUTS, _DECODER_WEIGHTS, "Cos Sin Where MatMul FusedAttention", "y, keys, values"
    ),
    "attention with a folded key": Case(_FOLDED_KEY_ATTENTION, _QKV, {"rest": [-1]}, "FusedAttention"),
    "attention with heads folded into the batch": Case(
        _HEAD_MAJOR_ATTENTION.replace("0, 1, 3, 2", "0, 2, 1"),
        dict.fromkeys("qkv", _ROWS),
        {"factor": 0.4},
        "FusedAttention",
    ),
    "attention with a bias and a mask": Case(
        _attention().replace("scores = Add(scaled,", "biased = Add(scaled, bias)  scores = Add(biased,"),
        _QKV | {"mask": _PADDING, "bias": (3, 5, 5)},
        {"divisor": 3.0},
        "Add FusedAttention",
    ),
    "attention with filled scores": Case(
        _attention().replace("Add(scaled, mask)", "Where(mask, lowest, scaled)"),
        _QKV | {"mask": _PADDING < 0},
        {"divisor": 3.0, "lowest": np.finfo(np.float32).min},
        "Where FusedAttention",
    ),
    "bias": Case("p = MatMul(x, w)  y = Add(bias, p)", {"x": _ROWS}, _LINEAR, "Linear"),
    "bias and GELU": Case(f"p = MatMul(x, w)  s = Add(p, bias) {_gelu('s')}", {"x": _ROWS}, _LINEAR | _GELU, "Linear"),
    "activation": Case("p = MatMul(x, w)  y = HardSigmoid<beta = 0.25>(p)", {"x": _ROWS}, {"w": (8, 8)}, "Linear"),
    "Gemm's activation": Case(
        "p = Gemm<transB = 1>(x, w, bias)  y = LeakyRelu(p)", {"x": (3, 8)}, _LINEAR, "FusedGemm"
    ),
    "GELU": Case(_gelu(), {"x": _ROWS}, _GELU, "Gelu"),
    "GELU by tanh": Case(
        _TANH_GELU,
        {"x": _ROWS},
        {"half": 0.5, "three": 3.0, "small": 0.044715, "slope": 0.7978845608, "one": 1.0},
        "Gelu",
    ),
    "layer norm": Case(_layer_norm(axis=2), {"x": _ROWS}, _NORM, "LayerNormalization"),
    "RMS norm": Case(_rms_norm(), {"x": _ROWS}, _RMS, "RMSNormalization", opset=18),
    "layer norm with no scale": Case(_layer_norm(), {"x": _ROWS}, _NORM, "LayerNormalization", outputs="standard"),
    "RMS norm with no scale": Case(_rms_norm(), {"x": _ROWS}, _RMS, "RMSNormalization", outputs="unit", opset=18),
    "skip and layer norm": Case(
        f"s = Add(x, skip) {_layer_norm('s')}", {"x": _ROWS, "skip": _ROWS}, _NORM, "SkipLayerNormalization"
    ),
    "skip and RMS norm, with the sum kept": Case(
        f"s = Add(x, skip)  z = Identity(s) {_rms_norm('s')}",
        {"x": _ROWS, "skip": _ROWS},
        _RMS,
        "SkipSimplifiedLayerNormalization",
        outputs="y, z",
        opset=18,
    ),
    "batch norm": Case(f"{_CONV}  y = {_BATCH_NORM}", {"x": _IMAGE}, _FILTERS | _STATISTICS, "Conv"),
    "bias, batch norm, residual and Relu": Case(
        f"c = Conv<pads = [1, 1, 1, 1]>(x, w, bias)  n = {_BATCH_NORM}  s = Sum(x, n)  y = Relu(s)",
        {"x": _IMAGE},
        _FILTERS | _STATISTICS | {"bias": (4,)},
        "FusedConv",
    ),
    "residual and Clip": Case(
        f"{_CONV}  s = Add(c, x)  y = Clip(s, low, high)",
        {"x": _IMAGE},
        _FILTERS | {"low": 0.0, "high": 6.0},
        "FusedConv",
    ),
    "attention": Case(_attention(), _QKV | {"mask": _PADDING}, {"divisor": 3.0}, "FusedAttention"),
    "attention by heads": Case(_HEAD_MAJOR_ATTENTION, _QKV, {"factor": 0.4}, "FusedAttention"),
    "attention to no key": Case(_attention(), _QKV | {"mask": _BLIND}, {"divisor": 3.0}, "FusedAttention"),
    "attention to no key, guarded": Case(
        _guarded(_attention()), _QKV | {"mask": _BLIND}, {"divisor": 3.0, "filler": 0.0}, "FusedAttention"
    ),
    "attention by heads to no key": Case(_HEAD_MAJOR_ATTENTION, _BLIND_QKV, {"factor": 0.4}, "FusedAttention"),
    "attention by heads to no key, guarded": Case(
        _guarded(_HEAD_MAJOR_ATTENTION), _BLIND_QKV, {"factor": 0.4, "filler": np.float32([0])}, "FusedAttention"
    ),
}

_ROTARY_PARTS = " Slice Slice Neg Concat Mul Mul Add"
_LAYER_NORM_PARTS = "ReduceMean Sub Pow ReduceMean Add Sqrt Div Mul Add"
_ATTENTION_PARTS = "Transpose Transpose Transpose MatMul Div Add Softmax MatMul Transpose"

# These fuse, but their shapes then show that the kernel would compute something else.
RUN_IN_PARTS = {
    "a decoder whose tokens share their angles": Case(
        _DECODER,
        _DECODER_INPUTS | {"angles": (1, 1, 1, 4)},
        _DECODER_WEIGHTS,
        f"Concat Cos Sin Where MatMul Split {3 * 'Transpose '} {2 * _ROTARY_PARTS} FusedAttention Transpose",
        "y, keys, values",
    ),
    "a bias for each row": Case(
        "p = MatMul(x, w)  s = Add(p, bias)  y = Relu(s)",
        {"x": _ROWS},
        {"w": (8, 8), "bias": (3, 1)},
        "MatMul Add Relu",
    ),
    "a norm across rows": Case(_layer_norm(axis=1), {"x": _ROWS}, _NORM, _LAYER_NORM_PARTS),
    "a skip that broadcasts": Case(
        f"s = Add(x, skip) {_layer_norm('s')}", {"x": (3, 1), "skip": _ROWS}, _NORM, "Add LayerNormalization"
    ),
    "a residual that broadcasts": Case(f"{_CONV}  y = Add(c, z)", {"x": _IMAGE, "z": (4, 1, 1)}, _FILTERS, "Conv Add"),
    "a mask for each query": Case(_attention(), _QKV | {"mask": (5, 1)}, {"divisor": 3.0}, _ATTENTION_PARTS),
}

LEFT_ALONE = {
    "halves that turn by different angles": Case(
        _turned("x", "y"), {"x": _HEADS, "cos": (3, 8), "sin": (3, 8)}, _CUTS, _ROTARY_PARTS
    ),
    "scores filled with a small number": Case(
        _HEAD_MAJOR_ATTENTION.replace("shares = Softmax(scores)", "f = Where(mask, low, scores)  shares = Softmax(f)"),
        _QKV | {"mask": np.eye(3, dtype=bool)},
        {"factor": 0.4, "low": -4.0},
        "Transpose Mul MatMul Where Softmax MatMul",
    ),
    "a GELU with another constant": Case(_gelu(), {"x": _ROWS}, _GELU | {"root2": 1.414}, "Div Erf Add Mul Mul"),
    "a constant that adds axes": Case(_gelu(), {"x": (8,)}, _GELU | {"one": np.float32([[1]])}, "Div Erf Add Mul Mul"),
    "a norm of cubes": Case(_layer_norm(), {"x": _ROWS}, _NORM | {"two": 3.0}, _LAYER_NORM_PARTS),
    "means along two axes": Case(
        _layer_norm().replace("[-1]", "[1]", 1), {"x": _ROWS}, _NORM, "ReduceMean Sub RMSNormalization Add"
    ),
    "a softmax over queries": Case(_attention(axis=2), _QKV | {"mask": (5,)}, {"divisor": 3.0}, _ATTENTION_PARTS),
    "a softmax whose NaN becomes one": Case(
        _guarded(_HEAD_MAJOR_ATTENTION),
        _QKV,
        {"factor": 0.4, "filler": 1.0},
        "Transpose Mul MatMul Softmax IsNaN Where MatMul",
    ),
    "a convolution added to itself": Case(f"{_CONV}  y = Add(c, c)", {"x": _IMAGE}, _FILTERS, "Conv Add"),
    "a residual after the activation": Case(
        f"{_CONV}  r = Relu(c)  y = Add(r, x)", {"x": _IMAGE}, _FILTERS, "FusedConv Add"
    ),
    "two activations": Case("p = MatMul(x, w)  r = Tanh(p)  y = Relu(r)", {"x": _ROWS}, {"w": (8, 8)}, "Linear Relu"),
    "statistics that are fed": Case(
        f"{_CONV}  y = {_BATCH_NORM}", {"x": _IMAGE} | _STATISTICS, _FILTERS, "Conv BatchNormalization"
    ),
    "a bound that is fed": Case(
        f"{_CONV}  y = Clip(c, low, high)", {"x": _IMAGE, "high": 6.0}, _FILTERS | {"low": 0.0}, "Conv Clip"
    ),
}
