"""onnxruntime's MultiHeadAttention."""

from __future__ import annotations

from kernels.attention.passes import Call, optional_counts
from kernels.attention.problem import (
    CACHE_CHECKS,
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
from kernels.compose import FLOATS, Check, Form, Operator, Port, flag, forms, has_shape, integer, merged, read, real

_PROBLEM = Problem(
    sizes=Sizes(
        batch="dim(shapes.query, 0)",
        heads="attrs.num_heads",
        key_heads="heads",
        queries="dim(shapes.query, 1)",
        new_keys="dim(shapes.key, -2)",
        head_size="dim(shapes.query, 2) / heads",
        value_size="dim(shapes.value, -1) / (1 if ranks.value == 4 else heads)",
    ),
    query=strides_of("query", "headSize"),
    key=strides_of("key", "headSize"),
    value=strides_of("value", "valueSize"),
    output="output",
    visibility=Visibility(
        mask="attention_bias",
        counted="'padding ' ~ ranks.key_padding_mask if present.key_padding_mask else ''",
        most_ahead="0 if attrs.unidirectional else -1",
    ),
)
_SUFFIXES = {"present_key": "_cached", "bias": "_biased", "attention_bias": "_masked"}


def _call(form: Form) -> Call:
    return Call(
        problem=_PROBLEM,
        suffix="".join(_SUFFIXES[port] for port in form.present),
        when=form.when,
        query="query",
        key="key",
        value="value",
        counts=optional_counts("key_padding_mask"),
        cached="present_key" in form,
        tables=[read("bias", element="$unitElement")] if "bias" in form else [],
        masked="attention_bias" in form,
    )


_CHECKS = [
    Check("ranks.query == 3", "`query` must be (batch, tokens, hidden)"),
    *head_checks("query", "value"),
    Check(
        "sameShape(shapes.key, [batch, newKeys, heads * headSize])"
        " or sameShape(shapes.key, [batch, heads, newKeys, headSize])",
        "`key` must be (batch, tokens, hidden) or (batch, heads, tokens, channels), with the other sizes of `query`",
    ),
    Check(
        "sameShape(shapes.value[:-1], shapes.key[:-1])", "`value` must have the shape of `key`, but for the last axis"
    ),
    Check("not present.bias or ranks.key == 3", "a key that is split by head takes no bias"),
    has_shape("bias", "[heads * (2 * headSize + valueSize)]", "the biases of query, key and value in a row"),
    Check(
        "not attrs.unidirectional or queries == newKeys",
        "unidirectional needs as many tokens in `key` as in `query`",
    ),
    Check(
        "not present.attention_bias or logicalDtypes.U == logicalDtypes.T",
        "`attention_bias` must have the dtype of `query`",
    ),
    Check(
        "not present.key_padding_mask or sameShape(shapes.key_padding_mask, [batch])"
        " or sameShape(shapes.key_padding_mask, [batch, keyCount])"
        " or sameShape(shapes.key_padding_mask, [batch, queries, keyCount])",
        "`key_padding_mask` must be lengths of the shape `[batch]`,"
        " or flags of `[batch, keyCount]` or `[batch, queries, keyCount]`",
    ),
    *CACHE_CHECKS,
    mask_check("attention_bias"),
]

MULTI_HEAD_ATTENTION = Operator(
    "com.microsoft.MultiHeadAttention",
    description="Attention over query, key and value of rank 3, or over a key and value already split by head, with"
    " their projection's bias. A padded key has mask_filter_value added to its score. A past needs the present"
    " outputs.",
    inputs={
        "query": Port(),
        "key": Port(),
        "value": Port(),
        "bias": Port(optional=True),
        "key_padding_mask": Port("int32", optional=True),
        "attention_bias": Port("U", optional=True),
        **PAST,
    },
    outputs={"output": Port(shape="[batch, queries, heads * valueSize]"), **present(optional=True)},
    types={"T": FLOATS, "U": FLOATS},
    attributes={
        "num_heads": integer(required=True),
        "mask_filter_value": real(-10000),
        "scale": real(),
        "unidirectional": flag(),
    },
    tunables=TUNABLES,
    derive=merged(_PROBLEM.derive(), {"biased": "present.bias"}),
    checks=_CHECKS,
    variants=[variant for form in forms(*_SUFFIXES) for variant in _call(form).variants()],
)
