"""Turns the arguments of `numpy.fft` into transforms along one axis each."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from wgkernels.errors import CallError

Norm = Literal["backward", "ortho", "forward"] | None
Lengths = Sequence[int | None] | None
Axes = Sequence[int] | None

COMPLEX_FOR_REAL = "rfft takes real values, but these are complex. Use fft, or pass their real part."

_NORM_POWERS = {None: 0, "backward": 0, "ortho": 0.5, "forward": 1}


class Step(NamedTuple):
    axis: int
    length: int
    onesided: bool = False

    def attributes(self, inverse: bool) -> dict[str, int]:
        """Of the DFT operator."""
        return {"axis": self.axis, "dft_length": self.length, "inverse": int(inverse), "onesided": int(self.onesided)}


def scaling_power(norm: Norm, inverse: bool) -> float:
    """The power of its length by which a norm scales a transform."""
    if not isinstance(norm, str | None) or norm not in _NORM_POWERS:
        raise CallError(f'norm must be "backward", "ortho" or "forward", not {norm!r}.')
    return _NORM_POWERS[norm] * (1 if inverse else -1)


def steps_for(shape: tuple[int, ...], lengths: Lengths, axes: Axes, *, inverse: bool, real: bool) -> list[Step]:
    """The one-dimensional transforms, in NumPy's order, which matters where an axis is named twice."""
    for name, given in (("s", lengths), ("axes", axes)):
        if given is not None and np.asarray(given, dtype=object).ndim != 1:
            raise CallError(f"{name} must be a sequence of whole numbers, not {given!r:.80}.")
    if axes is None:
        axes = range(-len(shape if lengths is None else lengths), 0)
    if lengths is None:
        lengths = [None] * len(axes)
    if len(lengths) != len(axes):
        raise CallError(f"s has {len(lengths)} lengths for {len(axes)} axes.")
    if real and len(axes) == 0:
        raise CallError("A real transform needs at least one axis.")

    steps = []
    for position, (given_axis, given_length) in enumerate(zip(axes, lengths, strict=True), 1):
        axis = _whole_number(given_axis, "An axis")
        if not -len(shape) <= axis < len(shape):
            raise CallError(f"There is no axis {axis} in the shape {shape}.")
        onesided = real and position == len(axes)
        if given_length is None:
            length = 2 * (shape[axis] - 1) if onesided and inverse else shape[axis]
        else:
            length = shape[axis] if _whole_number(given_length, "A length") == -1 else int(given_length)
        if length < 1:
            raise CallError(f"A transform needs at least one point, but has {length} along axis {axis} of {shape}.")
        steps.append(Step(axis % len(shape), length, onesided))
    return steps if real and inverse else steps[::-1]


def one_length(n: int | None) -> Lengths:
    """-1 stands for the whole axis in `s`, but not as `n`."""
    if n is not None and _whole_number(n, "n") < 1:
        raise CallError(f"A transform needs at least one point, but n is {n}.")
    return [n]


def _whole_number(value: Any, what: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise CallError(f"{what} must be a whole number, not {value!r:.80}.") from None
