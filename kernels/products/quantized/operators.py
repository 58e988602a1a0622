from __future__ import annotations

from kernels.compose import (
    FLOATS,
    Check,
    Form,
    Operator,
    Pass,
    Port,
    Scratch,
    Uniform,
    f32,
    integer,
    read,
    real,
    threads,
    u32,
    write,
)
from kernels.products.epilogue import Epilogue, Term, per_column
from kernels.products.layouts import TWO_MATRICES, stacked_matrices
from kernels.products.quantized import dynamic
from kernels.products.quantized.layer import one_or_per_column, one_value, quantized_layer
from kernels.products.quantized.methods import Left
from kernels.products.requantize import requantize
from kernels.products.weights import BYTES

_OPTIONAL_ZERO_POINTS = {"a_zero_point": Port("TA", optional=True), "b_zero_point": Port("TB", optional=True)}


def _scaled(a_scale: Term) -> Epilogue:
    terms = {"a_scale": a_scale, "b_scale": per_column("b_scale"), "bias": per_column("bias", optional=True)}
    return Epilogue("sum * (a_scale * b_scale) + bias", terms=terms)


def _to_float() -> tuple[Operator, Operator]:
    return quantized_layer(
        "com.microsoft.MatMulIntegerToFloat",
        "Y = (A - a_zero_point) (B - b_zero_point) a_scale b_scale + bias, shaped as NumPy's matmul."
        " a_zero_point is one value. The others are one value, or one for each column.",
        inputs={
            "A": Port("TA"),
            "B": Port("TB"),
            "a_scale": Port(),
            "b_scale": Port(),
            **_OPTIONAL_ZERO_POINTS,
            "bias": Port(optional=True),
        },
        result_dtypes=FLOATS,
        layout=stacked_matrices(),
        epilogue=_scaled(per_column("a_scale")),
    )


def _dynamic() -> tuple[Operator, Operator]:
    left = Left(Scratch("quantized", "uint8", "shapes.A"), Scratch("zero_point", "uint8", 1))
    scale = Scratch("scale", "float32", 1)
    return quantized_layer(
        "com.microsoft.DynamicQuantizeMatMul",
        "MatMulIntegerToFloat of what DynamicQuantizeLinear makes of A.",
        inputs={
            "A": Port(),
            "B": Port("TB"),
            "b_scale": Port(),
            "b_zero_point": Port("TB", optional=True),
            "bias": Port(optional=True),
        },
        result_dtypes=["float32"],
        layout=stacked_matrices(),
        epilogue=_scaled(Term(source=scale, by_row=False, by_column=False)),
        left=left,
        before=dynamic.quantize_dynamically("A", values=left.values, scale=scale, zero_point=left.zero_point),
        tunables=dynamic.TUNABLES,
    )


def _rescale(form: Form) -> list[Pass]:
    strides = u32(
        scaleStride="0 if numel(shapes.b_scale) == 1 else 1",
        cRowStride="shapes.C[1] if present.C and ranks.C == 2 and shapes.C[0] > 1 else 0",
        cColumnStride="1 if present.C and ranks.C > 0 and shapes.C[-1] > 1 else 0",
    )
    rescale = Pass(
        name="rescale",
        shader="products/quantized/rescale.wgsl.jinja",
        bindings=[
            *map(read, ["a_scale", "b_scale", *form.present]),
            write("Y", "y", element="i32"),
            Uniform([*u32(count="gemmM * gemmN", N="gemmN"), *strides, *f32(alpha="attrs.alpha")]),
        ],
        dispatch=threads("gemmM * gemmN", 256),
    )
    return [rescale]


def _qgemm() -> tuple[Operator, Operator]:
    optional = ("C", "y_scale", "y_zero_point")
    choices = [(), optional[:1], optional[1:], optional]
    return quantized_layer(
        "com.microsoft.QGemm",
        "Y = alpha a_scale b_scale ((A - a_zero_point) (B - b_zero_point) + C), where A and B may be transposed."
        " It is float32, or with y_scale and y_zero_point is quantized, with ties to even.",
        inputs={
            "A": Port("TA"),
            "a_scale": Port("float32"),
            "a_zero_point": Port("TA"),
            "B": Port("TB"),
            "b_scale": Port("float32", description="One value, or one for each column."),
            "b_zero_point": Port("TB"),
            "C": Port("int32", optional=True),
            "y_scale": Port("float32", optional=True),
            "y_zero_point": Port(optional=True),
        },
        result_dtypes=["float32", *BYTES],
        layout=TWO_MATRICES,
        after=_rescale,
        cases=[Form(given, tuple(port for port in optional if port not in given)) for given in choices],
        attributes={"alpha": real(1), "output_dtype": integer(1)},
        checks=[
            *map(one_value, ["a_scale", "y_scale", "y_zero_point"]),
            one_or_per_column("b_scale"),
            Check("not present.C or broadcastable(shapes.C, shapes.Y)", "`C` must broadcast to `Y`"),
            Check(
                "present.y_scale == present.y_zero_point and present.y_scale == (tensorDtypes.Y != 'float32')",
                "give both y_scale and an 8-bit y_zero_point for a quantized result, or neither for float32",
            ),
        ],
    )


def _packed_matmul_integer() -> Operator:
    _, packed = quantized_layer(
        "ai.onnx.MatMulInteger",
        "",
        inputs={"A": Port("TA"), "B": Port("TB"), **_OPTIONAL_ZERO_POINTS},
        result_dtypes=["int32"],
        layout=stacked_matrices(),
    )
    return packed


def _packed_qlinear_matmul() -> Operator:
    by_column = "'one' if numel(shapes.b_scale) == 1 else [[gemmN], [gemmN]]"
    scale = requantize(left_scale="a_scale", right_scale="b_scale", stretches=("'one'", by_column), output="Y")
    _, packed = quantized_layer(
        "ai.onnx.QLinearMatMul",
        "",
        inputs={
            "A": Port("TA"),
            "a_scale": Port("float32"),
            "a_zero_point": Port("TA"),
            "B": Port("TB"),
            "b_scale": Port("float32"),
            "b_zero_point": Port("TB"),
            "y_scale": Port("float32"),
            "y_zero_point": Port(),
        },
        result_dtypes=BYTES,
        layout=stacked_matrices(),
        after=lambda _: [scale],
        checks=[*map(one_value, ["a_scale", "y_scale", "y_zero_point"]), one_or_per_column("b_scale")],
    )
    return packed


QUANTIZED_LAYERS = [
    dynamic.DYNAMIC_QUANTIZE_LINEAR,
    *_to_float(),
    *_dynamic(),
    *_qgemm(),
    _packed_matmul_integer(),
    _packed_qlinear_matmul(),
]
