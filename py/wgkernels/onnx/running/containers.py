"""Sequences and optionals. In a scope, a sequence is a list of tensors, and an optional its content or None."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from wgkernels.arrays import Array
from wgkernels.errors import CallError
from wgkernels.gpu.tensor import Tensor
from wgkernels.onnx.model.graph import ADDED, Node
from wgkernels.onnx.nodes.rules import RUNNERS
from wgkernels.onnx.running.run import Model, Run, Scope
from wgkernels.onnx.running.segment import Segment

_MOST_JOINED_AT_ONCE = 16
_WHOLE, _RESULT, _STARTS, _ENDS, _PIECE = (ADDED + name for name in ("whole", "result", "starts", "ends", "piece"))


class Joiner:
    """Concatenates any number of tensors, with few programs."""

    def __init__(self, model: Model, node: Node) -> None:
        self._model, self._name = model, node.name
        self._segments: dict[tuple[int, int, bool], Segment] = {}

    async def join(self, run: Run, tensors: Sequence[Tensor], axis: int, *, on_new_axis: bool) -> Tensor:
        while on_new_axis or len(tensors) > 1:
            groups = [tensors[at : at + _MOST_JOINED_AT_ONCE] for at in range(0, len(tensors), _MOST_JOINED_AT_ONCE)]
            tensors, on_new_axis = [await self._join_group(run, group, axis, on_new_axis) for group in groups], False
        return tensors[0]

    async def _join_group(self, run: Run, tensors: Sequence[Tensor], axis: int, on_new_axis: bool) -> Any:
        names, key = [f"{_PIECE} {index}" for index in range(len(tensors))], (len(tensors), axis, on_new_axis)
        if key not in self._segments:
            nodes = [
                Node("ai.onnx.Unsqueeze", [name], [f"{name}, stacked"], {"axes": [axis]}, self._name)
                for name in names
                if on_new_axis
            ]
            pieces = [node.outputs[0] for node in nodes] or names
            nodes.append(
                Node("ai.onnx.Concat", pieces, [_RESULT], {"axis": axis}, self._name, RUNNERS["ai.onnx.Concat"])
            )
            self._segments[key] = Segment(self._model, nodes, [_RESULT])
        scope = Scope(gpu=dict(zip(names, tensors, strict=True)))
        await self._segments[key].run(run, scope)
        return scope.gpu[_RESULT]


class ContainerStage:
    def __init__(self, model: Model, node: Node) -> None:
        self._node, self._joiner = node, Joiner(model, node)
        self._host_positions = model.placement.host_positions(node)
        self._cutter = _cutter(model, node) if node.op_id == "ai.onnx.SplitToSequence" else None

    async def run(self, run: Run, scope: Scope) -> None:
        node = self._node
        result: Any
        inputs: list[Any] = [
            (await run.on_host(scope, [name]))[0] if position in self._host_positions else run.on_gpu(scope, name)
            for position, name in enumerate(node.inputs)
        ]
        try:
            if self._cutter:
                result = [await _cut(run, self._cutter, inputs[0], *span) for span in _spans(node, *inputs)]
            elif node.op_id == "ai.onnx.ConcatFromSequence":
                result = await self._concat(run, *inputs)
            else:
                result = _IN_PYTHON[node.op_id](*inputs)
        except _Misuse as error:
            raise CallError(f"Cannot run {node}. {error}") from None
        (scope.host if isinstance(result, np.ndarray) else scope.gpu)[node.outputs[0]] = result

    async def _concat(self, run: Run, sequence: list[Tensor]) -> Tensor:
        if not sequence:
            raise _Misuse("The sequence is empty.")
        attrs = self._node.attrs
        return await self._joiner.join(run, sequence, attrs["axis"], on_new_axis=bool(attrs.get("new_axis")))


class _Misuse(Exception):
    pass


def _cutter(model: Model, node: Node) -> Segment:
    axes = {"axes": [node.attrs.get("axis", 0)]}
    nodes = [Node("ai.onnx.Slice", [_WHOLE, _STARTS, _ENDS], [_PIECE], axes, node.name)]
    if len(node.inputs) == 1 and not node.attrs.get("keepdims", 1):
        nodes.append(Node("ai.onnx.Squeeze", [_PIECE], [_RESULT], axes, node.name))
    else:
        nodes[0].outputs = [_RESULT]
    return Segment(model, nodes, [_RESULT])


async def _cut(run: Run, cutter: Segment, whole: Tensor, start: int, end: int) -> Any:
    scope = Scope({_STARTS: np.array([start], np.int64), _ENDS: np.array([end], np.int64)}, {_WHOLE: whole})
    await cutter.run(run, scope)
    return scope.gpu[_RESULT]


def _spans(node: Node, whole: Tensor, split: Array | None = None) -> list[tuple[int, int]]:
    axis, sizes = node.attrs.get("axis", 0), 1 if split is None else split.tolist()
    if not -len(whole.shape) <= axis < len(whole.shape):
        raise _Misuse(f"The axis {axis} is out of range for {list(whole.shape)}.")
    length = whole.shape[axis]
    if isinstance(sizes, int) and sizes > 0:
        return [(start, start + sizes) for start in range(0, length, sizes)]
    if np.ndim(sizes) != 1 or np.any(np.less(sizes, 0)) or np.sum(sizes) != length:
        raise _Misuse(f"split must be a positive size, or sizes that add up to {length}, but is {sizes!r:.80}.")
    ends = list(accumulate(np.ravel(sizes).tolist()))
    return list(zip([0, *ends], ends, strict=False))


def _index(sequence: list[Tensor], position: Array | None, *, may_be_the_end: bool = False) -> int:
    """By default, the last that is allowed."""
    length = len(sequence)
    index = length - 1 + may_be_the_end if position is None else position.item() if position.size == 1 else None
    if index is None or not -length <= index < length + may_be_the_end:
        given = index if position is None else position.tolist()
        raise _Misuse(f"The position {given!r:.80} is out of range for a sequence of {length}.")
    return int(index + length if index < 0 else index)


def _inserted(sequence: list[Tensor], tensor: Tensor, position: Array | None = None) -> list[Tensor]:
    index = _index(sequence, position, may_be_the_end=True)
    return [*sequence[:index], tensor, *sequence[index:]]


def _erased(sequence: list[Tensor], position: Array | None = None) -> list[Tensor]:
    index = _index(sequence, position)
    return sequence[:index] + sequence[index + 1 :]


def _content(optional: Any) -> Any:
    if optional is None:
        raise _Misuse("The optional is empty.")
    return optional


_IN_PYTHON: dict[str, Callable[..., Any]] = {
    "ai.onnx.Optional": lambda content=None: content,
    "ai.onnx.OptionalGetElement": _content,
    "ai.onnx.OptionalHasElement": lambda optional=None: np.array(optional is not None),
    "ai.onnx.SequenceAt": lambda sequence, position: sequence[_index(sequence, position)],
    "ai.onnx.SequenceConstruct": lambda *tensors: list(tensors),
    "ai.onnx.SequenceEmpty": list,
    "ai.onnx.SequenceErase": _erased,
    "ai.onnx.SequenceInsert": _inserted,
    "ai.onnx.SequenceLength": lambda sequence: np.array(len(sequence), np.int64),
}
