"""Winograd's F(2x2, 3x3), which makes a tile of 2 x 2 outputs with 16 multiplications for each channel, not 36.

The filters and each tile's 4 x 4 inputs are transformed to 16 points. Each point is then a product over the channels,
and the 16 sums are transformed to the outputs. The transforms only add and halve, so the error is about that of the
plain sums. Larger tiles would lose digits.
"""

from __future__ import annotations

from kernels.compose import Derive, Pass, Scratch, Uniform, Variant, merged, read, threads, u32, workgroups, write
from kernels.products.blocks import block_fields, count_blocks, split_k
from kernels.products.product import Product

_FILTERS = Scratch("filter_points", "float32", "[16, channels, filterPitch]")
_INPUTS = Scratch("input_points", "float32", "[16, channels, gemmN]")
_SUMS = Scratch("sum_points", "float32", "[16, filters, gemmN]")

_TILES = "images * ceilDiv(windows[1], 2) * ceilDiv(windows[2], 2)"

# With few channels, filters or tiles, the transforms take most of the time. And a small call would take thousands of
# runs to make up for compiling four shaders.
_GAINS_LITTLE = f"min(channels - 64, filters - 64, {_TILES} - 128, {_TILES} * channels * filters - 12000000) < 0"

_AS_PRODUCTS: Derive = {
    "gemmK": "channels",
    "gemmN": f"ceilDiv({_TILES}, 4) * 4",
    "filterPitch": "ceilDiv(filters, 4) * 4",
    "aAlongK": False,
    "pieceSize": 4,
    "blockM": "tunables.BLOCK_M or 64",
    "blockN": "tunables.BLOCK_N or 64",
    "blockK": "tunables.BLOCK_K or 16",
    "tileM": "tunables.TILE_M or 8",
    "tileN": "tunables.TILE_N or 4",
    "wideY": "wideY and windows[2] % 4 == 0",
    "yElement": "quad if wideY else dtypes.T",
    "aStride": 0,
}


def winograd(id: str, product: Product) -> Variant:
    """For the ports X and W."""
    transform_filters = Pass(
        name="transform_filters",
        shader="convolutions/winograd-filters.wgsl.jinja",
        bindings=[read("W", "w"), write(_FILTERS), Uniform(u32("channels", "filters", pitch="filterPitch"))],
        dispatch=threads("channels * filterPitch", 256),
    )
    transform_inputs = Pass(
        name="transform_inputs",
        shader="convolutions/winograd-inputs.wgsl.jinja",
        bindings=[read("X", "x"), write(_INPUTS), product.params],
        dispatch=threads("channels * gemmN", 256),
    )
    multiply = Pass(
        name="multiply",
        shader="convolutions/winograd-products.wgsl.jinja",
        derive={"products": 16, "batched": True},
        bindings=[
            read(_FILTERS, "a", element="vec4f"),
            read(_INPUTS, "b", element="vec4f"),
            write(_SUMS, element="vec4f"),
            Uniform([*block_fields(), *u32(aStride="filterPitch / 4", bStride="gemmN / 4")]),
        ],
        dispatch=workgroups("16 * blocks"),
    )
    transform_sums = Pass(
        name="transform_sums",
        shader="convolutions/winograd-outputs.wgsl.jinja",
        bindings=[read(_SUMS), read("X", "x"), read("W", "w"), *product.results, product.params],
        dispatch=threads("filters * images * ceilDiv(windows[1], 2) * ceilDiv(windows[2], 4)", 128),
    )
    return Variant(
        id,
        description="Many 3 x 3 windows, by Winograd's F(2x2, 3x3) in float32. Constant filters are transformed once.",
        priority=50,
        when=[
            *product.when,
            "sameShape(window, [1, 3, 3]) and axes == 2 and numel(stride) * numel(dilation) * products == 1",
            "numel(shapes.X) > 0",
            f"64 * max(max(channels, filters) * ({_TILES} + 3), channels * (filters + 3))"
            " <= min(device.limits.maxStorageBufferBindingSize, device.limits.maxBufferSize)",
        ],
        demote_when=[_GAINS_LITTLE],
        derive=merged(_AS_PRODUCTS, count_blocks(), split_k("1")),
        steps=[transform_filters, transform_inputs, multiply, transform_sums],
    )
