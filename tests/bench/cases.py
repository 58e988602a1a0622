"""What can be timed: for each operator, its inputs, the work it does, and its exact result at chosen places.

A case is plain data. It is built on the desktop and sent to the browser, where its arrays are made.
"""

from dataclasses import dataclass, replace
from math import prod

import numpy as np

DTYPES = {"f32": "float32", "f16": "float16", "u8": "uint8", "i8": "int8", "i32": "int32", "i64": "int64"}


@dataclass(frozen=True)
class Port:
    """One array of a call. Random floats in it have the standard deviation `scale`, unless all are `fill`."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    scale: float = 1.0
    fill: float | None = None
    constant: bool = False  # A weight, so that what is made of it alone is made once.

    @property
    def numpy_dtype(self):
        return np.dtype(DTYPES[self.dtype])

    @property
    def nbytes(self):
        return prod(self.shape) * self.numpy_dtype.itemsize


class Case:
    """Subclasses give `op`, `name`, `inputs`, `output`, `reference(arrays, places)` and `shrunk()`.

    `reference` gives the output at the flat indices `places`, in float64 or int64.
    """

    operations = None  # Where arithmetic rather than memory may be the limit: multiplications plus additions.
    can_use_matrices = False

    @property
    def attrs(self):
        return {}

    @property
    def nbytes(self):
        return sum(port.nbytes for port in (*self.inputs, self.output))

    @property
    def tolerance(self):
        """The largest relative L2 error of a right result."""
        return {"f32": 1e-5, "f16": 1e-3, "i32": 0}[self.output.dtype]


def times(shape):
    return "x".join(map(str, shape))


def shrink(size):
    """A size near 128 that lies as far off a multiple of 32 as `size` does."""
    return size if size <= 144 else 112 + (size + 16) % 32


@dataclass(frozen=True)
class Gemm(Case):
    """FusedGemm of m x k by k x n. `trans` is "", "A", "B" or "AB"; the bias is a row."""

    m: int
    k: int
    n: int
    dtype: str = "f32"
    trans: str = ""
    bias: bool = False
    relu: bool = False

    op = "com.microsoft.FusedGemm"
    can_use_matrices = True

    @property
    def name(self):
        extras = [self.trans and f"trans{self.trans}", self.bias and "bias", self.relu and "relu"]
        return " ".join(
            [self.op.rpartition(".")[2], times((self.m, self.k, self.n)), self.dtype, *filter(None, extras)]
        )

    @property
    def inputs(self):
        a = Port("A", (self.k, self.m) if "A" in self.trans else (self.m, self.k), self.dtype)
        b = Port("B", (self.n, self.k) if "B" in self.trans else (self.k, self.n), self.dtype, self.k**-0.5)
        return (a, b, Port("C", (self.n,), self.dtype)) if self.bias else (a, b)

    @property
    def output(self):
        return Port("Y", (self.m, self.n), self.dtype)

    @property
    def attrs(self):
        transpositions = {f"trans{side}": 1 for side in self.trans}
        return transpositions | ({"activation": "Relu"} if self.relu else {})

    @property
    def operations(self):
        return 2 * self.m * self.k * self.n

    def reference(self, arrays, places):
        rows, columns = np.divmod(places, self.n)
        left = arrays["A"].T if "A" in self.trans else arrays["A"]
        right = arrays["B"] if "B" in self.trans else arrays["B"].T
        sums = np.einsum("ik,ik->i", left[rows], right[columns], dtype=np.float64)
        if self.bias:
            sums += arrays["C"][columns]
        return np.maximum(sums, 0) if self.relu else sums

    def shrunk(self):
        return replace(self, m=shrink(self.m), k=shrink(self.k), n=shrink(self.n))


class SplitGemm(Gemm):
    op = "wgkernels.SplitGemm"


@dataclass(frozen=True)
class MatMulInteger(Case):
    """MatMulInteger of m x k by k x n. Each operand is "u8" or "i8"; zero points are scalars."""

    m: int
    k: int
    n: int
    a: str = "u8"
    b: str = "i8"
    zero_points: bool = True

    op = "ai.onnx.MatMulInteger"
    can_use_matrices = True

    @property
    def name(self):
        return f"MatMulInteger {times((self.m, self.k, self.n))} {self.a} {self.b}" + " zp" * self.zero_points

    @property
    def inputs(self):
        operands = (Port("a", (self.m, self.k), self.a), Port("b", (self.k, self.n), self.b))
        zero_points = (Port("a_zero_point", (), self.a), Port("b_zero_point", (), self.b))
        return operands + zero_points if self.zero_points else operands

    @property
    def output(self):
        return Port("y", (self.m, self.n), "i32")

    @property
    def operations(self):
        return 2 * self.m * self.k * self.n

    def reference(self, arrays, places):
        rows, columns = np.divmod(places, self.n)
        left = arrays["a"][rows].astype(np.int64) - arrays.get("a_zero_point", 0)
        right = arrays["b"].T[columns].astype(np.int64) - arrays.get("b_zero_point", 0)
        return np.einsum("ik,ik->i", left, right)

    def shrunk(self):
        return replace(self, m=shrink(self.m), k=shrink(self.k), n=shrink(self.n))


class PackedMatMulInteger(MatMulInteger):
    """What a model runs where B is a weight, which then takes a byte a value. B must be "u8"."""

    op = "wgkernels.PackedMatMulInteger"
    input_names = ("a", "b", "a_zero_point", "b_zero_point")  # By position: this operator's are A and B.

    @property
    def name(self):
        return f"Packed{super().name}"

    @property
    def inputs(self):
        return tuple(replace(port, constant=port.name == "b") for port in super().inputs)


@dataclass(frozen=True)
class SkipNorm(Case):
    """SkipSimplifiedLayerNormalization of rows x length, with the normalized output alone."""

    rows: int
    length: int
    dtype: str = "f32"
    bias: bool = False

    op = "com.microsoft.SkipSimplifiedLayerNormalization"

    @property
    def name(self):
        return f"SkipNorm {self.rows}x{self.length} {self.dtype}" + " bias" * self.bias

    @property
    def inputs(self):
        whole = [Port(name, self.output.shape, self.dtype) for name in ("inputT", "skipT")]
        per_column = [Port(name, (self.length,), self.dtype) for name in ["gammaT"] + ["biasT"] * self.bias]
        return (*whole, *per_column)

    @property
    def output(self):
        return Port("outputT", (1, self.rows, self.length), self.dtype)

    @property
    def attrs(self):
        return {"epsilon": 1e-5}

    def reference(self, arrays, places):
        rows, columns = np.divmod(places, self.length)
        rows, which = np.unique(rows, return_inverse=True)
        sums = arrays["inputT"][0, rows].astype(np.float64) + arrays["skipT"][0, rows] + arrays.get("biasT", 0)
        deviation = np.sqrt(np.mean(sums**2, axis=1, keepdims=True) + self.attrs["epsilon"])
        return (sums / deviation * arrays["gammaT"])[which, columns]

    def shrunk(self):
        return replace(self, rows=min(self.rows, 16), length=shrink(self.length))


@dataclass(frozen=True)
class MaxPool(Case):
    """MaxPool of a float (batch, channels, ...) array, with the same window, stride and padding on every axis."""

    shape: tuple[int, ...]
    window: int
    stride: int = 1
    pad: int = 0
    dtype: str = "f32"

    op = "ai.onnx.MaxPool"
    tolerance = 0

    @property
    def name(self):
        return f"MaxPool {times(self.shape)} {self.dtype} k{self.window}s{self.stride}p{self.pad}"

    @property
    def inputs(self):
        return (Port("x", self.shape, self.dtype),)

    @property
    def output(self):
        pooled = [(size + 2 * self.pad - self.window) // self.stride + 1 for size in self.shape[2:]]
        return Port("y", (*self.shape[:2], *pooled), self.dtype)

    @property
    def attrs(self):
        axes = len(self.shape) - 2
        return {"kernel_shape": [self.window] * axes, "strides": [self.stride] * axes, "pads": [self.pad] * 2 * axes}

    def reference(self, arrays, places):
        batch, channel, *position = (index[:, None] for index in np.unravel_index(places, self.output.shape))
        taps = np.indices([self.window] * len(position)).reshape(len(position), -1)
        # A tap in the padding is moved to the edge, which its window holds anyway.
        sources = [
            np.clip(at * self.stride - self.pad + tap, 0, size - 1)
            for at, tap, size in zip(position, taps, self.shape[2:], strict=True)
        ]
        return arrays["x"][(batch, channel, *sources)].astype(np.float64).max(axis=1)

    def shrunk(self):
        planes = [min(size, 2) for size in self.shape[:2]]
        return replace(self, shape=(*planes, *(max(min(size, 32), self.window) for size in self.shape[2:])))


@dataclass(frozen=True)
class Dft(Case):
    """DFT along `axis` of signals of `shape`, which leaves out the last dimension of 1 or 2. Real means onesided."""

    shape: tuple[int, ...]
    real: bool = False
    axis: int = 1
    inverse: bool = False
    dtype: str = "f32"

    op = "ai.onnx.DFT"

    @property
    def name(self):
        extras = [len(self.shape) > 2 and f"axis{self.axis}", self.inverse and "inverse"]
        return " ".join(
            ["DFT", times(self.shape), self.dtype, "real" if self.real else "complex", *filter(None, extras)]
        )

    @property
    def inputs(self):
        return (Port("input", (*self.shape, 1 if self.real else 2), self.dtype),)

    @property
    def output(self):
        shape = [size // 2 + 1 if self.real and axis == self.axis else size for axis, size in enumerate(self.shape)]
        return Port("output", (*shape, 2), self.dtype)

    @property
    def attrs(self):
        return {"axis": self.axis, "onesided": int(self.real), "inverse": int(self.inverse)}

    @property
    def tolerance(self):
        return 3e-6 if self.dtype == "f32" else 1e-3

    def reference(self, arrays, places):
        *position, part = np.unravel_index(places, self.output.shape)
        frequency = position.pop(self.axis)
        lines, which = np.unique(position, axis=1, return_inverse=True)
        parts = np.moveaxis(arrays["input"], self.axis, -2)[tuple(lines)].astype(np.float64)
        signals = parts[..., 0] if self.real else parts[..., 0] + 1j * parts[..., 1]
        values = (np.fft.ifft if self.inverse else np.fft.fft)(signals)[which.ravel(), frequency]
        return np.where(part, values.imag, values.real)

    def shrunk(self):
        shape = [shrink(size) if axis == self.axis else min(size, 4) for axis, size in enumerate(self.shape)]
        return replace(self, shape=tuple(shape))


@dataclass(frozen=True)
class Rfftn(Case):
    """`wk.fft.rfftn` over every axis of a float32 tensor."""

    shape: tuple[int, ...]

    op = "ai.onnx.DFT"
    tolerance = 3e-6

    @property
    def name(self):
        return f"rfftn {times(self.shape)}"

    @property
    def inputs(self):
        return (Port("input", self.shape, "f32"),)

    @property
    def output(self):
        return Port("output", (*self.shape[:-1], self.shape[-1] // 2 + 1, 2), "f32")

    def reference(self, arrays, places):
        spectrum = np.fft.rfftn(arrays["input"].astype(np.float64))
        return spectrum.ravel().view(np.float64)[places]

    def shrunk(self):
        return replace(self, shape=tuple(min(size, 16) for size in self.shape))
