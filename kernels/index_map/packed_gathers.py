"""Gathers from a table of bytes, which takes only its own size on the GPU."""

from __future__ import annotations

from kernels.compose import FLOATS, Check, Operator, Port, Storage, Variant, integer, merged, read, u32
from kernels.compose.axes import counted_from_start, has_axis
from kernels.index_map.locating import INDEX_FAULTS, INDEX_TYPES, RUN_FIELDS, runs
from kernels.index_map.mapping import WHOLE_RUNS, index_map

_TABLE = {"data": Port("uint8", layout="packed"), "indices": Port("Tind")}
_OPERANDS = [read("data", element="u32"), read("indices"), INDEX_FAULTS]
_OUTPUTS = {"output": Port(shape="outputShape")}
_COUNTS_IN_32_BITS = Check(f"numel(dataShape) < {2**32}", "`data` must hold fewer than 2^32 values")

GATHER_BYTES = Operator(
    "wgkernels.GatherBytes",
    description="Gather from a uint8 table that is held at a byte a value, where Gather would take four.",
    inputs=_TABLE,
    outputs=_OUTPUTS,
    types={"T": ["uint8"], "Tind": INDEX_TYPES},
    attributes={"axis": integer(0)},
    derive=runs(),
    checks=[has_axis("data"), _COUNTS_IN_32_BITS],
    variants=[
        index_map(
            "indexed", shader="gather-bytes", source=None, operands=_OPERANDS, in_vectors=WHOLE_RUNS, fields=RUN_FIELDS
        )
    ],
)


def _dequantizing(variant_id: str, when: str, *zero_points: Storage) -> Variant:
    blocking = u32("blocks", blockSize="attrs.block_size", lineLength="dataShape[blockAxis]")
    return index_map(
        variant_id,
        when=[when],
        shader="gather-blocks",
        source=None,
        operands=[*_OPERANDS, read("scales"), *zero_points],
        fields=[*RUN_FIELDS, *blocking, *u32(lineStep="inner(dataShape, blockAxis)")],
    )


def _with_blocks(count: str) -> str:
    return f"prefix(dataShape, blockAxis) + [{count}] + suffix(dataShape, blockAxis + 1)"


GATHER_BLOCK_QUANTIZED = Operator(
    "com.microsoft.GatherBlockQuantized",
    since_version=1,
    description="Gather, then (value - zero point) scale, with one of each for a block along quantize_axis. "
    "Values of 2 or 4 bits share bytes along the last axis, lowest bits first, and so do their zero points. "
    "By default a zero point is the middle of the range.",
    inputs={**_TABLE, "scales": Port(), "zero_points": Port("uint8", layout="packed", optional=True)},
    outputs=_OUTPUTS,
    types={"T": FLOATS, "Tind": INDEX_TYPES},
    attributes={
        "bits": integer(4, values=[2, 4, 8]),
        "block_size": integer(128),
        "gather_axis": integer(0),
        "quantize_axis": integer(1),
    },
    derive=merged(
        {"bits": "attrs.bits", "perByte": "8 // bits"},
        runs(shape="prefix(shapes.data, rank - 1) + [shapes.data[-1] * perByte]", axis="attrs.gather_axis"),
        {
            "blockAxis": counted_from_start("attrs.quantize_axis"),
            "blocks": "ceilDiv(dataShape[blockAxis], attrs.block_size)",
            "scalesShape": _with_blocks("blocks"),
            "zeroPointsShape": _with_blocks("ceilDiv(blocks, perByte)"),
        },
    ),
    checks=[
        *(
            Check(f"attrs.{name} >= -rank and attrs.{name} < rank", f"{name} is `attrs.{name}`, which `data` lacks")
            for name in ("gather_axis", "quantize_axis")
        ),
        Check(
            "attrs.block_size >= 16 and attrs.block_size == pow2ceil(attrs.block_size)",
            "block_size must be a power of two from 16 on, but is `attrs.block_size`",
        ),
        Check(
            "bits == 8 or blockAxis == rank - 1",
            "with `bits` bits, quantize_axis must be the last axis of `data`, but is `attrs.quantize_axis`",
        ),
        _COUNTS_IN_32_BITS,
        Check(
            "sameShape(shapes.scales, scalesShape)",
            "`scales` must have the shape `scalesShape`: one for each `attrs.block_size` values of `data`",
        ),
        Check(
            "not present.zero_points or sameShape(shapes.zero_points, zeroPointsShape)",
            "`zero_points` must have the shape `zeroPointsShape`: `bits` bits for each of `scales`",
        ),
    ],
    variants=[
        _dequantizing("symmetric", "not present.zero_points"),
        _dequantizing("zero_points", "present.zero_points", read("zero_points", element="u32")),
    ],
)
