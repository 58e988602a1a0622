"""The activations of neural networks, alone or after a bias."""

from __future__ import annotations

from kernels.compose import FLOATS, SIGNED, Check, Operator, Port, forms, quoted, text
from kernels.compose.activations import HARD_SIGMOID, LEAKY_RELU
from kernels.elementwise.broadcasting import elementwise, same_shape, within_max_axes
from kernels.elementwise.formulas import Chosen, has_dtype
from kernels.elementwise.kernel import TUNABLES, Kernel
from kernels.elementwise.operands import SPANS, broadcast, indexed, whole

_GELU_FORM = {"approximate": text("none", values=["none", "tanh"])}


def _lies_along_last_axis(bias: str, of: str) -> Check:
    return Check(
        f"not present.{bias} or sameShape(shapes.{bias}, shapes.{of}[-1:])",
        f"`{bias}` must be a vector as long as the last axis of `{of}`",
    )


def _fast_gelu() -> Operator:
    formula = Chosen({"present.bias": "fast_gelu(a + b)"}, otherwise="fast_gelu(a)")
    kernel = Kernel(formula, operands=[whole("X"), broadcast("bias")], output="Y")
    return Operator(
        "com.microsoft.FastGelu",
        description="Gelu in its form with tanh, after adding a bias along the last axis.",
        inputs={"X": Port(), "bias": Port(optional=True)},
        outputs={"Y": Port(shape="shapes.X")},
        types={"T": FLOATS},
        tunables=TUNABLES,
        checks=[_lies_along_last_axis("bias", of="X")],
        variants=[kernel.variant("bias" if "bias" in form else "plain", form=form) for form in forms("bias")],
        onnx=kernel.for_fusion(),
    )


def _bias_split_gelu() -> Operator:
    halves = [
        indexed("X", quoted("index + index / params.span1 * params.span1")),
        indexed("bias", quoted("index % params.span1")),
        indexed("X", quoted("index + (index / params.span1 + 1) * params.span1")),
        indexed("bias", quoted("index % params.span1 + params.span1")),
    ]
    return Operator(
        "com.microsoft.BiasSplitGelu",
        description="Adds a bias along the last axis, then multiplies that axis's first half by Gelu of its second.",
        inputs={"X": Port(), "bias": Port()},
        outputs={"Y": Port(shape="shapes.X[:-1] + [shapes.X[-1] // 2]")},
        types={"T": FLOATS},
        tunables=TUNABLES,
        checks=[
            Check("ranks.X > 0 and shapes.X[-1] % 2 == 0", "`X` must have a last axis of even length"),
            _lies_along_last_axis("bias", of="X"),
        ],
        variants=[Kernel("(a + b) * gelu(c + d)", operands=halves, output="Y", fields=SPANS).variant()],
    )


