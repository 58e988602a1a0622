from __future__ import annotations

from collections.abc import Mapping

from kernels.compose import ANYTHING, Attribute, Check, Operator, Port, flag, integers, merged, real, reals, text
from kernels.compose.axes import HOST_INPUT, on_host
from kernels.resize.methods import DOUBLED, TABLED, TUNABLES
from kernels.resize.sizes import SIZE_CHECKS, SIZES

_HOST_FLOATS = Port("float32", optional=True)
_CENTRED = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel"]


def _resizing(
    op_id: str,
    *,
    since_version: int,
    description: str,
    settings: Mapping[str, Port],
    attributes: Mapping[str, Attribute],
    transform: str,
    rounding: str,
) -> Operator:
    """`settings` are the inputs after X. `transform` and `rounding` give what Resize's two attributes of modes do."""
    modes = {
        "mode": "attrs.mode",
        "transform": transform,
        "rounding": rounding,
        "centred": f"transform in {_CENTRED}",
        "antialias": "attrs.antialias == 1 and mode != 'nearest'",
        "isFloat": "dtypes.T == 'f32' or dtypes.T == 'f16'",
    }
    interpolates = Check(
        "mode == 'nearest' or isFloat or logicalDtypes.T in ['int16', 'uint16', 'int8', 'uint8']",
        "the mode `mode` takes floats, or integers of up to 16 bits, but not `X`",
    )
    return Operator(
        op_id,
        since_version=since_version,
        description=description,
        inputs={"X": Port(), **settings},
        outputs={"Y": Port(shape="outputShape")},
        types={"T": ANYTHING},
        attributes=attributes,
        tunables=TUNABLES,
        derive=merged(modes, SIZES),
        checks=[*on_host(*settings), *SIZE_CHECKS, interpolates],
        variants=[DOUBLED, TABLED],
    )


OPERATORS = [
    _resizing(
        "ai.onnx.Resize",
        since_version=19,
        description="Resamples up to three neighbouring axes, out of at most five. "
        "Only floats and integers of up to 16 bits are interpolated, and integers are rounded to even. "
        "Scales are float32, and so are the sizes and nearest pixels that follow from them. "
        "Scales that change no size give a copy. A NaN spreads only to the outputs in which it has some weight.",
        settings={"roi": _HOST_FLOATS, "scales": _HOST_FLOATS, "sizes": HOST_INPUT},
        attributes={
            "roi": reals(),
            "scales": reals(),
            "sizes": integers(),
            "antialias": flag(),
            "axes": integers(),
            "coordinate_transformation_mode": text(
                "half_pixel",
                values=[*_CENTRED, "align_corners", "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"],
            ),
            "cubic_coeff_a": real(-0.75),
            "exclude_outside": flag(),
            "extrapolation_value": real(0),
            "keep_aspect_ratio_policy": text("stretch", values=["stretch", "not_larger", "not_smaller"]),
            "mode": text("nearest", values=["nearest", "linear", "cubic"]),
            "nearest_mode": text(
                "round_prefer_floor", values=["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
            ),
        },
        transform="attrs.coordinate_transformation_mode",
        rounding="attrs.nearest_mode",
    ),
    _resizing(
        "ai.onnx.Upsample",
        since_version=10,
        description="Resize as it was before opset 11: "
        "by scales, with the first pixels of input and output at one place.",
        settings={"scales": _HOST_FLOATS},
        attributes={"scales": reals(required=True), "mode": text("nearest", values=["nearest", "linear"])},
        transform="'asymmetric'",
        rounding="'floor'",
    ),
]
