"""ONNX's Attention."""

from __future__ import annotations

from collections.abc import Callable

from kernels.attention.passes import (
    AS_GIVEN,
    PRESENT_CACHE,
    Operands,
    append_tokens,
    copy_counts,
    count_faults,
    mask_binding,
    variants,
)
from kernels.attention.problem import (
    CACHE_CHECKS,
    MAX_HEAD_SIZE,
    PAST,
    TUNABLES,
    Problem,
    Sizes,
    Visibility,
    head_checks,
    mask_check,
    present,
    strides_of,
)
from kernels.compose import (
    FLOATS,
    Check,
    Operator,
    Pass,
    Port,
    Step,
    flag,
    has_shape,
    integer,
    only_if,
    real,
)
from kernels.compose.optional import branches

_PROBLEM = Problem(
    sizes=Sizes(
        batch="dim(shapes.Q, 0)",
        heads="dim(shapes.Q, 1) if ranks.Q == 4 else attrs.q_num_heads",
        key_heads="dim(shapes.K, 1) if ranks.K == 4 else attrs.kv_num_heads",
        queries="dim(shapes.Q, -2)",
        new_keys="dim(shapes.K, -2)",
        head_size="dim(shapes.Q, -1) / (1 if ranks.Q == 4 else heads)",
        value_size="dim(shapes.V, -1) / (1 if ranks.V == 4 else keyHeads)",
    ),
    query=strides_of("Q", "headSize"),
    key=strides_of("K", "headSize"),
    value=strides_of("V", "valueSize"),
    output="Y",
    visibility=Visibility(
        mask="attn_mask",
        most_behind="attrs.left_window_size",
        most_ahead="0 if attrs.is_causal else attrs.right_window_size",
    ),
    scale="attrs.scale if attrs.scale is defined else pow(headSize, -0.5)",
    score_step="attrs.qk_matmul_output_mode",
)


def _operands(make: Callable[[Operands], Pass]) -> list[Step]:
    def build(cached: bool, masked: bool) -> Pass:
        key, value = PRESENT_CACHE if cached else ("K", "V")
        return make(Operands(query="Q", key=key, value=value, more=mask_binding("attn_mask", masked=masked)))

    return branches(["cached", "present.attn_mask"], build)


_APPEND = branches(["present.past_key"], lambda past: append_tokens(_PROBLEM, "K", "V", [], carries=past))

_VARIANTS = variants(
    _PROBLEM,
    derive={
        **AS_GIVEN,
        "counted": "'valid keys' if present.nonpad_kv_seqlen else ''",
        "countCount": "batch if counted else 0",
    },
    first=[copy_counts("nonpad_kv_seqlen", count_faults("nonpad_kv_seqlen")), only_if("cached", *_APPEND)],
    operands=_operands,
    scores="qk_matmul_output",
)

_CHECKS = [
    Check(
        "(ranks.Q == 3 or ranks.Q == 4) and ranks.K == ranks.Q and ranks.V == ranks.Q",
        "`Q`, `K` and `V` must all be (batch, heads, tokens, channels), or all (batch, tokens, hidden)",
    ),
    Check(
        "ranks.Q == 4 or (attrs.q_num_heads is integer and attrs.kv_num_heads is integer)",
        "`Q` has no axis for the heads, so give q_num_heads and kv_num_heads",
    ),
    Check("dim(shapes.K, 0) == batch", "`K` must have the batch size of `Q`"),
    Check("sameShape(shapes.V[:-1], shapes.K[:-1])", "`V` must have the shape of `K`, but for the last axis"),
    *head_checks("`Q`", "`V`"),
    Check(
        "dim(shapes.K, -1) == headSize * (1 if ranks.K == 4 else keyHeads)",
        "`K` must have heads of `headSize` channels, as `Q` has",
    ),
    *(
        Check(f"attrs.{name} >= -1", f"{name} must be a count of keys, or -1 for no limit, but is `attrs.{name}`")
        for name in ("left_window_size", "right_window_size")
    ),
    has_shape("nonpad_kv_seqlen", "[batch]", "a length for each batch entry"),
    Check("not (present.nonpad_kv_seqlen and present.past_key)", "give either nonpad_kv_seqlen or a past, not both"),
    *CACHE_CHECKS,
    mask_check("attn_mask", "maskShape[3] <= keyCount and maskShape[3] >= min(keyCount, 1)"),
]

ATTENTION = Operator(
    "ai.onnx.Attention",
    description=f"softmax(scale Q K^T + mask) V by heads of up to {MAX_HEAD_SIZE} channels, summed in float32, with no"
    " matrix of scores unless that output is asked for. A row with no visible key gives zeros. A past needs the"
    " present outputs.",
    inputs={
        "Q": Port(),
        "K": Port(),
        "V": Port(),
        "attn_mask": Port("U", optional=True),
        **PAST,
        "nonpad_kv_seqlen": Port("int64", storage="int32", narrowing="saturating", optional=True),
    },
    outputs={
        "Y": Port(shape="[batch, heads, queries, valueSize] if ranks.Q == 4 else [batch, queries, heads * valueSize]"),
        **present(optional=True),
        "qk_matmul_output": Port(optional=True, shape="[batch, heads, queries, keyCount]"),
    },
    types={"T": FLOATS, "U": ("bool", *FLOATS)},
    attributes={
        "is_causal": flag(),
        "kv_num_heads": integer(),
        "q_num_heads": integer(),
        "left_window_size": integer(-1),
        "right_window_size": integer(-1),
        "qk_matmul_output_mode": integer(0, values=(0, 1, 2, 3)),
        "scale": real(),
        "softcap": real(0),
        "softmax_precision": integer(),
    },
    tunables=TUNABLES,
    derive=_PROBLEM.derive(),
    checks=_CHECKS,
    variants=_VARIANTS,
)
