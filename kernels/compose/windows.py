"""The geometry of a window that slides over an image, as in ONNX's convolutions and pools.

    derive=merged(window_settings(image="shapes.X", kernel="attrs.kernel_shape"), sliding_windows())
    checks=[*window_checks(image="X", kernel="kernel_shape"), windows_fit(image="X")]

The derived lists always have three entries, for depth, height and width. An axis that is not there has a size of 1.
"""

from __future__ import annotations

from kernels.compose.axes import unrolled
from kernels.compose.contract import integers, text
from kernels.compose.expressions import Check, Derive

AXES = 3

WINDOW_ATTRIBUTES = {
    "auto_pad": text("NOTSET", values=["NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"]),
    "dilations": integers(),
    "kernel_shape": integers(),
    "pads": integers(),
    "strides": integers(),
}

LISTED_SETTINGS: Derive = {
    "strides": "attrs.strides if has(attrs, 'strides') else fill(1, axes)",
    "dilations": "attrs.dilations if has(attrs, 'dilations') else fill(1, axes)",
    "pads": "attrs.pads if has(attrs, 'pads') else fill(0, 2 * axes)",
}
"""The attributes with their defaults, as ONNX lists them, for any number of `axes`."""

LISTED_SETTING_CHECKS = [
    Check("strides | length == axes", "strides must have `axes` values, one for each spatial axis, but is `strides`"),
    Check(
        "dilations | length == axes",
        "dilations must have `axes` values, one for each spatial axis, but is `dilations`",
    ),
    Check("pads | length == 2 * axes", "pads must have `2 * axes` values, two for each spatial axis, but is `pads`"),
    Check("strides | sort | first >= 1", "strides must be at least 1, but is `strides`"),
    Check("dilations | sort | first >= 1", "dilations must be at least 1, but is `dilations`"),
    Check("pads | sort | first >= 0", "pads must not be negative, but is `pads`"),
]


def each_axis(formula: str) -> list[str]:
    """The formula for depth, height and width, whose numbers take the place of `{k}`."""
    return unrolled(formula, AXES)


def three_axes(values: str, missing: str = "[1, 1]") -> str:
    """A list with a value for each spatial axis, after as much of the end of `missing` as makes three."""
    return f"suffix({missing} + {values}, axes - 1)"


def window_settings(*, image: str, kernel: str, missing_sizes: str = "[1, 1]") -> Derive:
    """What the call says, brought to three axes.

    `image` is a shape: batch, channels, then the spatial axes. `kernel` lists the window's size along those.
    """
    return {
        "axes": f"({image}) | length - 2",
        **LISTED_SETTINGS,
        "imageSize": three_axes(f"suffix({image}, 2)", missing_sizes),
        "kernelSize": three_axes(kernel),
        "kernelStride": three_axes("strides"),
        "kernelDilation": three_axes("dilations"),
        "padBefore": three_axes("prefix(pads, axes)", "[0, 0]"),
        "padAfter": three_axes("suffix(pads, axes)", "[0, 0]"),
        "extent": each_axis("(kernelSize[{k}] - 1) * kernelDilation[{k}] + 1"),
        "samePadding": "attrs.auto_pad == 'SAME_UPPER' or attrs.auto_pad == 'SAME_LOWER'",
    }


def sliding_windows(*, rounds_up: str | None = None) -> Derive:
    """Where the windows lie, given `window_settings`. A transposed convolution derives the same names in its own way.

    `windows` counts them along each axis. The first starts `pad` before the image, and the last would end `overhang`
    past the image if there were no such padding. Where `rounds_up` holds, a last window that only partly fits counts
    too, unless it would start past the image.
    """
    slack = "imageSize[{k}] + padBefore[{k}] + padAfter[{k}] - extent[{k}]"
    count = f"(imageSize[{{k}}] - 1 if samePadding else {slack}) // stride[{{k}}] + 1"
    if rounds_up:
        last = f"ceilDiv({slack}, stride[{{k}}])"
        starts_inside = f"{last} * stride[{{k}}] < imageSize[{{k}}] + padBefore[{{k}}]"
        count = f"{last} + (1 if {starts_inside} else 0) if {rounds_up} else {count}"
    odd_pad_first = "(1 if attrs.auto_pad == 'SAME_LOWER' else 0)"
    return {
        "window": "kernelSize",
        "stride": "kernelStride",
        "dilation": "kernelDilation",
        "windows": each_axis(count),
        "overhang": each_axis("(windows[{k}] - 1) * stride[{k}] + extent[{k}] - imageSize[{k}]"),
        "pad": each_axis(f"max(overhang[{{k}}] + {odd_pad_first}, 0) // 2 if samePadding else padBefore[{{k}}]"),
    }


def window_checks(*, image: str, kernel: str, kernel_axes: str = "attrs.kernel_shape | length") -> list[Check]:
    """For `window_settings`. Messages name the port `image`, and say `kernel` for what gives the window's size."""
    return [
        Check("axes >= 1 and axes <= 3", f"`{image}` must have a batch, channels, and one to three spatial axes"),
        Check(f"{kernel_axes} == axes", f"{kernel} must give the window a size for each spatial axis of `{image}`"),
        *LISTED_SETTING_CHECKS,
        Check(
            "kernelSize | sort | first >= 1",
            f"{kernel} must give the window sizes of at least 1, but gives `suffix(kernelSize, 3 - axes)`",
        ),
        Check(
            "attrs.auto_pad == 'NOTSET' or sameShape(pads, fill(0, 2 * axes))",
            "give pads or auto_pad, not both: they are `pads` and `attrs.auto_pad`",
        ),
    ]


def windows_fit(*, image: str, counts: str = "windows") -> Check:
    """A count of zero is an empty result, as in onnxruntime, and only a negative one an error."""
    return Check(
        f"min({', '.join(each_axis(counts + '[{k}]'))}) >= 0",
        f"the window spans `suffix(extent, 3 - axes)`, which is more than `{image}` with its padding",
    )
