"""What onnxruntime's GroupQueryAttention takes and gives."""

from __future__ import annotations

from kernels.attention.grouped_passes import decoding_variants, general_variants
from kernels.attention.problem import (
    TUNABLES,
    Problem,
    Sizes,
    Strides,
    Visibility,
    head_checks,
    mask_check,
    strides_of,
    together,
)
from kernels.compose import (
    FLOATS,
    Check,
    Derive,
    Operator,
    Port,
    f32,
    flag,
    has_shape,
    integer,
    merged,
    real,
    text,
    u32,
)
from kernels.compose.axes import on_host
from kernels.rotary.operators import position_ids

_NO_LIMIT = 2**31 - 1

_MODES: Derive = {
    "evicts": "attrs.sliding_window_cache == 1",
    "quantized": "attrs.k_quant_type != 'NONE'",
    "valuesPerElement": "2 if quantized and attrs.kv_cache_bit_width == 4 else 1",
    "normed": "present.q_norm_weight",
    "hasSinks": "present.head_sink or attrs.smooth_softmax == 1",
    "interleaved": "attrs.rotary_interleaved == 1",
    "hidesAsZero": True,
    "mostPositions": f"dim(shapes.cos_cache, 0) if attrs.do_rotary and not present.position_ids else {_NO_LIMIT}",
    "totalKeys": "attrs.total_sequence_length"
    f" or min(mostPositions, {_NO_LIMIT} if evicts else dim(shapes.past_key or [0], 2))",
}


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
        new_keys="dim(shapes.key or shapes.query, 1)",
        head_size="dim(shapes.query, 2) / (heads + (0 if present.key else 2 * keyHeads))",
        value_size="headSize",
        key_count="min(totalKeys, pastCapacity + newKeys) if evicts else totalKeys",
    ),
    query=strides_of("query", "headSize"),
    key=_new_tokens("heads"),
    value=_new_tokens("(heads + keyHeads)"),
    output="output",
    visibility=Visibility(
        mask="attention_bias", most_behind="attrs.local_window_size - 1", most_ahead="attrs.causal - 1"
    ),
    rotary="attrs.do_rotary == 1",
    score_step="attrs.qk_output + 1",
    fields=[
        *u32(positions="dim(shapes.cos_cache, 0) if rotary else 0"),
        *f32(**{f"{name}Epsilon": f"attrs.{name}_norm_epsilon or attrs.qk_norm_epsilon" for name in "qk"}),
    ],
)


def _cache_shape(capacity: str) -> str:
    return f"[batch, keyHeads, {capacity}, headSize / valuesPerElement]"


_SHAPE_CHECKS = [
    Check("ranks.query == 3", "`query` must be (batch, tokens, hidden)"),
    Check(
        "not attrs.do_rotary or (ranks.cos_cache == 2 and sameShape(shapes.sin_cache, shapes.cos_cache))",
        "do_rotary needs cos_cache and sin_cache, both of the shape (positions, pairs of channels)",
    ),
    together("key", "value"),
    *head_checks("`query`", "`query`"),
    has_shape("key", "[batch, newKeys, keyHeads * headSize]", "for kv_num_heads heads like those of query"),
    Check("newKeys == queries or newKeys == 0", "`key` must have as many tokens as `query`, or none"),
    has_shape("value", "shapes.key", "as key has"),
    together("past_key", "past_value"),
    *(
        has_shape(port, _cache_shape("pastCapacity"), "which is (batch, heads, tokens, channels)")
        for port in ("past_key", "past_value")
    ),
    Check("numel(shapes.seqlens_k) == batch", "`seqlens_k` must have a value for each of the `batch` batch entries"),
]

_LENGTH_CHECKS = [
    *on_host("total_sequence_length", kind="a number or an array, or be left out for a cache of fixed size"),
    Check(
        "attrs.total_sequence_length != 0 or totalKeys >= queries",
        "without total_sequence_length, the past must have places for the `queries` new tokens, but has `totalKeys`",
    ),
    Check(
        "totalKeys >= (0 if evicts else queries) and (keyCount <= pastCapacity + newKeys or present.query_seqlens)",
        "total_sequence_length must be from `queries` to `pastCapacity + newKeys`, for the new tokens and the past,"
        " but is `totalKeys`",
    ),
    Check(
        "attrs.local_window_size == -1 or (attrs.local_window_size >= 1 and attrs.causal == 1)",
        "local_window_size must be -1 for no window or, with causal=1, positive, but is `attrs.local_window_size`",
    ),
    Check(
        "not evicts or (attrs.local_window_size >= 1 and pastCapacity >= attrs.local_window_size)",
        "sliding_window_cache needs a local_window_size and a past with at least as many places,"
        " but they are `attrs.local_window_size` and `pastCapacity`",
    ),
]

