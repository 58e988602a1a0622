"""Knows an everyday call again by its arguments alone, so that a repeat is neither sorted out nor checked."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from wgkernels.browser.runtime import Runtime
from wgkernels.browser.tensor import Tensor
from wgkernels.kernel.call import SCALARS, Call
from wgkernels.plan.settings import MAX_SETTING_ITEMS


def recognize(
    digest: str, runtime: Runtime, inputs: tuple[Any, ...], by_name: dict[str, Any]
) -> tuple[Hashable, list[Any]]:
    """Gives a key of the data's layouts and the other values, or None if the call needs a closer look; and the data."""
    key: list[Any] = [digest]
    tensors, arrays = [], []
    if by_name:
        key.append((dict, *by_name))
        inputs = (*inputs, *by_name.values())
    for value in inputs:
        kind = type(value)
        if kind is Tensor and value._storage is not None and value._runtime is runtime:
            key += (value._spec, value._form, value._storage.constant is None)  # No other value can pass for a Spec.
            tensors.append(value)
        elif kind in SCALARS:
            key.append(value)
        elif kind is np.ndarray:
            key.append((kind, value.shape, value.dtype))
            arrays.append(value)
        elif kind in (list, tuple) and len(value) <= MAX_SETTING_ITEMS and SCALARS.issuperset(map(type, value)):
            key.append(tuple(value))
        else:
            return None, []
    return tuple(key), tensors + arrays if arrays else tensors


def can_take_shortcut(call: Call, arguments: Iterable[tuple[str, Any]]) -> bool:
    """Whether the data that `recognize` finds is the call's inputs, in their order, and is only read."""
    kinds = [(name, type(value)) for name, value in arguments]
    names = [name for wanted in (Tensor, np.ndarray) for name, kind in kinds if kind is wanted]
    return not call.in_place and names == list(call.specs)
