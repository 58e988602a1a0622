"""Gives single nodes a cheaper form, from what is known of their inputs. One that does nothing becomes an Identity."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from wgkernels.onnx.analysis.shapes import BROADCASTING, Operands, slices_of
from wgkernels.onnx.model.graph import Node, onnx_ids
from wgkernels.onnx.model.sizes import product
from wgkernels.onnx.model.tensors import code_of

IDENTITY, _RESHAPE, _TRANSPOSE = "ai.onnx.Identity", "ai.onnx.Reshape", "ai.onnx.Transpose"

Producers = Mapping[str, Node]


def take_shortcut(given: Operands, producers: Producers) -> None:
    """Changes the node in place. A LookupError leaves it as it was, or as an equal."""
    if shortcut := _SHORTCUTS.get(given.node.op_id):
        shortcut(given, producers)


def _become(node: Node, op_id: str, *inputs: str, **attrs: Any) -> None:
    node.op_id, node.inputs, node.attrs, node.runner = op_id, list(inputs), attrs, None


def _unless_the_shape_changes(given: Operands, _: Producers) -> None:
    if given.shape() == given.graph.shapes[given.node.outputs[0]]:
        _become(given.node, IDENTITY, given.node.inputs[0])


def _cast(given: Operands, producers: Producers) -> None:
    """A way through float64 is left out, which changes only an int64 that float64 would round."""
    node, dtypes = given.node, given.graph.dtypes
    target, inner = dtypes[node.outputs[0]], producers.get(node.inputs[0])
    if node.attrs.get("bits"):
        return
    if inner and inner.op_id == "ai.onnx.Cast" and dtypes.get(node.inputs[0]) == "float64":
        node.inputs[0] = inner.inputs[0]
    if dtypes.get(node.inputs[0]) == target:
        _become(node, IDENTITY, node.inputs[0])
    else:
        _become(node, "ai.onnx.Cast", node.inputs[0], **node.attrs | {"to": code_of(target)})


def _broadcasting(given: Operands, _: Producers) -> None:
    """A constant of one element becomes a scalar, where that changes no rank."""
    node, graph = given.node, given.graph
    for position, name in enumerate(node.inputs):
        constant = graph.known(name)
        if constant is not None and constant.size == 1 and constant.ndim:
            others = (graph.shapes.get(other, ()) for other in node.inputs if graph.known(other) is None)
            if constant.ndim <= max(map(len, others), default=0):
                node.inputs[position] = graph.small_constant(constant.reshape(()))
    for position in _POSITIONS_OF_ONE.get(node.op_id, ()):
        constant = graph.known(node.inputs[position])
        if constant is not None and constant.ndim == 0 and constant.item() == 1:
            _become(node, IDENTITY, node.inputs[1 - position])
            return


_POSITIONS_OF_ONE = {"ai.onnx.Mul": (0, 1), "ai.onnx.Div": (1,), "ai.onnx.Pow": (1,)}


def _concat(given: Operands, _: Producers) -> None:
    if len(given.node.inputs) == 1:
        _become(given.node, IDENTITY, *given.node.inputs)


def _dropout(given: Operands, _: Producers) -> None:
    node = given.node
    if not any(node.outputs[1:]) and not any(given.setting(2, "training_mode", ())):
        _become(node, IDENTITY, node.inputs[0])


def _slice(given: Operands, producers: Producers) -> None:
    if all(step == 1 for _, _, step in slices_of(given).values()):
        _unless_the_shape_changes(given, producers)


def _transpose(given: Operands, producers: Producers) -> None:
    node, inner = given.node, producers.get(given.node.inputs[0])
    source, perm = node.inputs[0], node.attrs["perm"]
    if inner and inner.op_id == _TRANSPOSE and sorted(inner.attrs.get("perm", ())) == sorted(perm):
        source, perm = inner.inputs[0], [inner.attrs["perm"][axis] for axis in perm]
        _become(node, _TRANSPOSE, source, perm=perm)
    if perm == list(range(len(given.shape()))):
        _become(node, IDENTITY, source)


def _expand(given: Operands, producers: Producers) -> None:
    """Its shape becomes a constant, if only constants in it differ from the input's."""
    _unless_the_shape_changes(given, producers)
    if given.node.op_id != IDENTITY:
        source, target = given.shape(), given.sizes(1)
        padded = ((1,) * len(target) + source)[len(source) :]
        sizes = [1 if size == own else size for size, own in zip(target, padded, strict=True)]
        if all(isinstance(size, int) for size in sizes):
            given.node.inputs[1] = given.graph.small_constant(np.array(sizes, np.int64))


def _reshape(given: Operands, producers: Producers) -> None:
    for shortcut in (_unless_the_shape_changes, _with_a_constant_shape, _round_a_transposition):
        if given.node.op_id == _RESHAPE:
            shortcut(given, producers)


def _with_a_constant_shape(given: Operands, _: Producers) -> None:
    """A 0 stands for a size of the input, and a -1 for what is left."""
    node, source, result = given.node, given.shape(), given.graph.shapes[given.node.outputs[0]]
    if 0 in result or given.graph.known(node.inputs[1]) is not None:
        return
    sizes = [
        size if isinstance(size, int) else 0 if source[axis : axis + 1] == (size,) else -1
        for axis, size in enumerate(result)
    ]
    is_determined = -1 in given.sizes(1) or product(source) == product(result)
    if sizes.count(-1) <= is_determined:
        _become(node, _RESHAPE, node.inputs[0], given.graph.small_constant(np.array(sizes, np.int64)))


def _round_a_transposition(given: Operands, producers: Producers) -> None:
    """PyTorch folds the leading axes of attention's key into one while it swaps the last two."""
    node, shapes = given.node, given.graph.shapes
    swap = producers[node.inputs[0]]
    if swap.op_id != _TRANSPOSE or swap.attrs.get("perm") != [0, 2, 1]:
        return
    fold = producers[swap.inputs[0]]
    if fold.op_id == _RESHAPE:
        *leading, rows, columns = shapes[fold.inputs[0]]
        if shapes[fold.outputs[0]][1:] == (rows, columns) and shapes[node.outputs[0]] == (*leading, columns, rows):
            last = len(leading) + 1
            _become(node, _TRANSPOSE, fold.inputs[0], perm=[*range(last - 1), last, last - 1])
            _transpose(given, producers)


_SHORTCUTS: dict[str, Callable[[Operands, Producers], None]] = {
    **dict.fromkeys(BROADCASTING, _broadcasting),
    **dict.fromkeys(onnx_ids("Cast CastLike"), _cast),
    "ai.onnx.Concat": _concat,
    "ai.onnx.Dropout": _dropout,
    "ai.onnx.Expand": _expand,
    "ai.onnx.Flatten": _unless_the_shape_changes,
    "ai.onnx.Slice": _slice,
    _RESHAPE: _reshape,
    _TRANSPOSE: _transpose,
}
