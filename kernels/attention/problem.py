"""What an attention operator tells the shared passes about a call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from kernels.compose import Check, Derive, Expression, Field, Port, Uniform, f32, has_shape, i32, merged, u32
from kernels.compose.cores import CORES, CORES_TUNABLE
from kernels.compose.matrices import MATRIX_SUPPORT, best_matrix
from kernels.rotary.operators import UNIT_ELEMENT

MAX_HEAD_SIZE = 512
_MAX_ODD_HEAD_SIZE = 256  # A thread takes a unit, and such a head has one for each channel.

# 0 leaves the choice to the rules.
TUNABLES = {
    **CORES_TUNABLE,
    **dict.fromkeys(["LANES", "SUBGROUPS", "TILE_KEYS", "PART_UNITS", "ROWS_EACH", "LOADS", "SLICES"], 0),
}


@dataclass(frozen=True, kw_only=True)
class Sizes:
    """Each may read those before it, under its name in camel case."""

    batch: str
    heads: str
    key_heads: str
    queries: str
    new_keys: str
    head_size: str
    value_size: str
    past_keys: str = "pastCapacity"
    """How many of the past's places are in use, at most."""
    key_count: str = "pastKeys + newKeys"

    def derive(self) -> Derive:
        return {
            "batch": self.batch,
            "heads": self.heads,
            "keyHeads": self.key_heads,
            "queries": self.queries,
            "newKeys": self.new_keys,
            "headSize": self.head_size,
            "valueSize": self.value_size,
            "pastCapacity": "dim(shapes.past_key, 2) if present.past_key else 0",
            "pastKeys": self.past_keys,
            "keyCount": self.key_count,
            "capacity": "max(pastCapacity, keyCount)",
        }


@dataclass(frozen=True, kw_only=True)
class Strides:
    """Where the heads lie in a tensor, counted in values."""

    batch: str
    head: str
    token: str
    start: Expression = 0

    def derive(self) -> Derive:
        return {"batch": self.batch, "head": self.head, "token": self.token, "start": self.start}


def strides_of(port: str, head_size: str) -> Strides:
    """Of a tensor of (batch, heads, tokens, channels), or of (batch, tokens, heads x channels)."""
    head = f"inner(shapes.{port}, 1) if ranks.{port} == 4 else {head_size}"
    return Strides(batch=f"inner(shapes.{port}, 0)", head=head, token=f"dim(shapes.{port}, -1)")


@dataclass(frozen=True, kw_only=True)
class Visibility:
    """Which keys a query sees."""

    mask: str | None = None
    """An optional port of flags or addends, of the type variable U."""
    most_behind: Expression = -1
    most_ahead: Expression = -1
    """How far a key may lie from the query's position. Below 0, there is no limit."""


@dataclass(frozen=True, kw_only=True)
class Problem:
    sizes: Sizes
    query: Strides
    key: Strides
    value: Strides
    output: str
    result: Strides | None = None
    """Those of the output, unless its rank says them."""
    visibility: Visibility
    scale: str = "attrs.scale or pow(headSize, -0.5)"
    rotary: str | None = None
    """When queries and new keys turn by the ports cos_cache and sin_cache."""
    turns_by_token: bool = False
    """Whether the pass that attends turns the queries, each by the angles of its token."""
    score_step: Expression = 0
    """Which scores an output shows: 0 for the scaled products, 1 once capped, 2 once masked, 3 for the softmax."""
    fields: Sequence[Field] = ()
    """Further ones of the uniform."""

    def derive(self) -> Derive:
        mask = self.visibility.mask
        return merged(
            self.sizes.derive(),
            {
                "planes": "batch * keyHeads",
                "rowCount": "heads // keyHeads * queries",
                "cached": "present.present_key",
                "rotary": self.rotary or False,
                "turnsByToken": "rotary" if self.turns_by_token else False,
                "rotaryPairs": "dim(shapes.cos_cache, -1) if rotary else 0",
                "maskShape": f"([1, 1, 1, 1] + (shapes.{mask} or [keyCount]))[-4:]" if mask else [1, 1, 1, "keyCount"],
                "maskType": "logicalDtypes.U or ''",
                "maskByRow": "maskShape[1] * maskShape[2] > 1",
                "softcapped": "(attrs.softcap or 0) > 0",
                "newQ": self.query.derive(),
                "newK": self.key.derive(),
                "newV": self.value.derive(),
                "mostBehind": self.visibility.most_behind,
                "mostAhead": self.visibility.most_ahead,
            },
            _UNITS,
            {"work": "planes * rowCount * keyCount * (headSize + valueSize)", "cores": CORES},
            MATRIX_SUPPORT,
            {"matrix": best_matrix(("f16", "f32"))},
        )

    def uniform(self) -> Uniform:
        result = self.result or strides_of(self.output, "valueSize")
        unlimited = "keyCount + queries"
        return Uniform(
            [
                *u32("planes", "keyHeads", group="heads // keyHeads", queries="queries", rows="rowCount"),
                *u32("pastCapacity", "pastKeys", "cacheCapacity", "rowBlocks", "slices", keys="keyCount"),
                *u32(joined="1 if joined else 0"),
                *u32(qBatch="qStrides.batch", qHead="qStrides.head", qToken="qStrides.token"),
                *u32(**_attended("k", "newK", "headSize"), **_attended("v", "newV", "valueSize")),
                *u32(yBatch=result.batch, yHead=result.head, yToken=result.token),
                *u32(maskBatch=_mask_stride(0), maskHead=_mask_stride(1), maskQuery=_mask_stride(2)),
                *u32(maskKeys="maskShape[3]", scoreStep=self.score_step),
                *i32(**{n: f"min({n}, {unlimited}) if {n} >= 0 else {unlimited}" for n in ("mostBehind", "mostAhead")}),
                *f32(scale=self.scale, softcap="attrs.softcap or 0"),
                *self.fields,
            ]
        )


