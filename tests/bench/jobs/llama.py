"""A Llama of any size with 4-bit weights, laid out as onnxruntime-genai's builder does it for WebGPU."""

from dataclasses import dataclass

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from tests.models import stripping

BLOCK = 32
POSITIONS = 4096
ROPE_BASE = 500_000
NIBBLE_SPREAD = 4.6  # The root mean square of the integers from -8 to 7.


@dataclass(frozen=True)
class Llama:
    layers: int
    hidden: int
    inner: int
    heads: int
    key_heads: int
    words: int

    @property
    def head_size(self):
        return self.hidden // self.heads

    def write_stripped(self, path):
        graph = _Graph(self)
        stripping.save_stripped(graph.model(), graph.counts, True, path)


class _Graph:
    def __init__(self, sizes):
        self.sizes, self.nodes, self.weights, self.counts = sizes, [], [], {}

    def add(self, op_type, *inputs, outputs=None, **attrs):
        domain, _, op_type = op_type.rpartition(".")
        outputs = outputs or [f"{op_type}_{len(self.nodes)}"]
        self.nodes.append(helper.make_node(op_type, inputs, outputs, outputs[0], domain=domain, **attrs))
        return outputs[0]

    def weight(self, array, shape=None):
        """With a shape, the array has the 256 values that it is drawn from."""
        self.weights.append(tensor := numpy_helper.from_array(np.asarray(array), f"weight_{len(self.weights)}"))
        if shape:
            tensor.dims[:], self.counts[tensor.name] = shape, int(np.prod(shape))
        return tensor.name

    def matrix(self, rows, columns):
        """Scales of either sign cancel the mean of the integers."""
        scales = np.resize([1, -1], 256) * np.linspace(0.5, 1.5, 256) / NIBBLE_SPREAD / rows**0.5
        blocks = [columns, rows // BLOCK]
        return self.weight(np.arange(256, dtype=np.uint8), [*blocks, BLOCK // 2]), self.weight(
            np.float16(scales), blocks
        )

    def product(self, x, rows, columns, matrix=None, **options):
        options |= {"K": rows, "N": columns, "bits": 4, "block_size": BLOCK, "accuracy_level": 4}
        return self.add("com.microsoft.MatMulNBits", x, *(matrix or self.matrix(rows, columns)), **options)

    def gain(self):
        return self.weight(np.linspace(0.8, 1.2, 256, dtype=np.float16), [self.sizes.hidden])

    def add_and_norm(self, stream, x):
        normed, total = f"normed_{len(self.nodes)}", f"stream_{len(self.nodes)}"
        op_type = "com.microsoft.SkipSimplifiedLayerNormalization"
        self.add(op_type, stream, x, self.gain(), outputs=[normed, "", "", total], epsilon=1e-5)
        return normed, total

    def layer(self, number, normed, stream, lengths_and_angles):
        sizes, hidden = self.sizes, self.sizes.hidden
        packed = self.product(normed, hidden, hidden + 2 * sizes.key_heads * sizes.head_size)
        pasts, presents = (_caches(prefix, number) for prefix in ("past_key_values", "present"))
        heads = self.add(
            "com.microsoft.GroupQueryAttention",
            *(packed, "", "", *pasts, *lengths_and_angles),
            outputs=[f"heads_{number}", *presents],
            num_heads=sizes.heads,
            kv_num_heads=sizes.key_heads,
            do_rotary=1,
        )
        normed, stream = self.add_and_norm(stream, self.product(heads, hidden, hidden))
        gate, up = (self.product(normed, hidden, sizes.inner) for _ in range(2))
        gated = self.add("Mul", self.add("Mul", gate, self.add("Sigmoid", gate)), up)
        return self.add_and_norm(stream, self.product(gated, sizes.inner, hidden))

    def model(self):
        sizes, one = self.sizes, self.weight(np.int64(1))
        count = self.add("ReduceSum", "attention_mask", self.weight(np.int64([1])), keepdims=0)
        lengths = self.add("Sub", count, one), self.add("Gather", self.add("Shape", "attention_mask"), one)
        angles = np.outer(np.arange(POSITIONS), ROPE_BASE ** -np.linspace(0, 1, sizes.head_size // 2, endpoint=False))
        shared = [self.add("Cast", length, to=TensorProto.INT32) for length in lengths]
        shared += [self.weight(np.float16(wave(angles))) for wave in (np.cos, np.sin)]

        table = self.matrix(sizes.hidden, sizes.words)
        rows = self.add("Reshape", table[0], self.weight(np.int64([sizes.words, -1])))
        stream = self.add("com.microsoft.GatherBlockQuantized", rows, "input_ids", table[1], bits=4, block_size=BLOCK)
        normed = self.add("SimplifiedLayerNormalization", stream, self.gain(), axis=-1, epsilon=1e-5, stash_type=1)
        for number in range(sizes.layers):
            normed, stream = self.layer(number, normed, stream, shared)
        self.product(normed, sizes.hidden, sizes.words, table, outputs=["logits"])

        inputs = [
            _port("input_ids", ["tokens"], TensorProto.INT64),
            _port("attention_mask", ["total"], TensorProto.INT64),
        ]
        outputs = [_port("logits", ["tokens", sizes.words])]
        for ports, prefix, length in [(inputs, "past_key_values", "past"), (outputs, "present", "total")]:
            names = [name for number in range(sizes.layers) for name in _caches(prefix, number)]
            ports += [_port(name, [sizes.key_heads, length, sizes.head_size]) for name in names]
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        graph = helper.make_graph(self.nodes, "llama", inputs, outputs, self.weights)
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def _caches(prefix, layer):
    return [f"{prefix}.{layer}.{kind}" for kind in ("key", "value")]


def _port(name, shape, dtype=TensorProto.FLOAT16):
    return helper.make_tensor_value_info(name, dtype, ["batch", *shape])
