"""With s = sin²(πn / period), a window is edge (1 - s) + peak s - sag s (1 - s), which is exact at both ends."""

from __future__ import annotations

from collections.abc import Mapping

from kernels.compose import (
    NUMBERS,
    Attribute,
    Check,
    Expression,
    Operator,
    Pass,
    Port,
    Uniform,
    Variant,
    f32,
    flag,
    integer,
    real,
    threads,
    u32,
    write,
)
from kernels.compose.axes import on_host


def _cosine_window(
    op_id: str,
    formula: str,
    *,
    since_version: int = 17,
    coefficients: Mapping[str, Attribute] | None = None,
    edge: Expression = 0,
    peak: Expression = 1,
    sag: Expression = 0,
) -> Operator:
    fields = [*u32(size="attrs.size", period="attrs.size - 1 + attrs.periodic"), *f32(edge=edge, peak=peak, sag=sag)]
    fill = Pass(
        name="window",
        shader="fourier/cosine-window.wgsl.jinja",
        derive={"element": "dtypes.T"},
        bindings=[write("output", element="$element"), Uniform(fields)],
        dispatch=threads("attrs.size", 256),
    )
    return Operator(
        op_id,
        since_version=since_version,
        description=f"{formula}, where D is the size, or one less if not periodic. "
        "A symmetric window of one value holds the peak.",
        inputs={"size": Port("Tsize", optional=True)},
        outputs={"output": Port(shape=["attrs.size"])},
        types={"T": NUMBERS, "Tsize": ["int32", "int64"]},
        attributes={
            "size": integer(required=True),
            **(coefficients or {}),
            "output_datatype": integer(1),
            "periodic": flag(default=True),
        },
        checks=[
            *on_host("size", kind="a number"),
            Check(f"attrs.size >= 0 and attrs.size <= {2**24}", "size must be from 0 to 2^24, but is `attrs.size`"),
        ],
        variants=[Variant("cosine_sum", steps=[fill])],
    )


COSINE_WINDOWS = [
    _cosine_window("ai.onnx.HannWindow", "0.5 - 0.5 cos(2πn / D)"),
    _cosine_window("ai.onnx.BlackmanWindow", "0.42 - 0.5 cos(2πn / D) + 0.08 cos(4πn / D)", sag=0.64),
    _cosine_window(
        "ai.onnx.HammingWindow",
        "alpha - beta cos(2πn / D)",
        since_version=29,
        coefficients={"alpha": real(0.54), "beta": real(0.46)},
        edge="attrs.alpha - attrs.beta",
        peak="attrs.alpha + attrs.beta",
    ),
]
