"""onnxruntime's MultiHeadAttention."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from kernels.attention.passes import (
    AS_GIVEN,
    PRESENT_CACHE,
    Operands,
    Target,
    append_tokens,
    copy_counts,
    count_faults,
    like_inputs,
    mask_binding,
    variants,
)
from kernels.attention.problem import (
    CACHE_CHECKS,
    PAST,
    TUNABLES,
    Problem,
    Sizes,
    Strides,
    Visibility,
    head_checks,
    mask_check,
    present,
)
from kernels.compose import (
    FLOATS,
    Check,
    Derive,
    Operator,
    Pass,
    Port,
    Rule,
    Step,
    Storage,
    Uniform,
    f32,
    first_match,
    flag,
    has_shape,
    integer,
    integers,
    merged,
    only_if,
    read,
    real,
    threads,
    u32,
    write,
)
from kernels.compose.axes import on_host
from kernels.compose.optional import branches

# The ports that hold the keys and the values, by the condition for that.
_SOURCES = {
    "present.value": ("key", "value"),
    "present.key and not present.value": ("key", "key"),
    "not present.key": ("query", "query"),
}

# With five axes, each head has its query, key and value in a row. With three, each token has.
_PACKING: Derive = {
    "keyShape": "shapes.key or shapes.query",
    "valueShape": "shapes.value or keyShape",
    "packedByHead": "keyShape.length == 5",
    "packedByToken": "not present.key and not packedByHead",
    "hiddenSizes": "attrs.qkv_hidden_sizes or fill(dim(shapes.query, 2) / 3, 3) if packedByToken else none",
}


def _strides(shape: str, size: str, *, start_in_head: str = "0", start_in_token: str = "0") -> Strides:
    return Strides(
        batch=f"inner({shape}, 0)",
        head=f"inner({shape}, {shape}.length % 2 + 1) if {shape}.length > 3 else {size}",
        token=f"inner({shape}, 2 if {shape}.length == 4 else 1)",
        start=f"{start_in_head} if packedByHead else {start_in_token} if packedByToken else 0",
    )


def _size(shape: str, index: int) -> str:
    return (
        f"dim({shape}, -1) if {shape}.length > 3 else (hiddenSizes[{index}] if packedByToken else {shape}[2]) / heads"
    )


_PROBLEM = Problem(
    sizes=Sizes(
        batch="dim(shapes.query, 0)",
        heads="attrs.num_heads",
        key_heads="heads",
        queries="dim(shapes.query, 1)",
        new_keys="dim(keyShape, 2 if keyShape.length == 4 else 1)",
        head_size=_size("shapes.query", 0),
        value_size=_size("valueShape", 2),
        past_keys="attrs.past_sequence_length if has(attrs, 'past_sequence_length') else pastCapacity",
    ),
    query=_strides("shapes.query", "headSize"),
    key=_strides("keyShape", "headSize", start_in_head="(keyShape[3] - 2) * headSize", start_in_token="hiddenSizes[0]"),
    value=_strides(
        "valueShape", "valueSize", start_in_head="(keyShape[3] - 1) * headSize", start_in_token="2 * hiddenSizes[0]"
    ),
    output="output",
    visibility=Visibility(mask="attention_bias", most_ahead="0 if attrs.unidirectional and queries > 1 else -1"),
    score_step=2,
    fields=f32(paddingScore="attrs.mask_filter_value"),
)

_FAULTS = count_faults("key_padding_mask", "cache_indirection holds $value, but there are $limit beams.")

_COUNTED = first_match(
    Rule(when="not present.key_padding_mask", why="No key is padding.", use="''"),
    Rule(when="ranks.key_padding_mask == 3", why="(batch, queries, keys).", use="'flags by query'"),
    Rule(when="ranks.key_padding_mask == 2", why="(batch, keys).", use="'flags by key'"),
    Rule(when="numel(shapes.key_padding_mask) == 2 * batch", why="Padding on both sides.", use="'ends and starts'"),
    Rule(why="Any offsets after the lengths say nothing more.", use="'ends'"),
)


_BEAM_KEYS = like_inputs("beam_keys", "planes * capacity * headSize")
_BEAM_VALUES = like_inputs("beam_values", "planes * capacity * valueSize")
_FOLLOW_BEAMS = Pass(
    name="follow_beams",
    shader="attention/follow-beams.wgsl.jinja",
    bindings=[
        *(read(port, element="$unitElement") for port in PRESENT_CACHE),
        read("cache_indirection"),
        *(write(each, element="$unitElement") for each in (_BEAM_KEYS, _BEAM_VALUES)),
        write(_FAULTS, element="atomic<i32>"),
        Uniform(u32("planes", "keyHeads", "capacity", "pastKeys", beams="dim(shapes.cache_indirection, 1)")),
    ],
    dispatch=threads("planes * capacity * max(headUnits, valueUnits)", 256),
)


def _bias(*, biased: bool) -> list[Storage]:
    return [read("bias", element="$unitElement")] if biased else []


def _append(key: str, value: str, biased: bool, past: bool) -> Pass:
    return append_tokens(_PROBLEM, key, value, _bias(biased=biased), carries=past)


def _for_each_source(conditions: list[str], build: Callable[..., Pass]) -> list[Step]:
    return [only_if(when, *branches(conditions, partial(build, *ports))) for when, ports in _SOURCES.items()]


def _operands(make: Callable[[Operands], Pass]) -> list[Step]:
    def build(key: Target, value: Target, biased: bool, masked: bool) -> Pass:
        more = [*_bias(biased=biased), *mask_binding("attention_bias", masked=masked)]
        return make(Operands(query="query", key=key, value=value, more=more))

    conditions = ["biased", "present.attention_bias"]
    return [
        only_if("cached and not present.cache_indirection", *branches(conditions, partial(build, *PRESENT_CACHE))),
        only_if("present.cache_indirection", *branches(conditions, partial(build, _BEAM_KEYS, _BEAM_VALUES))),
        only_if("not cached", *_for_each_source(conditions, build)),
    ]


_VARIANTS = variants(
    _PROBLEM,
    derive={
        **AS_GIVEN,
        "counted": _COUNTED,
        "countCount": "batch if counted == 'ends' else numel(shapes.key_padding_mask) if counted else 0",
    },
    first=[
        copy_counts("key_padding_mask", _FAULTS),
        only_if("cached", *_for_each_source(["keysBiased", "present.past_key"], _append)),
        only_if("present.cache_indirection", _FOLLOW_BEAMS),
    ],
    operands=_operands,
    scores="qk",
)

_KEY_SHAPES = {
    "by token": "[batch, newKeys, heads * headSize]",
    "by head": "[batch, heads, newKeys, headSize]",
    "with the values": "[batch, newKeys, heads, 2, headSize]",
}
_MASK_SHAPES = {
    "ends": "[batch]",
    "ends and starts": "[2 * batch]",
    "ends and offsets": "[3 * batch + 2]",
    "flags by key": "[batch, keyCount]",
    "flags by query": "[batch, queries, keyCount]",
}


def _has_one_of(port: str, shapes: dict[str, str]) -> str:
    return " or ".join([f"not present.{port}", *(f"sameShape(shapes.{port}, {shape})" for shape in shapes.values())])


_CHECKS = [
    Check(
        "ranks.query == 3 or (not present.key and sameShape(shapes.query[2:-1], [heads, 3]))",
        "`query` must be (batch, tokens, hidden) or, without a key, (batch, tokens, heads, 3, channels)",
    ),
    Check(
        "present.value == (present.key and not packedByHead)",
        "key and value must come together, unless the key is (batch, tokens, heads, 2, channels) and holds both",
    ),
    Check(
        "not packedByToken or (hiddenSizes.length == 3 and hiddenSizes[1] == hiddenSizes[0]"
        " and 2 * hiddenSizes[0] + hiddenSizes[2] == shapes.query[2])",
        "without a key, `query` must hold the queries, as many keys and the values, but their sizes are `hiddenSizes`",
    ),
    *head_checks("`query`", "the values"),
    Check(
        _has_one_of("key", _KEY_SHAPES),
        "`key` must be (batch, tokens, hidden) or (batch, heads, tokens, channels), with the other sizes of `query`",
    ),
    Check("sameShape(valueShape[:-1], keyShape[:-1])", "`value` must have the shape of `key`, but for the last axis"),
    has_shape("bias", "[heads * (2 * headSize + valueSize)]", "the biases of query, key and value in a row"),
    Check(
        "not attrs.unidirectional or queries == newKeys or queries == 1",
        "unidirectional needs as many tokens in `key` as in `query`, or one query",
    ),
    Check(
        "not present.attention_bias or logicalDtypes.U == logicalDtypes.T",
        "`attention_bias` must have the dtype of `query`",
    ),
    Check(
        _has_one_of("key_padding_mask", _MASK_SHAPES),
        "`key_padding_mask` must be lengths of the shape `[batch]`,"
        " or flags of `[batch, keyCount]` or `[batch, queries, keyCount]`",
    ),
    *on_host("past_sequence_length", kind="a number or an array"),
    Check(
        "not has(attrs, 'past_sequence_length') or (pastKeys >= 0 and keyCount <= pastCapacity)",
        "past_sequence_length must leave `newKeys` of the past's `pastCapacity` places free, but is `pastKeys`",
    ),
    Check(
        "not present.cache_indirection or (ranks.cache_indirection == 3 and has(attrs, 'past_sequence_length')"
        " and outer(shapes.cache_indirection, 2) == batch and dim(shapes.cache_indirection, 2) == pastCapacity)",
        "`cache_indirection` needs past_sequence_length, and must be (prompts, beams, places) for the `batch` batch"
        " entries and `pastCapacity` places of the past",
    ),
    *CACHE_CHECKS,
    mask_check("attention_bias"),
]

MULTI_HEAD_ATTENTION = Operator(
    "com.microsoft.MultiHeadAttention",
    description="Attention with the bias of its projection, which a key and value that are split by head do not get."
    " The key may hold the value too, and the query all three: by head or, beyond onnxruntime, by token in the sizes"
    " qkv_hidden_sizes. A padded key has mask_filter_value added to its score. A past needs the present outputs.",
    inputs={
        "query": Port(),
        "key": Port(optional=True),
        "value": Port(optional=True),
        "bias": Port(optional=True),
        "key_padding_mask": Port("int32", optional=True),
        "attention_bias": Port("U", optional=True),
        **PAST,
        "past_sequence_length": Port("int32", optional=True),
        "cache_indirection": Port("int32", optional=True),
    },
    outputs={
        "output": Port(shape="[batch, queries, heads * valueSize]"),
        **present(optional=True),
        "qk": Port(optional=True, shape="[batch, heads, queries, keyCount]"),
    },
    types={"T": FLOATS, "U": FLOATS},
    attributes={
        "num_heads": integer(required=True),
        "mask_filter_value": real(-10000),
        "past_sequence_length": integer(),
        "qkv_hidden_sizes": integers(),
        "scale": real(),
        "unidirectional": flag(),
    },
    tunables=TUNABLES,
    derive=merged(_PACKING, _PROBLEM.derive(), {"biased": "present.bias", "keysBiased": "biased and ranks.key != 4"}),
    checks=_CHECKS,
    variants=_VARIANTS,
)
