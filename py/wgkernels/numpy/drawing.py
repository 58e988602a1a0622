"""Turns an array into a picture on a canvas."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np

from wgkernels.browser.platform import JsObject
from wgkernels.numpy.array_class import ArrayLike, ndarray
from wgkernels.numpy.conversion import asarray
from wgkernels.numpy.joining import pad
from wgkernels.numpy.searching import where


def draw(
    image: ArrayLike,
    canvas: JsObject,
    *,
    vmin: float = 0,
    vmax: float | None = None,
    colors: ArrayLike = ((0, 0, 0), (255, 255, 255)),
) -> None:
    """Shows `[height, width]` through a ramp of colours, or `[height, width, 3 or 4]` as RGB or RGBA.

    Values are clipped to `vmin` and `vmax`, which is 255 for uint8 and otherwise 1. The canvas takes the image's size.
    """
    from wgkernels.gpu.canvas import ROW_ALIGNMENT, show

    image, ramp = asarray(image), np.asarray(colors, float)
    if image.ndim < 2 or image.shape[2:] not in ((), (3,), (4,)) or not image.size:
        raise ValueError(f"An image is (height, width) or (height, width, 3 or 4), and not empty, not {image.shape}.")
    if image.dtype.kind == "c":
        raise TypeError("A complex array has no colours. Draw its abs or its angle.")
    if ramp.shape[1:] != (3,) or len(ramp) < 2 or not ((ramp >= 0) & (ramp <= 255)).all():
        raise ValueError("colors must be two or more of (red, green, blue), each from 0 to 255.")
    if vmax is None:
        vmax = 255 if image.dtype == np.uint8 else 1
    span = float(vmax) - float(vmin)
    if not span or not math.isfinite(span):
        raise ValueError(f"vmin and vmax must be finite and differ, but are {vmin} and {vmax}.")

    width = image.shape[1]
    pixels = _pixels((image.astype("float32") - float(vmin)) / span, ramp.T.tolist())
    show(pad(pixels, ((0, 0), (0, -width % ROW_ALIGNMENT)))._tensor(), canvas, width)


def _pixels(levels: ndarray, ramps: list[list[float]]) -> ndarray:
    """Its temporaries are gone when it returns, so none of them is kept in memory."""
    levels = _saturated(levels)
    if levels.ndim == 2:
        channels = [_along(stops, levels) for stops in ramps]
    else:
        scale = 255 * levels[..., 3] if levels.shape[2] == 4 else 255
        channels = [scale * levels[..., index] for index in range(3)]
    alpha = _byte(255 * levels[..., 3]) if levels.shape[2:] == (4,) else 255
    red, green, blue = map(_byte, channels)
    pixels: ndarray = red | green << 8 | blue << 16 | alpha << 24
    return pixels


def _along(stops: list[float], levels: ndarray) -> ndarray:
    places = levels * (len(stops) - 1)
    channel: ArrayLike = stops[0]
    for index, (low, high) in enumerate(pairwise(stops)):
        channel = channel + (high - low) * _saturated(places - index)
    return asarray(channel)


def _saturated(values: ndarray) -> ndarray:
    """NaN gives 0."""
    return where(values > 0, where(values < 1, values, 1), 0)


def _byte(values: ndarray) -> ndarray:
    rounded: ndarray = (values + 0.5).astype("uint32")
    return rounded
