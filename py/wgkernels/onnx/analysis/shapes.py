"""Works out shapes before a model runs, as far as they are certain.

The names that a model gives its dimensions prove nothing, since no runtime checks that feeds agree with them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any

from wgkernels.onnx.model.graph import Graph, Node, onnx_ids
from wgkernels.onnx.model.sizes import Shape, Size, Symbols, Varying, exact_quotient, product

LONGEST_SIZE_LIST = 16

# Exporters write this, or the largest int64, for the end of an axis.
_PAST_ANY_END = 2**31 - 1

UNARY = onnx_ids(
    "Abs Acos Acosh Asin Asinh Atan Atanh Cast CastLike Ceil Celu Clip Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid"
    " HardSwish Identity IsInf IsNaN LeakyRelu Log Mish Neg Not Reciprocal Relu Round Selu Sigmoid Sign Sin Sinh"
    " Softplus Softsign Sqrt Swish Tan Tanh"
)
BROADCASTING = onnx_ids(
    "Add And Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min Mod Mul Or Pow Sub Sum Where Xor"
)


class Operands:
    """What is known of a node's inputs. To ask for more raises a LookupError."""

    def __init__(self, node: Node, graph: Graph) -> None:
        self.node, self.graph, self.symbols = node, graph, graph.symbols

    def shape(self, position: int = 0) -> Shape:
        return self.graph.shapes[self.node.inputs[position]]

    def sizes(self, position: int) -> tuple[Size | None, ...]:
        """The elements of a short list or of a scalar, with None for those that are unknown."""
        if (known := self.graph.sizes.get(self.node.inputs[position])) is not None:
            return known
        count = product(self.shape(position))
        if not isinstance(count, int) or count > LONGEST_SIZE_LIST:
            raise LookupError
        return (None,) * count

    def setting(self, position: int, attribute: str, default: Any = None) -> Any:
        """A list of integers, which older opsets have as an attribute."""
        if position >= len(self.node.inputs) or not self.node.inputs[position]:
            return self.node.attrs.get(attribute, default)
        values = self.sizes(position)
        if not all(isinstance(value, int) for value in values):
            raise LookupError
        return values

    def size_or_unknown(self, size: Size | None) -> Size:
        return self.symbols.unknown() if size is None else size


def axis_in(shape: Sequence[object], axis: int) -> int:
    return range(len(shape))[axis]


def slices_of(given: Operands) -> dict[int, tuple[Size | None, Size | None, int]]:
    """By axis: a Slice's start, end and step. An end that leaves nothing out is the axis's size."""
    shape, starts = given.shape(), given.sizes(1)
    axes, steps = given.setting(3, "axes", range(len(starts))), given.setting(4, "steps", [1] * len(starts))
    slices = {}
    for axis, start, end, step in zip(axes, starts, given.sizes(2), steps, strict=True):
        size = shape[axis]
        is_to_the_end = step > 0 and isinstance(end, int) and end >= (size if isinstance(size, int) else _PAST_ANY_END)
        slices[axis_in(shape, axis)] = start, size if is_to_the_end else end, step
    return slices


def sliced_positions(length: int, start: int, end: int, step: int) -> range:
    """Going backwards, ONNX clamps a start to the first element, where Python would give nothing."""
    return range(length)[max(start, -length) : end : step]


def _broadcast(symbols: Symbols, *shapes: Shape) -> Shape:
    result = shapes[0]
    for shape in shapes[1:]:
        if shape and shape != result:
            pairs = zip_longest(result[::-1], shape[::-1], fillvalue=1)
            result = tuple(symbols.broadcast(*pair) for pair in pairs)[::-1]
    return result


def _elementwise(given: Operands) -> Shape:
    return _broadcast(given.symbols, *map(given.shape, range(len(given.node.inputs))))


def _matrix_product(given: Operands) -> Shape:
    a, b = given.shape(0), given.shape(1)
    return _broadcast(given.symbols, a[:-2], b[:-2]) + a[-2:-1] + (b[-1:] if len(b) > 1 else ())


def _gemm(given: Operands) -> Shape:
    (rows, depth), attrs = given.shape(0), given.node.attrs
    return depth if attrs.get("transA") else rows, given.shape(1)[0 if attrs.get("transB") else 1]


def _windows(given: Operands, channels: Size, kernel: Sequence[Size]) -> Shape:
    (batch, _, *image), attrs = given.shape(), given.node.attrs
    strides, dilations = (attrs.get(name) or [1] * len(image) for name in ("strides", "dilations"))
    pads, is_plain = attrs.get("pads") or [0] * 2 * len(image), attrs.get("auto_pad", "NOTSET") == "NOTSET"
    sizes: list[Size] = []
    for axis, (size, extent, stride, dilation) in enumerate(zip(image, kernel, strides, dilations, strict=True)):
        if not is_plain or attrs.get("ceil_mode") or not isinstance(extent, int):
            sizes.append(given.symbols.unknown())
        else:
            growth = pads[axis] + pads[axis + len(image)] - (extent - 1) * dilation
            sizes.append(_every_nth(given.symbols, _grown(given.symbols, size, growth), stride))
    return batch, channels, *sizes


