"""Knows an everyday call again by its arguments alone, so that a repeat is neither sorted out nor checked."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from wgkernels.browser.tensor import Tensor, find_layout
from wgkernels.kernel.call import SCALARS, Call
from wgkernels.plan.settings import MAX_SETTING_ITEMS


class Shortcut(NamedTuple):
    key: Hashable
    """What to keep the launch under, in place of the call's own key."""
    places: list[int]
    """Where each input stands among the arguments."""


def recognize(digest: str, keywords: tuple[str, ...], values: tuple[Any, ...]) -> Hashable:
    """A key of the data's layouts and the other values, or None if the call needs a closer look."""
    key: list[Any] = [digest, keywords]
    for value in values:
        kind = type(value)
        if kind is Tensor:
            key.append(value._layout or find_layout(value))
        elif kind in SCALARS:
            key.append(value)
        elif kind is np.ndarray:
            key.append((kind, value.shape, value.dtype))
        elif kind in (list, tuple) and len(value) <= MAX_SETTING_ITEMS and SCALARS.issuperset(map(type, value)):
            key.append(tuple(value))
        else:
            return None
    return tuple(key)


def find_shortcut(key: Hashable, call: Call, names: Sequence[str], values: tuple[Any, ...]) -> Shortcut | None:
    """There is one if the tensors and arrays among the arguments are just the call's inputs, and are only read."""
    places = {names[place]: place for place, value in enumerate(values) if type(value) in (Tensor, np.ndarray)}
    if key is None or call.in_place or places.keys() != call.specs.keys():
        return None
    return Shortcut(key, [places[name] for name in call.specs])
