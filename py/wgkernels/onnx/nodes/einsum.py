"""Runs Einsum as transposes, sums and matrix products, taking its operands from left to right."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from wgkernels.errors import CallError
from wgkernels.graph.builder import Builder
from wgkernels.graph.model import Value
from wgkernels.onnx.nodes.operator import Operator

EINSUM = "ai.onnx.Einsum"

_TERM = re.compile(r"([A-Za-z]*)(\.\.\.)?([A-Za-z]*)")

Labels = list[str]
"""One for each axis. Those under an ellipsis are named by their distance from its end, so that they broadcast."""


class _Factor(NamedTuple):
    tensor: Value
    labels: Labels


def einsum(equation: str, operands: Sequence[Value], builder: Builder) -> Value:
    terms, result = _parse(equation, [len(operand.shape) for operand in operands])
    contraction = _Contraction(_sizes(terms, operands), builder)
    factors = [_without_ones(operand, term) for operand, term in zip(operands, terms, strict=True)]
    product = factors.pop(0)
    while factors:
        factor = factors.pop(0)
        product = contraction.multiply(product, factor, set(result).union(*(later.labels for later in factors)))
    return contraction.arrange(contraction.keep_only(product, result), *([label] for label in result))


def _parse(equation: str, ranks: Sequence[int]) -> tuple[list[Labels], Labels]:
    left, arrow, right = equation.replace(" ", "").partition("->")
    if len(texts := left.split(",")) != len(ranks):
        raise CallError(f"The equation {equation!r:.80} has {len(texts)} terms for {len(ranks)} inputs.")
    spans = [max(rank - len(text.replace("...", "")), 0) for text, rank in zip(texts, ranks, strict=True)]
    terms = list(map(_labels, texts, spans))
    if list(map(len, terms)) != list(ranks):
        raise CallError(f"The equation {equation!r:.80} does not fit inputs of ranks {list(ranks)}.")
    lone_letters = "".join(sorted(letter for letter in left if letter.isalpha() and left.count(letter) == 1))
    result = _labels(right if arrow else "..." + lone_letters, max(spans))
    if len(set(result)) < len(result) or not set(result) <= {label for term in terms for label in term}:
        raise CallError(f"The result of {equation!r:.80} repeats a letter, or has one that no input has.")
    return terms, result


def _labels(text: str, span: int) -> Labels:
    if not (term := _TERM.fullmatch(text)):
        raise CallError(f"The term {text!r:.80} must be letters, and at most one ellipsis.")
    return [*term[1], *(f"...{distance}" for distance in range(span if term[2] else 0, 0, -1)), *term[3]]


def _sizes(terms: Sequence[Labels], operands: Sequence[Value]) -> dict[str, int]:
    """Of the labels that have a size other than 1."""
    sizes: dict[str, int] = {}
    for term, operand in zip(terms, operands, strict=True):
        for label, size in zip(term, operand.shape, strict=True):
            if (size != 1 and sizes.setdefault(label, size) != size) or operand.shape[term.index(label)] != size:
                raise CallError(f"The axes named {label!r} differ in size.")
    return sizes


def _without_ones(operand: Value, term: Labels) -> _Factor:
    """An axis of size 1 broadcasts, and so does one that is not there."""
    axes = [axis for axis, size in enumerate(operand.shape) if size != 1]
    return _Factor(operand.reshape([operand.shape[axis] for axis in axes]), [term[axis] for axis in axes])


class _Contraction:
    def __init__(self, sizes: dict[str, int], builder: Builder) -> None:
        self._sizes = sizes
        self._builder = builder

    def multiply(self, left: _Factor, right: _Factor, needed: set[str]) -> _Factor:
        left = self.keep_only(left, needed.union(right.labels))
        right = self.keep_only(right, needed.union(left.labels))
        batch = [label for label in left.labels if label in right.labels and label in needed]
        summed = [label for label in left.labels if label not in needed]
        rows = [label for label in left.labels if label not in right.labels]
        columns = [label for label in right.labels if label not in left.labels]
        a = self.arrange(left, batch, rows, summed)
        if not summed:
            product = self._run("ai.onnx.Mul", a, self.arrange(right, batch, [], columns))
        elif right.labels[-1] in summed:
            product = self._run("com.microsoft.FusedMatMul", a, self.arrange(right, batch, columns, summed), transB=1)
        else:
            product = self._run("ai.onnx.MatMul", a, self.arrange(right, batch, summed, columns))
        return self._unfold(product, batch + rows + columns)

    def keep_only(self, factor: _Factor, needed: Collection[str]) -> _Factor:
        """Takes the diagonal of each repeated label, and sums over those that are not needed."""
        while repeated := [label for label in factor.labels if factor.labels.count(label) > 1]:
            factor = self._diagonal(factor, repeated[0])
        if axes := [axis for axis, label in enumerate(factor.labels) if label not in needed]:
            sums = self._run("ai.onnx.ReduceSum", factor.tensor, axes=axes)
            return self._unfold(sums, [label for label in factor.labels if label in needed])
        return factor

    def arrange(self, factor: _Factor, *groups: Labels) -> Value:
        """A tensor with one axis for each group of labels."""
        wanted = dict.fromkeys(label for group in groups for label in group)
        order = [axis for label in wanted for axis, own in enumerate(factor.labels) if own == label]
        tensor = factor.tensor if order == sorted(order) else self._run("ai.onnx.Transpose", factor.tensor, perm=order)
        return tensor.reshape([math.prod(self._sizes.get(label, 1) for label in group) for group in groups])

    def _diagonal(self, factor: _Factor, label: str) -> _Factor:
        others = sorted((other for other in factor.labels if other != label), key=factor.labels.index)
        size, count = self._sizes[label], factor.labels.count(label)
        cubes = self.arrange(factor, others, [label] * count)
        step = sum(size**power for power in range(count))
        diagonals = self._run("ai.onnx.Slice", cubes, starts=[0], ends=[size**count], axes=[1], steps=[step])
        return self._unfold(diagonals, [*others, label])

    def _unfold(self, tensor: Value, labels: Labels) -> _Factor:
        return _Factor(tensor.reshape([self._sizes[label] for label in labels]), labels)

    def _run(self, op_id: str, *inputs: Value, **attrs: Any) -> Value:
        result: Value = Operator(op_id, self._builder)(list(inputs), attrs)[0]
        return result