def _grown(symbols: Symbols, size: Size, growth: int) -> Size:
    if isinstance(size, int):
        return max(size + growth, 0)
    return symbols.total([size, growth]) if growth >= 0 else symbols.of("less", size, growth)


def _every_nth(symbols: Symbols, size: Size, stride: int) -> Size:
    if stride == 1:
        return size
    return -(-size // stride) if isinstance(size, int) and size else symbols.of("every", size, stride)


def _pad(given: Operands) -> Shape:
    shape, pads = list(given.shape()), given.graph.sizes.get(given.node.inputs[1])
    if pads is None:
        return _of_the_same_rank(given)
    axes = given.setting(3, "axes", range(len(shape)))
    for axis, before, after in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        if isinstance(before, int) and isinstance(after, int):
            shape[axis] = _grown(given.symbols, shape[axis], before + after)
        else:
            shape[axis] = given.symbols.unknown()
    return tuple(shape)


def _of_the_same_rank(given: Operands) -> Shape:
    return tuple(given.symbols.unknown() for _ in given.shape())


def _gather_slices(given: Operands) -> Shape:
    *leading, depth = given.shape(1)
    return *leading, *given.shape()[given.node.attrs.get("batch_dims", 0) + depth :]


def _recurrent(given: Operands) -> Shape:
    (first, second, _), directions, attrs = given.shape(), given.shape(1)[0], given.node.attrs
    middle = (second, directions) if attrs.get("layout") else (directions, second)
    return first, *middle, int(attrs["hidden_size"])


def _reduction(given: Operands) -> Shape:
    shape, attrs = given.shape(), given.node.attrs
    listed = given.setting(1, "axes") or (() if attrs.get("noop_with_empty_axes") else range(len(shape)))
    axes = {axis_in(shape, axis) for axis in listed}
    if attrs.get("keepdims", 1):
        return tuple(1 if axis in axes else size for axis, size in enumerate(shape))
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)


def _gather(given: Operands) -> Shape:
    shape = given.shape()
    axis = axis_in(shape, given.node.attrs.get("axis", 0))
    return shape[:axis] + given.shape(1) + shape[axis + 1 :]


def _slice(given: Operands) -> Shape:
    shape = list(given.shape())
    for axis, (start, end, step) in slices_of(given).items():
        size = shape[axis]
        if isinstance(size, int) and isinstance(start, int) and isinstance(end, int):
            shape[axis] = len(sliced_positions(size, start, end, step))
        elif start is None or end is None:
            shape[axis] = given.symbols.unknown()
        elif (start, end, step) != (0, size, 1):
            shape[axis] = given.symbols.of("slice", size, start, end, step)
    return tuple(shape)


def _concat(given: Operands) -> Shape:
    """Where sizes must be equal, the last input's stand for all, as those of a cache are new in each layer."""
    columns = list(zip(*map(given.shape, range(len(given.node.inputs))), strict=True))
    shape = [next((size for size in column if isinstance(size, int)), column[-1]) for column in columns]
    axis = given.node.attrs["axis"]
    shape[axis] = given.symbols.total(columns[axis])
    return tuple(shape)


def _split(given: Operands) -> list[Shape]:
    shape, count = given.shape(), len(given.node.outputs)
    axis = axis_in(shape, given.node.attrs.get("axis", 0))
    sizes = given.setting(1, "split") or [exact_quotient(shape[axis], count)] * count
    return [(*shape[:axis], given.size_or_unknown(size), *shape[axis + 1 :]) for size in sizes]


def _transpose(given: Operands) -> Shape:
    shape = given.shape()
    return tuple(shape[axis] for axis in given.node.attrs["perm"]) if "perm" in given.node.attrs else shape[::-1]


def _unless_copied(symbols: Symbols, size: Size | None, source: Shape | None, axis: int) -> Size | None:
    """In a Reshape, 0 stands for the input's size, and a size that another tensor has may turn out to be 0."""
    if isinstance(size, Varying) and source is not None:
        return size if axis >= len(source) or symbols.empties(size, source) else None
    if size == 0 and source:
        return source[axis]
    return size if isinstance(size, int) and size else None


def _reshape(given: Operands) -> Shape:
    source, target = given.graph.shapes.get(given.node.inputs[0]), list(given.sizes(1))
    if not given.node.attrs.get("allowzero"):
        target = [_unless_copied(given.symbols, size, source, axis) for axis, size in enumerate(target)]
    others = [size for size in target if size is not None and (not isinstance(size, int) or size >= 0)]
    is_solved = source is not None and -1 in target and len(others) == len(target) - 1
    rest = exact_quotient(product(source or ()), product(others)) if is_solved else None
    return tuple(given.size_or_unknown(size if size in others else rest) for size in target)


