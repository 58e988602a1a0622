"""onnxruntime's operators on quantized values, which dequantize, compute in float32, and quantize again.

Their scales and zero points come from the host: bound as tensors, they would be more than a device must allow.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from kernels.compose import Attribute, Check, Operator, Port, f32, integer, real
from kernels.compose.activations import LEAKY_RELU
from kernels.elementwise.broadcasting import broadcast_shape, within_max_axes
from kernels.elementwise.kernel import TUNABLES, Kernel
from kernels.elementwise.narrow_integers import integer_range
from kernels.elementwise.operands import broadcast
from kernels.elementwise.quantization import quantized


def _qlinear(
    name: str,
    description: str,
    formula: str,
    *,
    inputs: Sequence[str],
    output: str,
    condition: str | None = None,
    lower_case: bool = False,
    parameters: Mapping[str, float] = {},
) -> Operator:
    """
    formula: WGSL for the real result, in which `{A}` stands for the real value of the input A.
    condition: A first input of bools, which is the formula's `a`.
    lower_case: The scale of the port X is named `x_scale`, not `X_scale`.
    """
    prefixes = {port: port.lower() if lower_case else port for port in (*inputs, output)}
    ports = {condition: Port("bool")} if condition else {}
    settings: dict[str, Attribute] = {}
    for port, prefix in prefixes.items():
        ports |= {port: Port()} if port in inputs else {}
        ports |= {f"{prefix}_scale": Port("float32", optional=True), f"{prefix}_zero_point": Port(optional=True)}
        settings |= {f"{prefix}_scale": real(required=True), f"{prefix}_zero_point": integer(0)}

    operands = [port for port in ports if port not in settings]
    reals = {
        port: f"(f32({operand}) - params.{prefixes[port]}_zero_point) * params.{prefixes[port]}_scale"
        for operand, port in zip("abc", operands, strict=False)
        if port in inputs
    }
    result = f"params.{prefixes[output]}"
    kernel = Kernel(
        quantized(f"divide({formula.format(**reals)}, {result}_scale)", f"{result}_zero_point"),
        operands=[broadcast(port) for port in operands],
        output=output,
        in_floats=True,
        fields=f32(**{setting: f"attrs.{setting}" for setting in (*settings, *parameters)}),
    )
    return Operator(
        f"com.microsoft.{name}",
        description=f"{description} Each scale and zero point is one number.",
        inputs=ports,
        outputs={output: Port(shape=broadcast_shape(*operands))},
        types={"T": ["uint8", "int8"]},
        attributes={**settings, **{parameter: real(default) for parameter, default in parameters.items()}},
        tunables=TUNABLES,
        derive=integer_range(output),
        checks=[
            Check(
                f"not ({' or '.join(f'present.{setting}' for setting in settings)})",
                "the scales and zero points must be numbers or arrays, not Tensors",
            ),
            *(_fits(f"{prefix}_zero_point", port) for port, prefix in prefixes.items()),
            within_max_axes(output),
        ],
        variants=[kernel.variant()],
    )


def _fits(zero_point: str, port: str) -> Check:
    return Check(
        f"least <= attrs.{zero_point} and attrs.{zero_point} <= greatest",
        f"{zero_point} is `attrs.{zero_point}`, which `tensorDtypes.{port}` cannot hold",
    )


QLINEAR = [
    _qlinear("QLinearAdd", "A + B, on quantized values.", "{A} + {B}", inputs=["A", "B"], output="C"),
    _qlinear("QLinearMul", "A B, on quantized values.", "({A}) * ({B})", inputs=["A", "B"], output="C"),
    _qlinear("QLinearSigmoid", "Sigmoid, on quantized values.", "sigmoid({X})", inputs=["X"], output="Y"),
    _qlinear(
        "QLinearLeakyRelu",
        "LeakyRelu, on quantized values.",
        "leaky_relu({X}, params.alpha)",
        inputs=["X"],
        output="Y",
        parameters=LEAKY_RELU,
    ),
    _qlinear(
        "QLinearWhere",
        "Where, on quantized values.",
        "select({Y}, {X}, a)",
        condition="condition",
        inputs=["X", "Y"],
        output="Z",
        lower_case=True,
    ),
]
