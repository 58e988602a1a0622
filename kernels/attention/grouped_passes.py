"""How GroupQueryAttention runs: a step at a time for any call, or in two passes for one new token."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from kernels.attention.methods import BY_KEY
from kernels.attention.passes import (
    COUNTS,
    PAST_CACHE,
    PRESENT_CACHE,
    Operands,
    Target,
    append_tokens,
    attend,
    join_slices,
    like_inputs,
    mask_binding,
    variants,
)
from kernels.attention.problem import NEW_TOKENS, Problem, Strides
from kernels.compose import (
    Pass,
    Scratch,
    Step,
    Storage,
    Uniform,
    Variant,
    fault_log,
    merged,
    only_if,
    quoted,
    read,
    threads,
    u32,
    write,
)
from kernels.compose.optional import branches, for_each_of
from kernels.rotary.operators import ANGLES

_DEFAULT_BINDINGS = 8

_FAULTS = write(
    fault_log(
        "seqlens_k holds $value, but must be from 0 to one less than total_sequence_length, which is $limit.",
        "seqlens_k holds $value, which is the last key, but there are $limit new tokens.",
        "query_seqlens holds $value, but must be from 0 to $limit, for there are no more tokens or keys.",
        "seqlens_k and query_seqlens put $value keys in the past, which has $limit places.",
        "position_ids holds $value, but cos_cache and sin_cache have $limit rows.",
    ),
    element="atomic<i32>",
)


_QUERIES = like_inputs("prepared_queries", "batch * queries * heads * headSize")
_STAGED_CACHE = [like_inputs(f"staged_{name}s", "planes * cacheCapacity * headSize") for name in ("key", "value")]
_NORMS = Scratch("norms", "float32", "2 * headSize if normed else 0")
_SINKS = Scratch("sinks", "float32", "heads if present.head_sink else 0")
_NORM_BINDING = read(_NORMS, element="$unitSums")

_TAKE_WEIGHTS = [
    for_each_of(
        "q_norm_weight",
        "take_norms",
        quoted("norms[i] = f32(q_norm_weight[i]); norms[params.count + i] = f32(k_norm_weight[i])"),
        read("q_norm_weight"),
        read("k_norm_weight"),
        write(_NORMS),
    ),
    for_each_of("head_sink", "take_sinks", quoted("sinks[i] = f32(head_sink[i])"), read("head_sink"), write(_SINKS)),
]


def _copy_cache(name: str, source: Sequence[Target], target: Sequence[Target], *, sizes: tuple[str, str]) -> Pass:
    """`sizes` are the capacities of the source and the target."""
    leaves_stage = source == _STAGED_CACHE
    return Pass(
        name=name,
        shader="attention/copy-cache.wgsl.jinja",
        derive={"leavesStage": leaves_stage},
        bindings=[
            *(read(each, role, element="$widestElement") for each, role in zip(source, PAST_CACHE, strict=True)),
            read(COUNTS if leaves_stage else "seqlens_k", "counts"),
            *(write(each, role, element="$widestElement") for each, role in zip(target, PRESENT_CACHE, strict=True)),
            Uniform(u32("planes", "keyHeads", sourceCapacity=sizes[0], targetCapacity=sizes[1])),
        ],
        dispatch=threads(f"planes * {sizes[1]} * (headSize // widestPiece)", 256),
    )


_CARRY_PAST = replace(
    _copy_cache("carry_past", PAST_CACHE, PRESENT_CACHE, sizes=("pastCapacity", "capacity")),
    skip_if_aliased=("past_key", "present_key", "past_value", "present_value"),
)


def _convert_cache(name: str, quantized: Sequence[Storage], capacity: str) -> Pass:
    """Between the staged cache and a `quantized` one, whose bindings say which way."""
    return Pass(
        name=name,
        shader="attention/convert-cache.wgsl.jinja",
        derive={"quantizes": quantized[0].writable},
        bindings=[
            *quantized,
            *(write(each, element="$T") for each in _STAGED_CACHE),
            read("k_scale"),
            read("v_scale"),
            read(COUNTS),
            Uniform(
                [
                    *u32("planes", "keyHeads", stagedCapacity="cacheCapacity", quantizedCapacity=capacity),
                    *u32(kScales="numel(shapes.k_scale)", vScales="numel(shapes.v_scale)"),
                ]
            ),
        ],
        dispatch=threads("planes * cacheCapacity * (headSize // valuesPerElement)", 256),
    )


_DEQUANTIZE = _convert_cache("dequantize", [read("past_key", "keys"), read("past_value", "values")], "pastCapacity")
_QUANTIZE = _convert_cache(
    "quantize", [write("present_key", "keys"), write("present_value", "values")], "presentCapacity"
)


def _sources(*, separate: bool) -> tuple[str, str]:
    return ("key", "value") if separate else ("query", "query")


def _find_extents(chunked: bool, positioned: bool) -> Pass:
    return Pass(
        name="find_extents",
        shader="attention/find-extents.wgsl.jinja",
        bindings=[
            read("seqlens_k"),
            *([read("query_seqlens")] if chunked else []),
            *([read("position_ids")] if positioned else []),
            write(COUNTS),
            _FAULTS,
            Uniform(
                [
                    *u32("batch", "queries", "newKeys", "totalKeys", "pastCapacity"),
                    *u32(evictedAtOnce="pastCapacity - attrs.local_window_size + 1 if evicts else 0"),
                    *u32(positions="dim(shapes.cos_cache, 0) if rotary else 0"),
                ]
            ),
        ],
        dispatch=threads("batch * max(queries, 1)", 64),
    )


def general_variants(problem: Problem) -> list[Variant]:
    """A cache that evicts is staged in a longer one, since a query may need a key that the same call evicts.

    A quantized one is staged too, in floats.
    """

    def tables(*, rotary: bool) -> list[Storage]:
        return [*(ANGLES if rotary else []), _NORM_BINDING, read(COUNTS)]

    def prepare_queries(rotary: bool) -> Pass:
        return Pass(
            name="prepare_queries",
            shader="attention/prepare-queries.wgsl.jinja",
            bindings=[
                read("query", element="$unitElement"),
                *tables(rotary=rotary),
                write(_QUERIES, element="$unitElement"),
                problem.uniform(),
                NEW_TOKENS,
            ],
            dispatch=threads("batch * queries * heads * headUnits", 256),
        )

    def append(staged: bool, separate: bool, rotary: bool) -> Pass:
        cache = _STAGED_CACHE if staged else PRESENT_CACHE
        return append_tokens(problem, *_sources(separate=separate), tables(rotary=rotary), cache=cache)

    def operands(make: Callable[[Operands], Pass]) -> list[Step]:
        def build(staged: bool, prepared: bool, masked: bool) -> Pass | None:
            key, value = _STAGED_CACHE if staged else PRESENT_CACHE
            mask = mask_binding("attention_bias", masked=masked)
            given = Operands(query=_QUERIES if prepared else "query", key=key, value=value, more=mask)
            return None if staged and not prepared else make(given)

        return branches(["staged", "prepared", "present.attention_bias"], build)

    stage = _copy_cache("stage_past", PAST_CACHE, _STAGED_CACHE, sizes=("pastCapacity", "cacheCapacity"))
    evict = _copy_cache("evict", _STAGED_CACHE, PRESENT_CACHE, sizes=("cacheCapacity", "pastCapacity"))
    dense = Strides(batch="queries * heads * headSize", head="headSize", token="heads * headSize")
    return variants(
        problem,
        derive={
            "counted": "'extents'",
            "countCount": "batch * (6 + queries)",  # As extent.wgsl.jinja lays them out.
            "staged": "evicts or quantized",
            "prepared": "rotary or normed or staged",
            "dense": dense.derive(),
            "qStrides": "dense if prepared else newQ",
            "cacheCapacity": "pastCapacity + newKeys if evicts else capacity",
        },
        first=[
            *_TAKE_WEIGHTS,
            *branches(["present.query_seqlens", "present.position_ids and rotary"], _find_extents),
            only_if("present.past_key and not staged", _CARRY_PAST),
            only_if("staged", *branches(["quantized"], lambda quantized: _DEQUANTIZE if quantized else stage)),
            only_if("prepared", *branches(["rotary"], prepare_queries)),
            *branches(["staged", "present.key", "rotary"], append),
            only_if("quantized", _QUANTIZE),
        ],
        operands=operands,
        scores="output_qk",
        sinks=_SINKS,
        last=[only_if("evicts and not quantized", evict)],
    )


def decoding_variants(problem: Problem) -> list[Variant]:
    """One pass attends to the past, and scores the new key as one more slice. The join then appends the token.

    A pass may not bind more buffers than the device allows even if it is skipped, so the calls that need many have a
    variant of their own.
    """

    def attend_to_past(separate: bool, rotary: bool, normed: bool, masked: bool) -> Pass:
        more = [
            read(_sources(separate=separate)[0], "new_key", element="$unitElement"),
            *(ANGLES if rotary else []),
            *([_NORM_BINDING] if normed else []),
            *mask_binding("attention_bias", masked=masked),
        ]
        given = Operands(
            query="query", key="past_key", value="past_value", counts="seqlens_k", more=more if separate else more[1:]
        )
        return attend(problem, BY_KEY, given, [NEW_TOKENS])

    def join_and_append(separate: bool) -> Pass:
        source = read(_sources(separate=separate)[1], "new_value", element="$unitElement")
        caches = [write(port, element="$unitElement") for port in PRESENT_CACHE]
        return join_slices(problem, [source, read("seqlens_k", "counts"), *caches, read(_SINKS), _FAULTS, NEW_TOKENS])

    def variant(variant_id: str, description: str, *, needs_many: bool) -> Variant:
        def attend_if_suited(*form: bool) -> Pass | None:
            step = attend_to_past(*form)
            is_many = sum(isinstance(binding, Storage) for binding in step.bindings) > _DEFAULT_BINDINGS
            return step if is_many == needs_many else None

        many = "rotary and ((present.key and normed) or ((present.key or normed) and present.attention_bias))"
        return Variant(
            variant_id,
            description=description,
            priority=25,
            when=[
                "queries == 1 and newKeys == 1 and present.past_key",
                "not (evicts or quantized or present.position_ids or present.query_seqlens or present.output_qk)",
                many if needs_many else f"not ({many})",
            ],
            derive=merged(
                {"decoding": True, "counted": "'past keys'", "qStrides": "newQ", "cacheCapacity": "pastCapacity"},
                BY_KEY.derive(more_slices=1, must_join="true"),
            ),
            steps=[
                *_TAKE_WEIGHTS,
                _CARRY_PAST,
                *branches(["present.key", "rotary", "normed", "present.attention_bias"], attend_if_suited),
                *branches(["present.key"], join_and_append),
            ],
        )

    return [
        variant("decode", "One new token, in two passes after any copy of the past.", needs_many=False),
        variant("decode_many_inputs", "As decode, for calls that bind 9 or 10 buffers.", needs_many=True),
    ]
