"""To and from integers. A scale and a zero point serve the whole tensor, each entry of an axis, or each block of it."""

from __future__ import annotations

from kernels.compose import FLOATS, Check, Derive, Operator, Port, Variant, flag, forms, integer, merged, quoted, u32
from kernels.elementwise.formulas import Chosen, Computed, Formula
from kernels.elementwise.kernel import TUNABLES, Kernel
from kernels.elementwise.narrow_integers import BITS, holds_bits, integer_range
from kernels.elementwise.operands import indexed, whole

_QUANTIZED = ("uint8", "int8", "int16", "uint16")
_LAYOUT_ATTRIBUTES = {"axis": integer(1), "block_size": integer(0)}
_PLACE_ON_AXIS = "index % params.line / params.stride"
_PLACE_OF_BLOCK = (
    "(index / params.line * params.blocks + index % params.line / params.block) * params.stride + index % params.stride"
)


def _layout(scale: str) -> Derive:
    return {
        "isBlocked": f"attrs.block_size > 0 and ranks.{scale} == ranks.x and ranks.x > 0",
        "isPerTensor": f"numel(shapes.{scale}) == 1 and not isBlocked",
        "axis": "attrs.axis + ranks.x if attrs.axis < 0 else attrs.axis",
        "size": "1 if isPerTensor else dim(shapes.x, axis)",
        "stride": "1 if isPerTensor else inner(shapes.x, axis)",
        "block": "min(attrs.block_size, max(size, 1)) if isBlocked else 1",
        "blocks": "ceilDiv(size, block)",
        "scaleShape": "prefix(shapes.x, axis) + [blocks] + suffix(shapes.x, axis + 1) if isBlocked else [size]",
        "scalePlace": f"'' if isPerTensor else {quoted(_PLACE_OF_BLOCK)} if isBlocked else {quoted(_PLACE_ON_AXIS)}",
        "rowsShareScale": "isPerTensor or (stride == 1 if isBlocked else stride > 1)",
    }


def _layout_checks(scale: str, zero_point: str) -> list[Check]:
    return [
        Check("attrs.block_size >= 0", "block_size must not be negative, but is `attrs.block_size`"),
        Check("isPerTensor or (axis >= 0 and axis < ranks.x)", "axis must be an axis of `x`, but is `attrs.axis`"),
        Check(
            f"isPerTensor or sameShape(shapes.{scale}, scaleShape)",
            f"`{scale}` must have one element, or the shape `scaleShape` to serve axis `attrs.axis` of `x`",
        ),
        Check(
            f"not present.{zero_point} or sameShape(shapes.{zero_point}, shapes.{scale})"
            f" or (isPerTensor and numel(shapes.{zero_point}) == 1)",
            f"`{zero_point}` must have the shape of `{scale}`",
        ),
    ]


def _variants(formula: Formula, scale: str, zero_point: str, *, value: str) -> list[Variant]:
    """The formula's `b` is the scale, and its `c` the zero point."""
    shared = [indexed(port, "scalePlace", constant_along_rows="rowsShareScale") for port in (scale, zero_point)]
    kernel = Kernel(
        formula,
        operands=[whole("x"), *shared],
        output="y",
        value=value,
        fields=u32(stride="stride", line="size * stride", block="block * stride", blocks="blocks"),
        row_length="stride if stride > 1 else size if not isBlocked or block % lanes == 0 else 1",
    )
    return [kernel.variant("zero_point" if form.present else "symmetric", form=form) for form in forms(zero_point)]


def quantized(quotient: str, zero_point: str) -> Formula:
    """Rounded, moved, and clipped to the `integer_range` that its user derives."""
    return Computed(f"{quoted(f'Result(quantize({quotient}, {zero_point}, ')} ~ least ~ ', ' ~ greatest ~ '))'")


def _with_any_zero_point(quotient: str) -> Formula:
    return Chosen({"present.y_zero_point": quantized(quotient, "f32(c)")}, otherwise=quantized(quotient, "0"))


def _quantize_linear() -> Operator:
    divides_in_float16 = "(attrs.precision or onnxDtypeCode(logicalDtypes.T2)) == 10"
    formula = Chosen(
        {divides_in_float16: _with_any_zero_point("to_half(divide(to_half(f32(a)), to_half(b)))")},
        otherwise=_with_any_zero_point("divide(f32(a), b)"),
    )
    return Operator(
        "ai.onnx.QuantizeLinear",
        description="x / y_scale, rounded with ties to even, plus y_zero_point, and clipped to the dtype of y, or "
        "to so many bits. NaN gives the least value.",
        inputs={"x": Port("T1"), "y_scale": Port("T2"), "y_zero_point": Port("T3", optional=True)},
        outputs={"y": Port("T3", shape="shapes.x")},
        types={"T1": (*FLOATS, "int32"), "T2": FLOATS, "T3": _QUANTIZED},
        attributes={
            **_LAYOUT_ATTRIBUTES,
            "output_dtype": integer(2),
            "precision": integer(0, values=[0, 1, 10]),
            "saturate": flag(True),
            **BITS,
        },
        tunables=TUNABLES,
        derive=merged(_layout("y_scale"), integer_range("y", bits="attrs.bits")),
        checks=[*_layout_checks("y_scale", "y_zero_point"), holds_bits("y")],
        variants=_variants(formula, "y_scale", "y_zero_point", value="y_scale"),
    )


def _dequantize_linear() -> Operator:
    formula = Chosen({"present.x_zero_point": "f32(i32(a) - i32(c)) * b"}, otherwise="f32(a) * b")
    return Operator(
        "ai.onnx.DequantizeLinear",
        description="(x - x_zero_point) x_scale.",
        inputs={"x": Port("T1"), "x_scale": Port("T2"), "x_zero_point": Port("T1", optional=True)},
        outputs={"y": Port("T3", shape="shapes.x")},
        types={"T1": (*_QUANTIZED, "int32"), "T2": FLOATS, "T3": FLOATS},
        attributes={**_LAYOUT_ATTRIBUTES, "output_dtype": integer(0)},
        tunables=TUNABLES,
        derive=_layout("x_scale"),
        checks=_layout_checks("x_scale", "x_zero_point"),
        variants=_variants(formula, "x_scale", "x_zero_point", value="x"),
    )


QUANTIZATION = [_quantize_linear(), _dequantize_linear()]
