"""Attention as models spell it out, with what they do to its operands just before."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from kernels.attention.passes import AS_GIVEN, PRESENT_CACHE, Operands, append_tokens, mask_binding, variants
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
    together,
)
from kernels.compose import (
    FLOATS,
    Check,
    Derive,
    Operator,
    Pass,
    Port,
    Step,
    flag,
    has_shape,
    integer,
    merged,
    only_if,
    real,
    text,
    u32,
)
from kernels.compose.optional import branches
from kernels.rotary.operators import ANGLES


def _rank_4(shape: str) -> str:
    return f"([1, 1, 1, 1] + {shape})[-4:]"


_LAYOUTS: Derive = {
    "qHeadAxis": "1 if attrs.tokens_first == 'none' else 2",
    "kHeadAxis": "2 if attrs.tokens_first == 'all' else 1",
    "qShape": _rank_4("shapes.Q"),
    "kShape": _rank_4("(shapes.K or shapes.Q)"),
    "vShape": _rank_4("(shapes.V or shapes.Q)"),
    "angleShape": _rank_4("(shapes.cos_cache or [1])"),
}


def _strides(shape: str, head_axis: str) -> Strides:
    return Strides(
        batch=f"inner({shape}, 0)", head=f"inner({shape}, {head_axis})", token=f"inner({shape}, 3 - {head_axis})"
    )


_Y_SHAPE = "([batch, heads, queries, valueSize] if qHeadAxis == 1 else [batch, queries, heads, valueSize])"

_PROBLEM = Problem(
    sizes=Sizes(
        batch="qShape[0]",
        heads="qShape[qHeadAxis] if present.K else qShape[2] // max(attrs.group + 2, 1) * attrs.group",
        key_heads="kShape[kHeadAxis] if present.K else (qShape[2] - heads) / 2",
        queries="qShape[3 - qHeadAxis]",
        new_keys="kShape[3 - kHeadAxis]",
        head_size="qShape[3]",
        value_size="vShape[3]",
        past_keys="attrs.past_length if attrs.past_length is defined else pastCapacity",
    ),
    query=_strides("qShape", "qHeadAxis"),
    key=replace(_strides("kShape", "kHeadAxis"), start="0 if present.K else heads * headSize"),
    value=replace(_strides("vShape", "kHeadAxis"), start="0 if present.K else (heads + keyHeads) * headSize"),
    output="Y",
    result=_strides(_Y_SHAPE, "qHeadAxis"),
    visibility=Visibility(mask="mask"),
    scale="attrs.scale",
    rotary="present.cos_cache",
    turns_by_token=True,
    fields=u32(positions="angleShape[0] * queries", anglesPerBatch="queries * min(angleShape[0] // 2, 1)"),
)


def _operands(make: Callable[[Operands], Pass]) -> list[Step]:
    def build(apart: bool, cached: bool, masked: bool, rotary: bool) -> Pass | None:
        if rotary and not cached:
            return None
        key, value = PRESENT_CACHE if cached else ("K", "V") if apart else ("Q", "Q")
        more = [*mask_binding("mask", masked=masked), *(ANGLES if rotary else [])]
        return make(Operands(query="Q", key=key, value=value, counts=None, more=more))

    return branches(["present.K", "cached", "present.mask", "rotary"], build)


def _append(*, carries: bool) -> list[Step]:
    def build(apart: bool, rotary: bool) -> Pass:
        key, value = ("K", "V") if apart else ("Q", "Q")
        step = append_tokens(_PROBLEM, key, value, ANGLES if rotary else [], carries=carries)
        in_place = ("past_key", "present_key", "past_value", "present_value")
        return replace(step, skip_if_aliased=in_place) if carries else step

    return branches(["present.K", "rotary"], build)


_CHECKS = [
    together("K", "V"),
    together("cos_cache", "sin_cache"),
    Check(
        "ranks.Q == 4 or (ranks.Q == 3 and attrs.tokens_first == 'none' and not cached)",
        "`Q` must have four axes, or three with neither a cache nor tokens_first",
    ),
    Check("present.K or attrs.tokens_first == 'all'", "if `Q` holds the keys and values, tokens_first must be 'all'"),
    Check(
        "not present.K or (ranks.K == ranks.Q and kShape[0] == batch and kShape[3] == headSize)",
        "`K` must have the rank, the batch size and the channels of `Q`",
    ),
    Check("not present.K or sameShape(shapes.V[:-1], shapes.K[:-1])", "`V` must be as `K`, but for the last axis"),
    *head_checks("`Q`", "`V`"),
    Check(
        "heads == keyHeads * attrs.group or (keyHeads == 1 and attrs.group == 1)",
        "`Q` must have `attrs.group` heads for each of the `keyHeads` of the keys, but has `heads`",
    ),
    Check("keyCount >= 1", "there must be a key"),
    *CACHE_CHECKS,
    Check(
        "pastKeys >= 0 and pastKeys <= pastCapacity",
        "past_length must be from 0 to `pastCapacity`, the places of the past, but is `pastKeys`",
    ),
    mask_check("mask", "maskShape[3] == keyCount or (attrs.cuts_mask and maskShape[3] > keyCount)"),
    Check("not present.mask or ranks.mask <= ranks.Q", "`mask` must have no more axes than `Q`"),
    Check("not rotary or (cached and newKeys == queries)", "angles need the present outputs, and a key for each query"),
    Check(
        "not rotary or (ranks.cos_cache <= 4 and broadcastable(angleShape[:1], [batch])"
        " and sameShape(angleShape[1:], [1, queries, headSize / 2]))",
        "`cos_cache` must be `[batch, 1, queries, headSize / 2]`, or the same with one batch entry that serves all",
    ),
    has_shape("sin_cache", "shapes.cos_cache", "as cos_cache has"),
]

_OPTIONAL = Port(optional=True)

FUSED_ATTENTION = Operator(
    "wgkernels.FusedAttention",
    description="Softmax(scale Q K^T + mask) V, as sessions fuse it. Q, K and V are (batch, heads, tokens, channels),"
    " or have their tokens first, and Y is as Q. Each head of the keys serves a group of heads. Without K and V, Q has"
    " the heads of all three. Queries and new keys turn by a row of angles for each token. A row with no visible key"
    " is NaN, and nan_softmax keeps that or sets it to zero. With cuts_mask, the mask may be longer than the keys."
    " With past_length, only so many places of the past are in use, and it may be given as the present too.",
    inputs={
        "Q": Port(),
        "K": _OPTIONAL,
        "V": _OPTIONAL,
        "mask": Port("U", optional=True),
        **PAST,
        "cos_cache": _OPTIONAL,
        "sin_cache": _OPTIONAL,
    },
    outputs={"Y": Port(shape=f"{_Y_SHAPE}[-ranks.Q:]"), **present(optional=True)},
    types={"T": FLOATS, "U": FLOATS},
    attributes={
        "scale": real(1),
        "group": integer(1),
        "tokens_first": text("none", values=("none", "query", "all")),
        "nan_softmax": text("keep", values=("keep", "zero")),
        "cuts_mask": flag(),
        "past_length": integer(),
    },
    tunables=TUNABLES,
    derive=merged(_LAYOUTS, _PROBLEM.derive(), {"nanSoftmax": "attrs.nan_softmax"}),
    checks=_CHECKS,
    variants=variants(
        _PROBLEM,
        derive=AS_GIVEN,
        first=[
            only_if("present.past_key", *_append(carries=True)),
            only_if("cached and (attrs.past_length is defined or not present.past_key)", *_append(carries=False)),
        ],
        operands=_operands,
    ),
)
