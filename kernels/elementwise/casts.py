"""Copies, and conversions between dtypes."""

from __future__ import annotations

from functools import partial

from kernels.compose import ANYTHING, INTEGERS, SIGNED, Check, Operator, Port, flag, integer, text
from kernels.elementwise.broadcasting import elementwise
from kernels.elementwise.formulas import Chosen, Computed, as_expression, has_dtype, is_float
from kernels.elementwise.kernel import TUNABLES, Kernel
from kernels.elementwise.narrow_integers import BITS, holds_bits
from kernels.elementwise.operands import whole

_from = partial(has_dtype, "input")
_to = partial(has_dtype, "output")
_SAME_DTYPE = "tensorDtypes.input == tensorDtypes.output"
_TYPES = {"T": ANYTHING, "T2": ANYTHING}
_TARGET = {"to": integer(required=True)}
_FLOAT8_ATTRIBUTES = {"saturate": flag(True), "round_mode": text("up")}

_TO_DTYPE = Chosen(
    {
        _SAME_DTYPE: "a",
        _to("bool"): "!equal(a, Value())",
        _from("int64"): Chosen({is_float("output"): "float_from64(a)"}, otherwise="Result(a.x)"),
        _to("int64"): Chosen(
            {is_float("input"): "truncated_i64(a)", _from(*SIGNED): "widen64(a)"}, otherwise="vec2(u32(a), 0)"
        ),
        f"{_from('uint32')} and {_to('float32')}": "float_from64(vec2(a, 0))",
        is_float("input"): Chosen(
            {_to("uint32"): "truncated_u32(a)", _to(*INTEGERS): "Result(truncated_i32(a))"}, otherwise="Result(a)"
        ),
    },
    otherwise="Result(a)",
)
_CAST = Computed(
    f"('extractBits(' if attrs.bits else '') ~ ({as_expression(_TO_DTYPE)})"
    " ~ (', 0, ' ~ attrs.bits ~ ')' if attrs.bits else '')"
)

_BIT_CAST = Chosen(
    {
        _SAME_DTYPE: "a",
        _from("float32", "int32", "uint32"): "bitcast<Result>(a)",
        _from("float16"): "bitcast<Result>(vec2<f16>(f16(a)))",
        _to("float16"): "f32(bitcast<vec2<f16>>(a).x)",
    },
    otherwise="Result(a)",
)


def _bits(port: str) -> str:
    widths = {8: ["int8", "uint8", "bool"], 16: ["int16", "uint16", "float16"], 64: ["int64"]}
    return "(" + "".join(f"{bits} if {has_dtype(port, *dtypes)} else " for bits, dtypes in widths.items()) + "32)"


def _cast_like() -> Operator:
    kernel = Kernel(_CAST, operands=[whole("input")], output="output")
    return Operator(
        "ai.onnx.CastLike",
        description="Cast, to the dtype of target_type.",
        inputs={"input": Port(), "target_type": Port("T2")},
        outputs={"output": Port("T2", shape="shapes.input")},
        types=_TYPES,
        attributes=_FLOAT8_ATTRIBUTES | BITS,
        tunables=TUNABLES,
        checks=[holds_bits("output")],
        variants=[kernel.variant()],
        onnx=kernel.for_fusion(),
    )


_conversion = partial(elementwise, inputs=["input"], output="output", types=_TYPES, result="T2")

CASTS = [
    elementwise("ai.onnx.Identity", "A copy.", "a", inputs=["input"], output="output", types=ANYTHING),
    _conversion(
        "ai.onnx.Cast",
        "Converts to the dtype whose code is to. Integers wrap round. Floats round towards zero and stop at the ends "
        "of the range, which is int32's for a narrower integer. NaN gives 0. With bits, it wraps round to so many.",
        _CAST,
        attributes=_TARGET | _FLOAT8_ATTRIBUTES | BITS,
        checks=[holds_bits("output")],
    ),
    _cast_like(),
    _conversion(
        "ai.onnx.BitCast",
        "Reads the same bits as the dtype whose code is to, which must be as wide. "
        "A float16 NaN may become another NaN.",
        _BIT_CAST,
        attributes=_TARGET,
        checks=[
            Check(
                f"{_bits('input')} == {_bits('output')}",
                "to must name a dtype as wide as that of `input`, but names `tensorDtypes.output`",
            )
        ],
    ),
]
