"""What an operator tells the methods in tiled.py, thin.py and on_matrices.py.

Their templates leave three parts to the operator, which `product_parts` names. Beside `products` and the three sizes,
they need the derives of `product_basics`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from kernels.compose import (
    Derive,
    Field,
    Pass,
    Scratch,
    Step,
    Storage,
    Uniform,
    only_if,
    read,
    threads,
    workgroups,
    write,
)
from kernels.compose.cores import CORES, CORES_TUNABLE
from kernels.products.blocks import SIZE_TUNABLES, block_fields

Sums = Literal["f32", "i32"]

TUNABLES = {**CORES_TUNABLE, **SIZE_TUNABLES, "K_TEAMS": 0, "FEW_SHADERS": 1}
"""With a FEW_SHADERS of 0, a call gets the blocks that suit its own sizes best, even if they need their own shader."""

WHOLE_PIECE = "'vec' ~ (pieceSize * dtypeBytes(dtypes.T) / 4) ~ 'u'"
"""The WGSL type in which `pieceSize` neighbouring values are loaded at once."""

_PARTIALS = Scratch("partials", "float32", "[slices, products * gemmM, ceilDiv(gemmN, 4), 4]")

ROWS_VARY: Derive = {
    "smallB": "tunables.FEW_SHADERS != 0 and gemmN * gemmK < 1000000 and gemmK < 2048",
    "brief": "smallB and products == 1 and gemmM <= 96",
    "thinRows": "4 if smallB and products == 1 else 16",
    "plannedM": "64 if brief else gemmM if tunables.FEW_SHADERS == 0 or gemmM > 128 else max(pow2ceil(gemmM), 16)",
    "plannedN": "gemmN",
    "maySplit": "not brief and not (smallB and gemmN >= 256)",
    "idleLoad": 0.5,
}
"""For a product whose rows are a batch or a text, so that a model meets many counts of them.

Each new choice of blocks is a shader to compile, which takes as long as thousands of small products. So the rules see
the planned sizes, which stand for many. A `brief` product takes little longer than any dispatch, so one shader serves
all that have more than `thinRows`, and the passes that split K are kept for where they gain most. The smallest blocks
are used only where the next size would give a core at most `idleLoad` of one.
"""


def product_basics(sums: Sums = "f32", *, planning: Derive = ROWS_VARY) -> Derive:
    """`mostSlices` bounds the split of K, past which adding up the slices costs more than idle cores do."""
    return {
        "batched": "products > 1",
        "sumType": f"'{sums}'",
        "fourSums": f"'vec4<{sums}>'",
        "quad": "'vec4<' ~ dtypes.T ~ '>'",
        "cores": CORES,
        "sharedBytes": "device.limits.maxComputeWorkgroupStorageSize",
        **planning,
        "mostSlices": "floor(min(gemmK / 256, pow(gemmK, 0.5) / 4)) if gemmK >= 1280 and maySplit else 1",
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
    after_slices: Derive = field(default_factory=dict)
    """What `finish` sees differently in the pass that adds up slices."""
    before: Sequence[Step] = ()
    after: Sequence[Step] = ()

    @property
    def params(self) -> Uniform:
        return Uniform([*block_fields(), *self.fields])

    def followed_by(self, steps: Sequence[Step]) -> Product:
        return replace(self, after=[*self.after, *steps])

    def multiply(self, shader: str, operands: Operands) -> Pass:
        """Over the whole of K."""
        return Pass(
            name="multiply",
            shader=shader,
            bindings=[*operands.bindings, *self.results, self.params],
            dispatch=workgroups("blocks"),
        )

    def steps(self, shader: str, operands: Operands, *edge: Step) -> list[Step]:
        """Where K is split, the first pass knows nothing of the epilogue, so many operators share its shader."""
        multiply_slices = Pass(
            name="multiply",
            shader=shader,
            bindings=[*operands.bindings, write(_PARTIALS, element="$fourSums"), self.params],
            dispatch=workgroups("blocks * slices"),
        )
        add_slices = Pass(
            name="add_slices",
            shader="products/add-slices.wgsl.jinja",
            derive=self.after_slices,
            bindings=[read(_PARTIALS, element="$fourSums"), *self.results, self.params],
            dispatch=threads("products * gemmM * ceilDiv(gemmN, 4)", 64),
        )
        return [
            *self.before,
            *operands.copies,
            only_if("not splitK", self.multiply(shader, operands), *edge),
            only_if("splitK", multiply_slices, add_slices),
            *self.after,
        ]
