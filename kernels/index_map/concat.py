"""Concat, of as many inputs as one pass can bind on any device."""

from __future__ import annotations

from kernels.compose import ANYTHING, Check, Operator, Port, Variant, integer, read, u32
from kernels.compose.axes import counted_from_start, has_axis, unrolled, unrolled_fields
from kernels.compose.units import IS_LARGE
from kernels.index_map.mapping import index_map

_MOST_PARTS = 4

# Along the last axis this changes whenever a part grows by one, so there it is asked only of large results.
_WHOLE_RUNS = " + ".join(unrolled("runs[{k}] % perVector", _MOST_PARTS)) + " == 0"


def _join(variant_id: str, parts: int) -> Variant:
    return index_map(
        variant_id,
        when=[f"parts == {parts}"],
        shader="concat",
        source="input0",
        sink="concat_result",
        operands=[read(f"input{k}", f"source{k}", element="$unit") for k in range(1, parts)],
        in_vectors=f"(axis < rank - 1 or {IS_LARGE}) and {_WHOLE_RUNS}",
        fields=unrolled_fields(_MOST_PARTS, u32(run="runs[{k}] // lanes")),
    )


CONCAT = Operator(
    "ai.onnx.Concat",
    since_version=13,
    description="Joins two to four tensors along an axis.",
    inputs={f"input{k}": Port(optional=k >= 2) for k in range(_MOST_PARTS)},
    outputs={"concat_result": Port(shape="outputShape")},
    types={"T": ANYTHING},
    attributes={"axis": integer(required=True)},
    derive={
        "rank": "ranks.input0",
        "axis": counted_from_start(),
        "before": "prefix(shapes.input0, axis)",
        "after": "suffix(shapes.input0, axis + 1)",
        "lengths": unrolled("shapes.input{k}[axis] if present.input{k} else 0", _MOST_PARTS),
        "runs": unrolled("lengths[{k}] * numel(after)", _MOST_PARTS),
        "parts": "pick([[present.input3, 4], [present.input2, 3]], 2)",
        "outputShape": f"before + [{' + '.join(unrolled('lengths[{k}]', _MOST_PARTS))}] + after",
    },
    checks=[
        has_axis("input0"),
        Check("present.input2 or not present.input3", "input3 is given, so input2 must be too"),
        *(
            Check(
                f"not present.input{k} or ranks.input{k} == rank "
                f"and sameShape(shapes.input{k}, before + [lengths[{k}]] + after)",
                f"`input{k}` may differ from `input0` only along axis `axis`",
            )
            for k in range(1, _MOST_PARTS)
        ),
    ],
    variants=[_join("two", 2), _join("three", 3), _join("four", 4)],
)
