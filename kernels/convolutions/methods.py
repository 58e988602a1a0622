"""The direct method, and the operands with which a convolution runs as a product."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kernels.compose import (
    Derive,
    Field,
    Form,
    Pass,
    Scratch,
    Step,
    Uniform,
    Variant,
    merged,
    read,
    threads,
    u32,
    write,
)
from kernels.products.blocks import WHOLE_K, count_blocks
from kernels.products.dense import Side, pieces_of
from kernels.products.product import WHOLE_PIECE, Operands, Product, Sums


@dataclass(frozen=True, kw_only=True)
class Sources:
    """Where the image and the filters come from."""

    image: str = "X"
    filters: str | Scratch = "W"
    before: Sequence[Step] = ()
    """The passes that make the filters."""
    sums: Sums = "f32"
    further: Mapping[str, str | None] = field(default_factory=dict)
    """Other ports that the template reads, with their WGSL types."""
    is_regular: bool = True
    """The windows lie on a grid, so that every method can read them."""
    template: str = "convolutions/operands.wgsl.jinja"
    derive: Derive = field(default_factory=dict)
    fields: Sequence[Field] = ()


_REGISTER_TILE: Derive = {
    "unrolled": [1, "window[1] if window[1] * window[2] <= 49 else 1", "window[2] if window[2] <= 32 else 1"],
    "blockM": "tunables.BLOCK_M or min(gemmM, 4)",
    "blockN": 4,
    "busyRows": "products * gemmN * ceilDiv(gemmM, blockM) / (2048 * cores)",
    "tileRows": "max(1, min(4 // blockM, windows[1], floor(busyRows), 2 if numel(unrolled) > 9 else 4))",
    "pieceSize": "4 if steadyLength and imageSize[2] % 4 == 0 and unrolled[2] == window[2] and stride[2] <= 4 else 1",
    "lead": "ceilDiv(pad[2], 4) * 4 - pad[2] if pieceSize == 4 else 0",
    "aStride": "ceilDiv(gemmK, pieceSize)",
    "aElement": "'u32' if packedWeights else dtypes.T",
    "bElement": "quad if pieceSize == 4 else dtypes.T",
    "wideY": "wideY and windows[2] % 4 == 0",
    "yElement": "quad if wideY else dtypes.T",
    "tiles": "windows[0] * ceilDiv(windows[1], tileRows) * ceilDiv(windows[2], 4)",
}


def direct(id: str, product: Product, operands: Operands) -> Variant:
    """It binds the operands of `in_place`, as other types."""
    convolve = Pass(
        name="convolve",
        shader="convolutions/direct.wgsl.jinja",
        bindings=[*operands.bindings, *product.results, product.params],
        dispatch=threads("images * products * blocksM * tiles", 128),
    )
    return Variant(
        id,
        description="Few filters in a group, as in a depthwise convolution: a thread sums a small tile in registers.",
        priority=200,
        when=[*product.when, "gemmM <= 8"],
        demote_when=["gemmK >= 1024 and products * gemmN < 256 * cores"],
        derive=merged(_REGISTER_TILE, count_blocks(), WHOLE_K),
        steps=[*product.before, convolve, *product.after],
    )


def in_place(sources: Sources, form: Form) -> Operands:
    """The windows are gathered from the image as it lies."""
    return Operands(
        bindings=[
            read(sources.filters, "a", element="$aElement"),
            read(sources.image, "b", element="$bElement"),
            *(read(port, element=element) for port, element in sources.further.items() if port not in form.absent),
        ],
        derive={
            "wideA": "gemmK % 4 == 0",
            "wideB": sources.is_regular and "sumType == 'f32' and pointwise and steadyLength and outputs % 4 == 0",
            "wholePiece": WHOLE_PIECE,
            "aElement": "'u32' if packedWeights else wholePiece if wideA else dtypes.T",
            "bElement": "wholePiece if wideB else dtypes.T",
            "aStride": "ceilDiv(gemmK, pieceSize)",
        },
    )


def interleaved(sources: Sources) -> Operands:
    """Whole pieces, from copies in which a piece is several channels at one place, unless the window is one point."""
    a = _interleave("a", sources.filters, stacks="products * gemmM", plane="taps")
    b = _interleave("b", sources.image, stacks="products * images", plane="numel(imageSize)")
    return Operands(
        bindings=[*a.bindings, *b.bindings],
        derive={
            "wholePiece": WHOLE_PIECE,
            "padA": "taps > 1 or channels % pieceSize != 0",
            "padB": "not (pointwise and steadyLength and outputs % pieceSize == 0)",
            "bAlongK": "padB",
            "gemmK": "ceilDiv(channels, pieceSize) * pieceSize * taps if padB else channels",
            "aStride": "ceilDiv(gemmK, pieceSize)",
        },
        copies=[*a.copies, *b.copies],
    )


def _interleave(side: Side, source: str | Scratch, *, stacks: str, plane: str) -> Operands:
    """The source is so many stacks, each of a plane for each of a group's channels."""
    pieces = f"({stacks} * ceilDiv(channels, pieceSize) * {plane} if pad{side.upper()} else 0)"
    copy = Scratch(f"padded_{side}", "uint32", f"{pieces} * pieceSize / 4 * dtypeBytes(dtypes.T)")
    interleave = Pass(
        name=f"pad_{side}",
        shader="convolutions/interleave.wgsl.jinja",
        bindings=[
            read(source, "source", element="$T"),
            write(copy, "padded", element="$wholePiece"),
            Uniform(u32(pieces=pieces, channels="channels", plane=plane)),
        ],
        dispatch=threads(pieces, 256),
    )
    return Operands(bindings=pieces_of(source, side, copy), copies=[interleave])
