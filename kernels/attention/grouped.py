"""onnxruntime's GroupQueryAttention."""

from __future__ import annotations

from kernels.attention.passes import Call, Counts
from kernels.attention.problem import (
    CACHE_CHECKS,
    PAST,
    TUNABLES,
    Problem,
    Sizes,
    Strides,
    Visibility,
    head_checks,
    present,
    strides_of,
    together,
)
from kernels.compose import FLOATS, Check, Operator, Port, fault_log, flag, has_shape, integer, merged, real, write
from kernels.rotary.operators import ANGLES

_FAULTS = fault_log(
    "seqlens_k holds $value, but must be from 0 to one less than total_sequence_length, which is $limit.",
    "seqlens_k holds $value, which is the last key, but there are $limit new tokens.",
)


def _new_tokens(heads_before: str) -> Strides:
    shape = "shapes.key or shapes.query"
    start = f"0 if present.key else {heads_before} * headSize"
    return Strides(batch=f"inner({shape}, 0)", head="headSize", token=f"dim({shape}, 2)", start=start)


_PROBLEM = Problem(
    sizes=Sizes(
        batch="dim(shapes.query, 0)",
        heads="attrs.num_heads",
        key_heads="attrs.kv_num_heads",
        queries="dim(shapes.query, 1)",
        new_keys="queries",
        head_size="dim(shapes.query, 2) / (heads + (0 if present.key else 2 * keyHeads))",
        value_size="headSize",
        key_count="attrs.total_sequence_length",
    ),
    query=strides_of("query", "headSize"),
    key=_new_tokens("heads"),
    value=_new_tokens("(heads + keyHeads)"),
    output="output",
    visibility=Visibility(counted="'last key'", most_behind="attrs.local_window_size - 1", most_ahead=0),
    rotary="attrs.do_rotary == 1",
)


def _call(*, packed: bool, rotary: bool) -> Call:
    return Call(
        problem=_PROBLEM,
        suffix="_packed" * packed + "_rotary" * rotary,
        when=["not " * packed + "present.key", "rotary" if rotary else "not rotary"],
        query="query",
        key="query" if packed else "key",
        value="query" if packed else "value",
        counts=Counts(source="seqlens_k", checked_in=[write(_FAULTS, element="atomic<i32>")]),
        cached=True,
        tables=ANGLES if rotary else [],
    )


_CHECKS = [
    Check("ranks.query == 3", "`query` must be (batch, tokens, hidden)"),
    Check(
        "not present.total_sequence_length",
        "total_sequence_length decides a shape, so it must be a number or an array, not a Tensor",
    ),
    Check(
        "keyCount >= queries and keyCount <= pastCapacity + queries",
        "total_sequence_length must be from `queries` to `pastCapacity + queries`, for the new tokens and the past,"
        " but is `keyCount`",
    ),
    together("key", "value"),
    *head_checks("query", "query"),
    has_shape("key", "[batch, queries, keyHeads * headSize]", "for kv_num_heads heads like those of query"),
    has_shape("value", "shapes.key", "as key has"),
    Check("numel(shapes.seqlens_k) == batch", "`seqlens_k` must have a value for each of the `batch` batch entries"),
    Check(
        "attrs.local_window_size == -1 or attrs.local_window_size >= 1",
        "local_window_size must be positive, or -1 for no window, but is `attrs.local_window_size`",
    ),
    Check(
        "not attrs.do_rotary or (ranks.cos_cache == 2 and sameShape(shapes.sin_cache, shapes.cos_cache))",
        "do_rotary needs cos_cache and sin_cache, both of the shape (positions, pairs of channels)",
    ),
    Check(
        "not rotary or (rotaryPairs >= 1 and 2 * rotaryPairs <= headSize and dim(shapes.cos_cache, 0) >= keyCount)",
        "`cos_cache` must have at least `keyCount` rows, and 1 to `headSize // 2` columns",
    ),
    *CACHE_CHECKS,
]

GROUP_QUERY_ATTENTION = Operator(
    "com.microsoft.GroupQueryAttention",
    description="Causal attention in which groups of heads share their keys and values, with a cache and optional"
    " rotary embedding. The query may hold all three, packed. The unused places of a cache become zero, unless the"
    " past is also given as the present, to be updated in place.",
    inputs={
        "query": Port(),
        "key": Port(optional=True),
        "value": Port(optional=True),
        **PAST,
        "seqlens_k": Port("int32"),
        "total_sequence_length": Port("int32", optional=True),
        "cos_cache": Port(optional=True),
        "sin_cache": Port(optional=True),
    },
    outputs={"output": Port(shape="[batch, queries, heads * headSize]"), **present(optional=False)},
    types={"T": FLOATS},
    attributes={
        "num_heads": integer(required=True),
        "kv_num_heads": integer(required=True),
        "total_sequence_length": integer(0),
        "do_rotary": flag(),
        "rotary_interleaved": flag(),
        "local_window_size": integer(-1),
        "scale": real(),
        "softcap": real(0),
        "smooth_softmax": integer(0, values=(-1, 0)),
        "qk_output": integer(0, values=(0,)),
    },
    tunables=TUNABLES,
    derive=merged(_PROBLEM.derive(), {"interleaved": "attrs.rotary_interleaved == 1"}),
    checks=_CHECKS,
    variants=[
        variant
        for packed in (False, True)
        for rotary in (False, True)
        for variant in _call(packed=packed, rotary=rotary).variants()
    ],
)
