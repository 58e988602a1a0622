"""What an operator tells the methods in tiled.py, thin.py and on_matrices.py.

Their templates leave three parts to the operator, which `product_parts` names. Beside `products` and the three sizes,
they need the derives of `product_basics`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from kernels.compose import Derive, Field, Pass, Scratch, Step, Storage, Uniform, threads, workgroups, write
from kernels.products.blocks import SIZE_TUNABLES, block_fields

Sums = Literal["f32", "i32"]

TUNABLES = {"CORES": 128, **SIZE_TUNABLES, "K_TEAMS": 0}
"""CORES is how many workgroups keep the GPU busy, which WebGPU does not say."""

WHOLE_PIECE = "'vec' ~ (pieceSize * dtypeBytes(dtypes.T) / 4) ~ 'u'"
"""The WGSL type in which `pieceSize` neighbouring values are loaded at once."""

_PARTIALS = write(
    Scratch("partials", "float32", "[slices, products * gemmM, ceilDiv(gemmN, 4), 4] if splitK else 0"),
    element="$fourSums",
)


def product_basics(sums: Sums = "f32") -> Derive:
    """`mostSlices` bounds the split of K, past which adding up the slices costs more than idle cores do."""
    return {
        "batched": "products > 1",
        "sumType": f"'{sums}'",
        "fourSums": f"'vec4<{sums}>'",
        "quad": "'vec4<' ~ dtypes.T ~ '>'",
        "cores": "tunables.CORES",
        "sharedBytes": "device.limits.maxComputeWorkgroupStorageSize",
        "mostSlices": "floor(min(gemmK / 256, pow(gemmK, 0.5) / 4)) if gemmK >= 1280 else 1",
    }


def product_parts(*, operands: str, finish: str, sums: Sums = "f32") -> dict[str, str]:
    """The paths of the templates that fetch A and B, and that define `finish`. See product.wgsl.jinja."""
    return {
        "operands.wgsl.jinja": operands,
        "finish.wgsl.jinja": finish,
        "arithmetic.wgsl.jinja": f"products/{'float' if sums == 'f32' else 'integer'}-arithmetic.wgsl.jinja",
    }


@dataclass(frozen=True, kw_only=True)
class Operands:
    """How one method gets at A and B."""

    bindings: Sequence[Storage]
    derive: Derive = field(default_factory=dict)
    """It sees the method's `pieceSize`, and comes before the choice of blocks."""
    copies: Sequence[Step] = ()
    """The passes that lay A and B out for the method."""


@dataclass(frozen=True, kw_only=True)
class Product:
    """One form of a call, whatever the method."""

    when: Sequence[str]
    results: Sequence[Storage]
    """What `finish` binds: any further inputs, and the output."""
    fields: Sequence[Field]
    """What the operator's own templates read from `params`."""
    before: Sequence[Step] = ()
    after: Sequence[Step] = ()

    @property
    def params(self) -> Uniform:
        return Uniform([*block_fields(), *self.fields])

    def followed_by(self, steps: Sequence[Step]) -> Product:
        return replace(self, after=[*self.after, *steps])

    def multiply(self, shader: str, operands: Operands) -> Pass:
        """Finishes its sums, or where K is split leaves them to `add_slices`."""
        return Pass(
            name="multiply",
            shader=shader,
            bindings=[*operands.bindings, *self.results, _PARTIALS, self.params],
            dispatch=workgroups("blocks * slices"),
        )

    def steps(self, operands: Operands, *multiplications: Pass) -> list[Step]:
        add_slices = Pass(
            name="add_slices",
            shader="products/add-slices.wgsl.jinja",
            bindings=[_PARTIALS, *self.results, self.params],
            dispatch=threads("products * gemmM * ceilDiv(gemmN, 4) if splitK else 0", 64),
        )
        return [*self.before, *operands.copies, *multiplications, add_slices, *self.after]
