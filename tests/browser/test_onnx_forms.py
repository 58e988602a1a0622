"""Nodes that a session rewrites, against desktop onnxruntime: old opsets, other dtypes, operators made of others."""

import numpy as np
import pytest

from tests.browser.whole_model import compare
from tests.support.arrays import normal
from tests.support.onnx_graphs import make_model, signature, with_integer_weights

_BY_ELEMENT = {name: 1 + abs(normal(3, 4, 5)) * (index + 1) for index, name in enumerate("abcd")}
_BY_CHANNEL = {name: array[:, 0, 0] for name, array in _BY_ELEMENT.items()}


@pytest.mark.parametrize(
    "opset, nodes, weights",
    [
        (7, "c = Conv(x, w)  r = Relu(c)  f = Flatten<axis = 2>(r)  y = Softmax(f)", {"w": normal(2, 3, 2, 2)}),
        (9, "y = Softmax(x)", {}),
        (9, "y = Slice<starts = [1, -3], ends = [9, -1], axes = [1, 3]>(x)", {}),
        (7, "y = Slice<starts = [1], ends = [2]>(x)", {}),
        (10, "a = Clip<min = -0.5>(x)  y = Clip<min = -1.0, max = 0.25>(a)", {}),
        (10, "y = Pad<pads = [0, 0, 1, 0, 0, 1, 0, -2], value = 1.5>(x)", {}),
        (7, 'y = Pad<pads = [0, 0, 1, 2, 0, 0, 2, 1], mode = "reflect">(x)', {}),
        (9, "y, at = TopK<k = 2, axis = 2>(x)", {}),
        (7, "y = Upsample<scales = [1.0, 1.0, 2.0, 1.5]>(x)", {}),
        (9, 'y = Upsample<mode = "linear">(x, s)', {"s": np.float32([1, 1, 2, 3])}),
        (10, "y = Resize(x, s)", {"s": np.float32([1, 1, 1.75, 0.6])}),
        (10, 'y = Resize<mode = "linear">(x, s)', {"s": np.float32([1, 1, 1.75, 0.6])}),
        (7, "y = BatchNormalization<spatial = 1>(x, a, b, c, d)", _BY_CHANNEL),
        (7, "y = BatchNormalization<spatial = 0>(x, a, b, c, d)", _BY_ELEMENT),
        (7, "d = Dropout<ratio = 0.3>(x)  y = Neg(d)", {}),
        (8, "a = ImageScaler<scale = 0.5, bias = [1.0, 2.0, 3.0]>(x)  y = Affine<alpha = 2.0, beta = 1.0>(a)", {}),
    ],
)
def test_an_old_opset_has_its_own_meaning(gpu, opset, nodes, weights):
    feeds = {"x": normal(2, 3, 4, 5)}
    compare(gpu, make_model(nodes, signature(feeds), weights=weights, opset=opset), feeds)


@pytest.mark.parametrize("gpu", ["baseline"], indirect=True)
@pytest.mark.parametrize(
    "nodes, external",
    [
        ("f = Cast<to = 1>(doubles)  y = Mul(x, f)", False),
        ("n = Cast<to = 7>(doubles)  y = Neg(n)", True),
        ("w = Cast<to = 11>(x)  t = Transpose(w)  c = Concat<axis = 0>(t, t)  y = Cast<to = 1>(c)", False),
        ("n = Cast<to = 7>(x)  w = Cast<to = 11>(n)  y = Cast<to = 6>(w)", False),
        ("s = Shape(x)  w = Cast<to = 11>(s)  r = Sqrt(w)  n = Cast<to = 7>(r)  y = ConstantOfShape(n)", False),
        ("f = Cast<to = 1>(halves)  y = Mul(x, f)", True),
        ("rows = Gather(halves, at)  y = Cast<to = 1>(rows)", False),
        ("rows = Gather(doubles, at)  y = Cast<to = 1>(rows)", True),
    ],
)
def test_floats_that_the_device_lacks_pass_through_casts(gpu, nodes, external):
    feeds = {"x": normal(4, 9) * 5, "at": np.int64([3, 0])}
    weights = {"doubles": np.float64(normal(4, 9)) * 3e9, "halves": np.float16(normal(4, 9))}
    model = make_model(nodes, "float[n, m] x, int64[2] at", weights=weights)
    compare(gpu, model, feeds, atol=0, external=external)


