"""STFT: an FFT whose signals are the frames, which it cuts and windows as it reads them."""

from __future__ import annotations

from kernels.compose import FLOATS, Check, Operator, Port, Storage, Uniform, Variant, flag, integer, merged, read, u32
from kernels.compose.axes import on_host
from kernels.fourier.fft import LONGEST, SIGNAL_FIELDS, SIZES, TUNABLES, fft_steps, tiling, transform


def _framed(variant_id: str, when: str, *window: Storage) -> Variant:
    params = Uniform([*SIGNAL_FIELDS, *u32("samples", "frames", frameStep="min(attrs.frame_step, samples)")])
    steps = fft_steps([read("signal", "source", element="$inputElement"), *window], params)
    return Variant(variant_id, when=[when], derive=tiling(loads_pairs=False), steps=steps)


STFT = Operator(
    "ai.onnx.STFT",
    since_version=17,
    description="The Fourier transform of each frame of a signal, which is (batch, time), "
    "with or without a last dimension of 1 if real or 2 if complex.",
    inputs={
        "signal": Port(),
        "frame_step": Port("L", optional=True),
        "window": Port(optional=True),
        "frame_length": Port("L", optional=True),
    },
    outputs={"output": Port(shape="[shapes.signal[0], frames, outputLength, 2]")},
    types={"T": FLOATS, "L": ["int32", "int64"]},
    attributes={"frame_step": integer(0), "frame_length": integer(0), "onesided": flag(default=True)},
    tunables=TUNABLES,
    derive=merged(
        transform(inverts=False, scales=False),
        {
            "samples": "shapes.signal[1]",
            "components": "shapes.signal[2] if ranks.signal == 3 else 1",
            "length": "attrs.frame_length or (numel(shapes.window) if present.window else samples)",
            "frames": "(samples - length) // attrs.frame_step + 1",
            "signals": "shapes.signal[0] * frames",
            "inputLength": "length",
            "innerCount": 1,
        },
        SIZES,
    ),
    checks=[
        *on_host("frame_step", "frame_length", kind="a number"),
        Check(
            "ranks.signal in [2, 3] and components in [1, 2]",
            "`signal` must be (batch, time), or have a third axis of size 1 if it is real or 2 if it is complex",
        ),
        Check("components == 1 or attrs.onesided == 0", "`signal` is complex, so onesided must be 0"),
        Check("attrs.frame_step >= 1", "frame_step must be at least 1, but is `attrs.frame_step`"),
        Check(
            f"length >= 1 and length <= min(samples, {LONGEST})",
            f"a frame of `signal` must have from 1 to `min(samples, {LONGEST})` samples, but would have `length`",
        ),
        Check(
            "not present.window or sameShape(shapes.window, [length])",
            "`window` must have one axis, with a value for each of a frame's `length` samples",
        ),
    ],
    variants=[_framed("rectangular", "not present.window"), _framed("windowed", "present.window", read("window"))],
    parts={"stored-value.wgsl.jinja": "fourier/frame-value.wgsl.jinja"},
)
