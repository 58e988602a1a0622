"""onnxruntime's EmbedLayerNormalization, with which BERT starts."""

from __future__ import annotations

from dataclasses import replace

from kernels.compose import (
    Check,
    Pass,
    Port,
    Scratch,
    Uniform,
    fault_log,
    has_shape,
    integer,
    only_if,
    read,
    real,
    threads,
    u32,
    workgroups,
    write,
)
from kernels.compose.optional import branches
from kernels.lines.folds import MOMENTS
from kernels.lines.geometry import rows
from kernels.lines.normalizations import STANDARDIZED
from kernels.lines.normalize import Normalization, Residual, by_column

_TABLES = {"word": "input_ids", "position": "position_ids", "segment": "segment_ids"}
_FAULTS = fault_log(*(f"{ids} holds $value, but {name}_embedding has $limit rows." for name, ids in _TABLES.items()))
_SUMS = Scratch("sums", "uint32", "ceilDiv(lineCount * lineLength * dtypeBytes(dtypes.T), 4)")


def _add_embeddings(positioned: bool, segmented: bool) -> Pass:
    tables = [name for name in _TABLES if segmented or name != "segment"]
    return Pass(
        name="add_embeddings",
        shader="lines/add-embeddings.wgsl.jinja",
        derive={"unitSize": "4 if lineLength % 4 == 0 else 1", "unit": "'vec4<' ~ T ~ '>' if unitSize == 4 else T"},
        bindings=[
            *(read(_TABLES[name], f"{name}_ids") for name in tables if positioned or name != "position"),
            *(read(f"{name}_embedding", element="$unit") for name in tables),
            write(_SUMS, element="$unit"),
            write(_FAULTS, element="atomic<i32>"),
            Uniform(
                [
                    *u32(lines="lineCount", units="lineLength // unitSize"),
                    *u32(positions="numel(shapes.position_ids)" if positioned else "tokens"),
                    *u32(**{f"{name}Rows": f"dim(shapes.{name}_embedding, 0)" for name in tables}),
                ]
            ),
        ],
        dispatch=threads("lineCount * (lineLength // unitSize)", 256),
    )


_COUNT_MASK = Pass(
    name="count_mask",
    shader="lines/count-mask.wgsl.jinja",
    bindings=[read("mask"), write("mask_index"), Uniform(u32("batch", "tokens"))],
    dispatch=workgroups("batch"),
)

_CHECKS = [
    Check("ranks.input_ids == 2", "`input_ids` must be (batch, tokens)"),
    Check("ranks.word_embedding == 2", "`word_embedding` must be (words, hidden)"),
    Check("present.segment_ids == present.segment_embedding", "segment_ids and segment_embedding must come together"),
    *(
        Check(
            f"not present.{port} or sameShape(shapes.{port}[1:], [lineLength])",
            f"`{port}` must have rows of `lineLength` values, as word_embedding has",
        )
        for port in ("position_embedding", "segment_embedding")
    ),
    *(has_shape(port, "shapes.input_ids", "as input_ids has") for port in ("segment_ids", "mask")),
    Check(
        "not present.position_ids or sameShape(shapes.position_ids, shapes.input_ids)"
        " or sameShape(shapes.position_ids, [1, tokens])",
        "`position_ids` must have a position for each token: `[batch, tokens]`, or one row for the whole batch",
    ),
    Check(
        "present.position_ids or tokens <= dim(shapes.position_embedding, 0)",
        "`input_ids` has `tokens` tokens, which is more than `position_embedding` has rows",
    ),
]

_OPERATOR = Normalization(
    lines=rows("input_ids", count="batch * tokens", length="dim(shapes.word_embedding, -1)", checks=_CHECKS),
    fold=MOMENTS,
    result=STANDARDIZED,
    output="output",
    affine=by_column("gamma", "beta"),
    residual=Residual(sum="embedding_sum"),
    first=[
        *branches(["present.position_ids", "present.segment_ids"], _add_embeddings),
        only_if("present.mask and present.mask_index", _COUNT_MASK),
    ],
    source=_SUMS,
    suffixes={"embedding_sum": "sum"},
).operator(
    "com.microsoft.EmbedLayerNormalization",
    1,
    "Adds the embeddings of each token's word, position and segment, standardizes the sum, multiplies by gamma and adds"
    " beta. mask_index counts the ones in each row of the mask, and is zero without one.",
    attributes={"epsilon": real(1e-12), "mask_index_type": integer()},
    derive={"batch": "dim(shapes.input_ids, 0)", "tokens": "dim(shapes.input_ids, -1)"},
)

_IDS = Port("int32", optional=True)
_SHAPE = "[batch, tokens, lineLength]"

EMBED_LAYER_NORMALIZATION = replace(
    _OPERATOR,
    inputs={
        "input_ids": Port("int32"),
        "segment_ids": _IDS,
        "word_embedding": Port(),
        "position_embedding": Port(),
        "segment_embedding": Port(optional=True),
        "gamma": Port(),
        "beta": Port(),
        "mask": _IDS,
        "position_ids": _IDS,
    },
    outputs={
        "output": Port(shape=_SHAPE),
        "mask_index": Port("int32", optional=True, shape="[batch]"),
        "embedding_sum": Port(optional=True, shape=_SHAPE),
    },
)
