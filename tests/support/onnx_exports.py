"""Small networks of well-known kinds, spelt out as PyTorch's exporter does it, in any opset from 11 on."""

import math

import numpy as np

from tests.support.arrays import normal
from tests.support.onnx_graphs import make_model

WIDTH, HEADS, WORDS = 16, 2, 50
END = np.iinfo(np.int64).max

# For each operator whose axes or sizes became an input: that opset, and the attribute's name until then.
_ONCE_ATTRIBUTES = {
    "Unsqueeze": (13, "axes"),
    "Squeeze": (13, "axes"),
    "Split": (13, "split"),
    "ReduceMean": (18, "axes"),
}


class Tracer:
    """`t.Add(x, 1.0)` adds a node and gives its output's name. A float is a float32, and an int or a list int64."""

    def __init__(self, opset):
        self.opset, self._nodes, self._weights = opset, [], {}

    def __getattr__(self, op_type):
        def add_node(*inputs, outputs=1, **attrs):
            since, attribute = _ONCE_ATTRIBUTES.get(op_type, (0, ""))
            if self.opset < since:
                *inputs, attrs[attribute] = inputs
            names = [f"{op_type}_{len(self._nodes)}_{index}" for index in range(outputs)]
            settings = ", ".join(f"{name} = {value!r}" for name, value in attrs.items()).replace("'", '"')
            call = f"{op_type}<{settings}>" if attrs else op_type
            self._nodes.append(f"{', '.join(names)} = {call}({', '.join(map(self._name, inputs))})")
            return names if outputs > 1 else names[0]

        return add_node

    def _name(self, value):
        if isinstance(value, str):
            return value or '""'
        name = f"weight_{len(self._weights)}"
        self._weights[name] = np.float32(value) if isinstance(value, float) else np.asarray(value)
        return name

    def model(self, inputs, **outputs):
        nodes = [*self._nodes, *(f"{name} = Identity({value})" for name, value in outputs.items())]
        return make_model("\n".join(nodes), inputs, ", ".join(outputs), weights=self._weights, opset=self.opset)

    def size(self, x, axis):
        return self.Gather(self.Shape(x), axis)

    def dims(self, *sizes):
        return self.Concat(*(self.Unsqueeze(size, [0]) if isinstance(size, str) else [size] for size in sizes), axis=0)

    def linear(self, x, rows=WIDTH, columns=WIDTH):
        return self.Add(normal(columns), self.MatMul(x, normal(rows, columns) / rows**0.5))

    def conv(self, x, channels, filters, kernel=3, stride=1, group=1, axes=2):
        weights = normal(filters, channels // group, *[kernel] * axes) / (channels // group * kernel**axes) ** 0.5
        return self.Conv(
            x, weights, normal(filters), group=group, pads=[kernel // 2] * 2 * axes, strides=[stride] * axes
        )

    def layer_norm(self, x):
        gain, shift = 1 + normal(WIDTH) / 8, normal(WIDTH)
        if self.opset >= 17:
            return self.LayerNormalization(x, gain, shift, axis=-1, epsilon=1e-5)
        centered = self.Sub(x, self.ReduceMean(x, [-1]))
        spread = self.Sqrt(self.Add(self.ReduceMean(self.Pow(centered, 2.0), [-1]), 1e-5))
        return self.Add(self.Mul(self.Div(centered, spread), gain), shift)

    def gelu(self, x):
        return self.Mul(self.Mul(x, self.Add(self.Erf(self.Div(x, math.sqrt(2))), 1.0)), 0.5)

    def silu(self, x):
        return self.Mul(x, self.Sigmoid(x))

    def split_heads(self, x, perm=(0, 2, 1, 3)):
        shape = self.dims(self.size(x, 0), self.size(x, 1), HEADS, WIDTH // HEADS)
        return self.Transpose(self.Reshape(x, shape), perm=list(perm))

    def join_heads(self, x):
        x = self.Transpose(x, perm=[0, 2, 1, 3])
        return self.Reshape(x, self.dims(self.size(x, 0), self.size(x, 1), WIDTH))


def gpt2(opset):
    """With a cache, a causal mask that is cut from a table, and a mask of padding."""
    t = Tracer(opset)
    past, lowest = t.size("past_key", 2), float(np.finfo(np.float32).min)
    total = t.Add(past, t.size("ids", 1))
    places = t.Gather(normal(32, WIDTH), t.Unsqueeze(t.Range(past, total, 1), [0]))
    x = t.Add(t.Gather(normal(WORDS, WIDTH), "ids"), places)
    query, key, value = t.Split(t.linear(t.layer_norm(x), columns=3 * WIDTH), [WIDTH] * 3, axis=2, outputs=3)
    key, value = (
        t.Concat("past_key", t.split_heads(key), axis=-2),
        t.Concat("past_value", t.split_heads(value), axis=-2),
    )
    scores = t.MatMul(t.split_heads(query), t.Transpose(key, perm=[0, 1, 3, 2]))
    scores = t.Div(scores, t.Pow(t.Cast(t.size(value, -1), to=1), 0.5))
    causal = t.Slice(np.tri(32, dtype=np.uint8)[None, None], t.dims(past, 0), t.dims(total, total), [2, 3])
    padding = t.Mul(t.Sub(1.0, t.Cast(t.Unsqueeze("mask", [1, 2]), to=1)), lowest)
    shares = t.Softmax(t.Add(t.Where(t.Cast(causal, to=9), scores, lowest), padding), axis=-1)
    x = t.Add(x, t.linear(t.join_heads(t.MatMul(shares, value))))
    rows = t.Gemm(t.Reshape(t.layer_norm(x), [-1, WIDTH]), normal(WIDTH, WIDTH) / 4, normal(WIDTH))
    curve = t.Tanh(t.Mul(t.Add(rows, t.Mul(t.Pow(rows, 3.0), 0.044715)), math.sqrt(2 / math.pi)))
    x = t.Add(x, t.Reshape(t.Mul(t.Mul(rows, 0.5), t.Add(curve, 1.0)), t.Shape(x)))
    logits = t.MatMul(t.layer_norm(x), t.Transpose(normal(WORDS, WIDTH)))
    cache = f"float[batch, {HEADS}, past, {WIDTH // HEADS}]"
    inputs = f"int64[batch, tokens] ids, int64[batch, total] mask, {cache} past_key, {cache} past_value"

    def feeds(tokens, past):
        caches = {name: normal(2, HEADS, past, WIDTH // HEADS) for name in ("past_key", "past_value")}
        mask = np.int64(np.arange(past + tokens) < [[32], [3]])
        return {"ids": np.int64(abs(normal(2, tokens)) * 20) % WORDS, "mask": mask, **caches}

    return t.model(inputs, logits=logits, key=key, value=value), [feeds(4, 0), feeds(1, 4)]


def vit(opset):
    """With a class token that is expanded to the batch, and attention scaled by its own shape."""
    t = Tracer(opset)
    patches = t.Conv("images", normal(WIDTH, 3, 4, 4) / 7, normal(WIDTH), strides=[4, 4])
    patches = t.Reshape(patches, t.Concat(t.Slice(t.Shape(patches), [0], [2], [0]), [-1], axis=0))
    wanted = t.dims(t.size("images", 0), -1, -1)
    ones = t.Add(t.Cast(t.ConstantOfShape(t.Shape(wanted)), to=7), 1)
    token = t.Expand(normal(1, 1, WIDTH), t.Where(t.Equal(wanted, t.Mul(ones, -1)), ones, wanted))
    x = t.Add(t.Concat(token, t.Transpose(patches, perm=[0, 2, 1]), axis=1), normal(1, 5, WIDTH))
    normed = t.layer_norm(x)
    query, value = t.split_heads(t.linear(normed)), t.split_heads(t.linear(normed))
    root = t.Sqrt(t.Div(1.0, t.Sqrt(t.Cast(t.Slice(t.Shape(query), [-1], [END]), to=1))))
    scores = t.MatMul(t.Mul(query, root), t.Mul(t.split_heads(t.linear(normed), (0, 2, 3, 1)), root))
    x = t.Add(t.linear(t.join_heads(t.MatMul(t.Softmax(scores, axis=-1), value))), x)
    x = t.layer_norm(t.Add(t.linear(t.gelu(t.linear(t.layer_norm(x), columns=24)), rows=24), x))
    logits = t.Gemm(t.Gather(x, 0, axis=1), normal(5, WIDTH), normal(5), transB=1)
    return t.model("float[batch, 3, 8, 8] images", logits=logits, hidden=x), [{"images": normal(2, 3, 8, 8)}]


def whisper(opset):
    """An encoder, whose heads are folded into the batch."""
    t = Tracer(opset)
    x = t.gelu(t.conv(t.gelu(t.conv("sound", 5, WIDTH, axes=1)), WIDTH, WIDTH, stride=2, axes=1))
    x = t.Add(t.Transpose(x, perm=[0, 2, 1]), normal(6, WIDTH))
    normed, folded = t.layer_norm(x), [-1, 6, WIDTH // HEADS]
    projections = t.Mul(t.linear(normed), 0.35), t.MatMul(normed, normal(WIDTH, WIDTH) / 4), t.linear(normed)
    query, key, value = (t.Reshape(t.split_heads(each), folded) for each in projections)
    mixed = t.MatMul(t.Softmax(t.MatMul(query, t.Transpose(key, perm=[0, 2, 1])), axis=-1), value)
    x = t.Add(x, t.linear(t.join_heads(t.Reshape(mixed, [-1, HEADS, *folded[1:]]))))
    return t.model("float[batch, 5, 12] sound", hidden=t.layer_norm(x)), [{"sound": normal(2, 5, 12)}]


def unet(opset):
    """With group normalization by way of InstanceNormalization, and sizes that pooling does not halve evenly."""
    t = Tracer(opset)
    top = t.conv("images", 3, 8)
    groups = t.InstanceNormalization(t.Reshape(top, [0, 2, -1]), np.ones(2, "f4"), np.zeros(2, "f4"))
    top = t.silu(t.Add(t.Mul(t.Reshape(groups, t.Shape(top)), normal(8, 1, 1)), normal(8, 1, 1)))
    low = t.LeakyRelu(t.conv(t.MaxPool(top, kernel_shape=[2, 2], strides=[2, 2]), 8, 8), alpha=0.2)
    up = t.ConvTranspose(low, normal(8, 4, 2, 2) / 3, normal(4), strides=[2, 2])
    pads = t.dims(0, 0, 0, 0, 0, 0, *(t.Sub(t.size(top, axis), t.size(up, axis)) for axis in (2, 3)))
    sizes, nothing = t.dims(*(t.size(top, axis) for axis in range(4))), np.zeros(0, "f4")
    resized = t.Resize(low, nothing, nothing, sizes, mode="linear", coordinate_transformation_mode="pytorch_half_pixel")
    joined = t.Concat(top, t.Pad(up, pads, mode="reflect"), resized, axis=1)
    classes = t.Softmax(t.conv(joined, 20, 3, kernel=1), axis=1)
    return t.model("float[batch, 3, height, width] images", classes=classes), [{"images": normal(2, 3, 7, 10)}]


def yolo(opset):
    """A split block, a pyramid of pools, and boxes that are decoded in the model."""
    t = Tracer(opset)
    kept, changed = t.Split(t.silu(t.conv("images", 3, 8, stride=2)), [4, 4], axis=1, outputs=2)
    fine = t.Concat(kept, changed, t.Add(changed, t.silu(t.conv(changed, 4, 4))), axis=1)
    coarse = t.silu(t.conv(fine, 12, 4, stride=2))
    pooled = t.MaxPool(coarse, kernel_shape=[5, 5], pads=[2] * 4)
    settings = {"mode": "nearest", "nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"}
    up = t.Resize(t.Concat(coarse, pooled, axis=1), np.zeros(0, "f4"), np.float32([1, 1, 2, 2]), **settings)
    head = t.Reshape(t.conv(t.Concat(up, fine, axis=1), 20, 14, kernel=1), [1, 14, -1])
    bins = t.Transpose(t.Reshape(t.Slice(head, [0], [12], [1]), [1, 4, 3, 16]), perm=[0, 2, 1, 3])
    sides = t.Reshape(t.Conv(t.Softmax(bins, axis=1), np.float32([0, 1, 2]).reshape(1, 3, 1, 1)), [1, 4, 16])
    half, anchors = t.Div(t.Add(t.Gather(t.Shape(sides), [1]), [1]), [2]), normal(1, 2, 16)
    corners = t.Sub(anchors, t.Slice(sides, [0], half, [1])), t.Add(anchors, t.Slice(sides, half, [END], [1]))
    boxes = t.Concat(*corners, t.Sigmoid(t.Slice(head, [12], [END], [1])), axis=1)
    return t.model("float[1, 3, 8, 8] images", boxes=boxes), [{"images": normal(1, 3, 8, 8)}]


def mobilenet(opset):
    """An inverted residual, with squeeze and excitation."""
    t = Tracer(opset)
    x = t.BatchNormalization(t.conv("images", 3, 8, stride=2), *normal(3, 8), 1 + abs(normal(8)), momentum=0.9)
    x = t.HardSwish(x) if opset >= 14 else t.Mul(x, t.HardSigmoid(x, alpha=1 / 6))
    wide = t.Clip(t.conv(t.Clip(t.conv(x, 8, 12, kernel=1), 0.0, 6.0), 12, 12, group=12), 0.0, 6.0)
    squeezed = t.Relu(t.conv(t.GlobalAveragePool(wide), 12, 4, kernel=1))
    gate = t.HardSigmoid(t.conv(squeezed, 4, 12, kernel=1), alpha=1 / 6)
    x = t.Add(t.conv(t.Mul(gate, wide), 12, 8, kernel=1), x)
    logits = t.Gemm(t.Flatten(t.ReduceMean(x, [2, 3])), normal(5, 8), normal(5), transB=1)
    return t.model("float[batch, 3, 9, 9] images", logits=logits), [{"images": normal(2, 3, 9, 9)}]


NETWORKS = {network.__name__: network for network in (gpt2, vit, whisper, unet, yolo, mobilenet)}


NETWORKS = {build.__name__: build for build in (gpt2, vit, whisper, unet, yolo, mobilenet)}
