"""DFT. Its variants have the published package's ids, and all but the direct sum are the same FFT."""

from __future__ import annotations

from kernels.compose import (
    FLOATS,
    Argument,
    Check,
    Operator,
    Pass,
    Port,
    Uniform,
    Variant,
    f32,
    flag,
    integer,
    merged,
    read,
    threads,
)
from kernels.compose.axes import MAX_RANK
from kernels.fourier.fft import LONGEST, OUTPUT, SIGNAL_FIELDS, SIZES, TUNABLES, fft_steps, tiling, transform
from kernels.fourier.guessing import AXIS_AND_LENGTH, REDOING, check_guess

_SOURCE = read("input", "source", element="$inputElement")
_PARAMS = Uniform([*SIGNAL_FIELDS, *f32(scale="extraScale / pow(length, attrs.inverse)")])
_LOADS_PAIRS = "halved and realSpectrum and not (strided or padded) and inputLength % 2 == 0"


def _fft(variant_id: str, *when: str, priority: int) -> Variant:
    return Variant(
        variant_id,
        priority=priority,
        when=when,
        derive=merged(tiling(loads_pairs=_LOADS_PAIRS), REDOING),
        steps=[*fft_steps([_SOURCE], _PARAMS), *check_guess(_SOURCE)],
    )


def _direct_sum(variant_id: str, layout: str) -> Variant:
    """It ranks below the FFT, so it runs only when it is asked for."""
    add_up = Pass(
        name="direct sum",
        shader="fourier/direct.wgsl.jinja",
        derive={"reads": "'input'", "writesOutput": True, "inputElement": "plainElement"},
        bindings=[_SOURCE, OUTPUT, _PARAMS],
        dispatch=threads("signals * outputLength", 256),
    )
    return Variant(variant_id, when=["not onGpu", layout, "length <= longestDirect"], steps=[add_up])


_ROWS_ON_HOST = ("not onGpu", "batchOfRows")

_VARIANTS = [
    _fft(
        "batch_axis1_fft_explicit_equal_length",
        *("lengthIsGiven", "not present.axis", "batchOfRows", "length == inputLength", "levels == 1"),
        priority=32,
    ),
    _fft("batch_axis1_fft_storage_onesided", *_ROWS_ON_HOST, "levels > 1", "attrs.onesided == 1", priority=31),
    _fft("batch_axis1_fft_storage_inplace", *_ROWS_ON_HOST, "levels > 1", "attrs.onesided == 0", priority=31),
    _fft(
        "batch_axis1_tiled_real_nonpow2",
        *(*_ROWS_ON_HOST, "components == 1", "attrs.inverse == 0", "length != pow2ceil(length)"),
        priority=31,
    ),
    _fft("axis_fft_shared", "not onGpu", "levels == 1", priority=30),
    _fft("batch_runtime_axis1_fft", "axisIsGiven", "batchOfRows", priority=30),
    _fft("runtime_axis_shared_fft", "axisIsGiven", "levels == 1", priority=6),
    _fft("general_axis_len", "axisIsGiven", "lengthIsGiven", priority=5),
    _fft("general_axis", "axisIsGiven", "not lengthIsGiven", priority=5),
    _fft("general_len", "not present.axis", "lengthIsGiven", priority=5),
    _fft("general_attr", "not onGpu", priority=5),
    _direct_sum("rank2_axis0", "rank == 2"),
    _direct_sum("batch_axis1", "batchOfRows"),
    _direct_sum("rank4_axis2", "rank == 4 and signalAxis == 2"),
]

_CHECKS = [
    Check(
        "rank >= 2 and components in [1, 2]",
        "`input` must have a signal's axis, and a last axis of size 1 if it is real or 2 if it is complex",
    ),
    Check(
        "hostAxis >= -rank and hostAxis <= rank - 2 and hostAxis != -1",
        "axis must be one of those of `input` other than the last, but is `hostAxis`",
    ),
    Check(
        "not has(attrs, 'dft_length') or attrs.dft_length >= 1",
        "dft_length must be at least 1, but is `attrs.dft_length`",
    ),
    *(
        check
        for name in ("axis", "dft_length")
        for check in (
            Check(f"not (present.{name} and has(attrs, '{name}'))", f"give {name} as a number or a Tensor, not both"),
            Check(f"not present.{name} or numel(shapes.{name}) == 1", f"`{name}` must be one number"),
        )
    ),
    Check("length >= 1 or inputLength == 0", "the transform of `input` would have no length: give dft_length"),
    Check(f"length <= {LONGEST}", "the length may be at most 2^24, but is `length`"),
    Check("not realSpectrum or components == 1", "a onesided transform needs a real signal, but `input` is complex"),
    Check("not realOutput or components == 2", "a onesided inverse needs a complex spectrum, but `input` is real"),
    Check(f"not present.axis or rank <= {MAX_RANK}", f"`input` may have at most {MAX_RANK} axes if axis is a Tensor"),
    Check("sameShape(shapes.output, outputShape)", "`output` must have the shape `outputShape`"),
]

DFT = Operator(
    "ai.onnx.DFT",
    since_version=20,
    description="The Fourier transform along an axis (-2 by default). The last dimension is 1 if real, 2 if complex.",
    inputs={
        "input": Port(),
        "dft_length": Port("L", optional=True),
        "axis": Port("int64", optional=True, storage="int32", narrowing="checked"),
    },
    outputs={"output": Port(shape="outputShape")},
    types={"T": FLOATS, "L": ["int32", "int64"]},
    attributes={"dft_length": integer(), "axis": integer(), "inverse": flag(), "onesided": flag()},
    arguments={"scale": Argument("f32", required=False)},  # Multiplies the result.
    tunables=TUNABLES,
    derive=merged(
        {
            "rank": "ranks.input",
            "components": "shapes.input[-1]",
            "extraScale": "args.scale if has(args, 'scale') else 1",
        },
        transform(inverts="attrs.inverse == 1", scales="inverts or extraScale != 1"),
        AXIS_AND_LENGTH,
        {"signals": "rows(inputDims, signalAxis)", "innerCount": "inner(inputDims, signalAxis)"},
        SIZES,
        {
            "outputDims": "prefix(inputDims, signalAxis) + [outputLength] + suffix(inputDims, signalAxis + 1)",
            "outputShape": "outputDims + [1 if realOutput else 2]",
            "axisIsGiven": "present.axis or has(attrs, 'axis')",
            "lengthIsGiven": "present.dft_length or has(attrs, 'dft_length')",
            "batchOfRows": "rank == 3 and signalAxis == 1",
            "longestLength": LONGEST,
            "longestDirect": 1024,
        },
    ),
    checks=_CHECKS,
    variants=_VARIANTS,
    parts={"stored-value.wgsl.jinja": "fourier/signal-value.wgsl.jinja"},
)
