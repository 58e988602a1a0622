"""ConvTranspose as a Conv of stride 1.

An output's phase is its place modulo the stride. The outputs of one phase are a convolution with some of the taps, so
each filter becomes a row of the product for each phase.
"""

from __future__ import annotations

from kernels.compose import (
    Check,
    Derive,
    Form,
    Operator,
    Pass,
    Scratch,
    Uniform,
    integers,
    merged,
    read,
    threads,
    u32,
    write,
)
from kernels.compose.windows import each_axis, three_axes, windows_fit
from kernels.convolutions.convolution import convolution, float_ports
from kernels.convolutions.geometry import ATTRIBUTES, Geometry, checks, settings
from kernels.convolutions.methods import Sources
from kernels.convolutions.results import Results, bias
from kernels.products.product import Product

# The taps reach so far, and the result is what is left when `crop` is taken from the start.
_RESULT: Derive = {
    "channels": "shapes.W[0] / attrs.group",
    "filters": "shapes.W[1] * attrs.group",
    "outputPadding": "attrs.output_padding if has(attrs, 'output_padding') else fill(0, axes)",
    "margin": three_axes("outputPadding", "[0, 0]"),
    "reach": each_axis("(imageSize[{k}] - 1) * kernelStride[{k}] + extent[{k}] + margin[{k}]"),
    "sized": "has(attrs, 'output_shape')",
    "givenSize": three_axes("suffix(attrs.output_shape, attrs.output_shape.length - axes)") + " if sized else []",
    "resultSize": each_axis(
        "givenSize[{k}] if sized else imageSize[{k}] * kernelStride[{k}] if samePadding"
        " else reach[{k}] - padBefore[{k}] - padAfter[{k}]"
    ),
    "oddCropFirst": "0 if attrs.auto_pad == 'SAME_UPPER' else 1",
    "crop": each_axis(
        "max(reach[{k}] - resultSize[{k}] + oddCropFirst, 0) // 2 if sized or samePadding else padBefore[{k}]"
    ),
}

_PHASES: Derive = {
    "phases": "numel(kernelStride)",
    "gemmM": "shapes.W[1] * phases",
    "shift": each_axis("crop[{k}] % kernelStride[{k}]"),
    "stride": [1, 1, 1],
    "dilation": each_axis("1 if kernelDilation[{k}] % kernelStride[{k}] else kernelDilation[{k}] / kernelStride[{k}]"),
    "window": each_axis("ceilDiv(extent[{k}], kernelStride[{k}] * dilation[{k}])"),
    "windows": each_axis("ceilDiv(resultSize[{k}] + shift[{k}], kernelStride[{k}])"),
    "overhang": each_axis("windows[{k}] + (window[{k}] - 1) * dilation[{k}] - imageSize[{k}]"),
    "pad": each_axis("(window[{k}] - 1) * dilation[{k}] - crop[{k}] // kernelStride[{k}]"),
}

_GEOMETRY = Geometry(
    attributes={**ATTRIBUTES, "output_padding": integers(), "output_shape": integers()},
    derive=merged(settings("X", "W"), _RESULT, _PHASES),
    checks=[
        *checks("X", "W"),
        Check(
            "outputPadding | length == axes and outputPadding | sort | first >= 0",
            "output_padding must have `axes` values that are not negative, but is `outputPadding`",
        ),
        Check(
            "not sized or attrs.output_shape | length == axes"
            " or sameShape(attrs.output_shape, [images, filters] + suffix(resultSize, 3 - axes))",
            "output_shape must have a size for each spatial axis of `X`, but is `attrs.output_shape`",
        ),
        windows_fit(image="X", counts="resultSize"),
    ],
    fields=u32(depth="resultSize[0]", height="resultSize[1]", width="resultSize[2]"),
)

_PHASE_TAPS = "filters * phases * channels * taps"
_PHASE_FILTERS = Scratch("phase_filters", "uint32", f"ceilDiv({_PHASE_TAPS} * dtypeBytes(dtypes.T), 4)")

_SPLIT_PHASES = Pass(
    name="split_phases",
    shader="convolutions/split-phases.wgsl.jinja",
    bindings=[
        read("W"),
        write(_PHASE_FILTERS, element="$T"),
        Uniform(u32(taps=_PHASE_TAPS, channels="channels", filters="shapes.W[1]")),
    ],
    dispatch=threads(_PHASE_TAPS, 256),
)


def _repair_gaps(form: Form, product: Product) -> list[Pass]:
    """Where the phases have more taps than the filter, the zeros that fill them may spread a NaN too far."""
    jobs = "images * attrs.group * ceilDiv(shapes.W[1], filtersPerThread) * numel(resultSize)"
    repair = Pass(
        name="repair_gaps",
        shader="convolutions/repair-gaps.wgsl.jinja",
        derive={"bAlongK": False, "filtersPerThread": 16},
        bindings=[read("X"), read("W"), *bias(form), write("Y", "y", element="$T"), product.params],
        dispatch=threads(f"{jobs} if phases * taps > numel(kernelSize) else 0", 128),
    )
    return [repair]


def conv_transpose() -> Operator:
    return convolution(
        "ai.onnx.ConvTranspose",
        "The transpose of Conv, with sums in float32.",
        since_version=22,
        ports=float_ports("(channels, filters / group)"),
        geometry=_GEOMETRY,
        sources=Sources(filters=_PHASE_FILTERS, before=[_SPLIT_PHASES]),
        results=Results(template="convolutions/write-phases.wgsl.jinja", derive={"wideY": False}, inputs=bias),
        after=_repair_gaps,
    )
