"""Parts a call's arguments into their form, which its family shares, and the numbers that may vary within that."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from wgkernels.gpu.tensor import Tensor, find_layout
from wgkernels.plan import Request, Spec
from wgkernels.plan.spec import MAX_RANK
from wgkernels.tracing import Number

_NUMBERS = frozenset({int, float})
# As many as a Pad can have. A longer list is data, which planning looks through.
_MOST_VARYING_ITEMS = 2 * MAX_RANK


class Argument(NamedTuple):
    field: str
    """Of the `Request`."""
    name: str
    value: Any
    """A Tensor, an array, a Spec, a list of numbers, or anything hashable."""


def split(values: Iterable[Any]) -> tuple[tuple[Hashable, ...], tuple[float, ...]]:
    form: list[Any] = []
    numbers: list[float] = []
    for value in values:
        kind = type(value)
        if kind is Tensor:
            runtime, (shape, dtype), *storage = value._layout or find_layout(value)
            form.append((runtime, len(shape), dtype, *storage))
            numbers += shape
        elif kind is Spec or kind is np.ndarray:
            form.append((kind, len(value.shape), value.dtype))
            numbers += value.shape
        elif kind in _NUMBERS:
            form.append(kind)
            numbers.append(value)
        elif _is_list_of_numbers(value):
            form.append((list, *map(type, value)))
            numbers += value
        else:
            form.append((kind, tuple(value) if kind is list else value))
    return tuple(form), tuple(numbers)


def with_numbers(request: Request, arguments: Sequence[Argument], numbers: Iterable[Number]) -> Request:
    """The request, with these in place of the numbers that `split` finds in its arguments."""
    fields = {field: dict(getattr(request, field)) for field, _, _ in arguments}
    remaining = iter(numbers)
    for field, name, value in arguments:
        if type(value) in (Tensor, Spec, np.ndarray):
            fields[field][name] = Spec.trusted(tuple(islice(remaining, len(value.shape))), fields[field][name].dtype)
        elif type(value) in _NUMBERS:
            fields[field][name] = next(remaining)
        elif _is_list_of_numbers(value):
            fields[field][name] = tuple(islice(remaining, len(value)))
    return request._replace(**fields)  # type: ignore[arg-type]


def _is_list_of_numbers(value: Any) -> bool:
    return type(value) in (list, tuple) and len(value) <= _MOST_VARYING_ITEMS and _NUMBERS.issuperset(map(type, value))
