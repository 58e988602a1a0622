"""DFT's `axis` and `dft_length` may be on the GPU, where no plan can see them.

They are then guessed from the output's shape. The last passes check the guess, and redo the transform if it was wrong.
"""

from __future__ import annotations

from kernels.compose import (
    Derive,
    Pass,
    Repeat,
    Scratch,
    Step,
    Storage,
    Uniform,
    f32,
    fault_log,
    grid,
    only_if,
    read,
    u32,
    write,
)
from kernels.compose.axes import MAX_RANK, counted_from_start, unrolled
from kernels.fourier.fft import OUTPUT

_CHANGED_AXES = ", ".join(unrolled("[inputDims[{k}] != givenDims[{k}], {k}]", MAX_RANK - 2))

AXIS_AND_LENGTH: Derive = {
    "onGpu": "present.axis or present.dft_length",
    "inputDims": "prefix(shapes.input, rank - 1)",
    "givenDims": "prefix(shapes.output, rank - 1) if onGpu else inputDims",
    "hostAxis": "attrs.axis if has(attrs, 'axis') else -2",
    "anyAxisFits": "present.axis and sameShape(inputDims, givenDims)",
    "signalAxis": f"pick([{_CHANGED_AXES}], rank - 2) if present.axis else {counted_from_start('hostAxis')}",
    "inputLength": "inputDims[signalAxis]",
    "givenLength": "givenDims[signalAxis]",
    "defaultLength": "2 * max(0, inputLength - 1) if realOutput else inputLength",
    "hostLength": "attrs.dft_length if has(attrs, 'dft_length') else defaultLength",
    "onesidedGuess": "inputLength if inputLength // 2 + 1 == givenLength else 2 * givenLength - 2",
    "guessedLength": "onesidedGuess if realSpectrum and givenLength > 1 else givenLength",
    "length": "guessedLength if present.dft_length or anyAxisFits else hostLength",
}

REDOING: Derive = {
    "mayBeWrong": "anyAxisFits or (present.dft_length and realSpectrum)",
    "longestOutput": "givenDims | sort | last if anyAxisFits else outputLength",
    "redoLevels": "max(1, log2ceil((4 if realSpectrum else 2) * (longestOutput - 1))) if mayBeWrong else 0",
    "redoPoints": "(8 if realSpectrum else 4) * numel(givenDims) if mayBeWrong else 1",
    "chunkPoints": f"max(pow(2, redoLevels), min(pow2ceil(redoPoints), {2**23}))",
}
"""For a variant: the sizes of the second transform, where the shapes allow more than one guess."""

_GIVEN = Scratch("given", "int32", "[2]")
_FAULTS = fault_log(
    "axis is $value, which is out of range, or not the axis along which the output's shape was given.",
    "the length $value is out of range, or does not give the $limit values that the output has along the axis.",
)


def check_guess(source: Storage) -> list[Step]:
    check = Pass(
        name="check the guess",
        shader="fourier/check-guess.wgsl.jinja",
        derive={
            "reads": "'input'",
            "writesOutput": True,
            "strided": True,
            "padded": True,
            "inputElement": "plainElement",
        },
        bindings=[
            source,
            OUTPUT,
            read(_GIVEN),
            write(Scratch("redone", "float32", "[chunkPoints + pow(2, redoLevels), 2]"), "work", element="vec2f"),
            write(_FAULTS, element="atomic<i32>"),
            Uniform([*u32(chunk="repeat.chunk", index="repeat.index"), *f32(scale="extraScale")], name="step"),
        ],
        dispatch=grid("min(512, ceilDiv(numel(givenDims), 256))"),
    )
    steps = Repeat("2 * redoLevels + 3 if mayBeWrong else 1", [check])
    return [
        _note("axis", slot=0),
        _note("dft_length", slot=1),
        Repeat("ceilDiv(redoPoints, chunkPoints) if onGpu else 0", [steps], index="chunk"),
    ]


def _note(port: str, *, slot: int) -> Step:
    return only_if(
        f"present.{port}",
        Pass(
            name=f"note {port}",
            shader="fourier/note-scalar.wgsl.jinja",
            derive={"slot": slot, "wide": f"tensorDtypes.{port} == 'int64'"},
            bindings=[read(port, "scalar"), write(_GIVEN)],
            dispatch=grid(1),
        ),
    )
