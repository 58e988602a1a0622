from __future__ import annotations

from kernels.compose import FLOATS, Check, Operator, Port
from kernels.products.integer.methods import TUNABLES, Case, on_copies, thin
from kernels.products.integer.published_variants import published_variants
from kernels.products.integer.shapes import CHECKS, DERIVE, RESULT_SHAPE
from kernels.products.requantize import requantize
from kernels.products.weights import BYTES


def _matmul_integer() -> Operator:
    return Operator(
        "ai.onnx.MatMulInteger",
        description="y = (a - a_zero_point) (b - b_zero_point), shaped as NumPy's matmul and exact in int32."
        " A zero point is a scalar, or has one value for each row of a or column of b.",
        since_version=10,
        inputs={
            "a": Port("TA"),
            "b": Port("TB"),
            "a_zero_point": Port("TA", optional=True),
            "b_zero_point": Port("TB", optional=True),
        },
        outputs={"y": Port("int32", shape=RESULT_SHAPE)},
        types={"TA": BYTES, "TB": BYTES},
        tunables=TUNABLES,
        derive=DERIVE,
        checks=CHECKS,
        variants=list(published_variants()),
    )


def _qlinear_matmul() -> Operator:
    result = "batchShape + [numel(rowAxis), gemmN]"
    a_stretch, b_stretch = (f"'one' if {side}ZeroKind == 'scalar' else [{side}ZeroShape, {result}]" for side in "ab")
    scale = requantize(left_scale="a_scale", right_scale="b_scale", stretches=(a_stretch, b_stretch))
    case = Case(when=[], zero_points="ab", after=[scale])
    return Operator(
        "ai.onnx.QLinearMatMul",
        description="MatMulInteger times a_scale b_scale / y_scale, rounded with ties to even, plus y_zero_point,"
        " and saturated. A scale is shaped as its zero point.",
        since_version=21,
        inputs={
            "a": Port("TA"),
            "a_scale": Port("TS"),
            "a_zero_point": Port("TA"),
            "b": Port("TB"),
            "b_scale": Port("TS"),
            "b_zero_point": Port("TB"),
            "y_scale": Port("TS"),
            "y_zero_point": Port("TY"),
        },
        outputs={"y": Port("TY", shape=RESULT_SHAPE)},
        types={"TA": BYTES, "TB": BYTES, "TS": FLOATS, "TY": BYTES},
        tunables=TUNABLES,
        derive=DERIVE,
        checks=[
            *CHECKS,
            *(
                Check(
                    f"numel(shapes.{side}_scale) == numel(shapes.{side}_zero_point)",
                    f"`{side}_scale` must have as many values as `{side}_zero_point`",
                )
                for side in "ab"
            ),
            Check(
                "numel(shapes.y_scale + shapes.y_zero_point) == 1",
                "`y_scale` and `y_zero_point` must be one value each",
            ),
        ],
        variants=[
            thin("gemv", case),
            on_copies("sgmat_precast_copies", case, priority=55, matrix="bestMatrix"),
            on_copies("portable_precast_copies", case, priority=35, dots="fastDots"),
        ],
    )


INTEGER_PRODUCTS = [_matmul_integer(), _qlinear_matmul()]
