"""Writes the builder's 4-bit Llama, whose head is its embedding, again with the same weights, as each peer needs it."""

import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from .generation import FIRST_CHARACTER

GGUF_VERSION, GGUF_ALIGNMENT = 3, 32
UINT32, FLOAT32, BOOL, STRING, ARRAY = 4, 6, 7, 8, 9  # GGUF's types of metadata.
TENSOR_TYPES = {"float32": 0, "float16": 1, "uint8": 2}  # Bytes are Q4_0: a float16 scale, then 32 nibbles.
BLOCK = 32
LAYER_PRODUCTS = ("attn_output", "ffn_gate", "ffn_up", "ffn_down")


def write_for_capture(source, target):
    """As the builder's options enable_webgpu_graph and prune_lm_head: no size is read on the CPU, and the head gets
    only the last token. The weights stay in the source's file."""
    model = onnx.load(source, load_external_data=False)
    graph, needed = model.graph, {port.name for port in model.graph.output}
    *body, head = graph.node
    for name, values in {"one": np.int32([1]), "axis": [1], "last": [-1], "end": [2**31 - 1]}.items():
        graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
    lengths = [
        helper.make_node("Cast", ["attention_mask"], ["mask"], to=TensorProto.INT32),
        helper.make_node("ReduceSum", ["mask", "axis"], ["keys"], keepdims=0),
        helper.make_node("Sub", ["keys", "one"], ["last_key"]),
        helper.make_node("ReduceMax", ["keys"], ["most_keys"], keepdims=0),
    ]
    for node in _of_type(graph, "GroupQueryAttention"):
        node.input[5:7] = "last_key", "most_keys"
    cut = helper.make_node("Slice", [head.input[0], "last", "end", "axis"], ["last_row"])
    head.input[0], graph.output[0].type.tensor_type.shape.dim[1].dim_value = "last_row", 1
    kept = []
    for node in reversed([*lengths, *body, cut, head]):
        if needed.intersection(node.output) - {""}:
            needed.update(node.input)
            kept.insert(0, node)
    for port in graph.output[1:]:  # A present is as long as its past, which it is.
        port.type.tensor_type.shape.dim[2].dim_param = "capacity"
    model.graph.CopyFrom(helper.make_graph(kept, graph.name, graph.input, graph.output, graph.initializer))
    target.write_bytes(model.SerializeToString())


def write_gguf(source, target):
    """wllama takes and gives only text, so each token is spelt as one character."""
    graph = onnx.load(source).graph
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    attentions = _of_type(graph, "GroupQueryAttention")
    heads, key_heads = (helper.get_node_attr_value(attentions[0], name) for name in ("num_heads", "kv_num_heads"))
    tensors = _gguf_tensors(graph, weights, heads, key_heads)
    (positions, pairs), words = weights[attentions[0].input[8]].shape, len(tensors["token_embd"])
    sizes = {
        "block_count": len(attentions),
        "context_length": positions,
        "embedding_length": len(tensors["output_norm"]),
        "feed_forward_length": len(tensors["blk.0.ffn_up"]),
        "attention.head_count": heads,
        "attention.head_count_kv": key_heads,
        "attention.layer_norm_rms_epsilon": 1e-5,
        "rope.dimension_count": 2 * pairs,
        "rope.freq_base": _rope_base(weights[attentions[0].input[8]]),
    }
    metadata = {"general.architecture": "llama"} | {f"llama.{name}": size for name, size in sizes.items()}
    tokenizer = {"model": "llama", "tokens": [chr(FIRST_CHARACTER + word) for word in range(words)]}
    tokenizer |= {"add_space_prefix": False, "add_bos_token": False}
    metadata |= {f"tokenizer.ggml.{name}": value for name, value in tokenizer.items()}
    with target.open("wb") as file:
        _write_gguf_file(file, metadata, tensors)


def _of_type(graph, *op_types):
    return [node for node in graph.node if node.op_type in op_types]


