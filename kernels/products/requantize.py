"""The last step of a quantized product or convolution."""

from __future__ import annotations

from kernels.compose import Pass, Uniform, read, threads, u32, write


def requantize(*, left_scale: str, right_scale: str, stretches: tuple[str, str], output: str = "y") -> Pass:
    """Turns the int32 sums in the output into its own dtype, by the factors' scales, `y_scale` and `y_zero_point`.

    The stretches say how those two scales are broadcast to it, as in broadcast-index.wgsl.jinja.
    """
    return Pass(
        name="requantize",
        shader="products/requantize.wgsl.jinja",
        derive={"scaleStretches": stretches},
        bindings=[
            read(left_scale, "left_scale"),
            read(right_scale, "right_scale"),
            read("y_scale"),
            read("y_zero_point"),
            write(output, "y", element="i32"),
            Uniform(u32(count=f"numel(shapes.{output})")),
        ],
        dispatch=threads(f"numel(shapes.{output})", 256),
    )
