"""Three methods read the inputs as they are, and `on_copies` first narrows both to bytes or halves.

Where K is split, the slices add to a cleared result: integers give the same total in any order.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from kernels.compose import (
    Derive,
    Pass,
    Requires,
    Scratch,
    Step,
    Storage,
    Uniform,
    Variant,
    i32,
    merged,
    read,
    u32,
    workgroups,
    write,
)
from kernels.compose.cores import CORES_TUNABLE
from kernels.compose.matrices import MATRIX_FEATURES, matrices_work
from kernels.products.blocks import SIZE_TUNABLES, at_most, block_fields, count_blocks, split_k

TUNABLES = {**CORES_TUNABLE, **SIZE_TUNABLES, "UNROLL": 0}

_LARGE = "(min(gemmM, gemmN) > 64 and products * gemmM * gemmN > 15625 * cores)"
_WORK = "products * gemmM * gemmN * gemmK"
_RESULT: Derive = {"yElement": "'atomic<i32>' if splitK else 'vec4<i32>' if gemmN % 4 == 0 else 'i32'"}
_AS_GIVEN: Derive = {"sides": "[aSide, bSide]", "depth": "gemmK"}


@dataclass(frozen=True, kw_only=True)
class Case:
    """The calls that a variant serves."""

    when: Sequence[str]
    zero_points: str
    """The sides that have one: `a`, `b`, both or neither."""
    after: Sequence[Step] = ()

    def zero_point(self, side: str) -> list[Storage]:
        return [read(f"{side}_zero_point", element="i32")] if side in self.zero_points else []

    def steps(self, shader: str, operands: Sequence[Storage]) -> list[Step]:
        clear = Pass(
            name="clear",
            shader="products/integer/clear.wgsl.jinja",
            bindings=[write("y")],
            dispatch=workgroups("ceilDiv(numel(shapes.y), 1024) if splitK else 0"),
        )
        multiply = Pass(
            name="multiply",
            shader=shader,
            bindings=[*operands, write("y", element="$yElement"), Uniform(block_fields("depth"))],
            dispatch=workgroups("blocks * slices"),
        )
        return [clear, multiply, *self.after]

    def direct_steps(self) -> list[Step]:
        operands = [_source("a"), _source("b"), *self.zero_point("a"), *self.zero_point("b")]
        return self.steps("products/integer/direct.wgsl.jinja", operands)


def _source(side: str) -> Storage:
    return read(side, element=f"${side}Element")


def _sizes(*, tile: tuple[str, str], block: tuple[str, str], depth: str) -> Derive:
    return {
        "tileM": f"tunables.TILE_M or ({tile[0]})",
        "tileN": f"tunables.TILE_N or ({tile[1]})",
        "blockM": f"tunables.BLOCK_M or ({block[0]})",
        "blockN": f"tunables.BLOCK_N or ({block[1]})",
        "blockK": f"tunables.BLOCK_K or ({depth})",
        **count_blocks(),
    }


def _slices(*, busy_blocks: str, least_steps: str) -> str:
    """As many as make so many blocks in all, if each still has so many steps along K."""
    return at_most(f"floor(({busy_blocks}) / max(blocks, 1))", f"floor(depth / (({least_steps}) * blockK))")


def thin(id: str, case: Case) -> Variant:
    """A matrix by one column is flipped into one row by a matrix.

    Slices cost a pass and atomics, so unless K is very deep, narrow blocks fill the cores instead.
    """
    flip = {
        "flipped": "gemmN == 1",
        "sides": "[bSide, aSide] if flipped else [aSide, bSide]",
        "stretches": "[bStretch, aStretch] if flipped else [aStretch, bStretch]",
        "aStretch": "stretches[0]",
        "bStretch": "stretches[1]",
        "gemmN": "gemmM if flipped else gemmN",
        "gemmM": "1 if flipped else gemmM",
        "depth": "gemmK",
    }
    teams: Derive = {
        "pieceSize": 4,
        "columns": 4,
        "deep": "gemmK > 4096",
        "mostRows": "8 if deep or products * gemmM * gemmN >= 128 * cores else 4",
        "blockM": "tunables.BLOCK_M or min(pow2ceil(gemmM), mostRows)",
        "wide": "products * ceilDiv(gemmM, blockM) * gemmN >= 64 * cores",
        "busyLanes": "64 if flipped else 16 if deep else 32 if wide else 64",
        "lanes": "tunables.LANES or min(busyLanes, pow2ceil(gemmK / 4))",
        "blockN": "tunables.BLOCK_N or min(1024 / lanes, max(pow2ceil(gemmN), 128 / lanes, 4))",
        "oneBlockRow": "gemmM <= blockM",
        "unroll": "tunables.UNROLL or (2 if blockM <= 2 and gemmK >= 8 * lanes else 1)",
        "blockK": "4 * unroll * lanes",
    }
    slices = split_k(_slices(busy_blocks="(4 if deep or flipped else 1) * cores", least_steps="4"))
    return Variant(
        id,
        description="Few rows or one column: the time is that of reading the other operand once.",
        priority=100,
        when=[*case.when, "gemmM <= 16 or gemmN == 1"],
        derive=merged(flip, teams, count_blocks(), slices, _RESULT),
        steps=case.direct_steps(),
    )


def on_exact_matrices(id: str, case: Case) -> Variant:
    return Variant(
        id,
        description="One pass on float matrices, which are exact over 256 of K.",
        priority=60,
        requires=Requires(features=MATRIX_FEATURES),
        when=[*case.when, *matrices_work("exactMatrix")],
        # Copies pay for their passes only on a large product.
        demote_when=[f"gemmK > 256 and {_WORK} >= 2000000 * cores or gemmK > 64 and {_LARGE}"],
        derive=merged(
            _AS_GIVEN,
            {"matrix": "exactMatrix", "pieceSize": "8 if matrix.componentType == 'f16' else 4"},
            _sizes(tile=("2 * matrix.M", "2 * matrix.N"), block=("2 * tileM", "2 * tileN"), depth="2 * matrix.K"),
            split_k("tunables.SLICES or 1", longest="floor(256 / blockK) * blockK"),
            {"noDepth": "gemmK == 0"},
            _RESULT,
        )
        | {"raggedK": "gemmK % blockK != 0 or gemmK == 0"},
        steps=case.direct_steps(),
    )


def in_plain_integers(id: str, case: Case) -> Variant:
    return Variant(
        id,
        description="One pass in plain integers, which beats three on a small product.",
        priority=45,
        when=case.when,
        demote_when=[f"{_WORK} >= 800000 * max(cores, 32)"],
        derive=merged(
            _AS_GIVEN,
            {"pieceSize": 4},
            _sizes(tile=("4", "4"), block=("32", "64"), depth="16"),
            split_k(_slices(busy_blocks="2 * cores", least_steps="8")),
            _RESULT,
        ),
        steps=case.direct_steps(),
    )


def on_copies(
    id: str,
    case: Case,
    *,
    priority: int,
    matrix: str | None = None,
    dots: str | bool = False,
    demote_when: Sequence[str] = (),
) -> Variant:
    """On the configuration in the derive `matrix`; or by packed dots, where `dots` holds; or else in f32."""
    if matrix:
        storage: Derive = {
            "matrix": matrix,
            "bytes": "matrix.componentType == 'i8'",
            "pieceSize": "min(16, matrix.K) if bytes else 8 if matrix.componentType == 'f16' else 4",
        }
        tile = ("(4 if large else 2) * matrix.M", "(4 if large else 2) * matrix.N")
        sizes = _sizes(tile=tile, block=("2 * tileM", "2 * tileN"), depth="2 * matrix.K")
        slices = _slices(busy_blocks="cores", least_steps="16")
        large = f"{_LARGE} and device.limits.maxComputeWorkgroupStorageSize >= 32768"
    else:
        storage = {"bytes": "dots", "pieceSize": 4}
        tile = ("8 if large else 4", "8 if large else 4")
        sizes = _sizes(tile=tile, block=("128 if large else 64",) * 2, depth="8 if large and not dots else 16")
        slices = _slices(busy_blocks="2 * cores", least_steps="8")
        large = _LARGE
    a, b = _Copy("a", lines="gemmM"), _Copy("b", lines="gemmN")
    operands = [
        *(read(side.values, element="$packedPiece") for side in (a, b)),
        read(a.terms, element="vec2<i32>"),
        read(b.terms, element="vec4<i32>"),
    ]
    return Variant(
        id,
        description="Any shapes, from narrow copies of both operands.",
        priority=priority,
        requires=Requires(features=MATRIX_FEATURES if matrix else ()),
        when=[*case.when, *(matrices_work(matrix) if matrix else [])],
        demote_when=demote_when,
        derive=merged(
            {"dots": dots, "perValue": "4 if dots else 1", "large": large},
            storage,
            sizes,
            {
                "packedPiece": "'vec4u' if dots or pieceSize == (16 if bytes else 8) else 'vec2u'",
                "packedSquare": "'vec4u' if dots else 'u32' if bytes else 'vec2u'",
                "depth": "max(1, ceilDiv(gemmK, perValue * blockK)) * blockK",
            },
            split_k(slices, depth="depth", longest="depth if bytes else floor(1024 / blockK) * blockK"),
            {
                "lanes": "tunables.LANES or min(128, pow2ceil(sliceK * perValue / 8))",
                "packUnroll": "tunables.UNROLL or 2",
            },
            _RESULT,
        ),
        steps=[b.pack(case), a.pack(case), *case.steps("products/integer/packed.wgsl.jinja", operands)],
    )


class _Copy:
    """A side's narrowed values, and the sum and zero point of each line in each slice."""

    def __init__(self, side: str, *, lines: str) -> None:
        self._side, self._lines = side, lines
        self._quads = f"{side}Matrices * ceilDiv({lines}, 4)"
        self.values = Scratch(f"packed_{side}", "uint32", f"{self._quads} * depth * perValue * (1 if bytes else 2)")
        self.terms = Scratch(f"terms_{side}", "int32", f"[{self._quads}, slices, 8]")

    def pack(self, case: Case) -> Pass:
        side, lines = self._side, self._lines
        fields = [
            *u32(matrices=f"{side}Matrices", lines=lines, quads=f"ceilDiv({lines}, 4)", K="gemmK"),
            *u32(squares="depth * perValue / 4", slices="slices", sliceSquares="sliceK * perValue / 4"),
            *i32(shift=f"128 if tensorDtypes.{side} == 'uint8' else 0"),
        ]
        return Pass(
            name=f"pack_{side}",
            shader="products/integer/pack.wgsl.jinja",
            derive={"side": f"{side}Side"},
            bindings=[
                _source(side),
                *case.zero_point(side),
                write(self.values, "packed", element="$packedSquare"),
                write(self.terms, "terms", element="vec4<i32>"),
                Uniform(fields),
            ],
            dispatch=workgroups(f"ceilDiv({self._quads} * slices * lanes, 256)"),
        )