def _rope_base(sines):
    """From the slowest wave, a little way along. Bases are round numbers."""
    pairs, position = sines.shape[1], 100
    return float(f"{(np.arcsin(float(sines[position, -1])) / position) ** (-pairs / (pairs - 1)):.2g}")


def _gguf_tensors(graph, weights, heads, key_heads):
    with ThreadPoolExecutor() as threads:
        nodes = _of_type(graph, "MatMulNBits")
        *products, head = threads.map(lambda node: _as_q4_0(*map(weights.get, node.input[1:3])), nodes)
    norms = _of_type(graph, "SimplifiedLayerNormalization", "SkipSimplifiedLayerNormalization")
    gains = [np.float32(weights[node.input[-1]]) for node in norms]
    tensors = {"token_embd": head}
    for layer in range(len(gains) // 2):
        packed, *others = products[5 * layer : 5 * layer + 5]
        by_head = packed.reshape(heads + 2 * key_heads, -1, *packed.shape[1:])
        query, key, value = np.split(by_head, [heads, heads + key_heads])
        own = {"attn_q": _with_pairs_adjacent(query), "attn_k": _with_pairs_adjacent(key), "attn_v": value}
        own = {name: rows.reshape(-1, *packed.shape[1:]) for name, rows in own.items()}
        own |= {"attn_norm": gains[2 * layer], "ffn_norm": gains[2 * layer + 1]}
        own |= dict(zip(LAYER_PRODUCTS, others, strict=True))
        tensors |= {f"blk.{layer}.{name}": array for name, array in own.items()}
    return tensors | {"output_norm": gains[-1]}


def _as_q4_0(packed, scales):
    """Its byte i has a block's values i and i + 16, where ONNX's has 2i and 2i + 1."""
    first, second = np.moveaxis(packed.view(np.uint64), -1, 0)
    low = np.uint64(0x0F0F0F0F0F0F0F0F)
    blocks = np.empty((*first.shape, 2 + BLOCK // 2), np.uint8)
    blocks[..., :2] = scales.reshape(*first.shape, 1).view(np.uint8)
    blocks[..., 2::2] = ((first & low) | (second & low) << 4)[..., None].view(np.uint8)
    blocks[..., 3::2] = ((first & ~low) >> 4 | (second & ~low))[..., None].view(np.uint8)
    return blocks


def _with_pairs_adjacent(rows):
    """llama.cpp turns neighbouring channels together, where the builder pairs a head's two halves."""
    return np.stack(np.split(rows, 2, axis=1), axis=2)


def _write_gguf_file(file, metadata, tensors):
    file.write(b"GGUF" + struct.pack("<IQQ", GGUF_VERSION, len(tensors), len(metadata)))
    for name, value in metadata.items():
        file.write(_text(name) + _typed(value))
    offset = 0
    for name, array in tensors.items():
        sizes = (array.shape[1] * BLOCK, len(array)) if array.dtype == np.uint8 else array.shape[::-1]
        layout = struct.pack(f"<I{len(sizes)}QIQ", len(sizes), *sizes, TENSOR_TYPES[array.dtype.name], offset)
        file.write(_text(f"{name}.weight") + layout)
        offset += array.nbytes + -array.nbytes % GGUF_ALIGNMENT
    for array in [np.uint8([]), *tensors.values()]:
        file.write(array.tobytes())
        file.write(bytes(-file.tell() % GGUF_ALIGNMENT))


def _text(string):
    return struct.pack("<Q", len(data := string.encode())) + data


def _typed(value):
    if isinstance(value, list):
        return struct.pack("<IIQ", ARRAY, STRING, len(value)) + b"".join(map(_text, value))
    if isinstance(value, str):
        return struct.pack("<I", STRING) + _text(value)
    code, layout = {bool: (BOOL, "?"), int: (UINT32, "I"), float: (FLOAT32, "f")}[type(value)]
    return struct.pack(f"<I{layout}", code, value)
