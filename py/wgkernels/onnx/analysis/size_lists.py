"""Follows sizes through the arithmetic that a model does on shapes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

from wgkernels.onnx.analysis.shapes import Operands, sliced_positions, slices_of
from wgkernels.onnx.model.graph import onnx_ids
from wgkernels.onnx.model.sizes import Size, Symbols, Varying, exact_quotient, product

Sizes = tuple[Size | None, ...]


def _gather(given: Operands) -> Iterable[Size | None]:
    return map(given.sizes(0).__getitem__, given.setting(1, "indices"))


def _slice(given: Operands) -> Iterable[Size | None]:
    sizes, (start, end, step) = given.sizes(0), slices_of(given)[0]
    if not isinstance(start, int) or not isinstance(end, int):
        raise LookupError
    return map(sizes.__getitem__, sliced_positions(len(sizes), start, end, step))


def _columns(given: Operands) -> Iterable[Sizes]:
    lists = [given.sizes(position) for position in range(len(given.node.inputs))]
    length = max(map(len, lists))
    return zip(*(sizes * length if len(sizes) == 1 else sizes for sizes in lists), strict=True)


def _arithmetic(operation: Callable[[Symbols, Size, Size], Size | None], given: Operands) -> Iterable[Size | None]:
    """A symbol is never negative, so a negative number ends what is known."""
    for a, b in _columns(given):
        if a is None or b is None or any(isinstance(size, int) and size < 0 for size in (a, b)):
            yield None
        else:
            yield operation(given.symbols, a, b)


def _quotient(symbols: Symbols, a: Size, b: Size) -> Size | None:
    if not isinstance(b, int) or b == 0:
        return None
    return a // b if isinstance(a, int) else exact_quotient(a, b) or symbols.of("quotient", a, b)


def _are_equal(a: Size | None, b: Size | None) -> bool | None:
    if a is None or b is None:
        return None
    is_decided = a == b or Varying not in (type(a), type(b)) or -1 in (a, b)
    return a == b if is_decided else None


_RULES: dict[str, Callable[[Operands], Iterable[Size | None]]] = {
    **dict.fromkeys(onnx_ids("Flatten Reshape Squeeze Unsqueeze"), lambda given: given.sizes(0)),
    "ai.onnx.Add": partial(_arithmetic, lambda symbols, a, b: symbols.total([a, b])),
    "ai.onnx.Concat": lambda given: (size for at in range(len(given.node.inputs)) for size in given.sizes(at)),
    "ai.onnx.Div": partial(_arithmetic, _quotient),
    "ai.onnx.Equal": lambda given: (_are_equal(a, b) for a, b in _columns(given)),
    "ai.onnx.Gather": _gather,
    "ai.onnx.Mul": partial(_arithmetic, lambda _, a, b: product([a, b])),
    "ai.onnx.Shape": lambda given: given.shape()[given.node.attrs.get("start") : given.node.attrs.get("end")],
    "ai.onnx.Size": lambda given: [product(given.shape())],
    "ai.onnx.Slice": _slice,
    "ai.onnx.Where": lambda given: (None if flag is None else a if flag else b for flag, a, b in _columns(given)),
}


def output_sizes(given: Operands) -> Sizes:
    """The elements of an output that is a short list or a scalar. Raises a LookupError if they are not followed."""
    return tuple(_RULES[given.node.op_id](given))