_TABLE = "y = com.microsoft.GatherBlockQuantized<block_size = 16, quantize_axis = {}>(w, at, s{})"
_PRODUCT = "f = DequantizeLinear<axis = 0, block_size = 16>(w, s{})  y = MatMul(x, f)"


@pytest.mark.parametrize("dtype", ["int4", "uint4"])
@pytest.mark.parametrize(
    "nodes, shape, blocks, external",
    [
        ("y = DequantizeLinear<axis = 0>(w, s, z)", (3, 7), (3,), False),
        ("q = QuantizeLinear(x, s, z)  y = DequantizeLinear(q, s, z)", (), (), False),
        ("t = Transpose(z)  q = QuantizeLinear(x, s, t)  y = DequantizeLinear(q, s, t)", (), (), False),
        (_TABLE.format(1, ""), (4, 48), (4, 3), False),
        (_TABLE.format(1, ", z"), (4, 48), (4, 3), True),
        (_TABLE.format(0, ", z"), (20, 5), (2, 5), False),
        (_PRODUCT.format(""), (40, 6), (3, 6), True),
        (_PRODUCT.format(", z"), (40, 6), (3, 6), False),
    ],
)
def test_integers_of_four_bits(gpu, dtype, nodes, shape, blocks, external):
    feeds = {"x": normal(2, 40) * 2, "at": np.int64([3, 0, 1])}
    model = make_model(nodes, signature(feeds), weights={"s": np.float32(0.1 + abs(normal(*blocks)) / 8)})
    compare(gpu, with_integer_weights(model, dtype, w=shape, z=blocks), feeds, external=external)


_PROJECTION = {"w": normal(8, 24) / 3, "b": normal(24)}
_QUANTIZED_PROJECTION = {"w": np.int8(normal(8, 24) * 30), "b": normal(24), "s": np.float32(0.01), "z": np.uint8(128)}


@pytest.mark.parametrize(
    "call, outputs, weights",
    [
        ("Attention<num_heads = 2>(x, w, b, ends)", "y", _PROJECTION),
        ("Attention<num_heads = 2, qkv_hidden_sizes = [4, 4, 16]>(x, w, b)", "y", _PROJECTION),
        ('Attention<num_heads = 2, scale = 0.3>(x, w, b, "", "", added)', "y", _PROJECTION),
        ("Attention<num_heads = 2, unidirectional = 1>(x, w, b, flags, past)", "y, present", _PROJECTION),
        ("QAttention<num_heads = 2>(levels, w, b, s, s, ends, z)", "y", _QUANTIZED_PROJECTION),
    ],
)
def test_attention_that_projects_its_input(gpu, call, outputs, weights):
    feeds = {"x": normal(2, 3, 8), "ends": np.int32([3, 2]), "added": normal(2, 2, 3, 3), "past": normal(2, 2, 2, 2, 4)}
    feeds |= {"flags": np.int32([[1, 1, 1, 1, 1], [0, 1, 1, 0, 1]]), "levels": np.uint8(128 + normal(2, 3, 8) * 30)}
    compare(gpu, make_model(f"{outputs} = com.microsoft.{call}", signature(feeds), outputs, weights=weights), feeds)


def test_contrib_quantization_with_channels_last(gpu):
    nodes = """
        q = com.microsoft.QuantizeLinear(x, s, z)
        c = com.microsoft.QLinearConv<channels_last = 1>(q, s, z, w, s, z, s, z)
        y = com.microsoft.DequantizeLinear(c, s, z)
    """
    feeds = {"x": normal(1, 4, 5, 3)}
    weights = {"w": np.uint8(128 + normal(2, 3, 2, 2) * 9), "s": np.float32(0.03125), "z": np.uint8(128)}
    compare(gpu, make_model(nodes, signature(feeds), weights=weights), feeds)
