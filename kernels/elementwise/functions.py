"""Exponential, circular and hyperbolic functions."""

from functools import partial

from kernels.elementwise.broadcasting import elementwise

_function = partial(elementwise, inputs=["input"], output="output")

FUNCTIONS = [
    _function("ai.onnx.Exp", "e to the power of the input.", "exponential(a)"),
    _function("ai.onnx.Log", "The natural logarithm. A negative number gives NaN.", "logarithm(a)"),
    _function("ai.onnx.Expm1", "exp(x) - 1, with a small relative error near 0 too.", "unless_nan(expm1(a), a)"),
    _function("ai.onnx.Log1p", "log(1 + x), with a small relative error near 0 too.", "log1p(a)"),
    _function("ai.onnx.Erf", "The error function.", "error_function(a)"),
    _function("ai.onnx.Sin", "The sine, of an angle of any size.", "cosine_and_sine(a).y"),
    _function("ai.onnx.Cos", "The cosine, of an angle of any size.", "cosine_and_sine(a).x"),
    _function("ai.onnx.Tan", "The tangent, of an angle of any size.", "tangent(a)"),
    _function("ai.onnx.Asin", "The inverse sine. Outside [-1, 1] it is NaN.", "arc_sine(a)"),
    _function("ai.onnx.Acos", "The inverse cosine. Outside [-1, 1] it is NaN.", "arc_cosine(a)"),
    _function("ai.onnx.Atan", "The inverse tangent.", "arc_tangent(a)"),
    elementwise(
        "wgkernels.Atan2",
        "The angle of the point (X, Y), from -π to π, as NumPy's arctan2. That of (0, 0) is 0.",
        "angle_of_point(b, a)",
        inputs=["Y", "X"],
        output="Z",
    ),
    _function("ai.onnx.Sinh", "The hyperbolic sine.", "hyperbolic_sine(a)"),
    _function("ai.onnx.Cosh", "The hyperbolic cosine.", "hyperbolic_cosine(a)"),
    _function("ai.onnx.Tanh", "The hyperbolic tangent.", "hyperbolic_tangent(a)"),
    _function("ai.onnx.Asinh", "The inverse hyperbolic sine.", "area_sine(a)"),
    _function("ai.onnx.Acosh", "The inverse hyperbolic cosine. Below 1 it is NaN.", "area_cosine(a)"),
    _function("ai.onnx.Atanh", "The inverse hyperbolic tangent. Outside [-1, 1] it is NaN.", "area_tangent(a)"),
]