ACTIVATIONS = [
    elementwise(
        "ai.onnx.Relu", "max(X, 0). NaN gives NaN.", "select(a, Value(), less(a, Value()))", types=(*FLOATS, *SIGNED)
    ),
    elementwise(
        "ai.onnx.LeakyRelu",
        "X, or alpha X where X is negative.",
        "leaky_relu(a, params.alpha)",
        parameters=LEAKY_RELU,
    ),
    elementwise(
        "ai.onnx.PRelu",
        "X, or slope X where X is negative. The slope is broadcast to X.",
        "select(a, a * b, a < 0)",
        int64="select(a, multiply64(a, b), negative64(a))",
        inputs=["X", "slope"],
        types=(*FLOATS, "int64", "int32", "uint32"),
        shaped_like="X",
        checks=[within_max_axes("X"), Check("broadcastable(shapes.slope, shapes.X)", "`slope` must broadcast to `X`")],
    ),
    elementwise(
        "ai.onnx.ThresholdedRelu",
        "X where it exceeds alpha, and elsewhere 0. NaN gives 0.",
        "select(0.0, a, less(params.alpha, a))",
        parameters={"alpha": 1},
    ),
    elementwise(
        "ai.onnx.Elu",
        "X, or alpha (exp(X) - 1) where X is negative.",
        "select(a, params.alpha * expm1(a), a < 0)",
        parameters={"alpha": 1},
    ),
    elementwise(
        "ai.onnx.Celu",
        "X, or alpha (exp(X / alpha) - 1) where X is negative.",
        "select(a, params.alpha * expm1(a / params.alpha), a < 0)",
        parameters={"alpha": 1},
    ),
    elementwise(
        "ai.onnx.Selu",
        "gamma times Elu.",
        "params.gamma * select(a, params.alpha * expm1(a), a < 0)",
        parameters={"alpha": 1.6732631921768188, "gamma": 1.0507010221481323},
    ),
    elementwise(
        "ai.onnx.Shrink",
        "0 within lambd of zero, and elsewhere the input moved by bias towards zero. NaN gives 0.",
        "select(select(0.0, a - params.bias, less(params.lambd, a)), a + params.bias, less(a, -params.lambd))",
        inputs=["input"],
        output="output",
        parameters={"bias": 0, "lambd": 0.5},
    ),
    elementwise("ai.onnx.Sigmoid", "1 / (1 + exp(-X)).", "sigmoid(a)"),
    elementwise(
        "ai.onnx.HardSigmoid",
        "alpha X + beta, clipped to [0, 1].",
        "hard_sigmoid(a, params.alpha, params.beta)",
        parameters=HARD_SIGMOID,
    ),
    elementwise("ai.onnx.HardSwish", "X times X / 6 + 1 / 2 clipped to [0, 1].", "a * clip(a + 3, 0, 6) * (1.0 / 6)"),
    elementwise("ai.onnx.Softplus", "log(1 + exp(X)).", "softplus(a)"),
    elementwise("ai.onnx.Softsign", "x / (1 + |x|).", "divide(a, 1 + abs(a))", inputs=["input"], output="output"),
    elementwise("ai.onnx.Mish", "X tanh(softplus(X)).", "a * hyperbolic_tangent(softplus(a))"),
    elementwise("ai.onnx.Swish", "X sigmoid(alpha X).", "swish(a, params.alpha)", parameters={"alpha": 1}),
    elementwise(
        "ai.onnx.SwiGLU",
        "Swish of A, times B, which has the same shape.",
        "swish(a, params.alpha) * b",
        inputs=["A", "B"],
        shaped_like="A",
        parameters={"alpha": 1},
        checks=[same_shape("B", "A")],
    ),
    elementwise(
        "ai.onnx.Gelu",
        "X times the normal distribution's share below X, or the form of that with tanh.",
        Chosen({"attrs.approximate == 'tanh'": "fast_gelu(a)"}, otherwise="gelu(a)"),
        attributes=_GELU_FORM,
    ),
    elementwise(
        "ai.onnx.GeGLU",
        "Gelu of A, times B, which has the same shape.",
        Chosen({"attrs.approximate == 'tanh'": "fast_gelu(a) * b"}, otherwise="gelu(a) * b"),
        inputs=["A", "B"],
        shaped_like="A",
        attributes=_GELU_FORM,
        checks=[same_shape("B", "A")],
    ),
    elementwise("com.microsoft.Gelu", "X times the normal distribution's share below X.", "gelu(a)"),
    elementwise(
        "com.microsoft.QuickGelu", "X sigmoid(alpha X).", "swish(a, params.alpha)", parameters={"alpha": 1.702}
    ),
    _fast_gelu(),
    elementwise(
        "com.microsoft.BiasGelu",
        "Gelu, after adding B along the last axis.",
        "gelu(a + b)",
        inputs=["A", "B"],
        output="C",
        shaped_like="A",
        checks=[_lies_along_last_axis("B", of="A")],
    ),
    elementwise(
        "com.microsoft.BiasAdd",
        "X + bias + skip. The bias lies along the last axis.",
        "a + b + c",
        inputs=["X", "bias", "skip"],
        shaped_like="X",
        checks=[_lies_along_last_axis("bias", of="X"), same_shape("skip", "X")],
    ),
    _bias_split_gelu(),
    elementwise(
        "com.microsoft.GatedAdd",
        "X + Y gate, where the gate has one value for each row. The product is rounded to the dtype first.",
        Chosen({has_dtype("X", "float16"): "a + f32(f16(b * c))"}, otherwise="a + b * c"),
        inputs=["X", "Y", "gate"],
        output="output",
        shaped_like="X",
        checks=[
            within_max_axes("X"),
            same_shape("Y", "X"),
            Check("sameShape(shapes.gate, shapes.X[:-1] + [1])", "`gate` must be shaped as `X` with a last axis of 1"),
        ],
    ),
]