_OPTION_CHECKS = [
    Check(
        "not rotary or (rotaryPairs >= 1 and 2 * rotaryPairs <= headSize and mostPositions >= totalKeys)",
        "`cos_cache` must have at least `totalKeys` rows, and 1 to `headSize // 2` columns",
    ),
    has_shape("position_ids", "[batch, queries]", "a position for each token"),
    mask_check("attention_bias", "maskShape[3] >= (attrs.total_sequence_length or 1)", "totalKeys"),
    Check(
        "not present.attention_bias or logicalDtypes.U == logicalDtypes.T",
        "`attention_bias` must have the dtype of `query`",
    ),
    has_shape("head_sink", "[heads]", "a score for each head"),
    together("q_norm_weight", "k_norm_weight"),
    *(has_shape(port, "[headSize]", "as a head has") for port in ("q_norm_weight", "k_norm_weight")),
    has_shape("query_seqlens", "[batch]", "a count of tokens for each batch entry"),
    Check(
        "not present.query_seqlens or (present.past_key and attrs.causal == 1 and newKeys == queries)",
        "query_seqlens needs a past, causal=1 and a key for each query",
    ),
    Check(
        "not present.output_qk or (attrs.qk_output > 0 and not evicts)",
        "output_qk needs qk_output=1 or 2, and sliding_window_cache=0",
    ),
]

_QUANTIZATION_CHECKS = [
    Check(
        "(attrs.v_quant_type != 'NONE') == quantized and present.k_scale == quantized and present.v_scale == quantized",
        "k_quant_type, v_quant_type, k_scale and v_scale must come together",
    ),
    Check(
        "quantized or logicalDtypes.C == logicalDtypes.T",
        "without k_quant_type, the cache must have the dtype of `query`",
    ),
    Check(
        "not quantized or (logicalDtypes.C == ('uint8' if valuesPerElement == 2 else 'int8') and present.past_key)",
        "a quantized cache needs a past of int8 or, with kv_cache_bit_width=4, of uint8. That past may be empty",
    ),
    *(
        Check(
            f"not quantized or numel(shapes.{name}_scale)"
            f" == (1 if attrs.{name}_quant_type == 'PER_TENSOR' else keyHeads * headSize)",
            f"`{name}_scale` must have one value or, for PER_CHANNEL, one for each of `keyHeads * headSize` channels",
        )
        for name in "kv"
    ),
]

_OPTIONAL = Port(optional=True)
_QUANTIZATION = text("NONE", values=("NONE", "PER_TENSOR", "PER_CHANNEL"))

GROUP_QUERY_ATTENTION = Operator(
    "com.microsoft.GroupQueryAttention",
    description="Attention in which groups of heads share their keys and values, with a cache, and optional"
    " norms and rotary embedding. The query may hold all three, packed. The unused places of a cache become zero,"
    " unless the past is also given as the present, to be updated in place. Without total_sequence_length, the cache"
    " keeps its size and seqlens_k alone says how full it is."
    " A quantized cache is converted whole in each call, which is slow.",
    inputs={
        "query": Port(),
        "key": _OPTIONAL,
        "value": _OPTIONAL,
        "past_key": Port("C", optional=True),
        "past_value": Port("C", optional=True),
        "seqlens_k": Port("int32"),
        "total_sequence_length": Port("int32", optional=True),
        "cos_cache": _OPTIONAL,
        "sin_cache": _OPTIONAL,
        "position_ids": position_ids(optional=True),
        "attention_bias": Port("U", optional=True),
        "head_sink": _OPTIONAL,
        "k_scale": Port("float32", optional=True),
        "v_scale": Port("float32", optional=True),
        "q_norm_weight": _OPTIONAL,
        "k_norm_weight": _OPTIONAL,
        "query_seqlens": Port("int32", optional=True),
    },
    outputs={
        "output": Port(shape="[batch, queries, heads * headSize]"),
        "present_key": Port("C", shape=_cache_shape("presentCapacity")),
        "present_value": Port("C", shape=_cache_shape("presentCapacity")),
        "output_qk": Port(optional=True, shape="[batch, heads, queries, keyCount]"),
    },
    types={"T": FLOATS, "U": FLOATS, "C": (*FLOATS, "int8", "uint8")},
    attributes={
        "num_heads": integer(required=True),
        "kv_num_heads": integer(required=True),
        "total_sequence_length": integer(0),
        "causal": flag(True),
        "do_rotary": flag(),
        "rotary_interleaved": flag(),
        "local_window_size": integer(-1),
        "sliding_window_cache": flag(),
        "scale": real(),
        "softcap": real(0),
        "smooth_softmax": integer(0, values=(-1, 0, 1)),
        "qk_output": integer(0, values=(0, 1, 2)),
        "qk_norm_epsilon": real(1e-6),
        "q_norm_epsilon": real(),
        "k_norm_epsilon": real(),
        "k_quant_type": _QUANTIZATION,
        "v_quant_type": _QUANTIZATION,
        "kv_cache_bit_width": integer(0, values=(0, 4, 8)),
    },
    tunables=TUNABLES,
    derive=merged(_MODES, _PROBLEM.derive(), {"presentCapacity": "pastCapacity if evicts else capacity"}),
    checks=[*_SHAPE_CHECKS, *_LENGTH_CHECKS, *_OPTION_CHECKS, *_QUANTIZATION_CHECKS],
    variants=[*general_variants(_PROBLEM), *decoding_variants(_PROBLEM)],
)
