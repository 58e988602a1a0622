"""A small Llama decoder, laid out as ONNX Runtime's exporter does it."""

import numpy as np

from tests.support.arrays import normal
from tests.support.onnx_graphs import make_model

LAYERS, HEADS, KV_HEADS, HEAD_SIZE, WORDS, POSITIONS = 2, 4, 2, 16, 100, 32
HIDDEN, INNER = HEADS * HEAD_SIZE, 176
CACHES = [f"{kind}{layer}" for layer in range(LAYERS) for kind in ("key", "value")]

_START = """
    stream0 = Gather(embedding, input_ids)
    normal0 = SimplifiedLayerNormalization<axis = -1, epsilon = 1e-5>(stream0, gain0)
    seen = ReduceSum<keepdims = 0>(attention_mask, second_axis)
    last = Sub(seen, one)
    last32 = Cast<to = 6>(last)
    mask_shape = Shape(attention_mask)
    total = Gather(mask_shape, one)
    total32 = Cast<to = 6>(total)
"""
_LAYER = """
    q{n} = MatMul(normal{n}, wq{n})
    k{n} = MatMul(normal{n}, wk{n})
    v{n} = MatMul(normal{n}, wv{n})
    heads{n}, present_key{n}, present_value{n} = com.microsoft.GroupQueryAttention
        <num_heads = {heads}, kv_num_heads = {kv_heads}, do_rotary = 1>
        (q{n}, k{n}, v{n}, past_key{n}, past_value{n}, last32, total32, cos, sin)
    attended{n} = MatMul(heads{n}, wo{n})
    middle{n}, "", "", sum{n} = com.microsoft.SkipSimplifiedLayerNormalization
        <epsilon = 1e-5>(stream{n}, attended{n}, middle_gain{n})
    gate{n} = MatMul(middle{n}, wgate{n})
    up{n} = MatMul(middle{n}, wup{n})
    opening{n} = Sigmoid(gate{n})
    silu{n} = Mul(gate{n}, opening{n})
    gated{n} = Mul(silu{n}, up{n})
    down{n} = MatMul(gated{n}, wdown{n})
    normal{next}, "", "", stream{next} = com.microsoft.SkipSimplifiedLayerNormalization
        <epsilon = 1e-5>(sum{n}, down{n}, gain{next})
"""


def decoder():
    layers = [_LAYER.format(n=n, next=n + 1, heads=HEADS, kv_heads=KV_HEADS) for n in range(LAYERS)]
    inputs = ["int64[batch, tokens] input_ids", "int64[batch, total] attention_mask"]
    inputs += [f"float[batch, {KV_HEADS}, past, {HEAD_SIZE}] past_{name}" for name in CACHES]
    outputs = [f"float[batch, tokens, {WORDS}] logits"]
    outputs += [f"float[batch, {KV_HEADS}, total, {HEAD_SIZE}] present_{name}" for name in CACHES]
    nodes = f"{_START} {''.join(layers)} logits = MatMul(normal{LAYERS}, head)"
    return make_model(nodes, ", ".join(inputs), ", ".join(outputs), weights=_weights()).SerializeToString()


def _weights():
    angles = np.outer(np.arange(POSITIONS), 10_000.0 ** -np.linspace(0, 1, HEAD_SIZE // 2, endpoint=False))
    weights = {"one": np.int64(1), "second_axis": np.int64([1]), "embedding": normal(WORDS, HIDDEN)}
    weights |= {"cos": np.float32(np.cos(angles)), "sin": np.float32(np.sin(angles))}
    weights |= {"head": _matrix(HIDDEN, WORDS), f"gain{LAYERS}": 1 + normal(HIDDEN) / 8}
    for n in range(LAYERS):
        weights |= {f"{name}{n}": 1 + normal(HIDDEN) / 8 for name in ("gain", "middle_gain")}
        weights |= {f"{name}{n}": _matrix(HIDDEN, HIDDEN) for name in ("wq", "wo")}
        weights |= {f"{name}{n}": _matrix(HIDDEN, KV_HEADS * HEAD_SIZE) for name in ("wk", "wv")}
        weights |= {f"{name}{n}": _matrix(HIDDEN, INNER) for name in ("wgate", "wup")}
        weights[f"wdown{n}"] = _matrix(INNER, HIDDEN)
    return weights


def _matrix(rows, columns):
    return normal(rows, columns) / rows**0.5