def _flatten(given: Operands) -> Shape:
    shape, axis = given.shape(), given.node.attrs.get("axis", 1)
    if abs(axis) > len(shape):
        raise LookupError
    return product(shape[:axis]), product(shape[axis:])


def _squeeze(given: Operands) -> Shape:
    shape = given.shape()
    if listed := given.setting(1, "axes"):
        axes = {axis_in(shape, axis) for axis in listed}
        return tuple(size for axis, size in enumerate(shape) if axis not in axes)
    if not all(isinstance(size, int) for size in shape):
        raise LookupError
    return tuple(size for size in shape if size != 1)


def _unsqueeze(given: Operands) -> Shape:
    shape, listed = list(given.shape()), given.setting(1, "axes")
    for axis in sorted(map(range(len(shape) + len(listed)).__getitem__, listed)):
        shape.insert(axis, 1)
    return tuple(shape)


def _listed_shape(given: Operands, position: int) -> Shape:
    return tuple(map(given.size_or_unknown, given.sizes(position)))


def _range(given: Operands) -> Shape:
    (start,), (limit,), (step,) = map(given.sizes, range(3))
    if isinstance(start, int) and isinstance(limit, int) and isinstance(step, int):
        return (len(range(start, limit, step)),)
    return (given.size_or_unknown(limit if (start, step) == (0, 1) else None),)


def _measure(given: Operands) -> Shape:
    return (len(given.shape()[given.node.attrs.get("start") : given.node.attrs.get("end")]),)


_KEEPING = UNARY | onnx_ids(
    "BatchNormalization CumSum DequantizeLinear Dropout DynamicQuantizeLinear GroupNormalization InstanceNormalization"
    " LayerNormalization LogSoftmax PRelu QuantizeLinear RMSNormalization RotaryEmbedding ScatterElements ScatterND"
    " RandomNormalLike RandomUniformLike SimplifiedLayerNormalization Softmax Trilu"
)
_KEEPING |= {
    f"com.microsoft.{name}"
    for name in ("BiasGelu", "FastGelu", "Gelu", "SkipLayerNormalization", "SkipSimplifiedLayerNormalization")
}
_REDUCTIONS = onnx_ids("ReduceL1 ReduceL2 ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare")

_OF_FIRST_OUTPUT: dict[str, Callable[[Operands], Shape]] = {
    **dict.fromkeys(_KEEPING, Operands.shape),
    **dict.fromkeys(BROADCASTING, _elementwise),
    **dict.fromkeys(_REDUCTIONS, _reduction),
    **dict.fromkeys(onnx_ids("MatMul MatMulInteger"), _matrix_product),
    **dict.fromkeys(onnx_ids("Conv ConvInteger"), lambda given: _windows(given, given.shape(1)[0], given.shape(1)[2:])),
    **dict.fromkeys(
        onnx_ids("AveragePool MaxPool"),
        lambda given: _windows(given, given.shape()[1], given.node.attrs["kernel_shape"]),
    ),
    **dict.fromkeys(onnx_ids("ConvTranspose Resize Tile"), _of_the_same_rank),
    **dict.fromkeys(onnx_ids("GRU LSTM RNN") | {"com.microsoft.DynamicQuantizeLSTM"}, _recurrent),
    "ai.onnx.Concat": _concat,
    "ai.onnx.ConstantOfShape": lambda given: _listed_shape(given, 0),
    "ai.onnx.Expand": lambda given: _broadcast(given.symbols, given.shape(), _listed_shape(given, 1)),
    "ai.onnx.Flatten": _flatten,
    "ai.onnx.Gather": _gather,
    "ai.onnx.GatherElements": lambda given: given.shape(1),
    "ai.onnx.GatherND": _gather_slices,
    "ai.onnx.Gemm": _gemm,
    "ai.onnx.NonZero": lambda given: (max(len(given.shape()), 1), given.symbols.unknown()),
    "ai.onnx.Pad": _pad,
    "ai.onnx.Range": _range,
    "ai.onnx.Reshape": _reshape,
    "ai.onnx.STFT": lambda given: (given.shape()[0], given.symbols.unknown(), given.symbols.unknown(), 2),
    "ai.onnx.Shape": _measure,
    "ai.onnx.Size": lambda _: (),
    "ai.onnx.Slice": _slice,
    "ai.onnx.Squeeze": _squeeze,
    "ai.onnx.Transpose": _transpose,
    "ai.onnx.Unsqueeze": _unsqueeze,
    "com.microsoft.MatMulNBits": lambda given: (*given.shape()[:-1], int(given.node.attrs["N"])),
}


def output_shapes(given: Operands) -> list[Shape]:
    """Of the first outputs. Raises a LookupError if not even a rank is known."""
    return _split(given) if given.node.op_id == "ai.onnx.Split" else [_OF_FIRST_OUTPUT[given.node.op_id](given)]
