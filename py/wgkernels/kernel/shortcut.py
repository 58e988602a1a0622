"""Knows an everyday call again by its arguments alone, so that a repeat is neither sorted out nor checked."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from wgkernels.gpu.tensor import Tensor, find_layout
from wgkernels.kernel.call import Call
from wgkernels.kernel.varying import Argument
from wgkernels.plan.settings import MAX_SETTING_ITEMS

_SCALARS = frozenset({int, float, str, bool, type(None)})


class Shortcut(NamedTuple):
    key: tuple[Any, ...]
    """What to keep the launch under, in place of the call's own key."""
    places: list[int]
    """Where each input stands among the arguments."""
    arguments: list[Argument] | None
    """None unless other numbers in them would reach the request unchanged."""


def recognize(package_key: str, keywords: tuple[str, ...], values: tuple[Any, ...]) -> tuple[Any, ...] | None:
    """A key of the data's layouts and the other values, or None if the call needs a closer look.

    1, 1.0 and True are equal but may mean different things, so a value's type is part of it.
    """
    key: list[Any] = [package_key, keywords]
    for value in values:
        kind = type(value)
        if kind is Tensor:
            key.append(value._layout or find_layout(value))
        elif kind in _SCALARS:
            key.append((kind, value))
        elif kind is np.ndarray:
            key.append((kind, value.shape, value.dtype))
        elif (
            kind in (list, tuple)
            and len(value) <= MAX_SETTING_ITEMS
            and (kinds := frozenset(map(type, value))) <= _SCALARS
        ):
            key.append((kinds, *value))
        else:
            return None
    return tuple(key)


def find_shortcut(
    key: tuple[Any, ...] | None, call: Call, names: Sequence[str], values: tuple[Any, ...]
) -> Shortcut | None:
    """There is one if the arguments' tensors and arrays are just the call's inputs, unconverted, and only read."""
    places = {names[place]: place for place, value in enumerate(values) if type(value) in (Tensor, np.ndarray)}
    if key is None or call.in_place or call.narrowed or places.keys() != call.specs.keys():
        return None
    if any(call.data[name] is not values[place] for name, place in places.items()):
        return None
    arguments = [
        Argument("inputs" if name in call.specs else "args" if name in call.args else "attrs", name, value)
        for name, value in zip(names, values, strict=True)
    ]
    is_plain = not call.outputs and "dtype" not in call.package.attributes  # Large numbers imply another dtype.
    return Shortcut(key, [places[name] for name in call.specs], arguments if is_plain else None)