def _mask_stride(axis: int) -> str:
    """0 where the mask is broadcast. It is arithmetic, so that a size of 1 takes the same plan as any other."""
    return f"inner(maskShape, {axis}) * min(maskShape[{axis}] // 2, 1)"


def _attended(name: str, new: str, size: str) -> Derive:
    """The strides of the keys or values that are attended to: those of the cache, if there is one."""
    head = f"cacheCapacity * {size}"
    in_cache = {"start": 0, "batch": f"keyHeads * {head}", "head": head, "token": size}
    return {name + axis.title(): f"{stride} if cached else {new}.{axis}" for axis, stride in in_cache.items()}


_UNITS: Derive = {
    "unitSize": "4 if headSize % 4 == 0 and valueSize % 4 == 0 and rotaryPairs % 4 == 0 else 1",
    "unitElement": UNIT_ELEMENT,
    "unitWords": "'vec' ~ dtypeBytes(dtypes.T) ~ 'u' if unitSize == 4 else dtypes.T",
    "unitSums": "'vec4<f32>' if unitSize == 4 else 'f32'",
    "headUnits": "headSize / unitSize",
    "valueUnits": "valueSize / unitSize",
    "widestPiece": "8 if unitElement == 'vec4<f16>' and headSize % 8 == 0 and valueSize % 8 == 0 else unitSize",
    "widestElement": "'vec4u' if widestPiece == 8 else unitWords",
}

NEW_TOKENS = Uniform(
    [
        *u32(count="newKeys", presentCapacity="capacity", qToken="newQ.token"),
        *u32(kStart="newK.start", kBatch="newK.batch", kHead="newK.head", kToken="newK.token"),
        *u32(vStart="newV.start", vBatch="newV.batch", vHead="newV.head", vToken="newV.token"),
    ],
    name="tokens",
    struct="Tokens",
)

PAST = {"past_key": Port(optional=True), "past_value": Port(optional=True)}


def present(*, optional: bool) -> dict[str, Port]:
    return {
        "present_key": Port(optional=optional, shape="[batch, keyHeads, capacity, headSize]"),
        "present_value": Port(optional=optional, shape="[batch, keyHeads, capacity, valueSize]"),
    }


def together(first: str, second: str) -> Check:
    return Check(f"present.{first} == present.{second}", f"{first} and {second} must come together")


def head_checks(query: str, value: str) -> list[Check]:
    """The arguments are what a message calls the queries and the values."""
    return [
        Check(
            "keyHeads >= 1 and heads >= 1 and heads % keyHeads == 0",
            "the `heads` heads of the queries must be a multiple of the `keyHeads` of the keys",
        ),
        *(
            Check(
                f"{size} >= 1 and {size} <= {MAX_HEAD_SIZE} and {size} == floor({size})",
                f"{holder} must divide into heads of 1 to {MAX_HEAD_SIZE} channels, but they would have `{size}`",
            )
            for holder, size in ((query, "headSize"), (value, "valueSize"))
        ),
        Check(
            f"unitSize == 4 or max(headSize, valueSize) <= {_MAX_ODD_HEAD_SIZE}",
            f"heads of more than {_MAX_ODD_HEAD_SIZE} channels need multiples of 4 for their sizes and for the pairs"
            " that turn, but those are `[headSize, valueSize, rotaryPairs]`",
        ),
    ]


CACHE_CHECKS = [
    together("past_key", "past_value"),
    together("present_key", "present_value"),
    Check("present.present_key or not present.past_key", "a past needs the outputs present_key and present_value"),
    has_shape("past_key", "[batch, keyHeads, pastCapacity, headSize]", "which is (batch, heads, tokens, channels)"),
    has_shape("past_value", "[batch, keyHeads, pastCapacity, valueSize]", "which is (batch, heads, tokens, channels)"),
]


def mask_check(port: str, keys_fit: str = "maskShape[3] == keyCount", keys: str = "keyCount") -> Check:
    """A mask that is too short for the `keys`, where that is allowed, hides those past its end."""
    return Check(
        f"not present.{port}"
        f" or (ranks.{port} <= 4 and broadcastable(maskShape[:3], [batch, heads, queries]) and ({keys_fit}))",
        f"`{port}` must broadcast to `[batch, heads, queries, {keys}]`, which is (batch, heads, queries, keys)",
    )
