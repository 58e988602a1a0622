"""What becomes of a convolution's sums."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kernels.compose import Derive, Field, Form, Scratch, Storage, f32, read, u32
from kernels.compose.cores import CORES_FOR_SHARING

_WIDE = "steadyLength and outputs % 4 == 0"


@dataclass(frozen=True, kw_only=True)
class Results:
    template: str = "convolutions/write.wgsl.jinja"
    """It defines `write`."""
    derive: Derive
    """With `wideY`, which lets `write` store four values at once."""
    inputs: Callable[[Form], list[Storage]]
    fields: Sequence[Field] = ()


def bias(form: Form) -> list[Storage]:
    return [read("B", "c")] if "B" in form else []


def _bias_and_residual(form: Form) -> list[Storage]:
    return [*bias(form), read("Z" if "Z" in form else Scratch("nothing", "float32", 0), "z", element="$yElement")]


# A network has many small convolutions that differ only in whether they add a residual, or clip. They share a shader
# that does both, by uniforms. A large one, to which that work would matter, has a shader of its own.
ACTIVATED = Results(
    derive={
        "wideY": _WIDE,
        "sharesShader": f"tunables.FEW_SHADERS != 0 and products * gemmM * plannedN <= 8192 * {CORES_FOR_SHARING}",
        "addsResidual": "true if sharesShader or present.Z else false",
        "givenActivation": "attrs.activation or ''",
        "givenParams": "attrs.activation_params if has(attrs, 'activation_params') else []",
        "activation": "'Clip' if sharesShader and givenActivation in ['', 'Relu'] else givenActivation",
        "activationParams": "givenParams if activation == givenActivation else"
        " [0 if givenActivation == 'Relu' else -1 / 0, 1 / 0]",
    },
    inputs=_bias_and_residual,
    fields=[
        *f32(activationAlpha="activationParams[0] or 0", activationBeta="activationParams[1] or 0"),
        *u32(residualStride="1 if present.Z else 0"),
    ],
)

SUMS = Results(derive={"wideY": _WIDE}, inputs=bias)
