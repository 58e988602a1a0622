"""ONNX's RotaryEmbedding and onnxruntime's, which differ in their ports and in how they take positions."""

from __future__ import annotations

from collections.abc import Mapping

from kernels.compose import (
    FLOATS,
    Attribute,
    Check,
    Operator,
    Pass,
    Port,
    Rule,
    Storage,
    Uniform,
    Variant,
    fault_log,
    first_match,
    flag,
    has_shape,
    integer,
    read,
    u32,
    workgroups,
    write,
)

POSITION_FAULTS = fault_log("a token has the position $value, but cos_cache and sin_cache have $limit rows.")
ANGLES = [read("cos_cache", element="$unitElement"), read("sin_cache", element="$unitElement")]
UNIT_ELEMENT = "'vec4<' ~ dtypes.T ~ '>' if unitSize == 4 else dtypes.T"

_PARAMS = Uniform(
    u32(
        "units",
        "tokens",
        positions="outer(shapes.cos_cache, -1)",
        idsPerBatch="tokens if present.position_ids and dim(shapes.position_ids, 0) == batch else 0",
    )
)
_UNITS_EACH = first_match(
    Rule(when="units >= 1048576", why="A large job needs many loads in flight.", use=4),
    Rule(why="A small one waits on latency, so it is spread thin.", use=1),
)


def position_ids(*, optional: bool) -> Port:
    return Port("int64", storage="int32", narrowing="saturating", optional=optional)


def _rotary_embedding(
    op_id: str,
    *,
    source: str,
    result: str,
    inputs: Mapping[str, Port],
    attributes: Mapping[str, Attribute],
    takes_start: bool,
) -> Operator:
    """`inputs` come after the `source`. With `takes_start`, position_ids may be one number: that of the first token."""

    def variant(variant_id: str, when: str, *positions: Storage) -> Variant:
        tensors = [read(source, "source", element="$unitElement"), *ANGLES, *positions]
        rotate = Pass(
            name="rotate",
            shader="rotary/rotate.wgsl.jinja",
            bindings=[*tensors, write(result, "result", element="$unitElement"), _PARAMS],
            dispatch=workgroups("ceilDiv(units, 256 * unitsEach)"),
        )
        return Variant(variant_id, when=[when], steps=[rotate])

    faults = write(POSITION_FAULTS, element="atomic<i32>")
    variants = [variant("by_position", "present.position_ids", read("position_ids"), faults)]
    if inputs["position_ids"].optional:
        variants.append(variant("by_token", "not present.position_ids"))
    shape = f"shapes.{source}"
    return Operator(
        op_id,
        description="Turns pairs of each head's channels by the angles of the token's position.",
        inputs={source: Port(), **inputs},
        outputs={result: Port(shape=shape)},
        types={"T": FLOATS},
        attributes=attributes,
        tunables={"UNITS_EACH": 0},
        derive={
            "byHead": f"ranks.{source} == 4",
            "batch": f"dim({shape}, 0)",
            "tokens": f"dim({shape}, -2)",
            "rotaryPairs": "dim(shapes.cos_cache, -1)",
            "headCount": f"dim({shape}, 1) if byHead else attrs.num_heads or dim({shape}, 2) / (2 * rotaryPairs)",
            "headSize": f"dim({shape}, -1) / (1 if byHead else headCount)",
            "interleaved": "attrs.interleaved == 1",
            "startsAt": takes_start and "ranks.position_ids <= 1 and numel(shapes.position_ids) == 1",
            "unitSize": "4 if headSize % 4 == 0 and rotaryPairs % 4 == 0 else 1",
            "unitElement": UNIT_ELEMENT,
            "units": f"numel({shape}) // unitSize",
            "unitsEach": f"tunables.UNITS_EACH or ({_UNITS_EACH})",
        },
        checks=_checks(source),
        variants=variants,
    )


def _checks(source: str) -> list[Check]:
    return [
        Check(
            f"ranks.{source} == 3 or ranks.{source} == 4",
            f"`{source}` must be (batch, tokens, hidden) or (batch, heads, tokens, channels)",
        ),
        Check(
            "headCount == floor(headCount) and headSize == floor(headSize)",
            f"`{source}` must divide into num_heads heads or, without that, into heads twice as wide as `cos_cache`",
        ),
        Check(
            "(attrs.rotary_embedding_dim or headSize) <= headSize",
            "rotary_embedding_dim must be at most the `headSize` channels of a head,"
            " but is `attrs.rotary_embedding_dim`",
        ),
        Check(
            f"(rotaryPairs >= 1 or numel(shapes.{source}) == 0)"
            " and 2 * rotaryPairs == (attrs.rotary_embedding_dim or headSize)",
            "`cos_cache` must have a column for each pair of the"
            " `attrs.rotary_embedding_dim or headSize` channels that turn",
        ),
        has_shape("sin_cache", "shapes.cos_cache", "as cos_cache has"),
        Check(
            "not present.position_ids or (ranks.cos_cache == 2 and dim(shapes.cos_cache, 0) >= 1)",
            "`cos_cache` must be a table with a row for each position",
        ),
        Check(
            "present.position_ids or sameShape(shapes.cos_cache, [batch, tokens, rotaryPairs])",
            "without position_ids, `cos_cache` must have a row for each token: `[batch, tokens, rotaryPairs]`",
        ),
        Check(
            "not present.position_ids or startsAt"
            " or sameShape(shapes.position_ids, [batch, tokens]) or sameShape(shapes.position_ids, [1, tokens])",
            "`position_ids` must have a position for each token: `[batch, tokens]`, or one row for the whole batch",
        ),
    ]


OPERATORS = [
    _rotary_embedding(
        "ai.onnx.RotaryEmbedding",
        source="X",
        result="Y",
        inputs={"cos_cache": Port(), "sin_cache": Port(), "position_ids": position_ids(optional=True)},
        attributes={"interleaved": flag(), "num_heads": integer(), "rotary_embedding_dim": integer(0)},
        takes_start=False,
    ),
    _rotary_embedding(
        "com.microsoft.RotaryEmbedding",
        source="input",
        result="output",
        inputs={"position_ids": position_ids(optional=False), "cos_cache": Port(), "sin_cache": Port()},
        attributes={
            "interleaved": flag(),
            "is_packed_batching": Attribute("flag", 0, values=[0]),
            "num_heads": integer(0),
            "rotary_embedding_dim": integer(0),
            "scale": Attribute("float", 1, values=[1]),
        },
        takes_start=True,
    ),
]
