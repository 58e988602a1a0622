"""Scales each row of A and column of B, splits the values in two, and lays the three products end to end along K."""

from __future__ import annotations

from kernels.compose import Pass, Scratch, Uniform, Variant, merged, quoted, read, threads, u32, workgroups, write
from kernels.compose.matrices import MATRIX_SUPPORT, best_matrix
from kernels.products.costs import DENSE_ON_MATRICES
from kernels.products.fused import MatrixMethod
from kernels.products.on_matrices import matrix_blocks, matrix_tile, matrix_variant
from kernels.products.product import Product


class _Side:
    """A or B, with the largest exponent of each of its rows or columns, and its three parts."""

    def __init__(self, name: str, extent: str) -> None:
        self.name, self.extent = name, extent
        self.exponents = Scratch(f"exponents_{name}", "uint32", f"ceilDiv({extent}, 8) * 8", zeroed=True)
        self.stride = f"(gemmK / 8 if {name}AlongK else ceilDiv({extent}, 8))"
        lines = f"({extent} if {name}AlongK else gemmK)"
        self.parts = Scratch(f"padded_{name}", "uint32", f"[{lines}, {self.stride}, 4]")
        self._quads_in_part = f"{lines} * {self.stride} * 2 / 3"
        self._derive = {"side": quoted(name), "alongK": f"{name}AlongK"}
        self._source = read(name.upper(), "source")
        self._params = Uniform([*u32(outer=extent), *u32("depth", "partDepth", "lanes")])

    def measure(self) -> Pass:
        return Pass(
            name=f"measure_{self.name}",
            shader="products/split/measure.wgsl.jinja",
            derive=self._derive,
            bindings=[self._source, write(self.exponents, "exponents", element="atomic<u32>"), self._params],
            dispatch=threads(f"{self.extent} * lanes", 256),
        )

    def split(self) -> Pass:
        return Pass(
            name=f"split_{self.name}",
            shader="products/split/split.wgsl.jinja",
            derive=self._derive,
            bindings=[
                self._source,
                read(self.exponents, "exponents"),
                write(self.parts, "parts", element="vec4<f16>"),
                self._params,
            ],
            dispatch=threads(self._quads_in_part, 256),
        )


def _variant(id: str, product: Product) -> Variant:
    a, b = _Side("a", "gemmM"), _Side("b", "gemmN")
    multiply = Pass(
        name="multiply",
        shader="products/split/multiply.wgsl.jinja",
        bindings=[
            read(a.parts, element="vec4u"),
            read(b.parts, element="vec4u"),
            read(a.exponents),
            read(b.exponents, element="vec4u"),
            *product.results,
            product.params,
        ],
        dispatch=workgroups("blocks"),
    )
    three_parts_deep = {
        "wholePiece": "'vec4u'",
        "depth": "gemmK",
        "lanes": "ceilDiv(depth, 32)",
        "partDepth": "ceilDiv(depth, 8) * 8",
        "gemmK": "3 * partDepth",
        "aStride": a.stride,
        "bStride": b.stride,
    }
    return matrix_variant(
        id,
        description="Three products on float16 matrices, of the high and low halves of the scaled operands.",
        when=product.when,
        demote_when="min(gemmM, gemmN) < 1024 or gemmK < 512",
        derive=merged(three_parts_deep, matrix_blocks(matrix_tile(DENSE_ON_MATRICES, most_slices=1), splits_k=False)),
        steps=[a.measure(), b.measure(), a.split(), b.split(), multiply],
    )


SPLIT_HALVES = MatrixMethod(
    derive=merged(MATRIX_SUPPORT, {"matrix": f"({best_matrix(('f16', 'f32'))}) if f16Ok('f16') else none"}),
    variant=_variant,
    serves_few_rows="false",
)
