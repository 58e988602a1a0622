"""Where a convolution's windows lie, and the product that they make. Lists run depth, height, width."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kernels.compose import Attribute, Check, Derive, Field, i32, integer, merged, u32
from kernels.compose.windows import (
    WINDOW_ATTRIBUTES,
    each_axis,
    sliding_windows,
    window_checks,
    window_settings,
    windows_fit,
)

ATTRIBUTES = {**WINDOW_ATTRIBUTES, "group": integer(1)}

# An image's columns are rounded up to `pitch`, so that no four of them span two images. A short sequence's length
# changes from call to call, so only a `steadyLength` is tested for being whole pieces.
AS_PRODUCT: Derive = {
    "padded": each_axis("pad[{k}] != 0 or overhang[{k}] > 0"),
    "taps": "numel(window)",
    "outputs": "numel(windows)",
    "pointwise": "taps == 1 and numel(stride) == 1 and sameShape(windows, imageSize) and true not in padded",
    "quadsInRows": "axes == 1 or windows[2] % 4 == 0 or windows[2] == outputs",
    "steadyLength": "tunables.FEW_SHADERS == 0 or axes > 1 or outputs >= 4096",
    "pitch": "ceilDiv(outputs, 4) * 4",
    "gemmK": "channels * taps",
    "gemmN": "images * pitch",
    "products": "attrs.group",
    "aAlongK": True,
    "bAlongK": False,
}

PLANNING: Derive = {
    "brief": False,
    "plannedM": "gemmM",
    "plannedN": "gemmN if steadyLength or gemmN > 4096 else 2048 if gemmN > 1024 else 512 if gemmN > 256 else 128",
    "maySplit": True,
    "idleLoad": "0.25 if tunables.FEW_SHADERS else 0.5",
}
"""As `ROWS_VARY`, for columns that do: a short sequence is planned as one of three lengths."""

FIELDS = [
    *u32("images", groups="products", channels="ceilDiv(channels, pieceSize) if bAlongK else channels"),
    *u32(inputs="numel(imageSize)"),
    *u32("outputs", "pitch"),
    *u32(**{f"size{axis}": f"imageSize[{axis}]" for axis in range(3)}),
    *u32(**{f"{name}{axis}": f"{name}[{axis}]" for name in ("windows", "stride", "dilation") for axis in range(3)}),
    *i32(**{f"pad{axis}": f"pad[{axis}]" for axis in range(3)}),
]


@dataclass(frozen=True, kw_only=True)
class Geometry:
    attributes: Mapping[str, Attribute]
    derive: Derive
    """What `sliding_windows` gives; `images`, the `channels` of a group, `filters`, `gemmM` and `resultSize`."""
    checks: Sequence[Check]
    fields: Sequence[Field] = ()


def settings(image: str, filters: str) -> Derive:
    windows = window_settings(image=f"shapes.{image}", kernel=f"suffix(shapes.{filters}, 2)")
    return {**windows, "images": f"shapes.{image}[0]"}


def checks(image: str, filters: str) -> list[Check]:
    """For a convolution and its transpose."""
    longest = ", ".join(each_axis("overhang[{k}], kernelStride[{k}], kernelDilation[{k}]"))
    return [
        *window_checks(image=image, kernel=f"`{filters}`", kernel_axes=f"ranks.{filters} - 2"),
        Check(
            f"attrs.group >= 1 and shapes.{filters}[0] % attrs.group == 0",
            f"group must divide the first axis of `{filters}`, but is `attrs.group`",
        ),
        Check(
            f"shapes.{image}[1] == channels * attrs.group",
            f"`{image}` must have `channels * attrs.group` channels, for `{filters}` with a group of `attrs.group`",
        ),
        Check(
            f"not has(attrs, 'kernel_shape') or sameShape(attrs.kernel_shape, suffix(shapes.{filters}, 2))",
            f"kernel_shape must be the window of `{filters}`, but is `attrs.kernel_shape`",
        ),
        Check(f"max({longest}) <= 16777216", "pads, strides and dilations may be at most 2^24"),
    ]


def forward(image: str, filters: str) -> Geometry:
    sizes = {
        "channels": f"shapes.{filters}[1]",
        "filters": f"shapes.{filters}[0]",
        "gemmM": "filters / attrs.group",
        "resultSize": "windows",
    }
    return Geometry(
        attributes=ATTRIBUTES,
        derive=merged(settings(image, filters), sliding_windows(), sizes),
        checks=[*checks(image, filters), windows_fit(image=image)],
    )
