"""For an accuracy_level of 4, which allows A to be narrowed to 8 bits: packed dots, which do four products at once."""

from __future__ import annotations

from kernels.compose import Derive, Form, Pass, Scratch, Uniform, Variant, merged, read, threads, u32, write
from kernels.products.blocks import busy_slices, split_k
from kernels.products.costs import FEW_BITS_BY_DOTS
from kernels.products.estimates import choose_tile
from kernels.products.product import Operands, Product
from kernels.products.tiled import TILE_SIZES, Tile

_BYTES = Scratch("bytes", "uint32", "[chunks, gemmM, 8]")
_BYTE_SCALES = Scratch("byte_scales", "float32", "[chunks, gemmM]")

_NARROW = Pass(
    name="narrow_a",
    shader="products/few_bits/narrow.wgsl.jinja",
    bindings=[
        read("A", element="$quad"),
        write(_BYTES, element="vec4u"),
        write(_BYTE_SCALES),
        Uniform(u32("chunks", M="gemmM", quadsAcross="gemmK / 4")),
    ],
    dispatch=threads("chunks * gemmM", 64),
)

_TILES = {
    "small": Tile(block=(32, 32), per_thread=(2, 4), depth=128),
    "medium": Tile(block=(64, 64), per_thread=(8, 4), depth=64),
}


def by_dots(id: str, product: Product, form: Form) -> Variant:
    """A chunk is 32 values along K, which share a scale in A as they do in B."""
    operands = Operands(
        bindings=[
            read(_BYTES, element="vec4u"),
            read(_BYTE_SCALES),
            read("B", "b", element="vec4u"),
            read("scales"),
            *([read("zero_points")] if "zero_points" in form else []),
        ]
    )
    sizes: Derive = {
        "perElement": 32,
        "chunks": "ceilDiv(gemmK, 32)",
        "aStride": "chunks",
        "blockK": "tunables.BLOCK_K or tile.depth",
    }
    return Variant(
        id,
        description="A in bytes, with a scale for each 32, and packed dot products.",
        priority=50,
        when=[
            *product.when,
            "attrs.accuracy_level == 4 and hasDots",
            "bits == 4 and scaleSpan >= 32 and zeros != 'float' and wideA and gemmK > 0",
        ],
        # A small product ends before the pass that narrows A has paid for itself.
        demote_when=["not fastDots or brief or plannedM * gemmN * gemmK < 800000 * cores"],
        derive=merged(choose_tile([], _TILES, FEW_BITS_BY_DOTS), TILE_SIZES, sizes, split_k(busy_slices())),
        steps=[_NARROW, *product.steps("products/few_bits/dots.wgsl.jinja", operands)],
    )
