"""Operators that treat each sequence of a batch according to a number of its own."""

from __future__ import annotations

from kernels.compose import ANYTHING, Binding, Check, Operator, Port, Variant, integer, read, text, u32
from kernels.compose.axes import counted_from_start, has_axis
from kernels.index_map.mapping import WHOLE_RUNS, faults, index_map

REVERSE_SEQUENCE = Operator(
    "ai.onnx.ReverseSequence",
    since_version=10,
    description="Reverses the start of each sequence.",
    inputs={"input": Port(), "sequence_lens": Port("int64", storage="int32", narrowing="saturating")},
    outputs={"Y": Port(shape="outputShape")},
    types={"T": ANYTHING},
    attributes={"batch_axis": integer(1, values=[0, 1]), "time_axis": integer(0, values=[0, 1])},
    derive={
        "outputShape": "shapes.input",
        "batches": "shapes.input[attrs.batch_axis]",
        "run": "inner(shapes.input, 1)",
    },
    checks=[
        Check("ranks.input >= 2", "`input` must have at least two axes, for batch and time"),
        Check("attrs.batch_axis != attrs.time_axis", "batch_axis and time_axis must differ, but are `attrs.time_axis`"),
        Check(
            "sameShape(shapes.sequence_lens, [batches])",
            "`sequence_lens` must hold one length for each of the `batches` sequences of `input`",
        ),
    ],
    variants=[
        index_map(
            "indexed",
            shader="reverse-sequence",
            source="input",
            sink="Y",
            operands=[
                read("sequence_lens"),
                faults("sequence_lens holds $value, but a length must be from 0 to $limit."),
            ],
            in_vectors=WHOLE_RUNS,
            fields=u32(
                "batches",
                batchStep="inner(outputShape, attrs.batch_axis) // lanes",
                times="outputShape[attrs.time_axis]",
                timeStep="inner(outputShape, attrs.time_axis) // lanes",
            ),
        )
    ],
)


def _write_update(variant_id: str, when: str, *operands: Binding) -> Variant:
    return index_map(
        variant_id,
        when=[when],
        shader="tensor-scatter",
        source="past_cache",
        sink="present_cache",
        operands=[read("update", element="$unit"), *operands],
        in_vectors=WHOLE_RUNS,
        fields=[
            *u32(run="run // lanes", perBatch="inner(outputShape, 0) // lanes"),
            *u32("cacheLength", "updateLength"),
        ],
    )


TENSOR_SCATTER = Operator(
    "ai.onnx.TensorScatter",
    since_version=24,
    description="Copies a cache with an update written into each batch.",
    inputs={
        "past_cache": Port(),
        "update": Port(),
        "write_indices": Port("int64", storage="int32", narrowing="checked", optional=True),
    },
    outputs={"present_cache": Port(shape="outputShape")},
    types={"T": ANYTHING},
    attributes={"axis": integer(-2), "mode": text("linear", values=["linear", "circular"])},
    derive={
        "outputShape": "shapes.past_cache",
        "rank": "ranks.past_cache",
        "axis": counted_from_start(),
        "circular": "attrs.mode == 'circular'",
        "cacheLength": "outputShape[axis]",
        "updateLength": "shapes.update[axis]",
        "run": "inner(outputShape, axis)",
    },
    checks=[
        has_axis("past_cache"),
        Check("axis != 0", "axis must not be the first of `past_cache`, which is the batch"),
        Check(
            "sameShape(shapes.update, prefix(outputShape, axis) + [updateLength] + suffix(outputShape, axis + 1))",
            "`update` may differ from `past_cache` only along axis `axis`",
        ),
        Check("updateLength <= cacheLength", "`update` must not be longer than `past_cache` along axis `axis`"),
        Check(
            "not present.write_indices or sameShape(shapes.write_indices, [outputShape[0]])",
            "`write_indices` must hold one index for each batch of `past_cache`",
        ),
    ],
    variants=[
        _write_update("from_start", "not present.write_indices"),
        _write_update(
            "indexed",
            "present.write_indices",
            read("write_indices"),
            faults("write_indices holds $value, but the update fits in the cache only from 0 to $limit."),
        ),
    ],
)
