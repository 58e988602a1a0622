"""Cases for the products, whose whole results would take NumPy too long: only the sampled sums are computed."""

from math import prod

import numpy as np

from .cases import Port, shrink, times
from .single import Operator


class MatMul(Operator):
    def reference(self, arrays, places):
        *batch, row, column = np.unravel_index(places, self.output.shape)
        b = np.broadcast_to(arrays["b"], self.output.shape[:-2] + arrays["b"].shape[-2:]).swapaxes(-1, -2)
        return np.einsum("ik,ik->i", arrays["a"][(*batch, row)], b[(*batch, column)], dtype=np.float64)

    def shrunk(self):
        return matmul(*([min(size, 12) for size in port.shape] for port in self.inputs), self.output.dtype)


def matmul(a_shape, b_shape, dtype="f32"):
    inputs = (Port("a", tuple(a_shape), dtype), Port("b", tuple(b_shape), dtype, b_shape[-2] ** -0.5))
    output = Port("y", (*a_shape[:-1], b_shape[-1]), dtype)
    options = {"label": f"by {times(b_shape)}", "operations": 2 * prod(output.shape) * a_shape[-1]}
    return MatMul("ai.onnx.MatMul", inputs, output, np.matmul, can_use_matrices=True, **options)


class Conv(Operator):
    def reference(self, arrays, places):
        x, w, stride = arrays["x"], arrays["w"], self.attributes["strides"][0]
        image, channel, *place = np.unravel_index(places, self.output.shape)
        first = channel // (len(w) // self.attributes["group"]) * w.shape[1]
        tap = np.indices(w.shape[1:]).reshape(3, -1)
        down, across = np.array(place)[..., None] * stride + tap[1:, None] - self.attributes["pads"][0]
        inside = (down >= 0) & (down < x.shape[2]) & (across >= 0) & (across < x.shape[3])
        covered = x[image[:, None], first[:, None] + tap[0], down * inside, across * inside] * inside
        sums = np.einsum("ik,ik->i", covered, w.reshape(len(w), -1)[channel], dtype=np.float64)
        return sums + arrays["b"][channel]

    def shrunk(self):
        x, w, _ = self.inputs
        group, stride = min(self.attributes["group"], 4), self.attributes["strides"][0]
        shape = (min(x.shape[0], 2), min(w.shape[1], 16) * group, *(min(size, 12) for size in x.shape[2:]))
        return conv(shape, min(w.shape[0] // self.attributes["group"], 32) * group, w.shape[2], x.dtype, stride, group)


def conv(shape, filters, window, dtype="f32", stride=1, group=1):
    """A square window with a bias, padded by half its size."""
    depth = shape[1] // group * window**2
    weights = Port("w", (filters, shape[1] // group, window, window), dtype, depth**-0.5, constant=True)
    inputs = (Port("x", shape, dtype), weights, Port("b", (filters,), dtype, constant=True))
    output = Port("y", (shape[0], filters, *(-(-size // stride) for size in shape[2:])), dtype)
    attributes = {"strides": [stride] * 2, "pads": [window // 2] * 4, "group": group}
    label = f"by {times(weights.shape)}" + f" stride {stride}" * (stride > 1)
    options = {"label": label, "operations": 2 * prod(output.shape) * depth, "can_use_matrices": group == 1}
    return Conv("ai.onnx.Conv", inputs, output, None, attributes, **options)


class MatMulNBits(Operator):
    def reference(self, arrays, places):
        row, column = np.divmod(places, self.output.shape[1])
        bits, scales = self.attributes["bits"], arrays["scales"][column, :, None].astype(np.float64)
        levels = arrays["b"][column][..., None] >> np.arange(0, 8, bits, dtype=np.uint8) & (2**bits - 1)
        weights = (levels.reshape(*scales.shape[:2], -1) - 2.0 ** (bits - 1)) * scales
        return np.einsum("ik,ik->i", arrays["a"][row], weights.reshape(len(places), -1))

    def shrunk(self):
        m, n = self.output.shape
        return matmul_nbits(shrink(m), 128, shrink(n), self.output.dtype, self.attributes["bits"], self.narrows)

    @property
    def narrows(self):
        return "accuracy_level" in self.attributes

    @property
    def tolerance(self):
        """Rounding 32 normal values to 255 steps over their largest leaves an error of 0.54%."""
        return 0.01 if self.narrows else super().tolerance


def matmul_nbits(m, k, n, dtype="f32", bits=4, narrows=False):
    """Blocks of 32, without zero points. One that `narrows` allows A to be rounded to 8 bits."""
    weights = Port("b", (n, k // 32, 4 * bits), "u8", constant=True)
    inputs = (
        Port("a", (m, k), dtype),
        weights,
        Port("scales", (n, k // 32), dtype, 2.0**-bits * k**-0.5, constant=True),
    )
    attributes = {"K": k, "N": n, "bits": bits, "block_size": 32} | ({"accuracy_level": 4} if narrows else {})
    options = {
        "label": f"by {k}x{n} in {bits} bits" + ", accuracy level 4" * narrows,
        "operations": 2 * m * k * n,
        "can_use_matrices": m > 1,
    }
    return MatMulNBits("com.microsoft.MatMulNBits", inputs, Port("y", (m, n), dtype), None, attributes, **options)
